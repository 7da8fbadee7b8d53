"""A methods paragraph, written from what the folds and the results know."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from eval_toolkit._version import __version__
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.folds import Fold
from eval_toolkit.inference.steps import OURS
from eval_toolkit.reporting import _methods as methods
from eval_toolkit.reporting._evidence import evidence
from eval_toolkit.reporting._other_results import other_sentences
from eval_toolkit.reporting._rows import Rows
from eval_toolkit.reporting._study import Study
from eval_toolkit.reporting._tuning import tuning_sentences
from eval_toolkit.reporting._wording import Note, joined, listed
from eval_toolkit.tables.results import IntervalDetail

# A lone result of these needs no introduction.
_PLAIN = ("the benchmark", "the held-out predictions", "the scores of the folds")


def _read(name: str, table: pd.DataFrame, study: Study | None) -> Rows:
    result = Rows(name, table, study)
    if not any(other_sentences(result)) and not any(map(result.has, ("method", "low", "rank"))):
        raise SplitError(
            f"{name} must be a result, such as one from summarize_scores or metric_interval, "
            f"but it has no column 'method'. Its columns are {show_some(result.table)}."
        )
    for detail in dict.fromkeys(row.detail for row in result.rows):
        if mismatch := result.mismatch(detail):
            raise SplitError(
                f"{name} {mismatch}. Pass the folds that were scored, made from the same frame "
                "in the same order, or describe each study in a call of its own."
            )
    return result


def _sides(details: list[IntervalDetail]) -> str:
    """Such as " (forest minus logistic)", or " (each minus logistic)" for several."""
    if not (pairs := list(dict.fromkeys(d.compared for d in details if d.compared))):
        return ""
    if len(pairs) > 1 and len({pair[-1] for pair in pairs}) == 1:
        return f" (each minus {pairs[0][-1]!r})"
    return f" ({listed(' minus '.join(map(repr, pair)) for pair in pairs)})"


def _subject(result: Rows) -> str:
    """What the rows are of, such as "the paired differences between models (a minus b)"."""
    details = [row.detail for row in result.rows]
    columns = listed(map(repr, result.subgroups)) if result.subgroups else ""
    if any(detail.of_subgroups for detail in details):
        return f"the differences between the subgroups of {columns}{_sides(details)}"
    where = " in each source" if result.is_by_source else f" by {columns}" if columns else ""
    if result.has("could_be_best"):
        return f"the ranking of the models{where}"
    if any(detail.paired for detail in details):
        return f"the paired differences between models{_sides(details)}{where}"
    if result.has("tau"):
        return f"the meta-analysis{where}"
    if columns:
        return "the separate sources" if result.is_by_source else f"the subgroups of {columns}"
    return _PLAIN[0 if result.is_of_items else 1 if result.rows[0].counts_rows else 2]


def _sentences(result: Rows, earlier: Rows | None, is_alone: bool) -> Iterator[str | Note]:
    """`earlier` is the result that comes just before this one in the paragraph."""
    subject, sentences = _subject(result), list(evidence(result))
    if not is_alone or subject not in _PLAIN:
        if sentences and isinstance(first := sentences[0], str):
            sentences[0] = f"For {subject}, {first[0].lower()}{first[1:]}"
        else:
            yield f"The following is about {subject}."
    yield from sentences
    yield from methods.steps(result, "estimate")
    intervals = list(methods.intervals(result))
    if earlier and intervals and intervals == list(methods.intervals(earlier)):
        intervals = ["The intervals were made in the same way."]
    yield from intervals
    yield from methods.steps(result, "adjustment")
    if len(result.values("p_value")) > 1:
        yield Note("The p-values were not adjusted for multiple comparisons.")
    yield from methods.steps_of_other_versions(result)
    claims = result.table["claim"].dropna().astype(str) if result.has("claim") else ()
    if len(result.values("low")) and (known := [claim for claim in claims if claim != "unknown"]):
        yield Note(f"The intervals are for the mean score on {listed(known)}.")


def describe_protocol(
    folds: Iterable[Fold] | None, summary: pd.DataFrame | Sequence[pd.DataFrame] | None = None
) -> str:
    """Write a paragraph for a paper's methods section, from the folds and the results.

    It gives what a reader needs in order to repeat the analysis: the size of the study, how it was
    split, how tuning was nested, how many units were really scored, which metric got which
    interval, every departure from the textbook formula, and the version of this library. Add what
    your models are and how the data were collected.

    Several results are described in turn, and what they share is said once, at the end.

    Args:
        folds: The folds that were scored, or `None` for a benchmark of fixed models.
        summary: A result, such as one from `summarize_scores`, `metric_interval`,
            `compare_models`, `pool_sources` or `summarize_items`, or a list of results. Keep
            their column `interval_detail`, which records how each interval was made.

    Returns:
        One line of plain text.

    Raises:
        SplitError: If there are neither folds nor results, `summary` is no result, or a result
            is of other folds.

    Examples:
        >>> from eval_toolkit import EvalSlice, SourceDisjointKFoldSplitter
        >>> data = EvalSlice.from_arrays([[0]] * 4, site=list("abcc"))
        >>> folds = SourceDisjointKFoldSplitter("site", k=None).iter_folds(data)
        >>> print(describe_protocol(folds))  # doctest: +ELLIPSIS
        We used leave-one-source-out cross-validation on 4 rows from 3 sources (column 'site'). The
        test sets had 1 to 2 rows and the training sets had 2 to 3 rows. The analysis was done with
        eval_toolkit ...
    """
    if isinstance(summary, list | tuple):
        tables = {f"summary[{position}]": table for position, table in enumerate(summary)}
    else:
        tables = {} if summary is None else {"summary": summary}
    if isinstance(folds, pd.DataFrame):
        raise SplitError("folds is a table. Pass a result second: describe_protocol(None, result).")
    if folds is None and not tables:
        raise SplitError("There is nothing to describe. Pass the folds, a result, or both.")
    study = None if folds is None else Study(folds)
    results = [_read(name, table, study) for name, table in tables.items()]

    sentences = [] if study is None else list(dict.fromkeys(study.sentences()))
    sentences += tuning_sentences(results)
    sentences += joined(
        list(other_sentences(result)) or _sentences(result, earlier, len(results) == 1)
        for result, earlier in zip(results, [None, *results], strict=False)
    )
    estimates = (result for result in results if not any(other_sentences(result)))
    versions = sorted({row.detail.version for result in estimates for row in result.rows})
    if all(versions):
        sentences.append(
            f"The analysis was done with eval_toolkit {listed(versions or [__version__])}."
        )
    else:
        sentences.append(
            f"This description is from eval_toolkit {__version__}; some results do not record "
            "which version computed them."
        )
    if any(OURS in sentence for sentence in sentences):
        sentences.append("Its own rules are set out in the methodology pages of its documentation.")
    return " ".join(filter(None, sentences))
