"""What the two tables say of one part of a fold, whoever fitted the model."""

import copy
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from eval_toolkit.core.columns import Array, Coded, Series, as_classes, factorize
from eval_toolkit.core.design import UNKNOWN, Design, sources_in
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.folds import Fold
from eval_toolkit.core.identity import rows_digest
from eval_toolkit.core.labels import class_name, declared_order
from eval_toolkit.core.root import Root, once_per_root
from eval_toolkit.core.slices import EvalSlice, root_of
from eval_toolkit.core.times import read_times, time_column
from eval_toolkit.metrics.base import MetricSpec
from eval_toolkit.metrics.inputs import Target
from eval_toolkit.tables import write
from eval_toolkit.tables.record import VERSION, PartRecord
from eval_toolkit.tables.schema import Y_TRUE

_MOST_CLASSES = 20


class _FrameFacts(NamedTuple):
    digest: str
    class_codes: Array  # Each row's class, counted from 1. All are 0 unless the label has a few.
    class_names: tuple[str, ...]
    class_order: tuple[str, ...]
    n_features: int  # 0 unless they are a dense matrix.


def few_classes(labels: Sequence[Series]) -> tuple[Array, tuple[str, ...]] | None:
    """For one label with a few classes, each row's, counted from 1, and their names."""
    # The first rows rule out most numeric labels, without the cost of coding every row.
    if len(labels) != 1 or len(factorize(labels[0].iloc[:1000]).values) > _MOST_CLASSES:
        return None
    if not (classes := as_classes(labels[0])) or not 2 <= len(classes.values) <= _MOST_CLASSES:
        return None
    return (classes.codes + 1).astype(np.uint8), tuple(map(class_name, classes.values))


@once_per_root
def _facts_of(root: Root) -> _FrameFacts:
    labels = root.label_columns()
    codes, names = few_classes(labels) or (np.zeros(len(root), np.uint8), ())
    order = declared_order(labels[0]) if len(labels) == 1 else None
    shape: Any = () if sparse.issparse(root.features) else getattr(root.features, "shape", ())
    n_features = shape[1] if len(shape) == 2 else 0
    declared = tuple(map(class_name, order or ()))
    return _FrameFacts(rows_digest(root, np.arange(len(root))), codes, names, declared, n_features)


def class_sizes(classes: Array, n_classes: int, groups: Array) -> list[tuple[int, ...]]:
    """For each group, its rows in each class. Classes count from 1, and 0 is a missing label."""
    shape = groups.max(initial=0) + 1, n_classes + 1
    counts = np.bincount(groups * shape[1] + classes, minlength=shape[0] * shape[1])
    return [tuple(row[1:]) for row in counts.reshape(shape).tolist()]


def _sketch(rows: Array) -> tuple[int, ...]:
    """The ten rows with the smallest hashes, by Knuth's multiplier. This is a stored format."""
    hashes = rows.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return tuple(sorted(rows[np.argpartition(hashes, min(9, len(rows) - 1))[:10]].tolist()))


def _design_of(fold: Fold, name: str) -> Design:
    """`train` has no design, except in a bootstrap, where its rows count once for each copy."""
    if name != "train":
        return fold.design[name]
    return next((design for design in fold.design.values() if design.kind == "bootstrap"), UNKNOWN)


def settings(weight_col: Hashable, pos_label: Any, horizon: float | None) -> dict[str, Any]:
    """The fields of a `PartRecord` that hold these arguments of the scorer."""
    return {
        "weights": "" if weight_col is None else str(weight_col),
        "positive": "" if pos_label is None else class_name(pos_label),
        "horizon": None if horizon is None else float(horizon),
    }


def metric_fields(metric: MetricSpec, target: Target) -> dict[str, Any]:
    """The fields of a score's record that its metric gives. It may name a class of its own."""
    label = metric.focal_class(target)
    return {"metric": metric.facts} | ({} if label is None else {"positive": class_name(label)})


def _sources(part: EvalSlice, design: Design) -> list[Coded]:
    """Where the columns are not known, all that the part holds counts as one source."""
    units = (unit for unit in design.units if unit.kind == "sources")
    together = (Coded(np.zeros(len(part), np.intp), [unit.key]) for unit in units)
    return sources_in(part, design) or list(together)


def _times(part: EvalSlice, design: Design) -> write.Record:
    for unit in (unit for unit in design.units if unit.kind == "time"):
        if not unit.columns:
            return {write.TIME: part.rows}
        if root_of(part).has_column(unit.columns[0]):
            times = read_times(time_column(part, unit.columns[0]))
            times = times.dt.total_seconds() if times.dtype.kind == "m" else times
            return {write.TIME: times.array}
    return {}


class PartWriter:
    """Writes the rows of one part of a fold. `facts` are further fields of its `PartRecord`."""

    def __init__(self, fold: Fold, name: str, **facts: Any) -> None:
        self.part = part = fold[name]
        design, n_train, rows = _design_of(fold, name), len(fold["train"]), part.rows
        self._keys = {**fold.tags, "model": None, "part": name, "n_train": n_train}
        self._frame = frame = _facts_of(root_of(part))
        self._design = design
        self._read: dict[str, Any] = {}  # The rows' sources and times, once they are needed.
        # Crossed folds are in one repeat if they are in the same partition along every axis.
        partitions = [axis.partition for axis in design.axes if axis.kind != "time"]
        sources = [unit.columns for unit in design.units if unit.kind == "sources" and unit.columns]
        sources = [(name,) for name in design.columns] if design.kind == "pairs" else sources
        sizes = np.bincount(frame.class_codes[rows], minlength=len(frame.class_names) + 1)
        n_features = _facts_of(root_of(fold["train"])).n_features
        self.record = PartRecord(
            rows_digest(root_of(part), rows),
            VERSION,
            frame=frame.digest,
            kind=design.kind,
            scheme=design.scheme,
            k=design.k,
            new=design.settings.get("new"),
            columns=tuple(", ".join(map(str, columns)) for columns in sources),
            partition="+".join(map(str, partitions)) if partitions and all(partitions) else None,
            block=design.block,
            without=design.without,
            units=design.units,
            within=design.within,
            pool=design.pool,
            sketch=_sketch(rows) if design.kind == "sources" and not design.partition else (),
            class_sizes=tuple(sizes[1:].tolist()),
            class_names=frame.class_names,
            many_features=max(20, n_train / 2) <= n_features <= 2 * n_train,
            **facts,
        )

    def of_run(self, tags: Mapping[str, Any], **facts: Any) -> "PartWriter":
        """A copy with further tags and facts, which shares what was read from the data."""
        writer = copy.copy(self)
        writer._keys, writer.record = {**tags, **self._keys}, self.record._replace(**facts)
        return writer

    def subgroup_records(self, groups: Array, by: tuple[str, ...]) -> list[PartRecord]:
        """The record of each of the subgroups into which the columns `by` divide the part."""
        record = self.record._replace(by=by, part_size=len(self.part) if by else 0)
        classes = self._frame.class_codes[self.part.rows]
        sizes = class_sizes(classes, len(record.class_names), groups)
        return [record._replace(class_sizes=of_group) for of_group in sizes]

    def score_row(self, model: Any, metric: Any, record: PartRecord) -> write.Record:
        """A row of the score table, which still lacks its `value`, `fit_seconds` and `note`."""
        cells = {"model": model, "metric": metric, "n_scored": len(self.part)}
        return self._keys | cells | write.design_cells(record)

    def predictions(
        self,
        model: Any,
        labels: Array,
        responses: Mapping[str, Any],
        kept: Mapping[Hashable, Any],
        *,
        tuned: bool = False,
    ) -> write.Block:
        """`responses` and `kept` are columns in the part's order. A failed fit has a `note`."""
        if clash := [name for name in kept if name in responses]:
            raise SplitError(
                f"The data's column {clash[0]!r} has the name of a column of the result. "
                "Copy it under another name."
            )
        record = self.record._replace(
            tuned=tuned,
            kept=tuple(map(str, kept)),
            classes=self._frame.class_order,
            float32=any(getattr(c, "dtype", None) == np.float32 for c in responses.values()),
        )
        if not self._read:
            self._read["sources"] = _sources(self.part, self._design)
            self._read["times"] = _times(self.part, self._design)
        columns: write.Record = {"row": self.part.rows}
        columns |= write.label_columns(Y_TRUE, labels, root_of(self.part).label_cols)
        columns |= {**responses, **kept, **self._read["times"]}
        shared = self._keys | {"model": model} | write.design_cells(record)
        return write.Block(shared, columns, self._read["sources"])
