"""A screening cohort shaped like that of Liu et al. 2024: many questions, and very few cancers."""

from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from riskbench.arrays import Floats
from riskbench.datasets.source import Source
from riskbench.errors import InputError
from riskbench.estimators.clinical.absolute_risk import Rates, absolute_risk
from riskbench.simulate.masking import masks
from riskbench.simulate.prevalence import logistic_risk, solve_shift
from riskbench.simulate.questionnaire import AGE, FACTORS, LATER_FACTORS, as_column, draw_answers, log_odds

_PROVINCES = {"A": 0.5, "B": 0.2, "C": 0.17, "D": 0.13}
_BASELINE_PREVALENCE = 0.0016
_TEN_YEAR_RISK = 0.004
_FOLLOW_UP_YEARS = {"first": 10, "later": 3}
_LOST_PER_YEAR = 0.008
_INCIDENT_EFFECT = 0.6
"""Answers foretell a cancer less well than they tell of one. This is the ratio of the probits of the
paper's two AUCs, 0.692 and 0.800."""
_BLANK_CELLS, _MOSTLY_BLANK_ROWS, _DUPLICATES = 0.005, 0.01, 0.006

_BCRAT_CONSTANTS = {"n_biopsies": 99, "hyperplasia": 99, "race": 6}
"""As in the paper, biopsies were not asked about. 99 is BCRAT's unknown, and 6 its Chinese."""
_SIMPLE_SCORE = ("life_satisfaction_25_plus", "menopause", "n_relatives", "breast_hyperplasia")

_AGES = np.arange(25.0, 90, 5)
_RATES = Rates(
    _AGES,
    # Doubles every five years up to 45. Menopause makes the later rise.
    incidence=3e-4 * 2 ** np.minimum((_AGES[:-1] - 45) / 5, 0),
    mortality=2e-3 * 2 ** ((_AGES[:-1] - 50) / 8),
)
_AGELESS_RATES = Rates(_AGES[[0, -1]], np.array([3e-4]), np.array([2e-3]))


@masks(spare=(AGE, "cancer_at_baseline", "simple_score", *_BCRAT_CONSTANTS))
def screening(
    rng: np.random.Generator,
    n: int = 120_000,
    prevalence: float | None = None,
    endpoint: Literal["baseline", "follow-up"] = "baseline",
    years: Annotated[float, Field(gt=0)] | None = None,
    recruits: Literal["first", "later"] = "first",
    factors: Literal[72, 51] = 72,
    null: bool = False,
) -> Source:
    """A screening questionnaire in four provinces, with very few cases.

    `endpoint` is cancer found at baseline, or a new one within `years`. Later recruits are other women,
    followed for three years and asked about 51 factors; `factors = 51` makes those the predictors of all.
    """
    followed = _FOLLOW_UP_YEARS[recruits]
    if years and (endpoint == "baseline" or years > followed):
        raise InputError(
            f'The simulator `screening` takes years = {years:g} only with endpoint = "follow-up", '
            f"and up to the {followed} years for which the {recruits} recruits are followed."
        )
    rng = rng.spawn(2)[recruits == "later"]
    province = rng.choice(len(_PROVINCES), n, p=list(_PROVINCES.values()))
    answers = draw_answers(rng, province)
    signal = np.zeros(n) if null else log_odds(answers)

    share = prevalence if prevalence and endpoint == "baseline" else _BASELINE_PREVALENCE
    risk = logistic_risk(signal, share)
    outcome: dict[str, Any] = {"cancer_at_baseline": (rng.random(n) < risk).astype(int)}
    settings: dict[str, Any] = {"outcome": "cancer_at_baseline"}
    if endpoint == "baseline":
        outcome["simple_score"] = logistic_risk(log_odds(answers, _SIMPLE_SCORE), share)
    else:
        horizon, rates = years or followed, _AGELESS_RATES if null else _RATES
        ratio = _hazard_ratios(rates, answers[AGE], _INCIDENT_EFFECT * signal, horizon, prevalence)
        risk = absolute_risk(rates, answers[AGE], answers[AGE] + horizon, ratio)
        outcome |= _follow_up(rng, rates, answers[AGE], ratio, followed)
        settings = _follow_up_settings(horizon)

    asked = LATER_FACTORS if recruits == "later" else tuple(FACTORS)
    _leave_blanks(rng, [answers[name] for name in asked if name != AGE])
    frame = pd.DataFrame(
        {"id": np.arange(1, n + 1), "province": pd.Categorical.from_codes(province, list(_PROVINCES))}
        | {name: as_column(name, answers.pop(name)) for name in asked}
        | _BCRAT_CONSTANTS
        | outcome
        | {"true_risk": risk},
        copy=False,
    )
    settings |= {
        "id": "id",
        "site": "province",
        "predictors": list(LATER_FACTORS if factors == 51 else asked),
        "duplicates": "drop",
        "max_missing": 0.5,
    }
    entered_twice = np.flatnonzero(rng.random(n - 1) < _DUPLICATES)
    rows = np.arange(n)
    rows[entered_twice + 1] = entered_twice
    return Source(frame.take(rows).reset_index(drop=True), settings)


def _hazard_ratios(
    rates: Rates, age: Floats, signal: Floats, horizon: float, prevalence: float | None
) -> Floats:
    years = horizon if prevalence else 10  # by default all horizons are views of the same events
    shift = solve_shift(
        lambda shift: absolute_risk(rates, age, age + years, np.exp(signal + shift)),
        prevalence or _TEN_YEAR_RISK,
    )
    return np.exp(signal + shift)


def _follow_up(
    rng: np.random.Generator, rates: Rates, age: Floats, ratio: Floats, years: int
) -> dict[str, Any]:
    def years_until(rate: Floats, ratio: Floats | float) -> Floats:
        cumulative = np.append(0, np.cumsum(rate * np.diff(rates.ages)))
        reached = np.interp(age, rates.ages, cumulative) + rng.exponential(size=len(age)) / ratio
        return np.interp(reached, cumulative, rates.ages, right=np.inf) - age

    potential = years + rng.uniform(0.01, 1, len(age))  # recruitment took a year, and all ends on one day
    last_seen = np.minimum(potential, rng.exponential(1 / _LOST_PER_YEAR, len(age)))
    ends = np.array([last_seen, years_until(rates.incidence, ratio), years_until(rates.mortality, 1.0)])
    return {
        "status": pd.Categorical.from_codes(ends.argmin(axis=0), ["no event", "cancer", "died"]),
        "years": ends.min(axis=0).round(3),
        "potential_years": potential.round(3),
    }


def _follow_up_settings(horizon: float) -> dict[str, Any]:
    return {
        "outcome": "status",
        "event": "cancer",
        "competing": "died",
        "time": "years",
        "potential_time": "potential_years",
        "time_unit": "years",
        "horizon": horizon,
        "exclude": {"cancer at baseline": "cancer_at_baseline == 1"},
    }


def _leave_blanks(rng: np.random.Generator, columns: list[Floats]) -> None:
    """A few skipped questions, and a few women who skipped most."""
    chance = np.where(rng.random(len(columns[0])) < _MOSTLY_BLANK_ROWS, 0.8, _BLANK_CELLS)
    for values in columns:
        values[rng.random(len(values)) < chance] = np.nan
