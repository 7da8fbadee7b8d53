"""The arguments that several splitters share: their checks, their limits and their meaning."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from eval_toolkit.core.arguments import (
    as_names,
    check_probability,
    check_whole,
    is_number,
    is_whole,
)
from eval_toolkit.core.errors import SplitError, show, show_some, warn
from eval_toolkit.core.values import FrozenMapping
from eval_toolkit.extend import apportion

MAX_FOLDS = 100_000
_MAY_BE_ZERO = ("horizon", "label_end_col", "id_col")  # A column may be named 0.

Ratio: TypeAlias = float | Mapping[str, float]
Stratify: TypeAlias = bool | tuple[Hashable, ...]


def check_fold_count(count: int, request: str, remedy: str) -> None:
    if count > MAX_FOLDS:
        shown = f"{count:,}" if count < 10**24 else f"about 10^{math.log10(count):.0f}"
        raise SplitError(
            f"{request} would make {shown} folds, above the limit of {MAX_FOLDS:,}. {remedy}"
        )


def check_k(k: int) -> int:
    k = check_whole("k", k, 2)
    check_fold_count(k, f"k={k}", "Lower k.")
    return k


def check_repeats(n_repeats: int) -> int:
    n_repeats = check_whole("n_repeats", n_repeats, 1)
    check_fold_count(n_repeats, f"n_repeats={n_repeats}", "Lower n_repeats.")
    return n_repeats


def check_total(k: int, n_repeats: int) -> None:
    check_fold_count(k * n_repeats, f"k={k} with n_repeats={n_repeats}", "Lower either.")


def check_bins(bins: int | None) -> int | None:
    return None if bins is None else check_whole("bins", bins, 2)


def check_column(name: Hashable) -> Hashable:
    if name is None or not isinstance(name, Hashable):
        raise SplitError(
            f"Expected the name of one column, but got {show(name)}. "
            "Put the values in one column of the frame, and pass its name."
        )
    return name


def check_stratify(stratify: Hashable | Iterable[Hashable]) -> Stratify:
    if stratify is None or isinstance(stratify, bool | np.bool_):
        return bool(stratify)
    if not isinstance(stratify, Hashable | list) or not as_names(stratify):
        raise SplitError(
            f"stratify must be True (the label), False, or the names of columns, but got a "
            f"{type(stratify).__name__} that is none of these. Pass names, not values."
        )
    return tuple(as_names(stratify))


def check_balance(balance: Hashable | Iterable[Hashable]) -> tuple[Hashable, ...]:
    if balance is None:
        return ()
    if isinstance(balance, bool) or not isinstance(balance, Hashable | list | set | pd.Index):
        raise SplitError(f"balance={show(balance)} must name columns. Pass names, not values.")
    return tuple(as_names(balance))


def check_bins_apply(stratify: Stratify, bins: int | None) -> None:
    if bins is not None and not stratify:
        raise SplitError(f"bins={bins} has no effect with stratify=False. Drop one of the two.")


def _as_typed(name: str, share: Any) -> float:
    check_probability(name, share, 0.8)
    return float(Fraction(str(share)))  # By way of text, a float32's 0.29 stays 0.29.


def check_ratio(ratio: Ratio) -> Ratio:
    if not isinstance(ratio, Mapping):
        return _as_typed("ratio", ratio)
    if not {"train", "test"} <= set(ratio) or not all(isinstance(name, str) for name in ratio):
        raise SplitError(
            f"ratio names the parts {show_some(ratio)}, but needs text names that include "
            "'train' and 'test'."
        )
    shares = {name: _as_typed(f"ratio[{name!r}]", share) for name, share in ratio.items()}
    if abs((total := math.fsum(shares.values())) - 1) > 1e-9:
        raise SplitError(f"The shares in ratio={shares} sum to {total:.10g}, but must sum to 1.")
    return FrozenMapping(shares)


def shares_of(ratio: Ratio) -> dict[str, Fraction]:
    """Each part's exact share, read as the decimal that was typed."""
    if not isinstance(ratio, Mapping):
        return {"train": Fraction(str(ratio)), "test": 1 - Fraction(str(ratio))}
    shares = {name: Fraction(str(share)) for name, share in ratio.items()}
    total = sum(shares.values())
    return {name: share / total for name, share in shares.items()}


def train_share(ratio: Ratio) -> float:
    return ratio["train"] if isinstance(ratio, Mapping) else ratio


def part_sizes(n: int, ratio: Ratio) -> dict[str, int]:
    shares = shares_of(ratio)
    sizes = dict(zip(shares, apportion(n, shares.values()), strict=True))
    for name, size in sizes.items():
        if not size:
            raise SplitError(
                f"ratio={ratio} leaves part {name!r} with none of the {n:,} rows, but every part "
                "needs at least one. Give it a larger share, or use more rows."
            )
    return sizes


def warn_if_far(wanted: Mapping[str, int], got: Sequence[int], units: str) -> bool:
    """Warn and return True if a part is off by 5% of all the rows, or by 25% of its size."""
    total = sum(got)
    for (name, size), actual in zip(wanted.items(), got, strict=True):
        if abs(actual - size) > max(1, min(total / 20, size / 4)):
            warn(
                f"Whole {units} do not come near the ratio: part {name!r} has {actual / total:.1%} "
                f"of the rows and not {size / total:.1%}. Report the sizes, or change the ratio."
            )
            return True
    return False


def _plain(value: Any) -> Any:
    if not is_number(value) or type(value) in (int, float):
        return value
    return int(value) if is_whole(value) else float(Fraction(str(value)))


def in_force(**settings: Any) -> FrozenMapping[Any]:
    """For `Design.settings`. A horizon of 0 counts, since it had to be stated."""
    stated = {name for name in _MAY_BE_ZERO if settings.get(name) is not None}
    return FrozenMapping({k: _plain(v) for k, v in settings.items() if v or k in stated})
