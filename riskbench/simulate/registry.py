"""A breast cancer registry with the Scottish margins of Table 1 in Gray et al. 2018.

Deaths come from PREDICT 2. The correlations, and the shapes within the table's bands, are ours.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import ndtr

from riskbench.arrays import Floats, Ints
from riskbench.datasets.source import Source
from riskbench.estimators.clinical.predict_model import UNKNOWN, Columns, Hazards, hazards
from riskbench.simulate.masking import masks
from riskbench.simulate.prevalence import solve_shift

Share = Annotated[float, Field(ge=0, lt=1)]

_FIRST_YEAR, _LAST_YEAR, _CLOSE = 2001, 2015, 2017 + 1 / 12
_PERIODS = ["2001-2005", "2006-2010", "2011-2015"]
_HER2_RECORDED_FROM = 2009
_STATUSES = ["alive", "breast cancer", "other cause"]
_PREDICTORS = [
    "age",
    "size_mm",
    "grade",
    "nodes",
    "er",
    "detection",
    "her2",
    "chemo",
    "hormone",
    "trastuzumab",
]
_MAY_BE_BLANK = ("size_mm", "grade", "nodes", "er", "detection")
# Column → the paper's reason for exclusion, and our share of the excluded rows.
_EXCLUSIONS = {
    "earlier_cancer": ("not her first breast cancer", 0.18),
    "male": ("male", 0.02),
    "metastatic": ("metastatic at diagnosis", 0.15),
    "no_surgery": ("no surgery", 0.40),
    "neoadjuvant": ("neoadjuvant therapy", 0.25),
}
_BLOCK = 8_192


@masks(
    spare=("age", "year", "period", "nodes_examined", "t4", "chemo", "hormone", "trastuzumab", *_EXCLUSIONS)
)
def registry(
    rng: np.random.Generator,
    n: int = 45_000,
    prevalence: float | None = None,
    horizon: Annotated[float, Field(ge=1, le=15)] = 5,
    cause: Literal["all", "breast"] = "all",
    drift: Annotated[float, Field(gt=-1, le=10)] = 0.0,
    incomplete: Share = 0.12,
    ineligible: Share = 0.1,
) -> Source:
    """Breast cancers of 2001 to 2015, followed to February 2017.

    `true_risk` and the default settings are for death from `cause` within `horizon` years. Both hazards of
    death change by the share `drift` from each period to the next: -0.15 is a fall of 15%.
    """
    diagnosed = rng.uniform(_FIRST_YEAR, _LAST_YEAR + 1, n)
    period = (diagnosed.astype(int) - _FIRST_YEAR) // 5
    patients = _draw_patients(rng, diagnosed)
    log_ratio = period * np.log1p(drift)

    def risk_at(shift: float) -> Floats:
        breast, other = np.hstack(
            [_deaths(block, horizon).sum(axis=1) for block in _blocks(patients, log_ratio + shift)]
        )
        return np.minimum(breast + other if cause == "all" else breast, 1)

    shift = solve_shift(risk_at, prevalence)
    draws = [_draw_deaths(rng, block) for block in _blocks(patients, log_ratio + shift)]
    death, status = map(np.concatenate, zip(*draws, strict=True))
    potential = _CLOSE - diagnosed

    frame = pd.DataFrame({name: patients[name] for name in _PREDICTORS}).assign(
        her2=pd.Categorical.from_codes(np.minimum(patients["her2"], 2), ["negative", "positive", "unknown"]),
        nodes_examined=np.maximum(
            patients["nodes"], np.where(rng.random(n) < 0.3, 1, 4) + rng.poisson(1.5, n)
        ),
        t4=(rng.random(n) < patients["size_mm"] / 1500).astype(int),
        year=diagnosed.astype(int),
        period=pd.Categorical.from_codes(period, _PERIODS),
        **_draw_exclusions(rng, n, ineligible),
        status=pd.Categorical.from_codes(np.where(death <= potential, status, 0), _STATUSES),
        followup=np.minimum(death, potential),
        potential_followup=potential,
        true_risk=risk_at(shift),
    )
    gap = np.where(rng.random(n) < incomplete, rng.integers(len(_MAY_BE_BLANK), size=n), -1)
    for position, name in enumerate(_MAY_BE_BLANK):
        frame[name] = frame[name].mask(gap == position)
    return Source(frame, _settings(horizon, cause))


def _settings(horizon: float, cause: str) -> dict[str, Any]:
    deaths = (
        {"event": _STATUSES[1:]} if cause == "all" else {"event": _STATUSES[1], "competing": _STATUSES[2:]}
    )
    return {
        "outcome": "status",
        **deaths,
        "time": "followup",
        "time_unit": "years",
        "horizon": horizon,
        "potential_time": "potential_followup",
        "predictors": list(_PREDICTORS),
        "exclude": {reason: f"{column} == 1" for column, (reason, _) in _EXCLUSIONS.items()},
    }


def _draw_patients(rng: np.random.Generator, diagnosed: Floats) -> dict[str, Any]:
    """PREDICT's inputs. One latent severity ties them together, and leaves each its margin."""
    n = len(diagnosed)
    severity = rng.standard_normal(n)

    def rank(loading: float) -> Floats:
        return ndtr(loading * severity + np.sqrt(1 - loading**2) * rng.standard_normal(n))

    # Each tail is split in two or three, so that it thins out.
    age = _banded(rank(-0.1), [25, 35, 50, 65, 75, 83, 93], [506, 7094, 17054, 9975, 4315, 1500])
    size = _banded(rank(0.7), [2, 10, 20, 30, 50, 70, 120], [5542, 16057, 10888, 6051, 1406, 500])
    nodes = _banded(rank(0.6), [0, 1, 2, 5, 10, 18, 35], [26718, 5824, 4513, 1659, 1084, 400])
    grade = _banded(rank(0.6), [1, 2, 3, 4], [5987, 19412, 14835])
    er = rank(0.35) < 0.844
    invited = (age >= 50) & (age < 75)  # two thirds of the patients
    screened = rank(0.45) < np.where(invited, 0.535, 0.05)
    her2 = np.where(diagnosed < _HER2_RECORDED_FROM, UNKNOWN, rank(0.3) > 0.86)
    # These shares by ER status give the table's 36.1% chemotherapy, 74.8% endocrine therapy and 21.9% both.
    need = (
        pd.Series(severity - age / 12 + 0.5 * rng.standard_normal(n))
        .groupby(er)
        .rank(ascending=False, pct=True)
    )
    chemo = need.to_numpy() <= np.where(er, 0.289, 0.75)
    hormone = rng.random(n) < np.where(er, 0.88, 0.035)
    return {
        "age": age,
        "size_mm": size,
        "grade": grade,
        "nodes": nodes,
        "er": er.astype(int),
        "detection": screened.astype(int),
        "her2": her2,
        "ki67": np.full(n, UNKNOWN),
        # As the paper assumes: chemotherapy is second generation, with trastuzumab if HER2 is positive.
        "chemo": 2 * chemo,
        "hormone": hormone.astype(int),
        "trastuzumab": (chemo & (her2 == 1)).astype(int),
    }


def _banded(rank: Floats, edges: Sequence[int], counts: Sequence[int]) -> Ints:
    """Whole numbers with these counts between these edges, spread evenly in each band."""
    values = np.interp(rank, np.cumsum([0, *counts]) / sum(counts), edges)
    return np.minimum(values.astype(int), edges[-1] - 1)


def _draw_exclusions(rng: np.random.Generator, n: int, ineligible: float) -> dict[str, Ints]:
    shares = [ineligible * share for _, share in _EXCLUSIONS.values()]
    reason = rng.choice(len(shares) + 1, n, p=[*shares, 1 - ineligible])
    return {column: (reason == position).astype(int) for position, column in enumerate(_EXCLUSIONS)}


def _blocks(patients: Columns, log_ratio: Floats) -> list[Columns]:
    columns = {**patients, "hazard_ratio": np.exp(log_ratio)}
    firsts = range(0, len(log_ratio), _BLOCK)
    return [{name: values[first : first + _BLOCK] for name, values in columns.items()} for first in firsts]


def _deaths(patients: Columns, years: float) -> Floats:
    """The chance of death, as cause × year × patient."""
    ratio = patients["hazard_ratio"]
    treated, _ = hazards(patients, np.full(len(ratio), float(years)), "2.1")
    return np.array(Hazards(treated.breast * ratio, treated.other * ratio).deaths())


def _draw_deaths(rng: np.random.Generator, patients: Columns) -> tuple[Floats, Ints]:
    """Each patient's time of death, past the close of the data if she outlives it, and its cause.

    The year and the cause are drawn from PREDICT's own yearly table, which is not that of two competing
    hazards. Within its year a death is equally likely on any day.
    """
    years = int(np.ceil(_CLOSE - _FIRST_YEAR))
    cells = _deaths(patients, years).transpose(1, 0, 2).reshape(2 * years, -1)
    year, cause = np.divmod((cells.cumsum(axis=0) < rng.random(cells.shape[1])).sum(axis=0), 2)
    return year + rng.random(len(year)), 1 + cause
