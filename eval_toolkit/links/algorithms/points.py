"""Finding close points in a few dimensions, with k-d trees."""

import functools
import math
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import cKDTree

from eval_toolkit.core.columns import Array, combine
from eval_toolkit.core.fingerprint import sparse_row_codes
from eval_toolkit.links.algorithms.batches import batches, even_batches, ranges, with_progress
from eval_toolkit.links.algorithms.goals import Groups
from eval_toolkit.links.algorithms.pairs import Pairs

EARTH_KM = 6371.0088
_TREE_DIMENSIONS = 12  # Beyond these, a tree is slower than comparing all pairs.
_ODD = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], dtype=np.uint64)


def on_sphere(latitude: Array, longitude: Array) -> Array:
    north, east = np.radians(latitude), np.radians(longitude % 360)
    ring = np.cos(north)
    return np.column_stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)])


def chord(km: float) -> float:
    """The straight distance between unit vectors that lie `km` apart on the globe."""
    return 2 * math.sin(min(km / EARTH_KM, math.pi) / 2) + 1e-14


def suits_a_tree(points: Any) -> bool:
    return not sparse.issparse(points) and points.shape[1] <= _TREE_DIMENSIONS


def distinct_rows(points: Any) -> tuple[Any, Array]:
    """The distinct points, and each row's number among them. Trees are slow on duplicates."""
    if sparse.issparse(points):
        codes = sparse_row_codes(points)
    elif points.shape[1] > _TREE_DIMENSIONS:
        codes = pd.factorize(np.array([row.tobytes() for row in points], dtype=object))[0]
    else:
        codes = combine([pd.factorize(column)[0] for column in points.T])
    example = np.empty(codes.max() + 1, dtype=np.intp)
    example[codes] = np.arange(len(codes))
    return points[example], codes


def _tree(points: Array) -> cKDTree:
    return cKDTree(points, balanced_tree=False)


def _has_neighbour(tree: cKDTree, points: Array, radius: float) -> Array:
    # The bound is exclusive, and is squared.
    has_neighbour: Array = tree.query(points, distance_upper_bound=radius + 1e-150)[0] < np.inf
    return has_neighbour


def _in_a_cell_near(a: Array, b: Array, radius: float) -> Array:
    """Rules out most far points much faster than a tree. Grid cells are hashed into a table."""
    reach, n_bits = 1.01 * radius, min(26, len(b).bit_length() + 6)

    def hashes(points: Array, shift: float) -> list[Array]:
        cells = (np.floor((axis + shift) / (2.01 * reach)).astype(np.int64) for axis in points.T)
        return [cell.view(np.uint64) * odd for cell, odd in zip(cells, _ODD, strict=False)]

    def slots(terms: Iterable[Array]) -> Array:
        return np.asarray(functools.reduce(np.add, terms) >> np.uint64(64 - n_bits)).view(np.int64)

    marked = np.zeros(2**n_bits, dtype=bool)
    for corner in product(*zip(hashes(b, -reach), hashes(b, reach), strict=True)):
        marked[slots(corner)] = True
    return np.asarray(marked[slots(hashes(a, 0))])


def within(a: Array, b: Array, radius: float) -> Array:
    """Which points of `a` have one of `b` within the radius."""
    on_grid = fits_a_grid(a, radius) and fits_a_grid(b, radius)
    inside = _in_a_cell_near(a, b, radius) if on_grid else np.ones(len(a), dtype=bool)
    tree, rows = _tree(distinct_rows(b)[0]), np.flatnonzero(inside)
    for batch in with_progress(even_batches(len(rows), 100_000), "rows"):
        inside[rows[batch]] = _has_neighbour(tree, a[rows[batch]], radius)
    return inside


def nearest_distances(a: Array, b: Array) -> Array:
    """The distance from each point of `a` to the nearest of `b`."""
    has_copies = not pd.Index(b[:, 0]).is_unique
    tree = _tree(distinct_rows(b)[0] if has_copies else b)
    order, distances = _tree(a).indices, np.empty(len(a))  # Neighbours in turn share the cache.
    distances[order] = tree.query(a[order])[0]
    return distances


def count_close_pairs(a: Array, b: Array, radius: float) -> int:
    """Quick however many there are, since the trees count whole boxes of points at once."""
    return int(_tree(a).count_neighbors(_tree(b), radius))


def close_pairs(a: Array, b: Array, radius: float) -> Iterator[Pairs]:
    """The pairs within the radius, a few million at a time."""
    tree = _tree(b)
    counts = tree.query_ball_point(a, radius, return_length=True)
    for batch in with_progress(batches(counts, 2_000_000), "rows"):
        pairs = _tree(a[batch]).sparse_distance_matrix(tree, radius, output_type="ndarray")
        yield pairs["i"] + batch.start, pairs["j"]


def fits_a_grid(points: Array, radius: float) -> bool:
    return points.shape[1] <= 3 and bool(np.abs(points).max() < 1e12 * radius)


def groups_on_grid(points: Array, radius: float) -> Array:
    """Connected groups of distinct points, in time that does not grow with their density.

    Cells are so small that all their points link. Two cells join if any pair across them does.
    """
    corners, cell_of = distinct_rows(np.floor(points / (radius / math.sqrt(points.shape[1]))) + 0.0)
    order, sizes = np.argsort(cell_of), np.bincount(cell_of)
    starts = sizes.cumsum() - sizes
    a, b = _tree(corners).query_pairs(2, p=np.inf, output_type="ndarray").T
    cells, leaders = Groups(len(sizes)), points[order[starts]]
    close = sum((axis[a] - axis[b]) ** 2 for axis in leaders.T) <= radius**2
    cells.record(a[close], b[close])
    open_pairs = cells.wants(a, b) & (sizes[a] + sizes[b] > 2)
    a, b = a[open_pairs], b[open_pairs]
    a, b = np.where(sizes[a] < sizes[b], [a, b], [b, a])
    # One more axis sets the cells far apart, so that a query sees only the cell that it names.
    tree = _tree(np.column_stack([points, cell_of * 2 * radius]))
    for batch in batches(sizes[a], 1_000_000, most=1_000_000):
        wanted = cells.wants(a[batch], b[batch])
        smaller, larger = a[batch][wanted], b[batch][wanted]
        rows, larger = order[ranges(starts[smaller], sizes[smaller])], larger.repeat(sizes[smaller])
        close = _has_neighbour(tree, np.column_stack([points[rows], larger * 2 * radius]), radius)
        cells.record(cell_of[rows[close]], larger[close])
    labels: Array = cells.labels[cell_of]
    return labels
