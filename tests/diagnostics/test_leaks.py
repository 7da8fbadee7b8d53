"""Planted leaks are found and named, and tables without any are left in peace."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import eval_toolkit as et
from eval_toolkit.diagnostics.leaks.columns import read_column
from eval_toolkit.diagnostics.leaks.groups import group_effect, group_p_value, grouping
from eval_toolkit.diagnostics.leaks.permutation import permutation_p_value
from eval_toolkit.diagnostics.leaks.ties import count_ties
from tests.diagnostics.leak_tables import (
    copies,
    independent,
    measurements,
    named,
    oversampled,
    patients,
    quietly,
    screen,
    series,
    traits,
    with_effect,
)

COLUMNS = ["check", "columns", "effect", "p_adjusted", "n_groups", "message", "remedy"]


def test_independent_rows_give_an_empty_table_of_the_usual_shape():
    empty, full = screen(independent()), screen(patients())
    assert empty.empty
    assert list(empty) == list(full) == COLUMNS
    assert empty.dtypes.to_dict() == full.dtypes.to_dict()


def test_a_group_is_named_with_its_correlation_and_a_question():
    (leak,) = screen(patients()).itertuples()
    assert (leak.check, leak.columns, leak.n_groups) == ("groups", ("patient",), 80)
    assert leak.effect == pytest.approx(1.5**2 / (1.5**2 + 1), abs=0.12)
    assert leak.p_adjusted < 1e-6
    assert leak.message.endswith("Will future rows bring new values of 'patient'?")


def test_aliases_are_reported_once_and_by_the_id():
    df = patients()
    df["height"] = np.random.RandomState(0).rand(2000)[df["patient"]]
    assert named(screen(df)) == [("groups", ("patient",))]


def test_crossed_and_enclosing_groups_are_reported_too():
    df, random = patients(1200, 4), np.random.RandomState(5)
    rater, clinic = random.randint(0, 40, 1200), random.randint(0, 15, 2000)[df["patient"]]
    df = with_effect(with_effect(df, rater, 6), clinic, 7)
    df = df.assign(rater=rater, clinic=[f"clinic {i}" for i in clinic])
    leaks = screen(df)
    assert set(leaks["columns"]) == {("patient",), ("rater",), ("clinic",)}


def test_an_enclosing_group_is_found_in_a_table_that_is_sorted_by_both():
    patient, clinic = np.arange(3000) // 5, np.arange(3000) // 75
    df = with_effect(independent(3000), patient).assign(patient=patient, clinic=clinic)
    # Clinics that resemble their neighbours look like the stretches of a series.
    df["label"] += np.sin(clinic / 2)
    df.loc[75::75, "label"] = df["label"][74:-1:75].to_numpy()
    assert named(screen(df)) == [("groups", ("patient",)), ("groups", ("clinic",))]


def test_a_trait_of_the_patient_is_not_credited_with_the_patients_effect():
    df = patients(1200, 8)
    df["town"] = np.random.RandomState(5).choice(list("abcdefghijkl"), 2000)[df["patient"]]
    assert named(screen(df)) == [("groups", ("patient",))]


@pytest.mark.parametrize("n_labels", [2, 20])
def test_a_label_that_belongs_to_the_patient_is_a_group_and_no_giveaway(n_labels):
    df = patients(600, 30)
    df["label"] = np.random.RandomState(1).permutation(20)[df["patient"] - 1000] % n_labels
    assert named(screen(df)) == [("groups", ("patient",))]


def test_a_few_sites_are_found_only_if_they_are_not_features():
    site = np.random.RandomState(5).randint(0, 5, 400)
    df = with_effect(independent(), site).assign(site=site)
    assert screen(df).empty
    assert named(screen(df, feature_cols=["dose", "age"])) == [("groups", ("site",))]


def test_a_copy_of_the_label_beside_the_features_is_no_finding():
    df = independent()
    df["band"] = pd.qcut(df["label"], 4, labels=list("wxyz"))
    assert screen(df, feature_cols=["dose", "age"]).empty
    assert screen(df.assign(label=df["band"].cat.codes), feature_cols=["dose", "age"]).empty


def test_groups_without_an_id_are_found_by_their_traits():
    (leak,) = screen(traits()).itertuples()
    assert leak.check == "hidden_groups"
    assert leak.columns == tuple(f"trait{i}" for i in range(5))
    assert leak.n_groups == 80


def test_many_traits_of_a_few_patients_do_not_hide_them():
    df = patients(600, 20)
    values = np.random.RandomState(0).normal(size=(30, 12))[df.pop("patient") - 1000]
    df = df.join(pd.DataFrame(values))
    assert named(screen(df)) == [("hidden_groups", tuple(range(12)))]


def test_one_copy_in_a_hundred_is_found_under_new_row_ids():
    df = copies(1000, 10).assign(row_id=range(1010))
    (leak,) = screen(df).itertuples()
    assert (leak.check, leak.n_groups, leak.effect) == ("duplicates", 10, 10 / 1010)
    assert leak.columns == ("dose", "age", "sex", "job")


def test_rows_that_are_equal_by_chance_are_not_duplicates():
    df = independent(2000).drop(columns="dose")
    df["label"] = df["label"] > 0
    encoded = pd.get_dummies(df).assign(age_squared=df["age"] ** 2)
    assert encoded.duplicated().sum() > 300
    assert screen(encoded).empty


def test_order_is_found_along_a_date_in_any_row_order():
    df = series().assign(month=lambda df: df["day"].dt.strftime("%Y-%b"))
    assert named(screen(df)) == [("order", ("day",))]
    assert named(screen(df.sample(frac=1, random_state=0))) == [("order", ("day",))]


def test_order_is_found_along_the_rows_and_names_their_clock():
    df = series().drop(columns="day")
    assert named(screen(df)) == [("order", ())]
    assert named(screen(df.assign(t=np.arange(400) / 4))) == [("order", ("t",))]


def test_rows_sorted_by_their_group_are_not_ordered_in_time():
    assert named(screen(patients().sort_values("patient"))) == [("groups", ("patient",))]


def test_a_smooth_series_does_not_make_its_clock_a_giveaway():
    df = series(1000).assign(t=range(1000), label=np.sin(np.arange(1000) / 12))
    assert named(screen(df)) == [("order", ("day",))]


def test_days_that_do_not_resemble_their_neighbours_are_groups():
    df = patients()
    df["day"] = pd.to_datetime(df.pop("patient"), unit="D")
    assert named(screen(df)) == [("groups", ("day",))]


@pytest.mark.parametrize("n_files", [1, 2])
@pytest.mark.parametrize("is_binary", [False, True])
def test_rows_sorted_by_the_label_are_not_ordered_in_time(n_files, is_binary):
    files = [independent(seed=seed).sort_values("label") for seed in range(n_files)]
    df = pd.concat(files, ignore_index=True)
    df["label"] = df["label"] > 0.5 if is_binary else df["label"]
    assert named(screen(df)) == [("sorted_by_label", ("label",))]


@pytest.mark.parametrize(
    "giveaway",
    [
        lambda y, noise: y + noise,
        lambda y, noise: np.where(y, noise, np.nan),
        lambda y, noise: np.where(y, "refunded", "kept"),
        lambda y, noise: [f"{'case' if case else 'control'}-{i}" for i, case in enumerate(y)],
    ],
)
@pytest.mark.parametrize("prevalence", [0.01, 0.4])
def test_a_giveaway_is_found_however_rare_the_class(giveaway, prevalence):
    random = np.random.RandomState(1)
    y = random.rand(1500) < prevalence
    df = independent(1500).assign(label=y, after=giveaway(y, random.rand(1500)))
    assert named(screen(df)) == [("giveaway", ("after",))]
    assert screen(df, feature_cols=["dose", "age"]).query("check == 'giveaway'").empty


def test_a_giveaway_comes_first_and_hides_no_group():
    df = patients().assign(exponent=lambda df: np.exp(df["label"]))
    assert named(screen(df)) == [("giveaway", ("exponent",)), ("groups", ("patient",))]


def test_a_strong_honest_feature_is_no_giveaway():
    assert screen(independent().assign(label=lambda df: df["label"] + 2 * df["dose"])).empty


def test_a_step_in_a_feature_or_sorting_by_it_is_no_group():
    df = independent(2000)
    assert screen(df.assign(label=df["label"] + 3 * (df["age"] >= 65))).empty
    assert screen(df.sort_values("age")).empty


@pytest.mark.parametrize("prevalence", [0.01, 0.5])
def test_shuffled_labels_seldom_raise_an_alarm(prevalence):
    df = traits().join(series()["day"]).assign(patient=patients()["patient"])
    labels = np.arange(400) < 400 * prevalence
    shuffles = (np.random.RandomState(seed).permutation(labels) for seed in range(20))
    assert sum(not screen(df.assign(label=shuffled)).empty for shuffled in shuffles) <= 2


def test_noise_in_many_columns_and_few_rows_gives_nothing_away():
    random = np.random.RandomState(0)
    values = np.where(random.rand(20, 1000) < 0.3, np.nan, random.randint(0, 8, (20, 1000)))
    assert quietly(pd.DataFrame(values).assign(label=random.rand(20) < 0.5)).empty


def test_a_large_table_is_tested_on_a_sample_that_keeps_small_groups_together():
    assert named(screen(patients(50_000, 2)[["dose", "patient", "label"]])) == [
        ("groups", ("patient",))
    ]


def test_alpha_bounds_the_p_values_and_a_seed_repeats_them():
    data = et.EvalSlice(patients())
    first = et.find_leaks(data, seed=1)
    pd.testing.assert_frame_equal(first, et.find_leaks(data, seed=1))
    assert len(et.find_leaks(data, alpha=2 * first["p_adjusted"][0], seed=1)) == 1
    assert et.find_leaks(data, alpha=first["p_adjusted"][0] / 2, seed=1).empty


def test_the_effect_is_the_intraclass_correlation_of_the_analysis_of_variance():
    random = np.random.RandomState(0)
    groups = np.repeat(np.arange(30), random.randint(2, 9, 30))
    values = random.normal(size=30)[groups] + random.normal(size=len(groups))
    sizes = np.bincount(groups)
    typical_size = (len(groups) - (sizes**2).sum() / len(groups)) / 29
    f = stats.f_oneway(*(values[groups == group] for group in range(30))).statistic
    design = grouping(read_column("id", pd.Series(groups)))
    assert group_effect(design, values[:, None]) == pytest.approx((f - 1) / (f - 1 + typical_size))


@pytest.mark.parametrize("as_id", [str, float])
def test_the_group_test_holds_its_level_on_skewed_errors(as_id):
    random = np.random.RandomState(0)
    ids = pd.Series(random.randint(0, 20, 80)).map(lambda i: f"id{i}" if as_id is str else i)
    design = grouping(read_column("id", ids, is_feature=True))
    errors = random.exponential(size=(400, 80, 1))
    p_values = np.array([group_p_value(design, values, random) for values in errors])
    assert 0.02 <= np.mean(p_values <= 0.05) <= 0.08
    assert np.mean(p_values <= 0.005) <= 0.015


def test_a_small_p_value_is_near_that_of_all_the_permutations():
    values = np.array([0.0, 2, 1, 4, 3, 5, 7, 6])

    def statistic(orders):
        return values[orders] @ np.arange(8)

    everything = statistic(np.array(list(permutations(range(8)))))
    exact = np.mean(everything >= everything[0])
    p_value = permutation_p_value(statistic, np.zeros(8), np.random.RandomState(0))
    assert exact / 2 < p_value < 0.02


def test_ties_are_counted_as_by_comparing_every_pair_even_in_many_columns():
    random = np.random.RandomState(0)
    rows = random.randint(0, 200, (150, 40))[random.randint(0, 150, 200)]
    rows[::7, 0] += 1
    columns = [read_column(i, pd.Series(values)) for i, values in enumerate(rows.T)]
    assert count_ties(columns) == sum(a == b for a, b in combinations(rows.tolist(), 2))


def test_oversampled_rows_are_found_even_without_a_label():
    df = oversampled(measurements()).sample(frac=1, random_state=0)
    (leak,) = screen(df).itertuples()
    assert (leak.check, set(leak.columns)) == ("synthetic_rows", set("abcde"))
    n_rare = measurements()["label"].sum()
    assert 0.2 < leak.effect <= 1 - n_rare / df["label"].sum()
    assert quietly(df.drop(columns="label"))["check"].tolist() == ["synthetic_rows"]


@pytest.mark.parametrize(
    "make",
    [
        lambda random: random.rand(3000, 3),
        lambda random: random.randint(0, 12, (3000, 4)),
        lambda random: random.rand(3000, 2) @ random.rand(2, 6),
        lambda random: random.lognormal(5, 1, (3000, 4)).round(-1),
    ],
)
def test_dense_coarse_or_related_measurements_are_not_synthetic(make):
    df = pd.DataFrame(make(np.random.RandomState(0))).assign(label=np.arange(3000) % 7 % 2)
    assert "synthetic_rows" not in set(screen(df)["check"])
