import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskbench.datasets.expressions import FUNCTIONS, columns_in, evaluate, truth
from riskbench.errors import InputError

FRAME = pd.DataFrame(
    {
        "size": [10, 30, np.nan],
        "ph.ecog": [0.0, 1, 2],
        "lambda": [1.0, 2, 3],
        "Size (mm)": [1.0, 4, 9],
        "er": pd.Categorical(["Positive", None, "Negative"]),
        "grade": pd.Categorical(["1", "2", "3"]),
        "seen": pd.to_datetime(["2020-01-01", "2021-07-01", None]),
    }
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("size * 2 + 1", [21, 61, None]),
        ("-2 ^ 2 + lambda % 2", [-3, -4, -3]),
        ("sqrt(`Size (mm)`) - ph.ecog", [1, 1, 1]),
        ("1 / ph.ecog", [None, 1, 0.5]),
        ("size ** 0", [1, 1, None]),
        ("round(lambda / 2)", [1, 1, 2]),
        ("10 <= size < 30", [True, False, None]),
        ("size != 10", [False, True, None]),
        ("size > 20 & ph.ecog = 1 | !(lambda < 3)", [False, True, True]),
        ("er == 'positive '", [True, None, False]),
        ("er not in ['Negative', 'Unknown']", [True, None, False]),
        ("grade in (1, '3')", [True, False, True]),
        ("grade >= 2", [False, True, True]),
        ("grade == lambda", [True, True, True]),
        ("size == '10'", [True, False, None]),
        ("missing(er) or missing(size)", [False, True, True]),
        ("coalesce(er, 'unknown')", ["Positive", "unknown", "Negative"]),
        ("'large' if size > 20 else 'small'", ["small", "large", None]),
        ("min(size, 20)", [10, 20, None]),
        ("year(seen)", [2020, 2021, None]),
        ("date('2021-07-02') - seen", [548, 1, None]),
        ("seen + 1 >= '2021-01-01'", [False, True, None]),
        ("true", [True, True, True]),
        pytest.param("+".join(["lambda"] * 200), [200, 400, 600], id="long sum"),
        ("9 ** 9 ** 9 ** 9", [None, None, None]),
    ],
)
def test_values(text, expected):
    assert [None if pd.isna(value) else value for value in evaluate(text, FRAME)] == expected


@pytest.mark.parametrize(
    ("text", "oracle"), [("a and b", lambda a, b: a & b), ("a or not b", lambda a, b: a | ~b)]
)
def test_three_valued_logic_is_kleenes(text, oracle):
    frame = pd.DataFrame(
        itertools.product([True, False, None], repeat=2), columns=["a", "b"], dtype="boolean"
    )
    pd.testing.assert_series_equal(evaluate(text, frame), oracle(frame["a"], frame["b"]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sise > 2", "Did you mean 'size'"),
        ("size >", "can't be read"),
        ("size", "used as a condition"),
        ("er > 2", "used as a number"),
        ("seen > 2020", "a date is needed"),
        ("log(size, 2) > 1", "takes one value"),
        ("open('x')", "no function 'open'"),
        ("size.__class__", "no column"),
        ("size[0]", "not arithmetic"),
        ("{size}", "no meaning"),
        ("'a' * 1e9", "used as a number"),
        pytest.param("-" * 60 + "1", "nested", id="deep"),
        pytest.param("(" * 2_000 + "1" + ")" * 2_000, "can't be read", id="brackets"),
        pytest.param("1" * 6_000, "characters", id="long"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        truth(text, FRAME)


def test_columns_in():
    assert columns_in("max(a, `b c`) > 1e3 and d.e in ['f', a]") == ["a", "b c", "d.e"]


_ATOMS = st.sampled_from(
    ["size", "er", "grade", "seen", "0", "1", "1e308", "'2'", "'x'", "'2020-01-01'", "true"]
)
_SIGNS = st.sampled_from(["+", "-", "*", "/", "//", "%", "**", "<", "==", "!=", "and", "or", "in", ","])
_EXPRESSIONS = st.recursive(
    _ATOMS,
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, _SIGNS, inner),
        st.builds("{}({})".format, st.sampled_from([*FUNCTIONS, "not ", "-"]), inner),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "coalesce"]), inner, inner),
        st.builds("({} if {} else {})".format, inner, inner, inner),
    ),
    max_leaves=6,
)


@settings(max_examples=400)
@given(_EXPRESSIONS | st.text("size 1.e+-*()[],'`<=!", max_size=12) | st.text(max_size=8))
def test_any_text_gives_a_value_for_each_row_or_a_refusal(text):
    try:
        result = evaluate(text, FRAME)
    except InputError as error:
        assert "In the expression" in str(error)
    else:
        assert len(result) == len(FRAME)
        assert result.dtype != float or not np.isinf(result).any()
