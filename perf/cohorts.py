"""Made-up cohorts in the shapes that users bring."""

import numpy as np
import pandas as pd

from riskbench.simulate.prevalence import logistic_risk

SHAPES = {
    "tall": {"n_rows": 50_000},
    "wide": {"n_rows": 1_000, "n_numbers": 300},
    "mostly categorical": {"n_rows": 3_000, "n_numbers": 2, "n_categories": 25},
    "0.1% events": {"n_rows": 50_000, "prevalence": 0.001},
    "censored": {"n_rows": 5_000, "censored": True},
    "grouped": {"n_rows": 5_000, "grouped": True},
}


def cohort(n_rows, n_numbers=7, n_categories=2, prevalence=0.15, censored=False, grouped=False, seed=0):
    """The table, and its dataset settings."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(n_rows, n_numbers))
    codes = rng.choice(4, (n_rows, n_categories), p=[0.5, 0.3, 0.15, 0.05])
    effect = numbers[:, 0] - 0.6 * numbers[:, 1] * (codes[:, 0] > 0) + 0.4 * codes[:, 1]
    frame = pd.DataFrame(numbers.round(2)).add_prefix("x")
    frame["x0"] = (55 + 10 * numbers[:, 0]).round()
    frame = frame.join(pd.DataFrame(np.array(list("abcd"))[codes]).add_prefix("kind"))
    settings = {"outcome": "event"}
    if grouped:
        frame["family"] = family = rng.integers(0, n_rows // 8, n_rows)
        effect += rng.normal(size=n_rows)[family]
        settings["group"] = "family"
    risk = logistic_risk(effect, prevalence)
    frame["event"] = (rng.random(n_rows) < risk).astype(int)
    if censored:
        event_at, lost_at = rng.exponential(5 / -np.log1p(-risk)), rng.exponential(10, n_rows)
        frame["event"], frame["years"] = (
            (event_at < lost_at).astype(int),
            np.minimum(event_at, lost_at).round(3),
        )
        settings |= {"time": "years", "time_unit": "years", "horizon": 5}
    return frame, settings
