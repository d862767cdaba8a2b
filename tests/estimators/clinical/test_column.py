import numpy as np
import pytest

from riskbench.errors import InputError
from riskbench.estimators.clinical.column import ColumnScore
from tests.estimators.clinical.scoring import score


def test_risks_pass_through_and_blanks_get_a_reason():
    risks = score(ColumnScore(), {"risk": [0, 0.25, np.nan, 1]})
    np.testing.assert_array_equal(risks.value, [0, 0.25, np.nan, 1])
    assert list(risks.note) == ["", "", "risk is missing", ""]


def test_per_cent_need_a_scale():
    with pytest.raises(InputError, match="scale = 100"):
        score(ColumnScore(), {"risk": [0.5, 12]})
    assert list(score(ColumnScore(scale=100), {"risk": [0.5, 12]}).value) == [0.005, 0.12]


@pytest.mark.parametrize(
    ("values", "message"), [([-2.0, 0.5], "linear predictor"), (["low", "high"], "recode")]
)
def test_what_is_no_risk_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        score(ColumnScore(), {"risk": values})


def test_a_risk_holds_at_one_horizon():
    np.testing.assert_array_equal(score(ColumnScore(), {"risk": [0.1, 0.2]}, [5, 3]).value, [0.1, np.nan])
    with pytest.raises(InputError, match="horizon is 5 years"):
        score(ColumnScore(years=10), {"risk": [0.1]}, 5)
