"""Each check of check_splitter fails for a splitter that breaks just that promise."""

import itertools
import random

import attrs
import numpy as np
import pytest

import eval_toolkit as et
from eval_toolkit.testing import check_splitter
from tests.helpers import study


@attrs.frozen
class Custom(et.Splitter):
    make: object

    def iter_folds(self, data):
        yield from self.make(data)


def fold(data, train=(1, 2), test=(0,), **tags):
    return et.Fold({"train": data.take(train), "test": data.take(test)}, tags)


def sound(data):
    return [fold(data)]


def mutates(data):
    data._root.frame["label"] = 0
    return sound(data)


def draws_globally(data):
    random.random()
    return sound(data)


def reseeds(data):
    np.random.seed(0)
    return sound(data)


SHARED = {}


def keeps_its_place_outside(data):
    SHARED["next"] = 0
    while SHARED["next"] < 3:
        SHARED["next"] += 1
        yield fold(data, fold=SHARED["next"])


def index_as_positions(data):
    return [fold(data, train=[119], test=sorted(data.df.index[:3]))]


@pytest.mark.parametrize(
    ("make", "promise"),
    [
        (lambda data: [], "yielding folds"),
        (lambda data: [([1], [0])], "yielding folds"),
        (lambda data: [et.Fold({"train": data})], "train and test"),
        (lambda data: [fold(data, test=[])], "non-empty"),
        (lambda data: [fold(data, test=[1])], "disjoint"),
        (lambda data: [fold(data, train=[2, 1])], "parent's order"),
        (lambda data: [fold(et.EvalSlice(data.df))], "taken from the data"),
        (lambda data: [fold(data), fold(data, test=[5])], "distinct tags"),
        (mutates, "untouched input"),
        (draws_globally, "global random state"),
        (reseeds, "global random state"),
        (lambda data, calls=itertools.count(3): [fold(data, test=[next(calls)])], "repeatability"),  # noqa: B008
        (keeps_its_place_outside, "repeatability.*interleaved"),
        (index_as_positions, "independence of the index"),
        (lambda data: [fold(data, test=data.rows[:1])], "within the slice"),
        (lambda data: sound(data), "pickling"),
    ],
)
def test_a_broken_promise_is_named(make, promise):
    data = study()
    with pytest.raises(AssertionError, match=promise):
        check_splitter(Custom(make), data)
    assert data.y.any()


def test_a_sound_splitter_passes_and_global_state_is_restored():
    before = random.getstate()
    check_splitter(Custom(sound))
    assert random.getstate() == before


def test_a_splitter_that_names_columns_needs_data():
    with pytest.raises(et.SplitError, match="pass data="):
        check_splitter(et.SourceDisjointKFoldSplitter())
