"""Effective draws of mcmc_glmm's worst parameter for each CPU second, warm-up included."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from perf.timing import cpu_seconds, print_table
from riskbench.estimators.glmm.diagnostics import convergence
from riskbench.estimators.glmm.model import BayesianGLMM
from riskbench.simulate.prevalence import logistic_risk

REFERENCE = Path(__file__).parents[1] / "tests" / "data" / "reference"


def cohort(n: int, prevalence: float, strength: float) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 10))
    return X, rng.random(n) < logistic_risk(strength * X[:, :4].sum(axis=1) / 2, prevalence)


def main() -> None:
    table = pd.read_csv(REFERENCE / "family_large.csv")
    cases = {
        "2,500 rows in 150 families": (table.filter(like="x"), table.y, table.family_id),
        "1,200 rows": (*cohort(1_200, 0.5, 1), None),
        "1,200 rows, AUC 0.99": (*cohort(1_200, 0.5, 10), None),
        "5,000 rows, 0.4% cases": (*cohort(5_000, 0.004, 1), None),
        "5,000 rows in 1,000 families, 0.4% cases": (*cohort(5_000, 0.004, 1), np.arange(5_000) // 5),
    }
    rows = []
    for name, (X, y, groups) in cases.items():
        fit = partial(BayesianGLMM(random_state=0).fit, X, y, groups=groups)
        r_hat, ess = convergence(fit().draws_)
        seconds = cpu_seconds(fit)
        rows.append(
            [name, f"{seconds:.3f}", f"{r_hat.max():.3f}", f"{ess.min():.0f}", f"{ess.min() / seconds:,.0f}"]
        )
    print_table(["Default fit, 10 predictors", "CPU s", "R-hat", "Least ESS", "ESS per CPU s"], rows)

    recorded = json.loads((REFERENCE / "family_large.json").read_text())["mcmcglmm"]
    logit, probit = (
        recorded[link]["thin_1"]["median_of_runs"]["min_ess_per_s"] for link in ("categorical", "threshold")
    )
    print(f"R's MCMCglmm on the first cohort, in a separate run: {logit:.0f} (logit), {probit:.0f} (probit).")


if __name__ == "__main__":
    main()
