from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import eval_toolkit as et
from eval_toolkit.stats.permutation import westfall_young
from tests.helpers import refused, study

TEST = np.arange(200) < 50


def frame(seed=0):
    random = np.random.RandomState(seed)
    return pd.DataFrame(
        {
            "same": random.randn(200),
            "moved": random.randn(200) + TEST,
            "gaps": np.where(TEST & (random.rand(200) < 0.5), np.nan, random.randn(200)),
            "job": np.where(TEST, random.choice(["a", None], 200), random.choice(["a", "b"], 200)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.randint(99, size=200), "D"),
            "constant": 1,
            "empty": np.nan,
            "id": [f"id{i}" for i in range(200)],
        }
    )


def compared(df, test=TEST, **options):
    return et.compare_parts(
        et.Fold.hold_out(et.EvalSlice(df), test), list(df), **options
    ).set_index("column")


def test_the_columns_that_differ_are_found_with_their_effects():
    df = frame()
    result = compared(df)
    assert result.index[result["p_adjusted"] <= 0.05].tolist() == ["moved", "gaps", "job"]
    assert (result["p_adjusted"] >= result["p_value"]).all()
    a, b = df[TEST], df[~TEST]
    shares = [side["job"].fillna("?").value_counts(normalize=True) for side in (a, b)]
    expected = {
        "moved": (a["moved"].mean() - b["moved"].mean())
        / np.sqrt((a["moved"].var() + b["moved"].var()) / 2),
        "gaps": a["gaps"].isna().mean() / np.sqrt(a["gaps"].isna().var() / 2),
        "job": shares[0].sub(shares[1], fill_value=0).abs().sum() / 2,
        "constant": 0,
        "empty": 0,
    }
    assert result["effect"][list(expected)].to_dict() == pytest.approx(expected)


def test_the_p_value_is_that_of_all_possible_splits():
    x = np.array([9, 7, 4, 1, 2, 3, 5, 2, 8.0])
    gaps = [abs(sum(chosen) - 3 * x.mean()) for chosen in combinations(x, 3)]
    result = compared(pd.DataFrame({"x": x}), np.arange(9) < 3, n_resamples=9999)
    assert result["p_value"]["x"] == pytest.approx(
        np.mean(np.array(gaps) >= gaps[0] - 1e-9), abs=0.015
    )


def test_copies_of_a_column_cost_nothing_but_other_columns_do():
    df = frame(3).assign(weak=lambda df: df["same"] + 0.6 * TEST)
    alone = compared(df[["weak"]])["p_adjusted"]["weak"]
    assert compared(df[["weak"]].assign(again=df["weak"]))["p_adjusted"]["weak"] == alone
    others = {f"n{i}": column for i, column in enumerate(np.random.RandomState(0).randn(9, 200))}
    assert compared(df[["weak"]].assign(**others))["p_adjusted"]["weak"] > 2 * alone


def test_row_order_and_dtypes_do_not_matter():
    order = np.random.RandomState(0).permutation(200)
    changed = frame().iloc[order].convert_dtypes(dtype_backend="pyarrow").astype({"same": object})
    pd.testing.assert_frame_equal(compared(changed, TEST[order]), compared(frame()))


def test_the_default_is_the_features_and_the_label():
    for data, names in [
        (study(), ["x", "z", "label"]),
        (et.EvalSlice.from_arrays(sparse.eye(9, 2)), ["x0", "x1"]),
    ]:
        assert (
            et.compare_parts(next(et.KFoldSplitter(3).iter_folds(data)))["column"].tolist() == names
        )


def test_bad_requests_are_refused():
    fold = next(et.KFoldSplitter().iter_folds(study()))
    for given, options, message in [
        ([fold], {}, "one Fold"),
        (fold, {"parts": ("train", "val")}, "no part 'val'"),
        (fold, {"n_resamples": 10**9}, "limit"),
    ]:
        with refused(message):
            et.compare_parts(given, **options)


def test_a_columns_units_and_spread_do_not_change_the_result():
    df = frame(3)[["same", "gaps", "job"]].assign(weak=lambda df: df["same"] + 0.6 * TEST)
    pd.testing.assert_frame_equal(compared(df.assign(gaps=df["gaps"] * 1e6)), compared(df))


DAYS = pd.Series(pd.date_range("2020-01-01", periods=200)).where(np.arange(200) != 99)


@pytest.mark.parametrize(
    "days",
    [
        DAYS.dt.date,
        DAYS.dt.to_period("D"),
        DAYS.astype("category"),
        DAYS.dt.strftime("%Y-%m-%d"),
        DAYS.dt.strftime("%Y%m%d").astype(float),
        DAYS.dt.strftime("%Y-%m-%dT%H:%M+02:00").astype("category"),
        DAYS.dt.date.astype("date32[pyarrow]"),
        (DAYS - DAYS[0]).astype("category"),
    ],
    ids=lambda days: str(days.dtype),
)
def test_dates_of_any_type_are_compared_as_dates(days):
    result = compared(days.to_frame("day"))
    pd.testing.assert_frame_equal(result, compared(DAYS.to_frame("day")))
    assert result["p_value"]["day"] == 0.001


@pytest.mark.parametrize("dtype", [object, "string", "string[pyarrow]"])
def test_numbers_stored_as_text_are_compared_as_numbers(dtype):
    numbers = frame()[["same", "moved", "gaps"]].round(6)
    result = compared(numbers.map(str, na_action="ignore").astype(dtype))
    pd.testing.assert_frame_equal(result, compared(numbers))
    assert result["p_value"]["moved"] == 0.001


def test_numeric_codes_in_a_categorical_stay_categories():
    codes = np.where(TEST, "2", np.tile(["1", "3"], 100))  # Both parts have a mean of 2.
    result = compared(pd.DataFrame({"text": codes, "categorical": pd.Categorical(codes)}))
    assert result["effect"].tolist() == [0, 1]


def test_the_adjustment_is_the_step_down_of_westfall_and_young():
    # The first two columns are about equally extreme. Without the running maximum, the weaker one
    # would get the smaller p-value, since it faces fewer rivals.
    gaps = np.abs(np.random.RandomState(0).randn(400, 4))
    gaps = (gaps - gaps.mean(axis=0)) / gaps.std(axis=0) + 2
    gaps[0] = [3.81, 3.8, 2.0, 3.0]
    z = (gaps - gaps.mean(axis=0)) / gaps.std(axis=0)
    order = np.argsort(-z[0]).tolist()
    steps = [np.mean(z[:, order[i:]].max(axis=1) >= z[0, order[i]]) for i in range(4)]
    assert steps[1] < steps[0]
    adjusted = westfall_young(list(gaps.T[:, :, None]))[1]
    assert adjusted[order] == pytest.approx([max(steps[: i + 1]) for i in range(4)])


def test_one_bad_cell_or_another_spelling_leaves_dates_dates():
    days = DAYS.dt.strftime("%b %d, %Y").fillna("unknown")
    pd.testing.assert_frame_equal(compared(days.to_frame("day")), compared(DAYS.to_frame("day")))
