"""From time columns and durations of any type to numbers on one axis."""

import datetime as dt
import math
import re
from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd

from eval_toolkit._base.arguments import is_number
from eval_toolkit._data.columns import Array, Series, encode, refuse_missing, ticks
from eval_toolkit.errors import SplitError, show, show_some

Duration: TypeAlias = float | str | dt.timedelta | np.timedelta64

_YEAR_FIRST = re.compile(r"\d{4}([-/]\d{1,2}\b|\d{4})")
_ENDS_IN_OFFSET = re.compile(r"[T ]\d.*(Z|[+-]\d\d(:?\d\d)?)$")


def read_duration(name: str, value: Any) -> Any:
    """A Python number or a Timedelta, which is not negative."""
    length: Any = None
    if is_number(value):
        if math.isfinite(value):
            length = int(value) if value == int(value) else float(str(value))
    elif re.search("[a-zA-Z:]", str(value)) and "generic" not in str(value):
        # Without that guard, pandas would read "5" as five nanoseconds.
        try:
            length = pd.Timedelta(value)
        except (ValueError, TypeError, OverflowError):
            length = None
    if isinstance(value, bool) or pd.isna(length) or length < length * 0:
        raise SplitError(
            f"{name}={show(value)} must be a fixed length of time, not negative: a number for "
            "numeric times, or a Timedelta or text such as '7D' for dates."
        )
    return length


def check_label_span(horizon: Duration | None, label_end_col: Hashable) -> None:
    if (horizon is None) == (label_end_col is None):
        raise SplitError(
            "Give exactly one of horizon and label_end_col, to say how far ahead a label looks. "
            "If each label is known at its row's time, pass horizon=0."
        )
    if horizon is not None:
        read_duration("horizon", horizon)


def _parse_distinct(name: Hashable, values: list[Any]) -> Series:
    kind = pd.api.types.infer_dtype(values)
    if kind in ("integer", "floating", "mixed-integer-float", "decimal"):
        return pd.Series(np.array(values, dtype=np.int64 if kind == "integer" else float))
    if kind in ("timedelta", "period"):
        return read_times(pd.Series(pd.array(values), name=name))
    if kind == "string":
        values = [text.strip() for text in values]
        unread = [text for text in values if not _YEAR_FIRST.match(text)]
        zoned = {bool(_ENDS_IN_OFFSET.search(text)) for text in values}
    else:
        unread = [value for value in values if not isinstance(value, dt.date)]
        zoned = {getattr(value, "tzinfo", None) is not None for value in values}
    if len(zoned) > 1 and not unread:
        raise SplitError(
            f"Column {name!r} mixes times with and without a time zone, so their order is "
            "unknown. Give them all one, for example with .dt.tz_localize(...)."
        )
    if not unread:
        parsed = pd.Series(pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce"))
        unread = [values[i] for i in np.flatnonzero(parsed.isna())]
    if unread:
        raise SplitError(
            f"Column {name!r} must hold numbers, dates or ISO 8601 text, but has "
            f"{show_some(unread, 3)}. Convert it with pd.to_datetime(format=...) or pd.to_numeric."
        )
    return parsed if True in zoned else parsed.dt.tz_localize(None)


def read_times(column: Series) -> Series:
    """The column as numbers, timedeltas or datetimes; in UTC if it has a time zone."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = pd.Series(column.dt.to_timestamp())
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert("UTC")
    elif column.dtype.kind == "f" and "64" not in str(column.dtype) and not column.isna().any():
        column = column.astype(str).astype(float)  # Keep a float32's 0.1 as the 0.1 that it shows.
    elif not isinstance(column.dtype, np.dtype) or column.dtype.kind not in "iufmM":
        coded = encode(column, warn_alike=False)
        distinct = _parse_distinct(column.name, coded.values)
        column = pd.Series(distinct.array.take(coded.codes), column.index, name=column.name)
    unusable = ~np.isfinite(column) if column.dtype.kind == "f" else column.isna()
    refuse_missing(column.name, int(np.count_nonzero(unusable)))
    return column


@attrs.frozen(eq=False)
class Spans:
    """Each row's label covers the closed interval from `start` to `end`.

    `lengths` holds the other durations in the same units. With fractional times, `end` includes
    `slack`, a few rounding errors, so that 0.7 + 0.1 still reaches 0.8.
    """

    start: Array
    end: Array
    lengths: dict[str, Any]
    slack: float


def _kind_of(times: Series) -> str:
    if isinstance(times.dtype, pd.DatetimeTZDtype):
        return "dates with a time zone"
    return {"M": "dates without a time zone", "m": "elapsed times"}.get(times.dtype.kind, "numbers")


def _on_one_axis(columns: list[Series], lengths: dict[str, Any]) -> tuple[list[Array], list[Any]]:
    numeric = _kind_of(columns[0]) == "numbers"
    for name, length in lengths.items():
        if length and numeric == isinstance(length, pd.Timedelta):
            remedy = "Pass a number" if numeric else f"Give it a unit, such as '{length}D'"
            raise SplitError(
                f"{name}={length} does not suit column {columns[0].name!r}, which holds "
                f"{_kind_of(columns[0])}. {remedy}."
            )
    if numeric:
        arrays = [column.to_numpy() for column in columns]
        sizes = [length or 0 for length in lengths.values()]
        whole = all(isinstance(size, int) for size in sizes) and all(
            (a.dtype.kind != "f" or (a % 1 == 0).all()) and -(2**63) < a.min() <= a.max() < 2**63
            for a in arrays
        )
        return [a.astype(np.int64 if whole else float, copy=False) for a in arrays], sizes
    deltas = [pd.Timedelta(length) for length in lengths.values()]
    fine = any(c.dt.unit == "ns" for c in columns) or any(d.nanoseconds for d in deltas)
    unit: Any = "ns" if fine else "us"
    arrays = [ticks(column, unit) for column in columns]
    return arrays, [int(delta.as_unit(unit).to_timedelta64().astype(np.int64)) for delta in deltas]


def read_spans(
    column: Callable[[Hashable], Series],
    time_col: Hashable,
    horizon: Duration | None,
    label_end_col: Hashable,
    **durations: Duration,
) -> Spans:
    names = [time_col] if label_end_col is None else [time_col, label_end_col]
    columns = [read_times(column(name)) for name in names]
    if _kind_of(columns[0]) != _kind_of(columns[-1]):
        raise SplitError(
            f"Column {time_col!r} holds {_kind_of(columns[0])}, but {label_end_col!r} holds "
            f"{_kind_of(columns[-1])}. Convert one to match the other."
        )
    given = {"horizon": 0 if horizon is None else horizon, **durations}
    arrays, sizes = _on_one_axis(columns, {k: read_duration(k, v) for k, v in given.items()})
    start, end = arrays[0], arrays[-1]
    reach = max(-start.min().item(), end.max().item(), 0) + sum(sizes)
    slack = 4 * math.ulp(reach) if start.dtype.kind == "f" else 0
    if not slack and reach >= 2**63:
        raise SplitError(
            f"Column {time_col!r} plus the durations passes the limit of 64-bit times (the year "
            "2262 in nanoseconds). Shorten the durations, or use a coarser unit."
        )
    end = end + (sizes[0] + slack)
    if (backwards := end < start).any():
        raise SplitError(
            f"{backwards.sum():,} label(s) end before they start: {label_end_col!r} is earlier "
            f"than {time_col!r} at index {show_some(columns[0].index[backwards])}. Correct them."
        )
    return Spans(start, end, dict(zip(given, sizes, strict=True)), slack)
