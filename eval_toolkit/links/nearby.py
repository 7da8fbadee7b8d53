"""Rows that lie close together, on a map or as vectors."""

import math
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from eval_toolkit.core.arguments import check_choice
from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import warn
from eval_toolkit.core.seeds import stream
from eval_toolkit.core.slices import EvalSlice
from eval_toolkit.links import _coordinates as coordinates
from eval_toolkit.links.algorithms import points, vectors
from eval_toolkit.links.algorithms.goals import connect
from eval_toolkit.links.algorithms.pairs import Pairs, check_pair_count, collect_pairs
from eval_toolkit.links.base import BuiltInLink

_SLACK = 1 + 1e-9  # So that 0.4 and 0.3 lie within 0.1.
_MAX_ROUNDING = 0.025  # The most that one row's rounding error may add, as a share of the radius.


def _count_equal_pairs(a: Any, b: Any) -> int:
    both = sparse.vstack([a, b], "csr") if sparse.issparse(a) else np.vstack([a, b])
    codes = points.distinct_rows(both)[1]
    in_a, in_b = (np.bincount(side, minlength=len(codes)) for side in np.split(codes, [a.shape[0]]))
    return int(in_a @ in_b)


def _in_both_orders(pieces: Iterator[Pairs]) -> Iterator[Pairs]:
    for i, j in pieces:
        yield i[i <= j], j[i <= j]
        yield j[i < j], i[i < j]


@attrs.frozen
class Nearby(BuiltInLink):
    """Rows that lie within a distance of each other, the boundary included.

    The boundary allows for the rounding of the columns' type, by up to 5% of the radius. So the
    neighbours on a grid of 0.1 lie within 0.1 of each other, also when stored as float32.

    Args:
        cols: Numeric columns, one column of vectors, or `None` for the features.
        radius: The greatest distance at which two rows are linked. It is not a similarity: for a
            cosine similarity of 0.95, pass 0.05.
        metric: `"euclidean"`, `"cosine"`, `"jaccard"` for 0/1 vectors such as molecular
            fingerprints, or `"km"` on the globe, with `cols` as latitude and longitude. Names
            such as `lon` and `lat` may come in either order.
        max_work: In more than 12 dimensions, every pair of rows has to be compared. The call is
            refused if the number of pairs times the number of dimensions exceeds this. The default
            allows a few minutes of work.

    Raises:
        SplitError: For missing values, a latitude beyond ±90°, a zero vector under `cosine`, or
            more work than `max_work`.

    Examples:
        >>> from eval_toolkit import link_sources
        >>> data = EvalSlice.from_arrays([[0, 179.99], [0, -179.99], [0, 0], [5, 0]])
        >>> link_sources(data, Nearby(None, 5, metric="km")).tolist()
        [0, 0, 1, 2]
    """

    cols: tuple[Any, ...] | None = attrs.field(converter=coordinates.check_optional_columns)
    radius: float
    metric: str = attrs.field(default="euclidean", kw_only=True)
    max_work: float = attrs.field(default=vectors.MAX_WORK, kw_only=True, repr=False)

    def __attrs_post_init__(self) -> None:
        check_choice("metric", self.metric, coordinates.METRICS)
        coordinates.check_length("radius", self.radius, zero=True)
        if self.radius > {"cosine": 0.5, "jaccard": 0.7}.get(self.metric, math.inf):
            warn(
                f"radius={self.radius} is a {self.metric} distance, and links nearly unrelated "
                f"rows. If you meant a similarity, pass radius={max(0, 1 - self.radius):.4g}."
            )

    def _read(self, data: EvalSlice) -> tuple[Any, float]:
        """Rows to compare by Euclidean or Jaccard distance, and how far rounding has moved them."""
        rows, rounding = coordinates.read_points(data, self.cols, self.metric)
        if self.metric in ("jaccard", "cosine"):
            error = rounding.max()
        else:
            errors = vectors.weighted_norms(rows, rounding)
            errors = np.radians(errors) if self.metric == "km" else errors
            # A stray huge value, such as a code for "missing", must not widen the radius for all.
            error = errors.max(where=errors <= _MAX_ROUNDING * self._reach(0), initial=0)
        return coordinates.as_vectors(rows, self.metric), float(error)

    def _reach(self, error: float) -> float:
        """The radius between rows from `_read`, widened by the rounding error of a pair."""
        if self.metric == "jaccard":
            return min(self.radius, 1) + 1e-9
        if self.metric == "cosine":
            return math.sqrt(2 * self.radius + 1e-14) * _SLACK + error
        return (points.chord(self.radius) if self.metric == "km" else self.radius) * _SLACK + error

    def _read_both(self, a: EvalSlice, b: EvalSlice) -> tuple[Any, Any, float]:
        rows_a, error_a = self._read(a)
        rows_b, error_b = (rows_a, error_a) if a is b else self._read(b)
        return *coordinates.comparable(rows_a, rows_b), self._reach(error_a + error_b)

    def _close(self, a: Any, b: Any, reach: float) -> Iterator[Pairs]:
        if points.suits_a_tree(a):
            return points.close_pairs(a, b, reach)
        vectors.check_work(a, b, self.max_work, "Use fewer rows or dimensions, or raise max_work.")
        search = vectors.close_sets if self.metric == "jaccard" else vectors.close_vectors
        return search(a, b, reach)

    def pairs(self, a: EvalSlice, b: EvalSlice) -> Pairs:
        if not len(a) or not len(b):
            return collect_pairs([])
        rows_a, rows_b, reach = self._read_both(a, b)
        if points.suits_a_tree(rows_a):
            check_pair_count(points.count_close_pairs(rows_a, rows_b, reach))
        else:  # Equal vectors are linked, and can be counted without comparing any pair.
            check_pair_count(_count_equal_pairs(rows_a, rows_b))
        pieces = self._close(rows_a, rows_b, reach)
        return collect_pairs(_in_both_orders(pieces) if a is b else pieces)

    def linked(self, a: EvalSlice, b: EvalSlice) -> Array:
        if not len(a) or not len(b):
            return np.zeros(len(a), dtype=bool)
        rows_a, rows_b, reach = self._read_both(a, b)
        if points.suits_a_tree(rows_a):
            return points.within(rows_a, rows_b, reach)
        rows_a, codes = points.distinct_rows(rows_a)
        is_linked = np.zeros(rows_a.shape[0], dtype=bool)
        for i, _ in self._close(rows_a, points.distinct_rows(rows_b)[0], reach):
            is_linked[i] = True
        return is_linked[codes]

    def groups(self, data: EvalSlice) -> Array:
        rows, error = self._read(data)
        rows, codes = points.distinct_rows(rows)
        reach = self._reach(2 * error)
        if points.suits_a_tree(rows) and points.fits_a_grid(rows, reach):
            return points.groups_on_grid(rows, reach)[codes]
        return connect(rows.shape[0], self._close(rows, rows, reach))[codes]

    def _ranks(self, data: EvalSlice) -> list[Array]:
        rows, codes = points.distinct_rows(self._read(data)[0])
        along_a_line = rows @ stream(0, "ranks").standard_normal(rows.shape[1])
        return [np.argsort(np.argsort(along_a_line))[codes]]
