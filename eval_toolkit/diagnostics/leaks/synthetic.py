"""Rows that were interpolated between two others, as SMOTE makes them (Chawla et al. 2002)."""

import numpy as np
from scipy import stats
from sklearn.neighbors import NearestNeighbors

from eval_toolkit.core.columns import Array
from eval_toolkit.diagnostics.leaks.columns import MANY_VALUES, Column
from eval_toolkit.diagnostics.leaks.findings import Finding
from eval_toolkit.diagnostics.leaks.labels import is_quantity

N_NEIGHBOURS = 10
MAX_COLUMNS = 20
MAX_PROBES = 300
MAX_CHANCE = 1e-4  # That a row lies as near to the line between two others by coincidence.
NATURAL_SHARE = 0.01  # Of real rows, fewer than this lie between two others.


def _in_steps(numbers: Array) -> Array:
    """Distinct values in units of their rounding, which is at least that of 32-bit floats."""
    numbers = numbers.astype(float)
    return np.asarray(numbers / max(np.diff(numbers).min(), 1e-6 * np.abs(numbers).max()))


def lies_between(offsets: Array) -> Array:
    """Whether each row lies between two of its neighbours, to within a step in every column.

    `offsets[row, neighbour, column]` lead from the row to its neighbours. Coarse columns agree
    easily, so a line counts only if its columns make a coincidence unlikely.
    """
    first, second = (offsets[:, side] for side in np.triu_indices(offsets.shape[1], 1))
    line = second - first
    along = -(first * line).sum(axis=2) / np.maximum((line**2).sum(axis=2), 1)
    is_on_line = np.abs(first + along[..., None] * line).max(axis=2) <= 1
    is_inside = (along > 0) & (along < 1)
    is_apart = np.minimum(*((np.abs(end) > 1).sum(axis=2) for end in (first, second))) >= 3
    # The longest side only places the row along the line, and the others must confirm it.
    is_unlikely = np.sort(2 / np.maximum(np.abs(line), 2))[..., 1:].prod(axis=2) < MAX_CHANCE
    return np.asarray((is_on_line & is_inside & is_apart & is_unlikely).any(axis=1))


def find_synthetic(
    columns: list[Column],
    labels: list[Column],
    is_probed: Array,
    level: float,
    random: np.random.RandomState,
) -> Finding | None:
    """The class in which most of the probed rows lie between two others of that class."""
    steps = {
        column: _in_steps(column.numbers)
        for column in sorted(columns, key=lambda column: -column.n_values)
        if column.is_feature and column.is_number and column.numbers is not None
        if column.n_values > 2 and not column.counts[0] and np.isfinite(column.numbers).all()
        if column.kind != "serial" or column.n_values < len(is_probed) / 2
    }
    features = list(steps)[:MAX_COLUMNS]
    classes = np.zeros(len(is_probed), dtype=int)
    if len(labels) == 1 and labels[0].n_values <= MANY_VALUES and not is_quantity(labels[0]):
        classes = labels[0].codes if labels[0].codes[is_probed].any() else classes
    results = []
    for code in np.unique(classes[is_probed]):
        rows = np.flatnonzero(classes == code)
        if len(features) < 3 or len(rows) <= N_NEIGHBOURS:
            continue
        points = np.array([steps[column][column.codes[rows] - 1] for column in features]).T
        scaled = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1)
        probes = random.permutation(np.flatnonzero(is_probed[rows]))
        n_rows, probes = len(probes), probes[:MAX_PROBES]
        search = NearestNeighbors(n_neighbors=N_NEIGHBOURS + 1, algorithm="brute").fit(scaled)
        neighbours = search.kneighbors(scaled[probes], return_distance=False)
        n_between = int(lies_between(points[neighbours] - points[probes, None]).sum())
        p_value = float(stats.binom.sf(n_between - 1, len(probes), NATURAL_SHARE))
        if p_value <= level:
            share = n_between / len(probes)
            message = (
                f"Of {len(probes):,} {'rows' if is_probed.all() else 'test rows'} of one class, "
                f"{n_between:,} lie on a straight line between two other rows, as SMOTE makes "
                "them. Was the table oversampled or interpolated?"
            )
            found = Finding("synthetic_rows", features, share, message, p_value)
            results.append(found._replace(n_rows=round(share * n_rows)))
    return min(results, key=lambda found: found.p_value, default=None)
