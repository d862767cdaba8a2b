"""Women with BCRAT's inputs, drawn by the recipe of Ming et al. 2019."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import logit, ndtr

from riskbench.arrays import Floats
from riskbench.datasets.source import Source
from riskbench.estimators.clinical.bcrat import BCRAT, FIRST_BIRTH_WORDS
from riskbench.simulate.masking import masks
from riskbench.simulate.prevalence import logistic_risk, solve_shift

_PREDICTORS = [
    "age_start",
    "n_biopsies",
    "hyperplasia",
    "age_menarche",
    "age_first_birth",
    "n_relatives",
    "race",
]


@masks(spare=("age_start", "age_end", "race"), together={"hyperplasia": "n_biopsies"})
def bcrat(
    rng: np.random.Generator,
    n: int | None = None,
    prevalence: float | None = None,
    signal: Literal["paper", "clinical", "nonlinear"] = "paper",
    null: bool = False,
) -> Source:
    """Women with BCRAT's inputs, and breast cancer. `n` is 1,200 for the paper's signal, and else 5,000."""
    women = _draw_women(rng, n or (1200 if signal == "paper" else 5000))
    risk = np.full(len(women), prevalence or 0.5) if null else _SIGNALS[signal](women, prevalence)
    frame = women.assign(cancer=(rng.random(len(women)) < risk).astype(int), true_risk=risk)
    return Source(frame, {"outcome": "cancer", "predictors": list(_PREDICTORS), "categorical": ["race"]})


def _draw_women(rng: np.random.Generator, n: int) -> pd.DataFrame:
    # "Not applicable" is a level of its own, so that it is neither imputed nor read as a number.
    biopsies = rng.choice(7, n, p=[0.8, 0.1, 0.02, 0.07, 0.005, 0.004, 0.001])
    hyperplasia = np.where(biopsies == 0, 0, 1 + (rng.random(n) < 0.2))
    first_birth = np.where(rng.random(n) < 0.8, np.digitize(rng.normal(25, 1.5, n), [20, 25, 30]), 4)
    return pd.DataFrame(
        {
            "age_start": rng.normal(52, 5, n).clip(30, 89).astype(int),  # so that BCRAT can score all
            "age_end": 90,
            "n_biopsies": biopsies,
            "hyperplasia": pd.Categorical.from_codes(hyperplasia, ["no biopsy", "no", "yes"]),
            "age_menarche": rng.normal(13, 1, n).astype(int),
            "age_first_birth": pd.Categorical.from_codes(
                first_birth, list(FIRST_BIRTH_WORDS)
            ).remove_unused_categories(),
            "n_relatives": rng.choice(7, n, p=[0.6, 0.2, 0.1, 0.08, 0.01, 0.005, 0.005]),
            "race": 1 + rng.choice(7, n, p=[0.5, 0.2, 0.2, 0.08, 0.01, 0.005, 0.005]),
        }
    )


def _paper_risk(women: pd.DataFrame, prevalence: float | None) -> Floats:
    """The chance that the published sum, whose noise is 0.3 × N(3, 1), passes its threshold."""
    total = 0.3 * women.age_start + 0.2 * women.n_biopsies + 0.1 * (women.n_relatives + women.age_menarche)
    liability = (total.to_numpy() - 17.911) / 0.3 + 3
    return ndtr(liability + solve_shift(lambda shift: ndtr(liability + shift), prevalence))


def _clinical_risk(women: pd.DataFrame, prevalence: float | None) -> Floats:
    """BCRAT's risk to age 90. Another prevalence keeps its ranking, but not its calibration."""
    return logistic_risk(logit(BCRAT().risk(women, None, None).value), prevalence)


def _nonlinear_risk(women: pd.DataFrame, prevalence: float | None) -> Floats:
    """BCRAT's log-odds, plus thresholds and interactions that it lacks, at the same mean risk."""
    clinical = _clinical_risk(women, None)
    early_menarche, early_birth = (
        women.age_menarche < 13,
        women.age_first_birth.isin(["under 20", "20 to 24"]),
    )
    added = (
        1.5 * (early_menarche == early_birth)  # neither has much effect alone
        + 1.2 * ~women.age_start.between(46, 56)
        + 1.0 * (women.n_relatives >= 3)
        + 1.0 * ((women.n_biopsies > 0) & (women.age_start < 50))
    )
    return logistic_risk(logit(clinical) + added.to_numpy(), prevalence or clinical.mean())


_SIGNALS = {"paper": _paper_risk, "clinical": _clinical_risk, "nonlinear": _nonlinear_risk}
