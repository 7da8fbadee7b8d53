import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eval_toolkit.core.columns import factorize, loose_text, merge_spellings


@pytest.mark.parametrize("n_others", [0, 1001])
@given(
    st.lists(st.text("01.aA -;\né", min_size=1, max_size=5).filter(str.strip) | st.integers(0, 11))
)
def test_spellings_merge_by_one_rule_however_many_values_there_are(n_others, values):
    column = pd.Series(values + [f"other{i}" for i in range(n_others)], dtype=object)
    merged, _ = merge_spellings("id", factorize(column))
    assert merged.codes.tolist() == pd.factorize(column.map(loose_text))[0].tolist()
