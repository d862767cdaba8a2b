import math

import pytest

from riskbench.results.report.wording import count, estimate, listed, number, p_value, percent


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (number(-0.0001), "0.000"),
        (number(0.0123, signed=True), "+0.012"),
        (number(math.inf), "not estimable"),
        (estimate(-0.02, -0.05, 0.01, 2), "−0.02 (−0.05 to 0.01)"),
        (estimate(0.7, math.nan, math.nan), "0.700"),
        (estimate(math.nan, 0, 1), "not estimable"),
        (p_value(0.0004), "<0.001"),
        (p_value(0.0312), "0.031"),
        (p_value(0.04998), "0.0499"),
        (p_value(0.0504), "0.0504"),
        (p_value(1), ">0.99"),
        (percent(0.0016), "0.16%"),
        (count(1, "patient"), "1 patient"),
        (count(1200, "patient"), "1,200 patients"),
        (listed("a"), "a"),
        (listed("abcde", 3), "a, b and 3 more"),
    ],
)
def test_numbers_and_lists_read_as_in_a_journal(written, expected):
    assert written == expected
