"""`SharedPassage` against sets of word tuples, compared pair by pair."""

import pickle
import re
from collections import Counter
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

import eval_toolkit as et
from eval_toolkit import SharedPassage
from eval_toolkit.links import passages
from eval_toolkit.links.algorithms import passages as algorithm
from tests.helpers import quietly, refused, table
from tests.links.test_links import check, sources

PIECES = ["a ", "a ", "A,", "b ", "b\n", "B-", "ab ", "7_", "猫", "犬。", "?! "]
TEXTS = st.lists(
    st.none() | st.lists(st.sampled_from(PIECES), max_size=8).map("".join), min_size=3, max_size=14
)
WORDS, MAX_ROWS = st.integers(1, 6), st.none() | st.integers(2, 4)


def brute_force(texts, length, max_rows=None, floor=5):
    tokens = [tuple(re.findall("[ab7]+|[猫犬のก]", (text or "").lower())) for text in texts]

    def size(run):
        return sum({"の": 0.5, "ก": 0.25}.get(token, 1) for token in run)

    runs = [{t[i:j] for j in range(len(t) + 1) for i in range(j)} for t in tokens]
    passages = [{r for r in some if size(r[:-1]) < length <= size(r)} for some in runs]
    short = [{t} if 0 < size(t) < length else set() for t in tokens]
    quoted = [
        {r for r in some if size(r) >= floor} | {t} for some, t in zip(runs, tokens, strict=True)
    ]
    n_rows = Counter(run for p, q in zip(passages, quoted, strict=True) for run in p | q)
    rare = {run for run, n in n_rows.items() if n <= (max_rows or len(texts))}

    def linked(i, j):
        return rare & (passages[i] & passages[j] | short[i] & quoted[j] | short[j] & quoted[i])

    return np.array([[bool(linked(i, j)) for i in range(len(texts))] for j in range(len(texts))])


@given(
    st.lists(st.text("a猫のกก ", max_size=12), min_size=2, max_size=10),
    st.integers(1, 5),
    st.integers(1, 3),
)
def test_quoted_short_texts_and_characters_that_count_for_part_of_a_word(texts, words, floor):
    texts = [*texts, texts[0] + " " + texts[1], texts[1][1:]]
    with mock.patch.object(passages, "MIN_QUOTED_WORDS", floor):
        check(SharedPassage("t", words), table(t=texts), brute_force(texts, words, None, floor))


@given(TEXTS, WORDS, MAX_ROWS)
def test_no_link_is_false_or_missed(texts, words, max_rows):
    link, data = SharedPassage("t", words, max_rows=max_rows), table(t=texts)
    close = brute_force(texts, words, max_rows)
    with quietly():
        check(link, data, close)
        assert np.array_equal(link.pairs(data, data), close.nonzero())
    assert sources(data.take(range(1, len(texts))), link) == list(
        connected_components(close[1:, 1:])[1]
    )


@given(TEXTS, WORDS, MAX_ROWS, st.sampled_from([1, 3, 100]), st.integers(1, 5))
def test_colliding_hashes_and_small_batches_change_nothing(texts, words, max_rows, batch, floor):
    def two_hashes(numbers, length):
        return (numbers[length - 1 :] % 2).astype(np.uint64) << np.uint64(63)

    with (
        quietly(),
        mock.patch.multiple(algorithm, _hash_passages=two_hashes, _BATCH=batch),
        mock.patch.object(passages, "MIN_QUOTED_WORDS", floor),
    ):
        link = SharedPassage("t", words, max_rows=max_rows)
        check(link, table(t=texts), brute_force(texts, words, max_rows, floor))


@given(TEXTS, WORDS, MAX_ROWS)
def test_the_three_verbs_agree_with_brute_force_over_several_folds(texts, words, max_rows):
    texts = [None, *texts]  # This row is never purged, so train is never empty.
    link, data = SharedPassage("t", words, max_rows=max_rows), table(t=texts)
    close, rows = brute_force(texts, words, max_rows), np.arange(len(texts))
    folds = [
        et.Fold(
            {"train": data.take(rows[:cut]), "test": data.take(rows[cut : cut + 2])}, {"k": cut}
        )
        for cut in (2, len(texts) - 1, 1)
    ]
    with quietly():
        for fold, purged in zip(folds, et.purge_linked(folds, link), strict=True):
            across = close[np.ix_(fold["train"].rows, fold["test"].rows)]
            assert purged["train"].rows.tolist() == np.flatnonzero(~across.any(axis=1)).tolist()
            audit = et.audit_folds([fold], links=link).query("check == 'linked_rows'")
            assert audit["n_rows"].sum() == across.any(axis=0).sum()
            assert et.audit_folds([purged], links=link).empty


def test_a_question_inside_a_long_document_is_found_from_13_words():
    filler = [f"w{i}" for i in range(60_000)]
    question = [f"q{i}" for i in range(15)]
    documents = [" ".join(filler[:n] + question[:n] + filler[n:]) for n in (12, 13)]
    fold = et.Fold({"train": table(t=documents), "test": table(t=[" ".join(question)])})
    assert et.purge_linked([fold], SharedPassage("t"))[0]["train"].rows.tolist() == [0]


@pytest.mark.parametrize(
    ("first", "second", "n_shared"),
    [
        ("x Don't STOP, now y", "z don\u2019t stop now! w", 4),
        ("x Straße café \ufb01n y", "z STRASSE cafe\u0301 fin w", 3),
        ("x hyphen\u00adated word y", "z hyphenated\u00a0word w", 2),
        ("x İzmir ISPARTA y", "z izmir \u0131sparta w", 2),
        ("x pass\u200bword ze\u200dro\ufeff y", "z password zero w", 2),
        ("今日は天気がいい", "明日は天気が、悪い", 4),
        ("甲用GPT写作乙", "丙用 gpt 写作丁", 4),
        ("xแมวกิน y", "zแมวกิน w", 1),
        ("x किताब पढ़ो y", "z किताब पढ़ो w", 2),
        ("x 나는 학교에 y", "z 나는 학교에 w", 2),
        ("x a\0b \ud800c y", "z a b c w", 3),
    ],
)
def test_words_in_any_script_are_counted_without_case_or_punctuation(first, second, n_shared):
    data = table(t=pd.Series([first, second], dtype=object))
    assert sources(data, SharedPassage("t", n_shared)) == [0, 0]
    assert sources(data, SharedPassage("t", n_shared + 1)) == [0, 1]


@given(st.lists(st.text("abé", max_size=3).map("abcdefg".__add__), min_size=2))
def test_long_words_that_begin_alike_are_told_apart(words):
    assert (
        sources(table(t=words), SharedPassage("t", 1)) == pd.factorize(np.array(words))[0].tolist()
    )


@pytest.mark.parametrize("max_rows", [None, 2])
def test_a_passage_that_one_text_repeats_counts_once(max_rows):
    data = table(t=["a b " * 256, "b a b", "c c " * 256])
    assert sources(data, SharedPassage("t", 2, max_rows=max_rows)) == [0, 0, 1]


@pytest.mark.parametrize("texts", [[], [None], [np.nan]])
def test_a_slice_without_texts_is_linked_to_nothing(texts):
    data, blank, link = table(t=["a b"]), table(t=texts or ["a b"]), SharedPassage("t", 2)
    blank = blank.take(np.arange(len(texts)))
    assert link.linked(data, blank).tolist() == [False]
    assert link.linked(blank, data).tolist() == [False] * len(texts)
    assert np.size(link.pairs(blank, data)) == np.size(link.pairs(data, blank)) == 0


def test_a_short_question_is_found_whole_from_five_words():
    question = "Which river flows through the old town of Prague?"
    pages = [
        f"Quiz night. {question} The Vltava, of course, and not the Danube.",
        "Which river flows through the old town of Vienna? The Danube, or rather its canal.",
        "So why not ask which river flows through the old town of Prague, and leave it at that.",
    ]
    fold = et.Fold({"train": table(t=pages), "test": table(t=[question, "Which river flows"])})
    link = SharedPassage("t")
    assert link.linked(fold["train"], fold["test"]).tolist() == [True, False, True]
    assert link.linked(fold["test"], fold["train"]).tolist() == [True, False]
    assert sources(fold["train"], link) == [0, 1, 2]


def test_one_long_thai_word_is_no_passage_but_a_thai_question_is_found():
    word, question = "มหาวิทยาลัยเทคโนโลยี", "เมืองหลวงของประเทศไทยคืออะไร"
    texts = [f"ฉันเรียนที่{word}มาสี่ปีแล้ว", f"รถติดมากหน้า{word}ตอนเช้า", question, f"ครูถามว่า{question}นะ"]
    assert sources(table(t=texts), SharedPassage("t")) == [0, 1, 2, 2]


def test_boilerplate_is_counted_over_both_frames_and_once_in_each():
    corpus, questions = pd.DataFrame({"t": ["a b c", "a b d"]}), table(t=["e a b"])
    for max_rows, expected in [(2, False), (3, True)]:
        link = SharedPassage("t", 2, max_rows=max_rows)
        assert link.linked(et.EvalSlice(corpus), questions).tolist() == [expected] * 2
    first, second = (et.EvalSlice(corpus).take([row]) for row in (0, 1))
    assert SharedPassage("t", 2, max_rows=2).linked(first, second).tolist() == [True]


@pytest.mark.parametrize("dtype", [object, "string", "category", "string[pyarrow]", "polars"])
def test_the_type_of_the_column_does_not_matter(dtype):
    texts = ["a b c", None, "x b c", None, "c b a"]
    if dtype == "polars":
        frame = pl.DataFrame({"t": texts})
    else:
        frame = pd.DataFrame({"t": texts}, index=[7] * 5, dtype=dtype)
    assert et.link_sources(frame, SharedPassage("t", 2)).tolist() == [0, 1, 0, 2, 3]


def test_a_hundred_thousand_copies_are_one_source_but_too_many_pairs():
    data, link = table(t=["the same"] * 100_000), SharedPassage("t", 2)
    assert not any(sources(data, link))
    with refused("10,000,000,000 pairs.*limit of 100,000,000"):
        link.pairs(data, data)


def test_too_much_text_is_refused_before_any_word_is_read(monkeypatch):
    monkeypatch.setattr(passages, "MAX_BYTES", 9)
    monkeypatch.delattr(passages, "number_words")
    with refused("11 bytes of text, above the limit of 9.*a piece at a time"):
        et.link_sources(table(t=["a b c", "d é f"]), SharedPassage("t"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"col": "t", "words": 0}, "words=0 must be a whole number"),
        ({"col": "t", "words": 0.8}, "words=0.8 must be a whole number"),
        ({"col": "t", "max_rows": 1}, "max_rows=1 must be a whole number of at least 2"),
        ({"col": "tokens"}, r"must hold text, but 1 value\(s\) are not, such as \['a'\]"),
        ({"col": "token"}, "Did you mean 'tokens'"),
        ({"col": ["t", "tokens"]}, "name of one column"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with refused(message):
        et.link_sources(table(t=["a"], tokens=[["a"]]), SharedPassage(**arguments))


def test_a_passage_longer_than_any_text_leaves_only_equal_texts():
    assert sources(table(t=["a b", "A, b", "b"]), SharedPassage("t", 10**30)) == [0, 0, 1]


def test_the_link_keeps_nothing_of_the_data():
    link = SharedPassage("t", 1)
    before = pickle.dumps(link)
    et.link_sources(table(t=["a", "b"]), link)
    assert pickle.dumps(link) == before
    assert repr(link) == "SharedPassage(col='t', words=1, max_rows=None)"
