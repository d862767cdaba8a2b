"""Risks that were computed elsewhere, and are already in the table."""

from typing import Any

import numpy as np
import pandas as pd

from riskbench.arrays import Floats, Objects
from riskbench.errors import InputError
from riskbench.estimators.clinical.horizon import Positive, require_one_horizon
from riskbench.estimators.clinical.inputs import Eligibility, numbers
from riskbench.estimators.score import Risks, Score
from riskbench.schema import Settings


class ColumnSettings(Settings):
    scale: Positive = 1.0
    """The value that stands for certainty: 100 for per cent."""
    years: Positive | None = None
    """The horizon that the risks were computed for. A cohort with another one is refused."""


class ColumnScore(Score):
    """The input `risk`, as a probability."""

    def __init__(self, **params: Any) -> None:
        self.settings = ColumnSettings.checked(params)

    @property
    def inputs(self) -> dict[str, Any]:
        return {"risk": None}

    def describe(self) -> str:
        within = f", within {self.settings.years:g} years" if self.settings.years else ""
        return f"Risks from a column{within}"

    def risk(self, inputs: pd.DataFrame, horizon_years: Floats | None, families: Objects | None) -> Risks:
        values, scale = numbers(inputs["risk"]), self.settings.scale
        eligible = Eligibility(len(values))
        eligible.require_values("risk", values, np.isfinite(values), "a number")
        given = eligible.keep(values)
        if len(given) and not 0 <= given.min() <= given.max() <= scale:
            remedy = (
                "If they are per cent, set scale = 100."
                if given.min() >= 0 and given.max() <= 100
                else "Declare codes for an unknown risk under `missing`. For points or a linear predictor, "
                "use `formula`, or `logistic` with this one predictor."
            )
            raise InputError(
                f"The input 'risk' runs from {given.min():g} to {given.max():g}, "
                f"but risks lie between 0 and {scale:g}. {remedy}"
            )
        require_one_horizon(eligible, self.settings.years, horizon_years, families)
        return eligible.risks(eligible.keep(values) / scale)
