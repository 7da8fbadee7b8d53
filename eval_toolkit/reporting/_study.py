"""The sentences on the data and on how they were split."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, Series, as_classes
from eval_toolkit.core.errors import show
from eval_toolkit.core.folds import Fold, each_fold, is_pair_fold
from eval_toolkit.core.identity import rows_digest
from eval_toolkit.core.root import Root
from eval_toolkit.core.slices import root_of
from eval_toolkit.reporting._schemes import HeldOutParts, training_shares
from eval_toolkit.reporting._wording import counted, listed, sentence, span
from eval_toolkit.tables.schema import FOLD_TAGS, SETTING_TAGS, named_like


def _label_counts(labels: Series, is_only_label: bool) -> str:
    classes = as_classes(labels)
    if classes is None or len(classes.values) < 2:
        return ""
    counts = np.bincount(classes.codes[classes.codes >= 0])  # A missing label has no class.
    if len(classes.values) > 2:
        # Counts are not classes, and nor is a time in whole days beside an event.
        if not is_only_label or (labels.dtype.kind in "iuf" and len(classes.values) > 20):
            return ""
        return f"There were {len(classes.values):,} classes of {span(counts, 'row')}."
    n_events = int(counts[1])
    share = f"{n_events:,} ({100 * n_events / len(labels):.3g}%)"
    return f"Of these rows, {share} had {labels.name} = {show(classes.values[1])}."


class Study:
    """What the folds know of a study. They are read once, and are not kept.

    Attributes:
        n_folds: Their number, without the extra folds of `leave_two_out`.
        ids: The IDs of their partitions, and the digests of their parts' rows.
    """

    def __init__(self, folds: Iterable[Fold]) -> None:
        self.n_folds = self._n_pair_folds = 0
        self.ids: set[str | None] = set()
        self._used: dict[Root, Array] = {}
        self._train_sizes: list[int] = []
        self._tags: list[dict[str, Any]] = []
        self._held_out: dict[Hashable, HeldOutParts] = {}
        for fold in each_fold(folds):
            if is_pair_fold(fold):
                self._n_pair_folds += 1
            else:
                self._add(fold)
        self._parts = sorted(self._held_out.values(), key=lambda part: part.name != "test")
        self._axes = [units for part in self._parts for units in part.axes]
        self.kinds = list(dict.fromkeys(part.designs[0].kind for part in self._parts))
        self.n_sources = max((unit.total for units in self._axes for unit in units), default=0)
        self.source_columns = {c for unit, *_ in self._axes if unit.total for c in unit.columns}

    def _add(self, fold: Fold) -> None:
        self.n_folds += 1
        self._train_sizes += [len(fold["train"])] if "train" in fold else []
        self._tags.append(dict(fold.tags))
        for name, part in reversed(list(fold.items())):
            if (root := root_of(part)) not in self._used:
                self._used[root] = np.zeros(len(root), dtype=bool)
            self._used[root][part.rows] = True
            self.ids.add(digest := rows_digest(root, part.rows))
            if design := fold.design.get(name):
                axes = tuple((unit.kind, unit.columns) for unit in design.units)
                key = (name, design.kind, design.scheme, axes)
                parts = self._held_out.setdefault(key, HeldOutParts(name, root))
                parts.designs.append(design)
                parts.sizes.append(len(part))
                parts.digests.add(digest)
                self.ids.update([design.partition] if design.partition else [])

    def n_sets(self, kind: str | None) -> int | None:
        """How many different test sets, sources or periods the parts of this design hold out."""
        counts: Counter[str] = Counter()
        for part in self._parts:
            counts[part.name] += part.n_sets * (part.designs[0].kind == kind)
        distinct = set(counts.values()) - {0}
        return distinct.pop() if len(distinct) == 1 else None

    def _rows(self) -> tuple[str, str]:
        """A phrase for the rows in all, and a sentence on their labels."""
        frames: dict[str, tuple[Root, Array]] = {}
        for root, used in self._used.items():  # Two slices of one frame hold the same rows.
            digest = rows_digest(root, np.arange(len(root)))
            frames[digest] = root, used | frames.get(digest, (root, used))[1]
        n_used = sum(int(used.sum()) for _, used in frames.values())
        if len(frames) > 1:
            return f"{counted(n_used, 'row')} in {len(frames):,} tables", ""
        ((root, used),) = frames.values()
        rows = ("" if used.all() else f"{n_used:,} of the ") + counted(len(root), "row")
        if len(labels := root.label_columns()) > 2:
            return rows, f"Each row had {len(labels):,} labels."
        sentences = (_label_counts(label[used], len(labels) == 1) for label in labels)
        return rows, " ".join(filter(None, sentences))

    def _sizes(self) -> Iterator[str]:
        sizes: dict[str, list[int]] = {}
        for part in self._parts:
            sizes.setdefault(part.title, []).extend(part.sizes)
        sizes |= {"training": self._train_sizes} if self._train_sizes else {}
        sets = "sets" if self.n_folds > 1 else "set"
        clauses = [f"the {name} {sets} had {span(counts, 'row')}" for name, counts in sizes.items()]
        if clauses:
            yield sentence(listed(clauses))

    def _runs(self, tags: pd.DataFrame) -> Iterator[str]:
        """The tags that no splitter made, such as a training seed."""
        ours = named_like(tags, *FOLD_TAGS, *SETTING_TAGS, "repeat")
        values = {name: tags[name].nunique() for name in tags.columns if name not in ours}
        varied = [f"{n:,} values of {name!r}" for name, n in values.items() if n > 1]
        if varied or any(part.n_sets < len(part.sizes) for part in self._parts):
            over = f", over {listed(varied)}" if varied else ""
            yield f"There were {self.n_folds:,} folds in all{over}."
        if self._n_pair_folds:
            yield (
                f"Another {self._n_pair_folds:,} fits each left out two test sets. They served "
                "only to measure how much the fits depend on each other."
            )

    def _outer_splits(self, tags: pd.DataFrame) -> Iterator[str]:
        """For folds from `Fold.inside`."""
        outer = [name for name in tags.columns.drop("subset") if not name.startswith("inner_")]
        n_splits = len(tags[outer].drop_duplicates()) if outer else 1
        ratios = training_shares(tags.get("ratio", ()))
        subsets = tags["subset"].dropna().unique()
        yield (
            f"These folds were drawn inside the {listed(map(str, subsets))} "
            f"part{'s' * (len(subsets) > 1)} of {counted(n_splits, 'outer split')}"
            f"{ratios and ','}{ratios}."
        )

    def sentences(self) -> Iterator[str]:
        tags = pd.DataFrame(self._tags, dtype=object)
        rows, labels = self._rows()
        if not self._parts:
            yield from (f"We held out no data, and trained on {rows}.", labels)
            return
        first, *others = self._parts
        yield f"We used {first.scheme} on {rows}{first.sources}."
        yield labels
        yield from first.held_out()
        for part in others:
            if part.name == first.name:
                n_folds = counted(len(part.sizes), "other fold")
                yield f"In {n_folds}, we used {part.scheme}{part.sources}."
            elif part.scheme != first.scheme or part.designs[0].kind == "sources":
                yield f"For the {part.title} data, we used {part.scheme}{part.sources}."
            yield from part.held_out()
        if "subset" in tags and any(name.startswith("inner_") for name in tags.columns):
            yield from self._outer_splits(tags)
        yield from self._sizes()
        yield from self._runs(tags)
