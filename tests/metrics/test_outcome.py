import numpy as np
import pytest

from riskbench.metrics.outcome import Outcome


@pytest.mark.parametrize("followed_longer", [0, 1, 300])
def test_follow_up_that_was_closed_at_the_horizon_is_complete(followed_longer):
    status = np.repeat([1, 0, 0], [100, 300, followed_longer])
    time = np.repeat([30.0, 60, 61], [100, 300, followed_longer])
    outcome = Outcome(status, time, 60.0)
    assert outcome.known.all()
    assert (outcome.total_weight == 1).all()
