"""Finding close vectors in many dimensions, by comparing all pairs a block at a time."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances_argmin

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.progress import progress_bar
from eval_toolkit.links.algorithms.pairs import Pairs

MAX_WORK = 1e13  # Pairs × dimensions that take a few minutes.
_BLOCK = 1024
_DENSE_SHARE = 0.002  # A dense product is faster for a column that this share of pairs both have.


def squared_norms(vectors: Any) -> Array:
    if sparse.issparse(vectors):
        return np.asarray(vectors.multiply(vectors).sum(axis=1)).ravel()
    norms: Array = np.einsum("ij,ij->i", vectors, vectors)
    return norms


def weighted_norms(vectors: Any, weights: Array) -> Array:
    scaled = vectors @ sparse.diags(weights) if sparse.issparse(vectors) else vectors * weights
    norms: Array = np.sqrt(squared_norms(scaled))
    return norms


def check_work(a: Any, b: Any, limit: float, remedy: str) -> None:
    """Work is pairs × dimensions. A sparse value costs more, and any pair has a floor."""
    width = min(a.shape[1], 20 * a.nnz / a.shape[0] if sparse.issparse(a) else np.inf)
    work = float(a.shape[0]) * float(b.shape[0]) * float(max(width, 100)) / (2 if a is b else 1)
    if work > limit:
        raise SplitError(
            f"Comparing {a.shape[0]:,} vectors with {b.shape[0]:,} is {work:.2g} pairs × "
            f"dimensions, above the limit of {limit:.2g}. {remedy}"
        )


def _products(a: Any, b: Any, upper_half: bool) -> Iterator[tuple[slice, slice, Array]]:
    """The dot products, a block at a time. Sparse vectors' common columns are made dense."""
    rare: list[Any] = []
    if sparse.issparse(a):
        common = a.getnnz(axis=0) / a.shape[0] * b.getnnz(axis=0) / b.shape[0] > _DENSE_SHARE
        rare = [side[:, ~common] for side in (a, b)]
        a, b = (side[:, common].toarray() for side in (a, b))
    starts = product(range(0, len(a), _BLOCK), range(0, len(b), _BLOCK))
    blocks = [(i, j) for i, j in starts if i <= j or not upper_half]
    with progress_bar(len(blocks), "blocks") as tick:
        for i, j in blocks:
            rows, columns = slice(i, i + _BLOCK), slice(j, j + _BLOCK)
            dots = a[rows] @ b[columns].T
            if rare:
                dots += (rare[0][rows] @ rare[1][columns].T).toarray()
            yield rows, columns, dots
            tick()


def close_vectors(a: Any, b: Any, radius: float) -> Iterator[Pairs]:
    """The pairs within a Euclidean radius; if `a is b`, in at least one order.

    Single precision finds them, and double precision decides those that lie near the boundary.
    """
    rough, error = [a, b], 1e-12
    if not sparse.issparse(a):
        centre = b.mean(axis=0)
        rough = [(side - centre).astype(np.float32) for side in (a, b)]
        error = (a.shape[1] + 8) * float(np.finfo(np.float32).eps)
    half_norms_a, half_norms_b = (squared_norms(side) / 2 for side in rough)
    for rows, columns, dots in _products(rough[0], rough[1], a is b):
        dots -= (1 - error) * half_norms_b[columns]
        i, j = np.nonzero(dots >= ((1 - error) * half_norms_a[rows] - radius**2 / 2)[:, None])
        margin = (
            dots[i, j]
            - (1 + 3 * error) * half_norms_a[rows][i]
            - 4 * error * half_norms_b[columns][j]
        )
        close = margin >= -(1 - error) * radius**2 / 2
        i, j, borderline = i + rows.start, j + columns.start, np.flatnonzero(~close)
        for pairs in np.array_split(borderline, len(borderline) // 10_000 + 1):
            close[pairs] = squared_norms(a[i[pairs]] - b[j[pairs]]) <= radius**2
        yield i[close], j[close]


def close_sets(a: Any, b: Any, radius: float) -> Iterator[Pairs]:
    """The pairs of 0/1 vectors within a Jaccard distance; if `a is b`, in at least one order."""
    share = (1 - radius) / (2 - radius)  # The least overlap, as a share of the summed sizes.
    of_a, of_b = (share * side.getnnz(axis=1) for side in (a, b))
    least_a, least_b = (0.999 * sizes.astype(np.float32) for sizes in (of_a, of_b))
    for rows, columns, shared in _products(a, b, a is b):
        i, j = divmod(
            np.flatnonzero(shared - least_b[columns] >= least_a[rows, None]), len(shared.T)
        )
        close = shared[i, j] - of_b[columns][j] >= of_a[rows][i]
        yield i[close] + rows.start, j[close] + columns.start


def nearest_set_distances(a: Any, b: Any) -> Array:
    """The Jaccard distance from each 0/1 vector of `a` to the nearest of `b`."""
    sizes_a, sizes_b = (side.getnnz(axis=1).astype(float) for side in (a, b))
    similarities: Array = ((sizes_a == 0) & (sizes_b == 0).any()).astype(float)
    for rows, columns, shared in _products(a, b, False):
        # The overlap as a share of the summed sizes rises with the similarity, and is quicker.
        shares = (shared / np.add.outer(sizes_a[rows].clip(min=1), sizes_b[columns])).max(axis=1)
        similarities[rows] = np.maximum(similarities[rows], shares / (1 - shares))
    return 1 - similarities


def _nearest_in_single_precision(a: Array, b: Array) -> tuple[Array, Array]:
    """The nearest vector of `b` to each of `a`, and whether rounding may have hidden a nearer."""
    half_norms, scale = squared_norms(b) / 2, max(np.abs(a).max(), np.abs(b).max()) or 1.0
    # With one more column, the largest dot product is that of the nearest vector.
    left = np.column_stack([a / scale, np.ones(len(a))]).astype(np.float32)
    right = np.column_stack([b / scale, -half_norms / scale**2]).astype(np.float32)
    nearest, (best, second) = np.zeros(len(a), dtype=np.intp), np.full((2, len(a)), -np.inf)
    for rows, columns, dots in _products(left, right, False):
        top = (np.arange(len(dots)), dots.argmax(axis=1))
        found, dots[top] = dots[top], -np.inf
        second[rows] = np.max([second[rows], dots.max(axis=1), np.minimum(best[rows], found)], 0)
        nearest[rows] = np.where(found > best[rows], top[1] + columns.start, nearest[rows])
        best[rows] = np.maximum(best[rows], found)
    sizes = (squared_norms(a) / 2 + 2 * half_norms.max()) / scale**2
    return nearest, best - second <= (a.shape[1] + 8) * float(np.finfo(np.float32).eps) * sizes


def nearest_distances(a: Any, b: Any) -> Array:
    """The Euclidean distance from each vector of `a` to the nearest of `b`."""
    if sparse.issparse(a):
        nearest = pairwise_distances_argmin(a, b)
    else:
        centre = b.mean(axis=0)
        a, b = a - centre, b - centre
        nearest, unsure = _nearest_in_single_precision(a, b)
        if unsure.any():
            nearest[unsure] = pairwise_distances_argmin(a[unsure], b)
    distances: Array = np.sqrt(squared_norms(a - b[nearest]))
    return distances
