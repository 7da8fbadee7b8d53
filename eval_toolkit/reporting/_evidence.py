"""The sentences on what the estimates of one result rest on."""

from collections.abc import Iterator
from functools import partial

from eval_toolkit.core.frames import group_numbers
from eval_toolkit.reporting._rows import Row, Rows, by_wording, metrics_of
from eval_toolkit.reporting._wording import Note, span
from eval_toolkit.reporting.intervals import USUAL_POSITIVES
from eval_toolkit.tables.schema import N_POSITIVE, UNDEFINED


def _coverage(result: Rows, rows: list[Row]) -> str:
    """Such as "11 of the 14 sources", for the rows of one metric."""
    detail, counts = rows[0].detail, [row.detail.n_units for row in rows]
    if not (counts := counts if any(counts) else result.values("n", rows).tolist()):
        return ""
    total, left_out = result.n_sets(detail), result.values(UNDEFINED, rows)
    if result.has("tau") and len(left_out) == len(counts):
        total = int(max(left_out + counts))  # In a meta-analysis, those are whole sources.
    unit = "test set" if any(row.detail.grouped for row in rows) else str(detail.unit)[:-1]
    if total is not None and min(counts) < total:
        return f"{span(counts)} of the {span([total], unit)}"
    return span(counts, unit)


def _of_scores(result: Rows, rows: list[Row]) -> Iterator[str | Note]:
    groups = by_wording(rows, partial(_coverage, result))
    for coverage, group in groups.items():
        left_out = result.values(UNDEFINED, group).any() and group[0].detail.unit != "data sets"
        which = f" of {metrics_of(group)}" if len(groups) > 1 or left_out else ""
        why = ", since undefined scores were left out" if left_out else ""
        yield f"Each estimate{which} rests on {coverage}{why}."
    study = result.study
    if study and any(0 < (result.n_sets(row.detail) or 0) < study.n_folds for row in rows):
        yield Note("Scores of the same held-out data were averaged first, and counted once.")


def _size(result: Rows, rows: list[Row]) -> str:
    """Such as "444 rows in 111 clusters (the sources), with 248 events (outcome = 'good')"."""
    noun, study = "item" if result.is_of_items else "row", result.study
    size = span(result.values("n", rows), noun)
    if clusters := [row.detail.n_units for row in rows if row.detail.unit == "clusters"]:
        are_sources = study is not None and set(clusters) == {study.n_sources}
        size += f" in {span(clusters, 'cluster')}"
        size += " (the sources)" if are_sources else f" of related {noun}s"
    if len(events := result.values(N_POSITIVE, rows)):
        size += f", with {span(events, 'event')}"
        positives = [row.detail.positive for row in rows if row.detail.positive is not None]
        if set(positives) - set(USUAL_POSITIVES):
            size += f" (class {' or '.join(dict.fromkeys(positives))})"
    return size


def _fits_left_out(rows: list[Row]) -> str:
    counts = [row.detail.n_fits_left_out for row in rows]
    what = "fits" if rows[0].detail.metric.ranks else "fits or repeats"
    return f"{span(counts)} of the {what}" * any(counts)


def _subgroups_with_estimates(result: Rows, rows: list[Row]) -> str:
    """Such as "11 of the 14 sources", if some have no estimate."""
    table = result.table.take([row.position for row in rows])
    if not result.subgroups or "estimate" not in table or table["estimate"].notna().all():
        return ""
    models = group_numbers(table, ["model"] if "model" in table else [])
    n_subgroups = group_numbers(table, result.subgroups).max() + 1
    total = span([n_subgroups], "source" if result.is_by_source else "subgroup")
    return f"{span(table['estimate'].groupby(models).count())} of the {total}"


def _of_rows(result: Rows, rows: list[Row]) -> Iterator[str | Note]:
    left_out = by_wording(rows, _fits_left_out)
    if len(result.values("n", rows)):
        verb = "was computed from at most" if left_out else "rests on"
        what = "subgroup besides the reference had" if rows[0].detail.of_subgroups else ""
        yield f"Each {what or f'estimate {verb}'} {_size(result, rows)}."
    for fits, group in left_out.items():
        yield f"We could not compute {metrics_of(group)} in {fits}, which were left out."
    for share, group in by_wording(rows, partial(_subgroups_with_estimates, result)).items():
        yield f"We could compute {metrics_of(group)} for {share}."
    if result.study and result.study.n_folds > 1 and not result.is_of_items:
        yield Note("Estimates from the held-out predictions counted each row once.")
        ranking = tuple(row.metric for row in rows if row.detail.metric.ranks)
        if ranking and not result.is_by_source:
            yield Note("We computed {metrics} within each fit, and took the mean.", ranking)


def evidence(result: Rows) -> Iterator[str | Note]:
    if of_rows := [row for row in result.rows if row.counts_rows]:
        yield from _of_rows(result, of_rows)
    if of_scores := [row for row in result.rows if row.detail.unit and not row.counts_rows]:
        yield from _of_scores(result, of_scores)
    for row in result.rows:
        if weights := row.detail.weights:
            yield Note(f"Rows were weighted by the column {weights!r}.")
        if (horizon := row.detail.horizon) is not None and row.detail.metric.key != "c_index":
            yield Note(
                f"The outcome was an event by time {horizon:,g}. To allow for censoring, rows were "
                "weighted by the inverse of the Kaplan–Meier probability of remaining uncensored "
                "(Graf et al. 1999)."
            )
