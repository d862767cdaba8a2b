"""Gail's integral: the chance of a diagnosis between two ages, allowing for death from other causes."""

from dataclasses import dataclass

import numpy as np

from riskbench.arrays import Floats


@dataclass(frozen=True, eq=False)
class Rates:
    """Hazards per person-year, constant within bands of age."""

    ages: Floats
    """The rising edges of the bands: one more than there are rates."""
    incidence: Floats
    """At a relative risk of 1. For population rates, multiply by 1 − attributable risk first."""
    mortality: Floats
    """From other causes."""


def absolute_risk(
    rates: Rates, start: Floats, end: Floats, relative_risk: float | Floats | list[Floats] = 1.0
) -> Floats:
    """Each row's risk from age `start` to age `end`, or NaN where the rates don't cover that interval.

    `relative_risk` has a value for each row. If it changes with attained age, give a list of such arrays,
    one for each band.
    """
    covered = (rates.ages[0] <= start) & (start <= end) & (end <= rates.ages[-1])
    risk, at_risk = np.where(covered, 0.0, np.nan), np.ones(len(covered))
    for band, (incidence, mortality) in enumerate(zip(rates.incidence, rates.mortality, strict=True)):
        years = np.minimum(end, rates.ages[band + 1]) - np.maximum(start, rates.ages[band])
        if not (years > 0).any():
            continue
        hazard = incidence * (relative_risk[band] if isinstance(relative_risk, list) else relative_risk)
        either = np.maximum(hazard + mortality, np.finfo(float).tiny)  # both rates may be zero
        leaving = at_risk * -np.expm1(-either * np.maximum(years, 0))
        risk += hazard / either * leaving
        at_risk -= leaving
    return np.minimum(risk, 1.0)
