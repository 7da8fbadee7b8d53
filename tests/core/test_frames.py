import io
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eval_toolkit as et
from eval_toolkit.core.columns import combine, factorize, subgroups_by
from eval_toolkit.core.frames import group_numbers, read_table
from tests.helpers import doubted, refused

TABLE = pd.DataFrame({"fold": [0, 1], "value": [0.5, 0.7]})


@pytest.mark.parametrize("read_csv", [pd.read_csv, pl.read_csv, pyarrow.csv.read_csv])
def test_the_row_numbers_that_pandas_wrote_are_dropped(read_csv):
    saved = read_csv(io.BytesIO(TABLE.to_csv().encode()))
    pd.testing.assert_frame_equal(read_table("scores", saved, []), TABLE)


@pytest.mark.parametrize("name", ["", "Unnamed: 0"])
def test_asking_for_the_row_numbers_is_refused(name):
    with refused("has no header.*rename it"):
        read_table("scores", TABLE.assign(**{name: [0, 1]}), [name])


IDS = [*range(2**60, 2**60 + 100), None]


@pytest.mark.parametrize(
    "make",
    [
        lambda: et.EvalSlice(pl.DataFrame({"id": IDS})),
        lambda: et.EvalSlice(pl.DataFrame({"id": IDS}, schema={"id": pl.UInt64})),
        lambda: et.EvalSlice(pa.table({"id": IDS})),
        lambda: et.EvalSlice(pa.table({"id": IDS}).to_pandas(types_mapper=pd.ArrowDtype)),
        lambda: et.EvalSlice.from_arrays(pl.DataFrame({"id": IDS})),
        lambda: et.EvalSlice.from_arrays(IDS, id=pl.Series(IDS)),
        lambda: et.EvalSlice.from_arrays(IDS, id=pa.chunked_array([IDS])),
        lambda: et.EvalSlice.from_arrays(IDS, id=pa.array(IDS)),
        lambda: et.EvalSlice.from_arrays(IDS, id=IDS),
    ],
)
def test_large_ids_beside_a_null_are_not_rounded(make):
    data = make()
    assert et.extend.read_sources(data.where(data.column("id").notna()), "id").names == IDS[:-1]


def test_small_integers_beside_a_null_stay_floats_for_the_models():
    assert et.EvalSlice(pl.DataFrame({"x": [1, None]})).column("x").dtype == float


def test_ids_that_pandas_has_already_rounded_are_doubted():
    with doubted("may have been merged.*Int64"):
        et.extend.read_sources(et.EvalSlice(pd.DataFrame({"id": IDS}).dropna()), "id")


def test_polars_without_pyarrow_names_the_extra(monkeypatch):
    frame = pl.DataFrame({"x": range(6)})
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    for use in (et.EvalSlice, lambda X: next(et.KFoldSplitter(2).split(X))):
        with pytest.raises(ImportError, match=r"eval-toolkit-splits\[polars\]"):
            use(frame)


@given(st.integers(1, 3), st.lists(st.tuples(*[st.sampled_from([3, 1, 2, None])] * 3), min_size=1))
def test_groups_are_numbered_by_appearance_and_subgroups_by_value(width, rows):
    rows = [row[:width] for row in rows]
    table = pd.DataFrame(rows, dtype=object)
    seen = list(dict.fromkeys(rows))
    assert group_numbers(table, list(table)).tolist() == list(map(seen.index, rows))
    subgroups = subgroups_by([factorize(table[name]) for name in table])
    assert subgroups.values == sorted(seen, key=lambda row: [value or 9 for value in row])
    assert [subgroups.values[code] for code in subgroups.codes] == rows


@pytest.mark.parametrize(("dtype", "n"), [("int8", 128), ("uint8", 256), ("int16", 300)])
@pytest.mark.parametrize("sort", [False, True])
def test_narrow_codes_are_combined_without_overflow(dtype, n, sort):
    every_pair = np.indices((n, n), dtype=dtype).reshape(2, -1)
    assert np.array_equal(combine(list(every_pair), sort), np.arange(n * n))


@pytest.mark.parametrize(("label_col", "offered"), [("y", "'z', 'age'"), (["y", "z"], "'age'")])
def test_a_label_is_not_offered_as_a_feature(label_col, offered):
    data = et.EvalSlice(pd.DataFrame({"y": [0], "z": [1], "age": [50]}), label_col=label_col)
    with refused(f"feature_cols= from {offered}"):
        _ = data.X
