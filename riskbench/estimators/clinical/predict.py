"""PREDICT breast as a score: its settings, the range of its inputs, and what it reports."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, model_validator

from riskbench.arrays import Bools, Floats, Objects
from riskbench.errors import InputError
from riskbench.estimators.clinical.horizon import Positive, same_time, years_ahead
from riskbench.estimators.clinical.inputs import YES_NO, Eligibility, numbers, whole, within
from riskbench.estimators.clinical.predict_model import (
    EXTENDED_HORMONE,
    UNKNOWN,
    UNKNOWN_DETECTION,
    YOUNGEST,
    Columns,
    hazards,
)
from riskbench.estimators.score import Risks, Score
from riskbench.schema import Settings

LONGEST = 15
_WEB_TOOL_YEAR = 2017
_BLOCK = 4_096  # rows whose intermediate arrays stay in the processor's cache
_OUTPUTS = ("all_cause", "breast", "other", "all_cause_surgery_only", "breast_surgery_only")


def _as_text(version: Any) -> Any:
    return str(float(version)) if isinstance(version, int | float) else version


class PredictSettings(Settings):
    cause: Literal["all", "breast"]
    """Set it to "all" for death from any cause, or to "breast" for death from breast cancer."""
    version: Annotated[Literal["2.0", "2.1", "2.2", "3.1", "3.2"], BeforeValidator(_as_text)] = "2.1"
    """The version of PREDICT."""
    years: Annotated[Positive, Field(le=LONGEST)] | None = None
    """How many years after surgery to look ahead, where the data has no horizon."""
    year: Annotated[int, Field(ge=1950, le=2100)] | None = None
    """Everyone's year of diagnosis, for version 3. Without it the column `year` is used, or else 2017."""
    hormone_years: Literal[5, 10] = 5
    """How long hormone therapy lasts. Versions 2.2 and 3.2 have an effect for ten years."""

    @model_validator(mode="after")
    def _extended_therapy_exists(self) -> Self:
        if self.hormone_years == 10 and self.version not in EXTENDED_HORMONE:
            raise ValueError(f"version {self.version} has no hormone_years = 10. Use version 2.2 or 3.2")
        return self


class Input(NamedTuple):
    valid: Callable[[Floats], Bools]
    allowed: str
    words: dict[str, int] | None = None
    blank: float = np.nan
    absent: float | None = None
    """Its value where the table has no such column."""


def _codes(*codes: int, words: dict[str, int] | None = None, **others: Any) -> Input:
    def valid(values: Floats) -> Bools:
        return np.logical_or.reduce([values == code for code in codes])

    return Input(valid, f"{', '.join(map(str, codes[:-1]))} or {codes[-1]}", words, **others)


_STATUS = YES_NO | {"negative": 0, "positive": 1}
_MARKER = _codes(0, 1, UNKNOWN, words=_STATUS | {"unknown": UNKNOWN}, blank=UNKNOWN, absent=UNKNOWN)
_DETECTION = {"symptomatic": 0, "screening": 1, "unknown": UNKNOWN_DETECTION}

# The common treatments are required: to take a misnamed column for "untreated" would inflate every risk.
_INPUTS = {
    "age": Input(lambda age: within(age, 1, 120), "from 1 to 120"),
    "size_mm": Input(lambda size: (size > 0) & (size <= 500), "above 0 and at most 500"),
    "grade": _codes(1, 2, 3, UNKNOWN, words={"unknown": UNKNOWN}, blank=UNKNOWN),
    "nodes": Input(lambda nodes: within(nodes, 0, 100), "from 0 to 100"),
    "er": _codes(0, 1, words=_STATUS),
    "detection": _codes(0, 1, 2, words=_DETECTION, blank=UNKNOWN_DETECTION, absent=UNKNOWN_DETECTION),
    "her2": _MARKER,
    "ki67": _MARKER,
    "chemo": _codes(0, 2, 3),
    "hormone": _codes(0, 1, words=YES_NO),
    "trastuzumab": _codes(0, 1, words=YES_NO, absent=0),
}
_FROM_V2_1 = {"bisphosphonate": _codes(0, 1, words=YES_NO, absent=0)}
_FROM_V3 = {
    "pr": _MARKER,
    "smoker": _codes(0, 1, words=YES_NO, absent=0),
    "radiotherapy": _codes(0, 1, words=YES_NO),
    "heart_dose_gy": Input(lambda dose: within(dose, 0, 50), "from 0 to 50", absent=0),
    "year": Input(lambda year: whole(year, 1950, 2100), "a year from 1950 to 2100", absent=_WEB_TOOL_YEAR),
}


class Predict(Score):
    """The chance of death in the years after surgery for early invasive breast cancer."""

    def __init__(self, **params: Any) -> None:
        self.settings = PredictSettings.checked(params)

    @property
    def inputs(self) -> dict[str, Any]:
        return {name: each.absent for name, each in self._inputs().items()}

    def describe(self) -> str:
        cause = "any cause" if self.settings.cause == "all" else "breast cancer"
        within = f" within {self.settings.years:g} years" if self.settings.years else ""
        return f"PREDICT {self.settings.version}: death from {cause}{within}"

    def risk(self, inputs: pd.DataFrame, horizon_years: Floats | None, families: Objects | None) -> Risks:
        years = self._years(horizon_years, len(inputs))
        rules = self._inputs()
        patients = {name: numbers(inputs[name], each.words, each.blank) for name, each in rules.items()}
        if "radiotherapy" in patients:
            patients["heart_dose_gy"] = np.where(patients["radiotherapy"] == 0, 0, patients["heart_dose_gy"])
        if self.settings.year:
            patients["year"] = np.full(len(inputs), float(self.settings.year))

        eligible = Eligibility(len(inputs))
        for name, each in rules.items():
            eligible.require_values(name, patients[name], each.valid(patients[name]), each.allowed)
        eligible.require(within(years, 0, LONGEST), f"the horizon is not from 0 to {LONGEST} years")

        kept = {name: eligible.keep(values) for name, values in patients.items()}
        extra = self._mortality(kept, eligible.keep(years))
        measure = "breast" if self.settings.version == "2.0" else "all_cause"
        extra["benefit"] = extra[f"{measure}_surgery_only"] - extra[measure]
        risk = extra["all_cause" if self.settings.cause == "all" else "breast"]
        return eligible.risks(risk, extra, self._remarks(patients, years))

    def _inputs(self) -> dict[str, Input]:
        if self.settings.version == "2.0":
            return _INPUTS | {"chemo": _codes(0, 1, 2, 3)}
        inputs = _INPUTS | _FROM_V2_1 | (_FROM_V3 if self.settings.version >= "3" else {})
        if self.settings.year:
            inputs.pop("year", None)
        return inputs

    def _years(self, horizon_years: Floats | None, rows: int) -> Floats:
        years = years_ahead(self.settings.years, horizon_years, rows)
        if years is None:
            raise InputError("PREDICT needs a horizon. Set `years`, or give the dataset a `horizon`.")
        years = np.where((years > LONGEST) & same_time(years, LONGEST), LONGEST, years)
        if rows and years.min() > LONGEST:
            raise InputError(
                f"PREDICT looks at most {LONGEST} years ahead, but the cohort's horizon is {years.min():.4g} "
                "years. Check the dataset's `horizon` and `time_unit`."
            )
        return years

    def _mortality(self, patients: Columns, years: Floats) -> dict[str, Floats]:
        outputs = np.empty((len(_OUTPUTS), len(years)))
        for first in range(0, len(years), _BLOCK):
            rows = slice(first, first + _BLOCK)
            block = {name: values[rows] for name, values in patients.items()}
            # The baselines were not fitted below a year, and one explodes there: interpolate from 0.
            regimens = hazards(
                block, np.maximum(years[rows], 1), self.settings.version, self.settings.hormone_years
            )
            (breast, other), surgery = ([deaths.sum(axis=0) for deaths in each.deaths()] for each in regimens)
            outputs[:, rows] = breast + other, breast, other, surgery[0] + surgery[1], surgery[0]
        outputs *= np.minimum(years, 1)
        return dict(zip(_OUTPUTS, outputs.clip(0, 1, out=outputs), strict=True))

    def _remarks(self, patients: Columns, years: Floats) -> dict[str, Bools]:
        remarks = {
            f"younger than {YOUNGEST}, and scored as {YOUNGEST}": patients["age"] < YOUNGEST,
            "older than 85, past the range of the web tool": patients["age"] > 85,
            "under a year ahead, where the risk is interpolated": years < 1,
        }
        if self.settings.version < "3":
            ungraded = (patients["er"] == 0) & (patients["grade"] == UNKNOWN)
            remarks["ER negative and of unknown grade, which version 2 scores as grade 1"] = ungraded
        elif not self.settings.year:
            own_year = patients["year"] != _WEB_TOOL_YEAR
            remarks[f"scored at their own year of diagnosis, not the web tool's {_WEB_TOOL_YEAR}"] = own_year
        return remarks
