"""The columns, and sets of columns, that may identify groups of rows."""

import numpy as np

from eval_toolkit.core.columns import Array
from eval_toolkit.diagnostics.leaks import ties
from eval_toolkit.diagnostics.leaks.columns import MANY_VALUES, Column
from eval_toolkit.diagnostics.leaks.labels import is_quantity

N_PROBES = 200
MIN_AGREEMENT = 0.7


def _best_matches(columns: list[Column], probes: Array) -> tuple[Array, Array]:
    """For each probe, the other row that shares the rarest values with it, and their rarity."""
    n_rows = len(columns[0].codes)
    rarity = np.zeros((len(probes), n_rows), dtype=np.float32)
    for column in columns:
        codes = column.codes[probes]
        weights = np.log(n_rows / column.counts[codes], dtype=np.float32)
        rarity += (column.codes == codes[:, None]) * weights[:, None]
    rarity[np.arange(len(probes)), probes] = -1
    return rarity.argmax(axis=1), rarity.max(axis=1)


def _agreeing_columns(columns: list[Column], random: np.random.RandomState) -> list[Column]:
    n_rows = len(columns[0].codes)
    probes = random.permutation(n_rows)[:N_PROBES]
    batches = np.array_split(probes, min(len(probes), 1 + len(probes) * n_rows // 200_000))
    matches, rarity = np.hstack([_best_matches(columns, batch) for batch in batches])
    close = rarity >= np.median(rarity)  # The other probes may be alone in their groups.
    probes, matches = probes[close], matches[close].astype(np.intp)
    return [
        column
        for column in columns
        if np.mean(column.codes[probes] == column.codes[matches]) >= MIN_AGREEMENT
    ]


def find_fingerprint(columns: list[Column], random: np.random.RandomState) -> Column | None:
    """The features in which rows agree with their closest matches, as a patient's rows would."""
    features = ties.compared_features(columns)
    agreeing = _agreeing_columns(features, random) if len(features) > 1 else []
    if len(agreeing) < 2 or not ties.has_excess_ties(agreeing):
        return None
    # The closest match also tends to agree in columns that vary within a group, and would cut it.
    for column in ties.richest_first(agreeing)[::-1][:MANY_VALUES]:
        others = [other for other in agreeing if other is not column]
        cuts_groups = len(others) > 1 and ties.count_ties(others) > 1.1 * ties.count_ties(agreeing)
        if cuts_groups and ties.has_excess_ties(others):
            agreeing = others
    return ties.as_key(agreeing)


def is_contiguous(key: Column, along: Column | None = None) -> bool:
    """Whether each group's rows lie together in the table, or once it is sorted by a column."""
    codes = key.codes if along is None else key.codes[np.argsort(along.codes, kind="stable")]
    known = codes[codes > 0]
    n_runs = 1 + np.count_nonzero(known[1:] != known[:-1])
    return bool(n_runs <= 1.2 * key.n_values and 1.5 * n_runs <= len(known))


def _is_recoding(key: Column, label: Column) -> bool:
    """Whether a key is the label under other names, in coarser classes, or in a few bands."""
    if is_quantity(label):
        return key.n_values < MANY_VALUES and is_contiguous(key, label)
    return key.n_values <= label.n_values and ties.is_constant_within(label.codes, key.codes)


def candidate_keys(
    columns: list[Column], fingerprint: Column | None, labels: list[Column]
) -> list[Column]:
    """Each column that is no copy of a label, the fingerprint, and the whole row."""
    keys = [*columns, fingerprint] if fingerprint else [*columns]
    features = ties.compared_features(columns)
    if len(features) > 1 and ties.has_excess_ties(features):
        keys.append(ties.as_key(features))
    # A key that one of its columns settles is that column, which is tested as such.
    keys = [key for key in keys if all(member.n_values < key.n_values for member in key.members)]
    return [key for key in keys if not any(_is_recoding(key, label) for label in labels)]


def recognisable(key: Column, columns: list[Column]) -> list[Column]:
    """For a measurement that repeats, an ID with the same groups, or else all such features."""
    if key.members or key.is_identifier:
        return key.columns()
    aliases = [
        column
        for column in columns
        if np.array_equal(column.codes > 0, key.codes > 0)
        and column.n_values == key.n_values
        and ties.is_constant_within(key.codes, column.codes)
    ]
    identifiers = [column for column in aliases if column.is_identifier]
    return identifiers[:1] or [column for column in aliases if column.is_feature] or [key]
