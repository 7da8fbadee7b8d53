import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eval_toolkit.core.columns import combine, factorize, loose_text, merge_spellings


@pytest.mark.parametrize("n_others", [0, 1001])
@given(
    st.lists(st.text("01.aA -;\né", min_size=1, max_size=5).filter(str.strip) | st.integers(0, 11))
)
def test_spellings_merge_by_one_rule_however_many_values_there_are(n_others, values):
    column = pd.Series(values + [f"other{i}" for i in range(n_others)], dtype=object)
    merged, _ = merge_spellings("id", factorize(column))
    assert merged.codes.tolist() == pd.factorize(column.map(loose_text))[0].tolist()


@given(st.data(), st.integers(1, 6), st.sampled_from([0, 2, 2**20]), st.booleans())
def test_combinations_are_numbered_as_they_appear_or_as_they_sort(data, width, highest, sort):
    rows = data.draw(st.lists(st.tuples(*[st.integers(-1, highest)] * width), min_size=1))
    order = sorted(set(rows)) if sort else list(dict.fromkeys(rows))
    assert combine(list(np.transpose(rows)), sort).tolist() == list(map(order.index, rows))
