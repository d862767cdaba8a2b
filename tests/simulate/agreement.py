import numpy as np


def assert_calibrated(observed, risk, groups=5):
    """Overall and in each band of risk, the count of events is within four standard errors."""
    observed, risk = np.asarray(observed), np.asarray(risk)
    assert observed.sum() > 100
    for rows in [slice(None), *np.array_split(np.argsort(risk), groups)]:
        error = np.sqrt((risk * (1 - risk))[rows].sum())
        assert abs(observed[rows].sum() - risk[rows].sum()) <= 4 * error + 1
