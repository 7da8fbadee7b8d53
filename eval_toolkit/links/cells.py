"""Rows in one cell of a grid."""

from typing import Any

import attrs
import numpy as np
from scipy import sparse

from eval_toolkit._base.arguments import check_choice
from eval_toolkit._data.columns import Array
from eval_toolkit.errors import SplitError
from eval_toolkit.links._coordinates import check_length, check_optional_columns, read_points
from eval_toolkit.links.algorithms.points import EARTH_KM, distinct_rows
from eval_toolkit.links.values import KeyedLink
from eval_toolkit.slices import EvalSlice


def _floor(values: Array) -> Array:
    found: Array = np.floor(values + 1e-9) + 0.0  # So that 0.3 begins the fourth cell of 0.1.
    return found


def _cells_on_globe(latitude: Array, longitude: Array, km: float) -> Array:
    """Bands of equal height from pole to pole, each cut into as many cells as its area holds."""
    n_bands = max(1, round(np.pi * EARTH_KM / km))
    band = _floor((latitude + 90) / 180 * n_bands).clip(max=n_bands - 1)
    south, north = (np.cos(np.pi * edge / n_bands) for edge in (band, band + 1))
    n_cells = np.round(2 * np.pi * (EARTH_KM / km) ** 2 * (south - north)).clip(min=1)
    east = np.where(np.abs(latitude) == 90, 0, longitude % 360)
    return np.column_stack([band, _floor(east / 360 * n_cells) % n_cells])


@attrs.frozen
class SameCell(KeyedLink):
    """Rows that fall in one cell of a grid, for spatial blocks.

    The grid starts at zero, so a row's cell does not depend on the other rows. Neighbours on two
    sides of an edge are not linked: add a buffer with `purge_linked` and `Nearby`.

    Args:
        cols: Numeric columns, one column of vectors, or `None` for the features.
        size: The side of a cell.
        metric: `"euclidean"`, or `"km"` for cells of about equal area on the globe, with `cols`
            as latitude and longitude.

    Raises:
        SplitError: For missing values, or a latitude beyond ±90°.

    Examples:
        >>> from eval_toolkit import link_sources
        >>> data = EvalSlice.from_arrays([[1, 1], [9, 2], [11, 2], [9, 12]])
        >>> link_sources(data, SameCell(None, 10)).tolist()
        [0, 0, 1, 2]
    """

    cols: tuple[Any, ...] | None = attrs.field(converter=check_optional_columns)
    size: float
    metric: str = attrs.field(default="euclidean", kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_choice("metric", self.metric, ("euclidean", "km"))
        check_length("size", self.size, zero=False)

    def _codes(self, *slices: EvalSlice) -> list[Array]:
        read = [read_points(one, self.cols, self.metric) for one in slices]
        if any(map(sparse.issparse, read)):
            raise SplitError("SameCell takes a few coordinates, not a sparse matrix. Use Nearby.")
        points = np.vstack(read)
        if self.metric == "km":
            return [distinct_rows(_cells_on_globe(points[:, 0], points[:, 1], self.size))[1]]
        return [distinct_rows(_floor(points / self.size))[1]]
