"""BCRAT, the US National Cancer Institute's Gail model. The constants' files name the papers."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from riskbench.arrays import Floats, Objects
from riskbench.estimators.clinical.absolute_risk import Rates, absolute_risk
from riskbench.estimators.clinical.horizon import AgeInterval
from riskbench.estimators.clinical.inputs import YES_NO, Eligibility, numbers, read_constants, whole, within
from riskbench.estimators.score import Risks, Score

NO_BIRTH, UNKNOWN = 98, 99
AFRICAN_AMERICAN, HISPANIC_US_BORN, UNKNOWN_RACE, HISPANIC_FOREIGN_BORN, FIRST_ASIAN = 2, 3, 4, 5, 6

FIRST_BIRTH_WORDS = {"under 20": 19, "20 to 24": 20, "25 to 29": 25, "30 or later": 30, "no birth": NO_BIRTH}
_BLOCK = 16_384  # rows whose intermediate arrays stay in the processor's cache


class Women(NamedTuple):
    age_start: Floats
    age_end: Floats
    n_biopsies: Floats
    hyperplasia: Floats
    age_menarche: Floats
    age_first_birth: Floats
    n_relatives: Floats
    race: Floats


class BCRAT(Score):
    """The chance of invasive breast cancer between two ages, for a woman who has not had it."""

    def __init__(self, **params: Any) -> None:
        self.settings = AgeInterval.checked(params)

    @property
    def inputs(self) -> dict[str, Any]:
        # The factors are required although each may be unknown: a misnamed column must not pass for that.
        return dict.fromkeys(Women._fields) | {"age_end": np.nan}

    def describe(self) -> str:
        return f"BCRAT: invasive breast cancer{self.settings.describe_interval()}"

    def risk(self, inputs: pd.DataFrame, horizon_years: Floats | None, families: Objects | None) -> Risks:
        def answers(name: str, words: dict[str, int], unknown: int = UNKNOWN) -> Floats:
            return numbers(inputs[name], words | {"unknown": unknown}, blank=unknown)

        start = numbers(inputs["age_start"])
        end, remarks = self.settings.end_ages(start, numbers(inputs["age_end"]), horizon_years, families)
        women = Women(
            start,
            end,
            answers("n_biopsies", {}),
            answers("hyperplasia", YES_NO | {"no biopsy": UNKNOWN}),
            answers("age_menarche", {}),
            answers("age_first_birth", FIRST_BIRTH_WORDS),
            answers("n_relatives", {}),
            answers("race", {race.label: code for code, race in _races().items()}, UNKNOWN_RACE),
        )
        eligible = _eligibility(women)
        risk, average = _risks(Women(*map(eligible.keep, women)))
        remarks["younger than 35, for whom the clinical tool is not meant"] = start < 35
        return eligible.risks(risk, {"average_risk": average}, remarks)


def _eligibility(women: Women) -> Eligibility:
    start, end, biopsies, hyperplasia, menarche, first_birth, relatives, race = women
    eligible = Eligibility(len(start))
    eligible.require_values("age_start", start, (start >= 20) & (start < 90), "from 20 to under 90")
    eligible.require_values("the end age", end, (start < end) & (end <= 90), "after age_start and at most 90")
    eligible.require(whole(race, 1, 11), "race is not a code from 1 to 11")
    eligible.require(whole(biopsies, 0, UNKNOWN), "n_biopsies is not a count, or 99")
    eligible.require(whole(relatives, 0, UNKNOWN), "n_relatives is not a count, or 99")
    eligible.require(whole(hyperplasia, 0, 1) | (hyperplasia == UNKNOWN), "hyperplasia is not 0, 1 or 99")
    eligible.require(
        within(biopsies, 1, UNKNOWN - 1) | (hyperplasia == UNKNOWN),
        "hyperplasia must be 99 or blank without a known biopsy",
    )
    no_menarche = menarche == UNKNOWN
    eligible.require(
        no_menarche | ((menarche > 0) & (menarche <= start)),
        "age_menarche is not an age up to age_start, or 99",
    )
    eligible.require(
        (race == AFRICAN_AMERICAN)  # whose model does not ask
        | whole(first_birth, NO_BIRTH, UNKNOWN)
        | within(first_birth, np.where(no_menarche, 1, menarche), start),
        "age_first_birth is not an age from menarche to age_start, or 98 or 99",
    )
    return eligible


class Race(NamedTuple):
    label: str
    coefficients: dict[str, float]
    rates: Rates
    """Of a woman at the lowest level of every factor."""
    average_rates: Rates


@cache
def _races() -> dict[int, Race]:
    all_rates, races = read_constants("bcrat_rates"), {}
    for row in read_constants("bcrat_coefficients").to_dict("records"):
        bands = {name: rates.to_numpy() for name, rates in all_rates[all_rates.race == row["race"]].items()}
        ages = np.append(bands["age_from"], bands["age_to"][-1])
        baseline = np.where(ages[:-1] < 50, row["one_minus_ar_under_50"], row["one_minus_ar_50_plus"])
        races[row["race"]] = Race(
            row["label"].replace("_", " "),
            row,
            Rates(ages, bands["incidence"] * baseline, bands["competing_mortality"]),
            Rates(ages, bands["incidence_average"], bands["competing_mortality_average"]),
        )
    return races


def _risks(women: Women) -> tuple[Floats, Floats]:
    """Each woman's risk, and that of the average woman of her age and race."""
    risk, average = np.empty((2, len(women.race)))
    for code, race in _races().items():
        members = np.flatnonzero(women.race == code)
        for first in range(0, len(members), _BLOCK):
            rows = members[first : first + _BLOCK]
            block = Women(*(column[rows] for column in women))
            under_50, from_50 = _relative_risks(block, code, race.coefficients)
            by_band = [under_50 if age < 50 else from_50 for age in race.rates.ages[:-1]]
            risk[rows] = absolute_risk(race.rates, block.age_start, block.age_end, by_band)
            average[rows] = absolute_risk(race.average_rates, block.age_start, block.age_end)
    return risk, average


def _relative_risks(women: Women, race: int, b: dict[str, float]) -> tuple[Floats, Floats]:
    """At attained ages under 50, and from 50. A factor that a race's model lacks has coefficient 0."""
    hispanic = race in (HISPANIC_US_BORN, HISPANIC_FOREIGN_BORN)
    biopsies = _count(women.n_biopsies, at_most=1 if hispanic else 2)
    relatives = _count(women.n_relatives, at_most=1 if hispanic or race >= FIRST_ASIAN else 2)
    menarche = (women.age_menarche < 14).astype(float)
    if race != AFRICAN_AMERICAN:
        menarche += women.age_menarche < 12
    # Under 20, 20 to 24, 25 to 29, 30 or later, no birth, unknown.
    answer = np.digitize(women.age_first_birth, [20, 25, 30, NO_BIRTH, UNKNOWN])
    first_birth = np.take([0, 1, 1, 2, 2, 0] if hispanic else [0, 1, 2, 3, 2, 0], answer)
    hyperplasia = np.select([women.hyperplasia == 0, women.hyperplasia == 1], [0.93, 1.82], 1.0)
    under_50 = hyperplasia * np.exp(
        b["b_biopsies"] * biopsies
        + b["b_menarche"] * menarche
        + b["b_first_birth"] * first_birth
        + b["b_relatives"] * relatives
        + b["b_first_birth_x_relatives"] * first_birth * relatives
    )
    return under_50, under_50 * np.exp(b["b_biopsies_x_age50"] * biopsies)


def _count(values: Floats, at_most: int) -> Floats:
    return np.minimum(values, at_most) * (values != UNKNOWN)
