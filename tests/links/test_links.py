"""Each link against all pairs, compared by brute force."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

import eval_toolkit as et
from eval_toolkit.links.algorithms import jaccard, pairs
from tests.helpers import doubted, quietly, refused, table


def sources(data, *links):
    with quietly():
        return et.link_sources(data, *links).tolist()


def check(link, data, close):
    """`close` says of every pair of rows whether they are linked."""
    assert sources(data, link) == connected_components(close)[1].tolist()
    a, b = np.arange(len(data))[::2], np.arange(len(data))[1::2]
    across = close[np.ix_(a, b)]
    assert link.linked(data.take(a), data.take(b)).tolist() == across.any(axis=1).tolist()
    assert set(zip(*link.pairs(data.take(a), data.take(b)), strict=True)) == set(
        zip(*across.nonzero(), strict=True)
    )


@given(
    st.lists(
        st.tuples(st.none() | st.integers(0, 6), st.sampled_from([None, "", *"abcde"])), min_size=2
    )
)
def test_same_value(rows):
    close = [
        [any(x == y and x not in (None, "") for x, y in zip(a, b, strict=True)) for a in rows]
        for b in rows
    ]
    check(
        et.SameValue(["p", "d"]),
        et.EvalSlice(pd.DataFrame(rows, columns=["p", "d"])),
        np.array(close),
    )


def similar(texts, threshold, n):
    plain = [
        None if t is None else " ".join(unicodedata.normalize("NFKC", t).casefold().split())
        for t in texts
    ]
    sets = [
        None if t is None else {t[i : i + n] for i in range(max(1, len(t) - n + 1))} for t in plain
    ]
    return np.array(
        [[None not in (a, b) and len(a & b) / len(a | b) >= threshold for a in sets] for b in sets]
    )


@given(
    st.lists(st.none() | st.text("abA 猫🙂", max_size=9), min_size=2),
    st.sampled_from([0.3, 0.5, 0.8, 1]),
    st.integers(1, 3),
)
def test_similar_text(texts, threshold, n):
    check(et.SimilarText("t", threshold, ngram=n), table(t=texts), similar(texts, threshold, n))


@pytest.mark.parametrize(
    "template", ["", "the very same opening words stand before each of these texts, every time "]
)
def test_similar_text_by_minhash_and_in_crowds(monkeypatch, template):
    monkeypatch.setattr(jaccard, "EXACT_UP_TO", 0)
    random = np.random.RandomState(0)
    letters = random.randint(97, 123, (40, 14 if template else 90)).repeat(6, axis=0)
    letters[random.rand(*letters.shape) < 0.012] = 63
    texts = [template + bytes(row.tolist()).decode() for row in random.permutation(letters)]
    check(et.SimilarText("t"), table(t=texts), similar(texts, 0.8, 5))


def test_equal_texts_link_in_any_form_and_ignored_ones_do_not():
    texts = ["é", "e\u0301", "", " ", None, None, "Untitled", "untitled", "猫", "猫"]
    assert sources(table(t=texts), et.SimilarText("t", ignore=["Untitled"])) == [
        0,
        0,
        1,
        1,
        2,
        3,
        4,
        5,
        6,
        6,
    ]


@given(
    st.sampled_from([1, 2, 3, 5, 20]).flatmap(
        lambda d: st.lists(
            st.lists(st.integers(0, 3), min_size=d, max_size=d), min_size=2, max_size=25
        )
    ),
    st.sampled_from(
        [
            ("euclidean", 0),
            ("euclidean", 1),
            ("euclidean", 2),
            ("euclidean", 6),
            ("cosine", 0.11),
            ("jaccard", 0.25),
        ]
    ),
    st.sampled_from([np.array, sparse.csr_matrix]),
)
def test_nearby(rows, rule, kind):
    (metric, radius), X = rule, np.array(rows, dtype=float)
    X[~X.any(axis=1), 0] = 1
    given = X > 0 if metric == "jaccard" else X
    check(
        et.Nearby(None, radius, metric=metric),
        et.EvalSlice.from_arrays(kind(X)),
        cdist(given, given, metric) <= radius + 1e-12,
    )


@given(
    st.integers(0, 999),
    st.sampled_from([(0, 180), (89.9, 0), (45, 359.9)]),
    st.sampled_from([3, 9]),
)
def test_nearby_on_the_globe(seed, centre, km):
    places = centre + np.random.RandomState(seed).uniform(-0.1, 0.1, (30, 2))
    places[::3, 1] -= 360 * (places[::3, 1] > 180)
    close = haversine_distances(np.radians(places)) * 6371.0088 <= km
    check(
        et.Nearby(["lat", "lon"], km, metric="km"), table(lat=places[:, 0], lon=places[:, 1]), close
    )


def test_a_column_of_vectors_is_the_same_as_their_columns():
    X = np.random.RandomState(0).rand(30, 2)
    assert sources(table(v=list(X)), et.Nearby("v", 0.15)) == sources(
        table(a=X[:, 0], b=X[:, 1]), et.Nearby(["a", "b"], 0.15)
    )


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), min_size=2))
def test_same_cell(points):
    cells = np.array(points) // 3
    check(
        et.SameCell(None, 0.3),
        et.EvalSlice.from_arrays(np.array(points) / 10),
        cdist(cells, cells) == 0,
    )


GRID = np.arange(1400, 1500) / 10
FLOAT32_GRIDS = {
    "numpy": lambda: table(x=GRID.astype("f4")),
    "negative": lambda: table(x=-GRID.astype("f4")),
    "computed": lambda: table(x=140 + np.arange(100, dtype="f4") * np.float32(0.1)),
    "nullable": lambda: table(x=pd.array(GRID, dtype="Float32")),
    "arrow": lambda: table(x=pd.array(GRID.astype("f4"), dtype="float32[pyarrow]")),
    "category": lambda: table(x=pd.Categorical(GRID.astype("f4"))),
    "vectors": lambda: table(x=list(np.column_stack([GRID, 0 * GRID]).astype("f4"))),
    "features": lambda: et.EvalSlice.from_arrays(GRID.astype("f4")),
    "large float64": lambda: table(x=np.arange(10**9, 10**9 + 100) / 10),
}


@pytest.mark.parametrize("kind", FLOAT32_GRIDS)
def test_a_boundary_allows_for_the_precision_of_the_column(kind):
    data, cols = FLOAT32_GRIDS[kind](), None if kind == "features" else "x"
    steps = np.abs(np.arange(100)[:, None] - np.arange(100))
    check(et.SameCell(cols, 0.1), data, steps == 0)
    check(et.Nearby(cols, 0.1), data, steps <= 1)
    check(et.Nearby(cols, 0.0999), data, steps == 0)


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix])
def test_float32_neighbours_link_in_many_dimensions(kind):
    X = np.column_stack([GRID, np.zeros((100, 20))]).astype("f4")
    steps = np.abs(np.arange(100)[:, None] - np.arange(100))
    check(et.Nearby(None, 0.1), et.EvalSlice.from_arrays(kind(X)), steps <= 1)


def test_a_float32_grid_on_the_globe_keeps_its_cells_and_neighbours():
    km, latitude = 6371.0088 * np.radians(0.1), np.arange(700, 800) / 10
    data = table(lat=latitude.astype("f4"), lon=np.float32(140))
    steps = np.abs(np.arange(100)[:, None] - np.arange(100))
    check(et.SameCell(["lat", "lon"], km, metric="km"), data, steps == 0)
    check(et.Nearby(["lat", "lon"], km, metric="km"), data, steps <= 1)


def test_rounding_never_moves_a_value_that_is_clearly_off_the_boundary():
    whole = table(x=np.array([15_999_990, 15_999_999, 16_000_000], dtype="f4"))
    assert sources(whole, et.SameCell("x", 10)) == [0, 0, 1]
    with_fill_value = table(x=np.array([0, 1.001, 9.97e36], dtype="f4"))
    assert sources(with_fill_value, et.Nearby("x", 1)) == [0, 1, 2]


def test_cells_on_the_globe_have_about_equal_areas():
    random = np.random.RandomState(0)
    places = np.column_stack(
        [np.degrees(np.arcsin(random.uniform(-1, 1, 200_000))), random.uniform(-180, 180, 200_000)]
    )
    sizes = np.bincount(
        sources(et.EvalSlice.from_arrays(places), et.SameCell(None, 2000, metric="km"))
    )
    assert sizes / 200_000 * 510e6 == pytest.approx(2000**2, rel=0.15)


@pytest.mark.parametrize(
    "link", [et.SimilarText("t"), et.Nearby("x", 1), et.SameCell("x", 1), et.SameValue("t")]
)
def test_a_hundred_thousand_copies_are_one_source(link):
    with doubted("One group holds 100,000.*purge_linked"):
        assert not et.link_sources(table(t="the same", x=np.ones(100_000)), link).any()


@pytest.mark.parametrize(
    "link",
    [
        et.SameValue("t"),
        et.SameCell("x", 1),
        et.SimilarText("t"),
        et.Nearby("x", 1),
        et.Nearby("spread", 1),
        et.Nearby("x", 0, metric="jaccard"),
    ],
)
def test_too_many_pairs_are_refused_before_any_is_listed(link):
    data = table(t="the same", x=1.0, spread=np.linspace(0, 1, 100_000))
    with refused("10,000,000,000 pairs.*limit of 100,000,000.*link_sources"):
        link.pairs(data, data)


def test_too_many_pairs_of_nearly_equal_texts_are_refused_without_a_search(monkeypatch):
    monkeypatch.delattr(jaccard, "search_exactly")
    data = table(
        t=[f"all of these texts begin with just the same words {i}" for i in range(12_000)]
    )
    with refused("limit of 100,000,000"):
        et.SimilarText("t").pairs(data, data)


@pytest.mark.parametrize(
    "link",
    [
        et.SameValue(["p", "q"]),
        et.SimilarText("t", 0.3, ngram=1),
        et.Nearby("x", 1),
        et.Nearby("wide", 1),
    ],
)
def test_the_limit_on_pairs_counts_each_pair_once(link, monkeypatch):
    wide = list(np.outer(range(3), np.eye(20)[0]))
    data = table(p=[0, 0, 1], q=[0, 1, 1], t=["ab", "bc", "cd"], x=range(3), wide=wide)
    monkeypatch.setattr(pairs, "MAX_PAIRS", 7)
    assert len(link.pairs(data, data)[0]) == 7
    monkeypatch.setattr(pairs, "MAX_PAIRS", 6)
    with refused("At least 7 pairs"):
        link.pairs(data, data)


@pytest.mark.parametrize(
    ("link", "message"),
    [
        (et.Nearby(["big", "x"], 1, metric="km"), "swapped"),
        (et.Nearby(["gap"], 1), "1 row.*missing"),
        (et.Nearby(["x"], 0.1, metric="cosine"), "zero vectors"),
        (et.Nearby("wide", 1, max_work=10), "limit of 10"),
        (et.SimilarText("x"), "must hold text"),
        (et.SameValue("bigg"), "Did you mean 'big'"),
        ("x", "Expected links"),
    ],
)
def test_bad_input_is_refused(link, message):
    with refused(message):
        et.link_sources(
            table(big=[120, 0], x=[0, 1], gap=[np.nan, 1], wide=list(np.eye(2, 20))), link
        )


def test_a_radius_that_looks_like_a_similarity_is_doubted():
    with doubted("radius=0.05"):
        et.Nearby(None, 0.95, metric="cosine")
    data = et.EvalSlice.from_arrays([[1, 0], [1, 0.1], [1, 1]])
    assert et.link_sources(data, et.Nearby(None, 0.05, metric="cosine")).tolist() == [0, 0, 1]
    assert et.Nearby(None, 0.65, metric="jaccard").radius == 0.65  # Usual for molecules.


def test_similar_text_ignores_turkish_capitals_and_invisible_characters():
    texts = ["İzmir", "izmir", "IZMIR", "iz\u200bmir", "Bursa"]
    assert sources(table(t=texts), et.SimilarText("t", 1)) == [0, 0, 0, 0, 1]


def test_an_ngram_that_would_fill_the_memory_is_refused_at_once():
    with refused("limit of 100 characters"):
        et.SimilarText("t", ngram=10**6)


def test_columns_named_longitude_and_latitude_are_read_by_their_names():
    df = pd.DataFrame({"Latitude": [80, 80, 80.1], "Longitude": [10, 10.2, 10]})
    for cols in (["Latitude", "Longitude"], ["Longitude", "Latitude"]):
        assert sources(df, et.Nearby(cols, 5, metric="km")) == [0, 0, 1]
        data = et.EvalSlice(df, feature_cols=cols)
        assert sources(data, et.Nearby(None, 5, metric="km")) == [0, 0, 1]


@pytest.mark.parametrize("width", [2, 20])
def test_nearby_compares_frames_of_either_kind_and_refuses_other_widths(width):
    dense, link = et.EvalSlice.from_arrays(np.eye(2, width)), et.Nearby(None, 0.5)
    one_row = et.EvalSlice.from_arrays(sparse.csr_matrix(np.eye(1, width)))
    assert link.linked(dense, one_row).tolist() == [True, False]
    assert link.linked(dense, dense.take([])).tolist() == [False, False]
    assert np.size(link.pairs(dense.take([]), dense)) == 0
    with refused(f"{width} dimensions.*the other 3"):
        link.linked(dense, et.EvalSlice.from_arrays(np.eye(3)))
