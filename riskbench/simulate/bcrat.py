"""Women with BCRAT's inputs, drawn by the recipe of Ming et al. 2019 (Breast Cancer Res 21:75)."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr

from riskbench.arrays import Floats
from riskbench.datasets.source import Source
from riskbench.simulate.masking import masks
from riskbench.simulate.prevalence import solve_shift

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
    signal: Literal["paper"] = "paper",
    null: bool = False,
) -> Source:
    """Women with BCRAT's inputs, and breast cancer."""
    women = _draw_women(rng, n or (1200 if signal == "paper" else 5000))
    risk = np.full(len(women), prevalence or 0.5) if null else _paper_risk(women, prevalence)
    frame = women.assign(cancer=(rng.random(len(women)) < risk).astype(int), true_risk=risk)
    return Source(frame, {"outcome": "cancer", "predictors": list(_PREDICTORS), "categorical": ["race"]})


def _draw_women(rng: np.random.Generator, n: int) -> pd.DataFrame:
    # "Not applicable" is a level of its own, so that it is neither imputed nor read as a number.
    biopsies = rng.choice(7, n, p=[0.8, 0.1, 0.02, 0.07, 0.005, 0.004, 0.001])
    hyperplasia = np.where(biopsies == 0, 0, 1 + (rng.random(n) < 0.2))
    first_birth = np.where(rng.random(n) < 0.8, np.digitize(rng.normal(25, 1.5, n), [20, 25, 30]), 4)
    return pd.DataFrame(
        {
            "age_start": rng.normal(52, 5, n).astype(int),
            "age_end": 90,
            "n_biopsies": biopsies,
            "hyperplasia": pd.Categorical.from_codes(hyperplasia, ["no biopsy", "no", "yes"]),
            "age_menarche": rng.normal(13, 1, n).astype(int),
            "age_first_birth": pd.Categorical.from_codes(
                first_birth, ["under 20", "20 to 24", "25 to 29", "30 or later", "no birth"]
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
