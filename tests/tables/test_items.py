import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import eval_toolkit as et
from tests.helpers import doubted, refused, through_csv

OPTIONS = {"cluster": "passage", "across": "task", "greater_is_better": True}


def answers():
    model, task, item = np.indices((2, 2, 12)).reshape(3, -1)
    return pd.DataFrame(
        {
            "model": np.array(["a", "b"])[model],
            "task": np.array(["law", "math"])[task],
            "passage": item // 2,
            "item": item,
            "value": np.random.RandomState(0).rand(48) < 0.6,
        }
    )


def with_cell(column, value):
    table = answers().astype({column: object})
    table.loc[[3, 30], column] = value
    return table


FORMS = {
    "csv": through_csv,
    "text": lambda t: through_csv(t, dtype=str),
    "spreadsheet booleans": lambda t: t.assign(
        value=t["value"].map({True: "TRUE", False: " false"})
    ),
    "mixed objects": lambda t: t.assign(
        value=[v if i % 2 else int(v) for i, v in enumerate(t["value"])]
    ),
    "nullable": lambda t: t.convert_dtypes(),
    "arrow dtypes": lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
    "categories": lambda t: t.astype("category"),
    "unused category": lambda t: t.astype({"model": pd.CategoricalDtype(["z", "b", "a"])}),
    "float32": lambda t: t.astype({"value": "float32", "item": float}),
    "keys in the index": lambda t: t.set_index(["model", "task", "item"]),
    "repeated index": lambda t: t.set_axis([0] * len(t)),
    "large IDs": lambda t: t.assign(item=t["item"] + 2**60),
    "near names": lambda t: t.rename(columns={"value": " Value", "item": "ITEM", "model": "Model"}),
    "empty rows": lambda t: t.reindex([-1, *range(20), -2, *range(20, 48), -3]),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_as_people_hold_it_gives_the_same_result(form):
    expected = et.summarize_items(answers(), **OPTIONS)
    pd.testing.assert_frame_equal(et.summarize_items(FORMS[form](answers()), **OPTIONS), expected)


def test_a_file_that_was_read_as_one_column_names_the_remedies():
    with refused("only one named column.*sep= or skiprows="):
        et.summarize_items(pd.read_csv(io.StringIO(answers().to_csv(sep=";"))))


def test_the_table_is_left_as_it_was():
    table = answers().astype({"value": float})
    et.summarize_items(table, baseline="a", **OPTIONS)
    pd.testing.assert_frame_equal(table, answers().astype({"value": float}))


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, "", " "])
def test_a_missing_score_is_counted_and_both_remedies_are_given(blank):
    example = "item=3 of model='a', task='law'"
    with refused(f"2 missing score.*{example}.*as a failure, or drop the item for all models"):
        et.summarize_items(with_cell("value", blank), **OPTIONS)


@pytest.mark.parametrize("value", ["0,5", "85%", "timeout", np.inf])
def test_a_score_that_is_no_number_is_shown(value):
    with refused(f"2 other value.*such as '?{value}'? for item=3"):
        et.summarize_items(with_cell("value", value), **OPTIONS)


@pytest.mark.parametrize("column", ["model", "task", "passage", "item"])
def test_a_missing_label_is_refused(column):
    with refused(f"'{column}' has 2 missing or blank value"):
        et.summarize_items(with_cell(column, None), **OPTIONS)


def test_a_sentinel_too_large_to_square_is_refused():
    with refused("below 1e.100.*2 other value"):
        et.summarize_items(with_cell("value", 1e300), **OPTIONS)


def test_a_missing_subgroup_is_a_subgroup():
    table = answers().assign(task=lambda t: t["task"].where(t["task"] == "law"))
    result = et.summarize_items(table, by="task", greater_is_better=True)
    assert result["task"].isna().tolist() == [False, True, False, True]
    assert result["n"].tolist() == [12] * 4


def test_a_score_outside_the_bounds_is_shown():
    with refused(r"2 score\(s\) outside the bounds \(0.0, 1.0\), such as -1 for item=3"):
        et.summarize_items(with_cell("value", -1), bounds=(0, 1), **OPTIONS)


def test_an_item_belongs_to_one_cluster():
    with refused("several clusters of 'passage'"):
        et.summarize_items(with_cell("passage", 99), **OPTIONS)


def test_other_shapes_of_table_get_their_remedy():
    wide = answers().pivot(index=["task", "item"], columns="model", values="value")
    with refused("no column 'value'.*melt"):
        et.summarize_items(wide)
    with refused("prediction table.*score_predictions"):
        et.summarize_items(pd.DataFrame({"item": [1], "y_true": [1], "y_pred": [1]}))
    with refused("no column 'pasage'.*Did you mean 'passage'"):
        et.summarize_items(answers(), cluster="pasage")
    with refused("each name one column"):
        et.summarize_items(answers(), item=["task", "item"])
    with refused("holds the scores"):
        et.summarize_items(answers(), item="value")
    with refused("by names 'n'"):
        et.summarize_items(answers().rename(columns={"task": "n"}), by="n", baseline="a")


@pytest.mark.parametrize("values", [[False, True], [0.2, 0.7], ["strict", "flexible"], [None, 1]])
def test_a_setting_that_nearly_every_item_has_twice_must_be_given_a_role(values):
    table = answers().assign(
        task=lambda t: t["task"].map(dict(zip(["law", "math"], values, strict=True)))
    )
    with refused("several values of 'task'.*by='task'.*across='task'.*sample='task'"):
        et.summarize_items(table, baseline="a")
    assert et.summarize_items(table, baseline="a", by="task")["n"].tolist() == [12, 12]
    assert et.summarize_items(table, baseline="a", sample="task")["n"].tolist() == [12]
    with refused("several values of 'task'"):
        et.summarize_items(pd.concat([table.assign(sample=0), table.assign(sample=1)]))


def test_tasks_of_different_sizes_are_not_merged():
    with refused("several values of 'task'"):
        et.summarize_items(answers().query("task == 'law' or item < 5"), baseline="a")


def test_retries_of_the_failures_alone_are_refused():
    first = pd.DataFrame({"item": range(100), "value": [1] * 60 + [0] * 40, "attempt": 0})
    table = pd.concat([first, first[60:].assign(value=[0, 1] * 20, attempt=1)])
    with refused("Only some items have several rows.*item=60.*keep the first tries"):
        et.summarize_items(table.drop(columns="attempt"))
    with refused("first sample failed.*first value of 'attempt'"):
        et.summarize_items(table.sample(frac=1, random_state=0), sample="attempt")
    assert et.summarize_items(table.query("attempt == 0"))["estimate"][0] == pytest.approx(0.6)


def test_samples_need_no_column_if_every_item_of_a_model_has_them():
    table = answers().query("model == 'b' or task == 'law'").drop(columns="task")
    result = et.summarize_items(table, greater_is_better=True)
    assert result["estimate"].tolist() == pytest.approx(table.groupby("model")["value"].mean())


def test_absent_items_are_refused_unless_the_models_are_kept_apart():
    table = answers().query("model == 'a' or value")
    with refused("'b' has no score for 11 of the 24 items.*as a failure.*add 'model' to by="):
        et.summarize_items(table, across="task")
    result = et.summarize_items(table, by="model", across="task")
    assert result["n"].tolist() == table.groupby("model").size().tolist()
    assert "rank_low" not in result


def test_a_known_metric_gives_its_bounds_in_shares_or_in_percent():
    table = answers().assign(metric="accuracy").astype({"value": float})
    shares = et.summarize_items(table, across="task")
    percent = et.summarize_items(table.assign(value=100 * table["value"]), across="task")
    assert percent["low"].tolist() == pytest.approx(100 * shares["low"])
    with refused(r"outside the bounds \(0.0, 1.0\), such as 7"):
        et.summarize_items(with_cell("value", 7).assign(metric="accuracy"), across="task")


@pytest.mark.parametrize("name", ["sample", "seed"])
def test_what_differs_between_samples_gets_no_warning(name):
    table = answers().rename(columns={"task": name})
    table = table.assign(
        response=[f"text {i}" for i in range(48)],
        seconds=np.arange(48) % 5 / 3,
        truncated=np.arange(48) // 12 % 2 == 0,
        tokens=[[1, 2]] * 48,
    )
    assert et.summarize_items(table, baseline="a")["n"][0] == 12


def test_a_task_that_was_typed_in_two_ways_is_one_task_and_a_model_is_refused():
    table = answers()
    table.loc[3, "task"] = "Law "
    with doubted("'Law '"):
        result = et.summarize_items(table, **OPTIONS)
    pd.testing.assert_frame_equal(result, et.summarize_items(answers(), **OPTIONS))
    with refused("both 'a' and 'A '"):
        et.summarize_items(with_cell("model", "A "), **OPTIONS)


def test_a_table_read_as_text_pairs_with_a_fresh_one():
    stacked = pd.concat([answers()[:24], through_csv(answers()[24:], dtype=str)])
    results = (et.summarize_items(t, baseline="a", **OPTIONS) for t in (stacked, answers()))
    pd.testing.assert_frame_equal(*results)
