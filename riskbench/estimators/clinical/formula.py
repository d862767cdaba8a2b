"""A published logistic, Cox or Gail-type model, from typed coefficients."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, model_validator
from scipy.special import expit

from riskbench.arrays import Bools, Floats, Objects
from riskbench.datasets.expressions import columns_in, evaluate
from riskbench.datasets.labels import label_key
from riskbench.errors import InputError
from riskbench.estimators.clinical.absolute_risk import Rates, absolute_risk
from riskbench.estimators.clinical.horizon import (
    AgeInterval,
    Positive,
    require_one_horizon,
    same_time,
    years_ahead,
)
from riskbench.estimators.clinical.inputs import Eligibility, numbers, within
from riskbench.estimators.score import Risks, Score
from riskbench.schema import Settings

NotNegative = Annotated[FiniteFloat, Field(ge=0)]

# Form → the setting that it needs, and those that it alone may take.
_OWN_SETTINGS = {
    "logistic": ("intercept",),
    "cox": ("baseline_survival",),
    "gail": ("rates", "attributable_risk", "until_age"),
}
# Past this a risk is 0 or 1 anyway, and its exponential stays finite.
_LARGEST_LOG_RATIO = 500


def _by_label(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    keyed = {label_key(level): value for level, value in table.items()}
    if len(keyed) < len(table):
        raise ValueError("two levels are the same but for their spelling")
    return keyed


def _never_rising(survival: dict[float, float]) -> dict[float, float]:
    ordered = dict(sorted(survival.items()))
    if not ordered or ordered.get(0, 1) != 1 or any(a < b for a, b in pairwise(ordered.values())):
        raise ValueError("give survival by years, falling from 1, as in { 5 = 0.95, 10 = 0.89 }")
    return ordered


class RateTable(Settings):
    ages: list[NotNegative]
    """The edges of the bands of age, so one more than there are rates."""
    incidence: list[NotNegative]
    """The rate of the event in each band."""
    mortality: list[NotNegative]
    """The rate of death from other causes in each band."""
    per: Positive = 1.0
    """The person-years that a rate is for, such as 100000."""

    @model_validator(mode="after")
    def _one_rate_for_each_band(self) -> Self:
        bands = len(self.ages) - 1
        if bands < 1 or any(low >= high for low, high in pairwise(self.ages)):
            raise ValueError("`ages` needs two or more edges, in rising order")
        if not len(self.incidence) == len(self.mortality) == bands:
            raise ValueError(f"`ages` makes {bands} bands, so `incidence` and `mortality` need {bands} rates")
        if (highest := max(*self.incidence, *self.mortality)) > self.per:
            raise ValueError(f"a rate of {highest:g} is over one a person-year. Set `per`, say to 100000")
        return self


class FormulaSettings(AgeInterval):
    form: Literal["logistic", "cox", "gail"]
    """Set it to "logistic", "cox" or "gail"."""
    terms: dict[str, FiniteFloat] = Field(default_factory=dict)
    """A column or an expression → its coefficient."""
    levels: dict[str, Annotated[dict[str, FiniteFloat], BeforeValidator(_by_label)]] = Field(
        default_factory=dict
    )
    """A column or an expression → the coefficient of each level, the reference level's 0 included."""
    relative_risks: dict[str, Annotated[dict[str, Positive], BeforeValidator(_by_label)]] = Field(
        default_factory=dict
    )
    """As `levels`, but with odds ratios, hazard ratios or relative risks."""
    centre: FiniteFloat = 0.0
    """Subtracted from the sum of the terms, as when a Cox model's baseline is that of the mean patient."""
    ranges: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """A column or an expression → the lowest and highest value that the model is meant for."""
    intercept: FiniteFloat | None = None
    """The logistic model's constant."""
    baseline_survival: (
        Annotated[dict[NotNegative, Annotated[float, Field(gt=0, le=1)]], AfterValidator(_never_rising)]
        | None
    ) = None
    """Years → the Cox model's baseline survival."""
    rates: RateTable | None = None
    """The Gail-type model's rates by age."""
    attributable_risk: Annotated[FiniteFloat, Field(lt=1)] | None = None
    """Incidence is multiplied by 1 minus this. Give 0 if it is already that of the reference levels."""

    @model_validator(mode="after")
    def _suits_its_form(self) -> Self:
        for form, keys in _OWN_SETTINGS.items():
            for key in keys:
                given = getattr(self, key) is not None
                if given and form != self.form:
                    raise ValueError(f"`{key}` belongs to form = {form!r}, not {self.form!r}")
                if not given and form == self.form and key != "until_age":
                    raise ValueError(f"form = {form!r} needs `{key}`")
        if both := sorted(self.levels.keys() & self.relative_risks.keys()):
            raise ValueError(f"{both[0]!r} is in both `levels` and `relative_risks`. Keep it in one")
        for text, (low, high) in self.ranges.items():
            if not low <= high:
                raise ValueError(f"the range of {text!r} must be [lowest, highest]")
        return self


class Formula(Score):
    """The sum of the typed terms, turned into a risk as its `form` says."""

    def __init__(self, **params: Any) -> None:
        self.settings = typed = FormulaSettings.checked(params)
        expressions = [*typed.terms, *typed.levels, *typed.relative_risks, *typed.ranges]
        self._columns = [column for text in expressions for column in columns_in(text)]

    @property
    def inputs(self) -> dict[str, Any]:
        ages = {"age_start": None, "age_end": np.nan} if self.settings.rates else {}
        return ages | dict.fromkeys(self._columns)

    def describe(self) -> str:
        form = {"logistic": "logistic", "cox": "Cox", "gail": "Gail-type"}[self.settings.form]
        return f"Typed {form} model: the event{self.settings.describe_interval()}"

    def risk(self, inputs: pd.DataFrame, horizon_years: Floats | None, families: Objects | None) -> Risks:
        typed, eligible = self.settings, Eligibility(len(inputs))
        index = self._linear_predictor(inputs, eligible)
        ratio = np.exp(index.clip(-_LARGEST_LOG_RATIO, _LARGEST_LOG_RATIO))
        remarks: dict[str, Bools] = {}
        if typed.rates:
            start = numbers(inputs["age_start"])
            end, remarks = typed.end_ages(start, numbers(inputs["age_end"]), horizon_years, families)
            rates = _baseline_rates(typed.rates, typed.attributable_risk or 0)
            first, last = rates.ages[[0, -1]]
            eligible.require_values("age_start", start, within(start, first, last), "within the rates' ages")
            eligible.require_values(
                "the end age",
                end,
                (start < end) & (end <= last),
                "after age_start and within the rates' ages",
            )
            risk = absolute_risk(rates, *map(eligible.keep, (start, end, ratio)))
        elif typed.baseline_survival:
            years = years_ahead(typed.years, horizon_years, len(inputs))
            hazard, remarks = _baseline_hazard(typed.baseline_survival, years, eligible)
            risk = -np.expm1(-eligible.keep(hazard * ratio))
        else:
            require_one_horizon(eligible, typed.years, horizon_years, families)
            if horizon_years is not None and not typed.years:
                remarks["taken to predict at the cohort's horizon, as `years` is not set"] = eligible.passed
            risk = expit(eligible.keep(index))
        return eligible.risks(risk, {"linear_predictor": eligible.keep(index)}, remarks)

    def _linear_predictor(self, inputs: pd.DataFrame, eligible: Eligibility) -> Floats:
        typed = self.settings
        total = np.full(len(inputs), (typed.intercept or 0) - typed.centre)

        def values_of(text: str, values: Floats) -> Floats:
            known = np.isfinite(values)
            if not known.all():
                for column in columns_in(text):
                    eligible.require(known | inputs[column].notna().to_numpy(), f"{column} is missing")
            return np.where(known, values, np.nan)

        for text, (low, high) in typed.ranges.items():
            values = values_of(text, numbers(evaluate(text, inputs).rename(text)))
            eligible.require(within(values, low, high), f"{text} is not from {low:g} to {high:g}")
        for text, coefficient in typed.terms.items():
            values = values_of(text, numbers(evaluate(text, inputs).rename(text)))
            eligible.require(~np.isnan(values), f"{text} is not a number")
            total += coefficient * values
        log_ratios = {
            text: {level: np.log(ratio) for level, ratio in ratios.items()}
            for text, ratios in typed.relative_risks.items()
        }
        for text, coefficients in (typed.levels | log_ratios).items():
            codes, found = pd.factorize(evaluate(text, inputs))
            by_code = [coefficients.get(label_key(level), np.nan) for level in found.tolist()]
            values = values_of(text, np.array([*by_code, np.nan])[codes])
            eligible.require(~np.isnan(values), f"{text} has a level that the formula does not list")
            total += values
        eligible.require(np.isfinite(total), "the sum of the terms is not a number")
        return total


def _baseline_rates(table: RateTable, attributable_risk: float) -> Rates:
    incidence, mortality = np.array([table.incidence, table.mortality]) / table.per
    return Rates(np.array(table.ages), incidence * (1 - attributable_risk), mortality)


def _baseline_hazard(
    survival: dict[float, float], years: Floats | None, eligible: Eligibility
) -> tuple[Floats, dict[str, Bools]]:
    """The cumulative hazard at each horizon: linear between the typed times, and never extrapolated."""
    times, hazards = np.array(list(survival)), -np.log(list(survival.values()))
    typed_at = ", ".join(f"{time:g}" for time in times)
    if years is None:
        if np.count_nonzero(times) != 1:
            raise InputError(
                f"The formula's baseline_survival is for {typed_at} years. "
                "Set `years`, or give the dataset a `horizon`."
            )
        years = np.full(len(eligible.passed), times[-1])
    for time in times:
        years = np.where(same_time(years, time), time, years)
    covered = within(years, times[0], times[-1])
    if len(years) and not covered.any():
        raise InputError(
            f"The formula's baseline_survival is for {typed_at} years, but the horizon is {years.max():.4g} "
            "years. Add the baseline for that time, or change the horizon."
        )
    eligible.require(covered, "the horizon is outside the times of baseline_survival")
    remark = "between two times of baseline_survival, where the hazard is taken to be constant"
    return np.interp(years, times, hazards), {remark: ~np.isin(years, times)}
