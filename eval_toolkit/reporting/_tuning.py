"""The sentences on how the models were tuned."""

from collections.abc import Iterable, Iterator

from eval_toolkit.reporting._rows import Rows
from eval_toolkit.reporting._wording import listed, sentence

_NESTED = "tuning was nested: within each training set,"
_SENTENCES = {
    "inner_folds": f"{_NESTED} it used {{}} inner folds {{design}}",
    "own_folds": f"{_NESTED} {{}} used its own inner folds",
    "unreached": "{} held out random rows of each training set, unlike the outer folds",
    "threshold": "the decision threshold was chosen on the validation set",
    ("early_stopping", "val"): "training was stopped early on the validation set",
    ("early_stopping", "rows"): "training was stopped early on random rows of the training set",
    ("early_stopping", "design"): (
        "training was stopped early on a share of the training set, held out like the test set"
    ),
}
_DESIGNS = {
    "sources": "of whole sources",
    "time": "of whole periods, purged like the outer ones",
    "bootstrap": "that kept the copies of a row together",
}


def tuning_sentences(results: Iterable[Rows]) -> Iterator[str]:
    """Each names its models, if the results do."""
    models: dict[str, list[str]] = {}
    for result in results:
        for position, _, detail in result.rows:
            is_named = "model" in result.table and not detail.paired
            design = _DESIGNS.get(detail.design or "", "that were split like the outer ones")
            for how, what in detail.tuning:
                values = listed(str(value) for other, value in detail.tuning if other == how)
                if words := _SENTENCES.get((how, str(what))) or _SENTENCES.get(how):
                    names = models.setdefault(words.format(values, design=design), [])
                    names += [repr(result.table["model"][position])] if is_named else []
    for words, names in models.items():
        yield sentence(f"for {listed(names)}, {words}" if names else words)
