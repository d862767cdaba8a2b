"""Rows a second that the clinical scores reach on one core, checks and further outputs included."""

from functools import partial

import numpy as np
import pandas as pd

from perf.timing import cpu_seconds, print_table
from riskbench.estimators.clinical.bcrat import BCRAT
from riskbench.estimators.clinical.predict import Predict
from riskbench.estimators.score import Score
from riskbench.simulate.variants import simulate

ROWS = 1_000_000
GOAL = 1_000_000


def inputs_of(score: Score, frame: pd.DataFrame) -> pd.DataFrame:
    """What the harness hands a score: floats and categories."""
    inputs = pd.DataFrame({name: frame.get(name, default) for name, default in score.inputs.items()})
    return inputs.astype(dict.fromkeys(inputs.select_dtypes("number"), float))


def main() -> None:
    women = simulate("bcrat", {"n": ROWS}).frame
    cancers = simulate("registry", {"n": ROWS}).frame.assign(radiotherapy=1)
    # Rows without a risk cost next to nothing, so most gaps would flatter the speed.
    cancers = cancers.fillna({"size_mm": 20, "nodes": 0, "er": 1})
    own_follow_up = np.minimum(cancers.potential_followup.to_numpy(), 15)
    cases = {
        "BCRAT, 5 years": (BCRAT(years=5), women, None),
        "BCRAT, to age 90": (BCRAT(), women, None),
        "PREDICT 2.1, 5 years": (Predict(cause="all", years=5), cancers, None),
        "PREDICT 2.1, 10 years": (Predict(cause="all", years=10), cancers, None),
        "PREDICT 2.1, own follow-up to 15 years": (Predict(cause="all"), cancers, own_follow_up),
        "PREDICT 3.2, 10 years": (Predict(cause="all", version="3.2", years=10), cancers, None),
        "PREDICT 3.2, 15 years": (Predict(cause="all", version="3.2", years=15), cancers, None),
    }
    rows = []
    for name, (score, frame, horizon) in cases.items():
        speed = ROWS / cpu_seconds(partial(score.risk, inputs_of(score, frame), horizon, None))
        rows.append([name, f"{speed / 1e6:.2f}", f"{speed / GOAL:.1f}×"])
    print_table(["Score", "Million rows a second", "Against the goal"], rows)


if __name__ == "__main__":
    main()
