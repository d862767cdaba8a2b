"""How far ahead a score looks. The cohort's horizon comes first, and settings may not contradict it."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from riskbench.arrays import Bools, Floats, Objects
from riskbench.errors import InputError
from riskbench.estimators.clinical.inputs import Eligibility
from riskbench.schema import Settings

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


def same_time(one: float | Floats, other: float | Floats) -> Bools:
    """Equal but for the calendar: 3,650 days and 120 months are both ten years."""
    return np.abs(np.subtract(one, other)) <= 0.002 * np.abs(other)


def years_ahead(years: float | None, horizon_years: Floats | None, rows: int) -> Floats | None:
    """Each row's horizon, from the cohort or else from the setting `years`."""
    if horizon_years is None:
        return None if years is None else np.full(rows, years)
    if years is not None and rows:
        shortest, longest = horizon_years.min(), horizon_years.max()
        # Horizons that differ are the patients' own follow-up, which may fall short of the cohort's horizon.
        if not (same_time(longest, years) or shortest < longest < years):
            raise InputError(
                f"The score has years = {years:g}, but the cohort's horizon is {longest:.4g} years. "
                "Leave `years` out, or change the dataset's `horizon`."
            )
    return horizon_years


def require_one_horizon(
    eligible: Eligibility, years: float | None, horizon_years: Floats | None, families: Objects | None
) -> None:
    """For a risk that holds at one horizon only, and so can't follow a patient's own shorter follow-up."""
    if horizon_years is not None and len(horizon_years) and families is None:
        years_ahead(years, horizon_years, len(horizon_years))
        eligible.require(
            same_time(horizon_years, years or horizon_years.max()), "the score has no risk at this horizon"
        )


class AgeInterval(Settings):
    """The settings of a score that runs from one age to another."""

    years: Positive | None = None
    """How many years ahead to look, where the data has no horizon."""
    until_age: Positive | None = None
    """The age to look ahead to, where the data has no horizon."""

    @model_validator(mode="after")
    def _one_end(self) -> Self:
        if self.years and self.until_age:
            raise ValueError("`years` and `until_age` both say where the risk ends. Keep one")
        return self

    def end_ages(
        self, start: Floats, column: Floats, horizon_years: Floats | None, families: Objects | None
    ) -> tuple[Floats, dict[str, Bools]]:
        """Each row's end age, and a remark on the rows whose `age_end` was overruled.

        The column comes last because in a cohort it may be the age at diagnosis, which would leak.
        """
        if horizon_years is not None and families is not None:
            end = horizon_years
            self._refuse_other_age(end)
            years_ahead(self.years, (end - start)[np.isfinite(start)], int(np.isfinite(start).sum()))
        elif (years := years_ahead(self.years, horizon_years, len(start))) is not None:
            end = start + years
            self._refuse_other_age(end)
        elif self.until_age:
            end = np.full(len(start), self.until_age)
        elif len(column) and np.isnan(column).all():
            raise InputError(
                "The score needs to know how far ahead to look. Give the dataset a `horizon`, "
                "set `years` or `until_age`, or supply a column `age_end`."
            )
        else:
            return column, {}
        overruled = ~np.isnan(column) & ~(np.abs(column - end) < 0.05)
        return end, {"the horizon, `years` or `until_age` was used in place of age_end": overruled}

    def _refuse_other_age(self, end: Floats) -> None:
        if self.until_age and not same_time(end[np.isfinite(end)], self.until_age).all():
            raise InputError(
                f"The score has until_age = {self.until_age:g}, but the cohort's horizon is another age. "
                "Leave `until_age` out, or change the dataset's `horizon`."
            )

    def describe_interval(self) -> str:
        if self.years:
            return f" within {self.years:g} years"
        return f" by age {self.until_age:g}" if self.until_age else ""
