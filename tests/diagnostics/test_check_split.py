"""Each leak across a split is named, and its remedy runs and leaves a split with no finding."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import train_test_split

import eval_toolkit as et
from tests.diagnostics.leak_tables import (
    copies,
    independent,
    measurements,
    named,
    oversampled,
    patients,
    reviews,
    series,
    traits,
    with_effect,
)
from tests.helpers import doubted, quietly, refused


def at_random(df):
    return train_test_split(df, random_state=0)


def everything():
    """Copies, patients and drift in one table."""
    patient = np.random.RandomState(2).permutation(1200) // 5
    df = with_effect(series(1200), patient).assign(patient=patient + 1000)
    return pd.concat([df, df.head(100)], ignore_index=True)


def remedied(train, test, remedy, **more):
    namespace = {"train": train, "test": test, **more}
    exec(remedy, namespace)
    assert min(len(namespace["train"]), len(namespace["test"])) > 10
    return namespace["train"], namespace["test"]


def through_csv(df, **options):
    return pd.read_csv(io.StringIO(df.to_csv(index=False)), **options)


def crossed():
    rater = np.random.RandomState(5).randint(0, 40, 1200)
    return with_effect(patients(1200, 4), rater, 6).assign(rater=[f"r{i}" for i in rater])


FEATURES = ("age", "dose", "job", "sex")
LEAKS = {
    "copies": (copies(400, 40), [("copies", FEATURES)]),
    "near copies": (reviews(), [("near_copies", ("text",))]),
    "groups": (patients(), [("shared_groups", ("patient",))]),
    "indexed groups": (patients().set_index("patient"), [("shared_groups", ("patient",))]),
    "hidden groups": (traits(), [("shared_groups", tuple(f"trait{i}" for i in range(5)))]),
    "crossed groups": (crossed(), [("shared_groups", ("patient",)), ("shared_groups", ("rater",))]),
    "time": (series(), [("time_overlap", ("day",))]),
    "time with gaps": (
        series().assign(day=lambda df: df["day"].mask(df["age"] < 20)),
        [("time_overlap", ("day",))],
    ),
    "indexed time": (series().set_index("day"), [("time_overlap", ("day",))]),
    "giveaway": (independent().eval("after = 2 * label"), [("giveaway", ("after",))]),
}


@pytest.mark.parametrize("name", LEAKS)
def test_each_leak_is_named_and_its_remedy_closes_it(name):
    df, expected = LEAKS[name]
    leaks = et.check_split(*at_random(df))
    assert sorted(named(leaks)) == expected
    assert list(leaks)[-3:] == ["message", "n_rows", "remedy"]
    for remedy in leaks["remedy"].unique():
        assert et.check_split(*remedied(*at_random(df), remedy)).empty


def test_the_rows_concerned_are_counted_exactly():
    train, test = at_random(everything())
    leaks = et.check_split(train, test).set_index("check")
    assert leaks["n_rows"].to_dict() == {
        "copies": len(test.merge(train.drop_duplicates())),
        "shared_groups": test["patient"].isin(train["patient"]).sum(),
        "time_overlap": (test["day"] < train["day"].max()).sum(),
    }
    for n_rows, message in zip(leaks["n_rows"], leaks["message"], strict=True):
        assert message.startswith(f"{n_rows} of the 325 test rows")


def test_a_remedy_keeps_what_was_sound_in_the_old_split():
    train, test = et.train_test_split(everything(), time="day", horizon=0)
    (leak,) = et.check_split(train, test).itertuples()
    train, test = remedied(train, test, leak.remedy)
    assert train["day"].max() < test["day"].min()
    assert not set(train["patient"]) & set(test["patient"])


@pytest.mark.parametrize("as_day", [pd.Series, lambda day: day.dt.strftime("%Y%m%d").astype(int)])
def test_a_day_of_the_year_is_no_group_but_a_sensor_that_takes_turns_is(as_day):
    df = series(1500)
    for values, expected in (df["day"].dt.day_of_year, []), (df.index % 130, ["shared_groups"]):
        table = with_effect(df, values.to_numpy()).assign(key=values, day=as_day(df["day"]))
        leaks = et.check_split(*et.train_test_split(table, time="day", horizon=0))
        assert leaks["check"].tolist() == expected


def test_calendar_fields_are_no_group_together_either():
    df = series(4000).drop(columns=["dose", "age", "sex", "job"])
    day = df["day"].dt
    df = with_effect(df, (day.day_of_year * 7 + day.day_of_week).to_numpy())
    df = df.assign(of_year=day.day_of_year, month=day.month, of_month=day.day)
    df = df.assign(of_week=day.day_of_week, name=day.day_name())
    assert et.check_split(*et.train_test_split(df, time="day", horizon=0)).empty


def test_one_impossible_day_among_numbered_dates_hides_no_leak():
    df = series()
    df["day"] = df["day"].dt.strftime("%Y%m%d").astype(int).replace(20200229, 20200231)
    assert "time_overlap" in et.check_split(*et.train_test_split(df))["check"].tolist()


def test_one_shared_patient_is_found():
    train, test = et.train_test_split(patients(), groups="patient")
    assert et.check_split(pd.concat([train, test[:1]]), test[1:])["n_rows"].tolist() == [4]


@pytest.mark.parametrize("decimals", [None, 2, 0])
def test_oversampling_is_found_before_the_split_and_not_after_it(decimals):
    original = measurements() if decimals is None else measurements().round(decimals)
    train, test = at_random(oversampled(original, decimals))
    (leak,) = et.check_split(train, test).itertuples()
    assert leak.check == "synthetic_rows"
    assert 0 < leak.n_rows <= (test.index >= len(original)).sum()
    train, test = remedied(train, test, leak.remedy, original=original)
    assert et.check_split(oversampled(train, decimals), test).empty
    assert et.check_split(pd.concat([train, *[train[train["label"]]] * 3]), test).empty


def test_rows_that_are_equal_by_chance_are_no_copies_and_hide_none():
    df = independent(2000).drop(columns="dose").eval("label = label > 0")
    train, test = at_random(df)
    assert len(test.merge(train.drop_duplicates())) > 100
    assert et.check_split(train, test).empty
    assert et.check_split(train, pd.concat([test, train[:150]]))["check"].tolist() == ["copies"]


def test_columns_that_determine_each_other_do_not_turn_chance_into_copies():
    df = independent(1000).drop(columns="dose").eval("label = label > 0")
    df = df.assign(**{f"{a}_{b}": df[a].map(str) + b for a in ("age", "job", "sex") for b in "xyz"})
    df = df.rename(columns=lambda name: name if name == "label" else name[::-1])
    assert et.check_split(*at_random(df)).empty


def test_copies_are_found_despite_a_column_that_names_the_side():
    train, test = at_random(copies(400, 40))
    leaks = et.check_split(train.assign(part="train"), test.assign(part="test"))
    assert named(leaks) == [("copies", FEATURES)]


def test_texts_from_one_template_are_compared_once_it_is_removed():
    template = " ".join(f"{i**5:x}" for i in range(500))
    df = reviews(100).assign(text=lambda df: template + df["text"])
    with doubted("'text' follow a template.*remove the words"):
        assert et.check_split(*at_random(df)).empty
    df["text"] = df["text"].str.replace(template, "")
    assert named(et.check_split(*at_random(df))) == [("near_copies", ("text",))]


def spelt(df, form):
    return df.assign(day=df["day"].dt.strftime(form))


def numbered(df, form=int):
    return df.assign(row=list(map(form, range(len(df)))))


@pytest.mark.parametrize(
    "change",
    [
        lambda a, b: (a[::-1], b[b.columns[::-1]].set_axis([0] * len(b))),
        lambda a, b: (through_csv(a), b),
        lambda a, b: (through_csv(a, dtype=str), b.convert_dtypes(dtype_backend="pyarrow")),
        lambda a, b: (a.astype("category"), b.astype({"age": float, "patient": str})),
        lambda a, b: (a, b.astype({"dose": "float32"})),
        lambda a, b: (spelt(a, "%b %d, %Y"), spelt(b, "%d/%m/%Y")),
        lambda a, b: (spelt(a, "%Y%m%d").astype({"day": int}), spelt(b, "%Y%m%d")),
        lambda a, b: (a, b.assign(job=b["job"].str.upper() + " ").rename(columns=str.title)),
        lambda a, b: (a.reset_index(drop=True).reindex(range(1000)), b),
        lambda a, b: (numbered(a), numbered(b)),
        lambda a, b: (numbered(a, "r{}".format), numbered(b, "r{}".format)),
        lambda a, b: (pl.from_pandas(a), pa.Table.from_pandas(b, preserve_index=False)),
    ],
)
def test_the_way_two_tables_are_held_changes_no_finding_and_breaks_no_remedy(change):
    clean = at_random(everything())
    train, test = change(*clean)
    leaks, columns = et.check_split(train, test), ["check", "columns", "n_rows"]
    assert leaks[columns].values.tolist() == et.check_split(*clean)[columns].values.tolist()
    with quietly():
        assert et.check_split(*remedied(train, test, leaks["remedy"][0])).empty


@pytest.mark.parametrize(
    "dropped", [lambda df: df.drop(columns="label"), lambda df: df.assign(label=None)]
)
def test_the_test_table_needs_no_label(dropped):
    train, test = at_random(everything())
    leaks = et.check_split(train, dropped(test))
    assert set(leaks["check"]) == {"copies", "shared_groups", "time_overlap"}
    train, test = remedied(train, dropped(test), leaks["remedy"][0])
    assert test["label"].notna().all()
    assert et.check_split(train, test).empty


def test_a_column_that_one_table_lacks_is_named_until_it_is_added():
    train, test = at_random(patients())
    with doubted("Only one table has 'patient'"):
        leaks = et.check_split(train, test.drop(columns="patient"))
    assert "Only one table has 'patient'" in repr(leaks)
    assert named(et.check_split(train, test)) == [("shared_groups", ("patient",))]


def test_copies_are_found_despite_a_column_that_is_empty_or_unreadable_in_one_table():
    train, test = at_random(copies(400, 40).eval("income = age * 1000"))
    with doubted("Only one table has 'income'"):
        assert named(et.check_split(train.assign(income=np.nan), test)) == [("copies", FEATURES)]
    test["income"] = test["income"].map("{:,}".format)
    with doubted("numbers in 'income'.*thousands="):
        assert named(et.check_split(train, test)) == [("copies", FEATURES)]
    assert "income" in et.check_split(train, through_csv(test, thousands=","))["columns"].item()


def test_an_empty_result_says_what_was_not_tested():
    leaks = et.check_split(*at_random(independent()))
    assert isinstance(leaks, pd.DataFrame)
    assert leaks.empty
    assert "check_pipeline" in leaks.attrs["not_tested"][0]
    assert str(leaks).startswith("No leak was found, within these limits:\n- Steps that saw")
    assert leaks._repr_html_() is None


def test_named_features_decide_what_is_a_copy_and_what_gives_away():
    df = copies(400, 40).assign(loaded=np.arange(440) / 3).eval("after = 2 * label")
    assert named(et.check_split(*at_random(df), feature_cols=FEATURES)) == [("copies", FEATURES)]


@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        (np.eye(3), {}, "test must be a pandas"),
        (independent()[:0], {}, "no rows"),
        (pd.DataFrame({"dose;age": ["1;2"]}), {}, "share no column.*sep="),
        (independent(), {"label_col": "labels"}, "Did you mean 'label'"),
        (independent(), {"feature_cols": ["doses"]}, "Did you mean 'dose'"),
        (independent(), {"alpha": 5}, "alpha=5"),
    ],
)
def test_bad_requests_are_refused(test, options, message):
    with refused(message):
        et.check_split(independent(), test, **options)
