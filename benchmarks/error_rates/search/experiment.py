"""A population, its folds and a metric: from these come the tables that the library is given."""

from functools import cached_property
from types import SimpleNamespace
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd

import eval_toolkit as et
from benchmarks.error_rates.search import layouts
from benchmarks.error_rates.search.metrics import METRICS
from benchmarks.error_rates.search.models import discriminant, local, neighbours, ridge, tree
from benchmarks.error_rates.search.population import Population, Rows
from benchmarks.error_rates.search.study import ORDINARY, PAIRED_SOURCES, log_uniform, pick
from eval_toolkit.metrics.base import PARTIAL, UNDEFINED, UNPREDICTED
from eval_toolkit.metrics.inputs import Target
from eval_toolkit.metrics.resolve import resolve_metrics
from eval_toolkit.tables.record import PartRecord, from_text

MAX_FITS, MAX_PREDICTIONS = 50, 6000
LEARNERS = {"nearest neighbours": neighbours, "a tree": tree}
_MOST_ROWS_FOR_LEARNERS = 400  # They are slow, and their true scores are less exact.
WEIGHTS = ("", "uneven weights", "very uneven weights", "weights by class")
_MOST_ATTEMPTS = 1000
_SUBGROUP_STRENGTH = 0.7
_FIRST_CLASS_WEIGHT = 4
_TESTS = ("test", "test_a", "test_b")
_NO_MODEL = SimpleNamespace(predict=lambda X: np.zeros(len(X)))


class Positions(NamedTuple):
    """For each test part, how often its fit trains on each row, and its rows with padding.

    The two parts of a pair fold count as two fits. They come after the others.
    """

    train: np.ndarray
    test: np.ndarray
    is_real: np.ndarray

    @classmethod
    def of(cls, folds, n):
        parts = [(fold["train"], fold[name]) for fold in folds for name in _TESTS if name in fold]
        sizes = np.array([len(test) for _, test in parts])
        is_real = np.arange(sizes.max()) < sizes[:, None]
        test = np.zeros(is_real.shape, dtype=int)
        test[is_real] = np.concatenate([part.rows for _, part in parts])
        train = np.array([np.bincount(part.rows, minlength=n) for part, _ in parts], float)
        return cls(train, test, is_real)


class Sample(NamedTuple):
    """One trial's data. `counts` weighs each fit's training rows."""

    rows: Rows
    in_subgroup: np.ndarray
    weights: np.ndarray
    positions: Positions
    counts: np.ndarray


@attrs.frozen(eq=False, slots=False)
class Experiment:
    """Rows are drawn afresh in each trial, so trials can share their folds and table layouts.

    Attributes:
        balanced: Whether predicted classes ignore how common the classes are.
        subgroup: The share of the rows in the subgroup under study, whose signal is weaker.
        learner: A key of `LEARNERS`, or else the model is linear.
    """

    task: str
    n: int
    population: Population
    layout: layouts.Layout
    metric: str
    balanced: bool = False
    subgroup: float = 0.0
    weighting: str = ""
    learner: str = ""
    _positions: dict = attrs.field(factory=dict, init=False)

    @classmethod
    def draw(cls, random, designs, *, subgroups=0.2, weights=0.2, allowed=lambda name: True):
        """Draw until the study can be split, is not too large, and has something to score."""
        task = pick(random, "binary", "binary", "binary", "binary", "classes", "numeric")
        names = [name for name in METRICS[task] if allowed(name)]
        metric = pick(random, *names, *[name for name in names if name == "roc_auc"] * 3)
        design = pick(random, *designs)
        subgroup = pick(random, 0.1, 0.3, 0.5) * (random.rand() < subgroups)
        kinds = WEIGHTS[1:3] if task == "numeric" else WEIGHTS[1:]
        weighting = pick(random, *kinds) if random.rand() < weights else ""
        learner = pick(random, *LEARNERS, *[""] * 6)
        many_features = not learner and random.rand() < 0.04
        most_rows = 120 if many_features else _MOST_ROWS_FOR_LEARNERS if learner else 3000
        for _ in range(_MOST_ATTEMPTS):
            n = round(log_uniform(random, 30, most_rows))
            layout = layouts.vary(random, design(random, n, task != "numeric"), n)
            correlation = pick(random, 0.02, 0.1, 0.25) if layout.columns else 0.0
            n_features = pick(random, 5, 5 if learner else 10, *[2] * (task != "classes"))
            if many_features:
                n_features = round(n * random.uniform(0.3, 1))
            population = Population.draw(random, task, n_features, correlation)
            balanced = task != "numeric" and pick(random, False, True)
            drawn = cls(task, n, population, layout, metric, balanced, subgroup, weighting, learner)
            if drawn._is_feasible():
                return drawn
        # Some choices fit no size, such as a small subgroup of one test set with many features.
        return cls.draw(random, designs, subgroups=subgroups, weights=weights, allowed=allowed)

    def _is_feasible(self):
        try:
            positions = Positions.of(self.folds, self.n)
        except et.SplitError:
            return False
        n_scored, n_events = self._sizes
        room = 3 if self.layout.paired and not self.learner else 1
        small = len(self.folds) <= room * MAX_FITS
        small &= positions.is_real.sum() <= room * MAX_PREDICTIONS
        return small and n_scored >= 10 and n_events >= 3 and positions.train.sum(1).min() >= 10

    @cached_property
    def _tests(self):
        """The rows of each test part, without those of pair folds."""
        return [fold["test"].rows for fold in self.folds if "test" in fold]

    @cached_property
    def _sizes(self):
        """The expected numbers of rows that are scored, and of those in the rarest class."""
        n_scored = len(np.unique(np.concatenate(self._tests))) * (self.subgroup or 1)
        return n_scored, n_scored * (self.population.priors[-1] if self.population.n_classes else 1)

    @property
    def kinds(self):
        (n_scored, n_events), n_sets = self._sizes, len({rows.tobytes() for rows in self._tests})
        few_features = self.population.signal.shape[1] <= 10
        sources = self.layout.columns.get("source", [0])
        kinds = {
            ORDINARY: n_scored >= 200 and n_events >= 20 and n_sets >= 5 and few_features,
            PAIRED_SOURCES: self.layout.paired and min(n_sets, max(sources) + 1) >= 8,
            "nearest neighbours and trees": self.learner,
        }
        return tuple(kind for kind, applies in kinds.items() if applies)

    @property
    def words(self):
        extras = [
            f"{self.n:,} rows",
            f"{self.population.signal.shape[1]} features",
            self.population.words,
            self.learner,
            "balanced threshold" * self.balanced,
            self.layout.words,
            f"correlation {self.population.correlation}" * bool(self.layout.columns),
            f"a subgroup of {self.subgroup:.0%}" * bool(self.subgroup),
            self.weighting,
        ]
        return f"{self.metric}: " + ", ".join(filter(None, extras))

    @property
    def oracle(self):
        return METRICS[self.task][self.metric]

    def _split(self, y):
        features = np.zeros((self.n, self.population.signal.shape[1]))
        groups = np.random.RandomState(0).randint(2, size=self.n)
        extras = {"id": np.arange(self.n), "group": groups, "weight": np.ones(self.n)}
        data = et.EvalSlice.from_arrays(features, y, **extras, **self.layout.columns)
        return list(self.layout.split(data))

    @cached_property
    def folds(self):
        """The folds of a data set with the expected number of rows in each class."""
        shares = np.cumsum(self.population.priors) if self.layout.stratified else [1]
        return self._split(np.searchsorted(shares, (np.arange(self.n) + 0.5) / self.n))

    def sample(self, random):
        in_subgroup = random.rand(self.n) < self.subgroup
        strength = np.where(in_subgroup, _SUBGROUP_STRENGTH, 1)
        # With the rows sorted by class, stratified folds depend only on the classes' counts.
        rows = self.population.sample(
            random, self.n, self.layout.axes, strength, sort=self.layout.stratified
        )
        key = tuple(np.bincount(rows.y)) if self.layout.stratified else ()
        if key not in self._positions:
            self._positions[key] = Positions.of(self._split(rows.y) if key else self.folds, self.n)
        positions = self._positions[key]
        counts = positions.train
        if "seed" in self.folds[0].tags:
            counts = counts * random.uniform(0.2, 1.8, counts.shape)
            of_pairs = counts[len(self._tests) :]
            of_pairs[1::2] = of_pairs[::2]
        spread = {"uneven weights": 0.5, "very uneven weights": 1.0}.get(self.weighting, 0)
        weights = np.exp(spread * random.standard_normal(self.n)) * self._class_weights(rows.y)
        return Sample(rows, in_subgroup, weights, positions, counts)

    def _class_weights(self, y):
        return np.where(y == 0, _FIRST_CLASS_WEIGHT, 1) if self.weighting == WEIGHTS[3] else 1

    def fit(self, sample, without=()):
        """The models of all folds. They do not see the features at the positions `without`."""
        X, y = sample.rows.X.copy(), sample.rows.y
        X[:, list(without)] = 0
        options = self.population.n_classes, self.balanced
        if self.learner:
            return local(LEARNERS[self.learner], X, y, sample.counts, *options)
        if self.task == "numeric":
            return ridge(X, y, sample.counts)
        return discriminant(X, y, sample.counts, *options)

    def held_out(self, sample, models):
        _, test, is_real = sample.positions
        linear = models.linear(sample.rows.X[test])
        return models.predicted(sample.rows.y[test], linear, sample.weights[test] * is_real)

    def new_rows(self, models, *, others=False, shared=None):
        """The models' predictions for all new rows of the subgroup, or else for the `others`."""
        strength = _SUBGROUP_STRENGTH if self.subgroup and not others else 1
        models = models.take(slice(len(self._tests)))
        y, linear, masses = self.population.new_rows(models, strength, shared)
        return models.predicted(y, linear, masses * self._class_weights(y))

    def truth(self, sample, models, *, others=False):
        """The metric of these fitted models on new rows."""
        rows = self.new_rows(models, others=others)
        if self.oracle.ranks:
            return self.oracle.compute(rows).mean()
        sizes = sample.positions.is_real[: len(self._tests)].sum(axis=1, keepdims=True)
        return self.oracle.compute(rows._replace(weights=rows.weights * sizes).pooled())[0]

    @cached_property
    def _facts(self):
        metric = resolve_metrics(self.oracle.argument or self.metric)[0]
        return metric.bind(Target([np.arange(self.population.n_classes or 9)])).facts

    @cached_property
    def _blank_scores(self):
        """The scorer's table, whose records have `[-1]` in place of the sizes of the classes."""
        scorer = et.CVScorer(lambda fold, seed: _NO_MODEL, "mae", progress=False)
        table = scorer.score(self.folds, parts="test", by=["group"] * bool(self.subgroup))
        if self.subgroup:
            table = table.drop_duplicates([*self.folds[-1].tags, "part"]).assign(group=1)
        weights = "weight" * bool(self.weighting)
        records = (from_text(PartRecord, "", text) for text in table["design_detail"])
        classes = tuple(map(str, range(self.population.n_classes)))
        facts = {"metric": self._facts, "weights": weights, "class_names": classes}
        records = (record._replace(class_sizes=(-1,), **facts) for record in records)
        return table.assign(metric=self.metric, design_detail=list(map(PartRecord.text, records)))

    def scores(self, sample, models):
        """Each fold's `value`, `n_scored`, whether a class is never predicted, and class sizes."""
        rows = self.held_out(sample, models)
        if self.subgroup:
            rows = rows._replace(weights=rows.weights * sample.in_subgroup[sample.positions.test])
        is_scored = rows.weights > 0
        sizes = [((rows.y == c) & is_scored).sum(axis=1) for c in range(self.population.n_classes)]
        unpredicted = np.zeros(len(rows.y), dtype=bool)
        for label, size in enumerate(sizes):
            unpredicted |= (size > 0) & ~((rows.prediction == label) & is_scored).any(axis=1)
        return self.oracle.compute(rows), is_scored.sum(axis=1), unpredicted, *sizes

    def score_table(self, scores, names):
        """The table that the scorer would give, from `scores` by trial, model, column and fold."""
        n_trials, n_models, _, n_folds = scores.shape
        table = self._blank_scores.take(np.tile(np.arange(n_folds), n_trials * n_models))
        values = scores[:, :, 0].ravel()
        sizes = np.moveaxis(scores[:, :, 3:], 2, -1).reshape(len(table), -1).astype(int)
        is_partial = (self._facts.average == "macro") & ~sizes.all(axis=1)
        # On random folds the library leaves these out, so the true score must be without them.
        is_undefined = ~np.isfinite(values) | (is_partial & (table["design_kind"] == "rows"))
        is_unpredicted = (scores[:, :, 2].ravel() > 0) & (self.metric == "precision_macro")
        notes = {UNDEFINED: is_undefined, PARTIAL: is_partial, UNPREDICTED: is_unpredicted}
        texts = zip(table["design_detail"].tolist(), sizes.tolist(), strict=True)
        table = table.assign(
            trial=np.arange(n_trials).repeat(n_models * n_folds),
            model=np.tile(np.repeat(names, n_folds), n_trials),
            value=np.where(is_undefined, np.nan, values),
            n_scored=scores[:, :, 1].ravel().astype(int),
            note=np.select(list(notes.values()), list(notes), ""),
            design_detail=[text.replace("[-1]", str(counts)) for text, counts in texts],
        )
        return table[table["n_scored"] > 0].reset_index(drop=True)

    @cached_property
    def _blank_predictions(self):
        scorer = et.CVScorer(lambda fold, seed: _NO_MODEL, "mae", progress=False)
        keep = ["group"] * bool(self.subgroup) + ["weight"] * bool(self.weighting)
        keep += self.layout.columns
        return scorer.predict(self.folds, parts="test", keep=keep)

    @cached_property
    def _first_of_fits(self):
        return np.r_[0, Positions.of(self.folds, self.n).is_real.sum(axis=1).cumsum()[:-1]]

    def prediction_table(self, sample, **models):
        """The table that the scorer would give for these models, by name."""
        blank, (_, test, is_real) = self._blank_predictions, sample.positions
        places = np.arange(len(blank))
        if self.layout.stratified:
            places = self._first_of_fits.repeat(is_real.sum(axis=1))
        places, rows = np.tile(places, len(models)), np.tile(test[is_real], len(models))
        predicted = [self.held_out(sample, fitted) for fitted in models.values()]
        columns = {name: blank[name].array.take(places) for name in blank}
        columns |= {
            "model": pd.Categorical.from_codes(np.arange(len(models)), models).repeat(
                is_real.sum()
            ),
            "row": rows,
            "y_true": sample.rows.y[rows],
            "y_pred": np.concatenate([each.prediction[is_real] for each in predicted]),
        }
        for label in range(self.population.n_classes):
            proba = [each.proba[:, label][is_real] for each in predicted]
            columns[f"proba_{label}"] = np.concatenate(proba)
        if self.subgroup:
            columns["group"] = sample.in_subgroup[rows].astype(int)
        if self.weighting:
            columns["weight"] = sample.weights[rows]
        return pd.DataFrame(columns, copy=False)

    def draw_rival(self, random):
        """Words for a second model, and the features that it lacks."""
        width = self.population.signal.shape[1]
        return pick(
            random,
            ("a near twin", [width - 1]),
            ("a model without the best feature", [0]),
            ("a model with half the features", range(0, width, 2)),
        )
