"""The long-term model (EPLT) of Liu et al. 2024: an ensemble's relative risks, joined to rates by age."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.errors import InputError, suggest
from riskbench.estimators.clinical.absolute_risk import Rates, absolute_risk
from riskbench.estimators.clinical.formula import RateTable
from riskbench.estimators.enet.bagging import BaggedElasticNet
from riskbench.estimators.learners.base import Learner, checked_follow_up, checked_weights
from riskbench.estimators.traits import declare, traits_of
from riskbench.metrics.outcome import COMPETING, EVENT, NO_EVENT, Outcome
from riskbench.schema import Settings

_BAND_YEARS = 5
_OLDEST = 125
_PRIOR_EVENTS = 0.5
"""Added to each band at the overall rate, so that a band without events does not promise a risk of zero."""
_BAGGING = traits_of(BaggedElasticNet)


class _GivenRates(Settings):
    rates: RateTable


@declare(inputs="encoded", balances=True, importance=_BAGGING.importance, space=_BAGGING.space)
class EPLT(Learner):
    """The risk of the event within the horizon, from a patient's age onward, allowing for competing death.

    `age` names the predictor with the age at entry, in years. `rates` are the population's, as a
    `RateTable`; None estimates them from the training rows. The other settings are `BaggedElasticNet`'s.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "age": [str],
        "rates": [dict, None],
        **BaggedElasticNet._parameter_constraints,
    }

    def __init__(
        self,
        age: str = "age",
        rates: Mapping[str, Any] | None = None,
        *,
        n_estimators: int = 200,
        l1_ratio: float = 0.5,
        alpha: float | None = None,
        max_samples: int = 4_000,
        solver: str = "descent",
        tol: float = 1e-6,
        random_state: Any = None,
    ):
        self.age = age
        self.rates = rates
        self.n_estimators = n_estimators
        self.l1_ratio = l1_ratio
        self.alpha = alpha
        self.max_samples = max_samples
        self.solver = solver
        self.tol = tol
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        time: Any = None,
        horizon: Any = None,
        feature_names: Sequence[str] | None = None,
    ) -> Self:
        """`y` is 0 for censored, 1 for the event and 2 for a competing event. Times are in years."""
        names = list(getattr(X, "columns", []) if feature_names is None else feature_names)
        self.check_cohort(names, timed=time is not None and horizon is not None)
        status, years, self.horizon_ = _until_horizon(y, time, horizon)
        X, case, weight = self._training_data(X, (status == EVENT).astype(int), sample_weight)
        kept = checked_weights(sample_weight, len(status)) > 0
        status, years = status[kept], years[kept]
        entry = self._entry_ages(X, names)
        given = None if self.rates is None else _read_rates(self.rates, entry)

        # Controls are drawn from person-time, that of cases too, which makes an odds ratio a rate ratio.
        self.mean_age_ = float(np.average(entry, weights=weight))
        cases = np.flatnonzero(case)
        settings = {name: getattr(self, name) for name in BaggedElasticNet._parameter_constraints}
        self.ensemble_ = BaggedElasticNet(**settings).fit(
            np.vstack([X, X[cases]]),
            np.repeat([0, 1], [len(X), len(cases)]),
            np.append(weight * years, weight[cases]),
        )

        leaving, ratio = entry + years, self._relative_risk(X)
        rates = given or _estimate_rates(entry, leaving, status, weight)
        # A band's incidence is that of its average patient, so a relative risk of 1 has less or more.
        exposure = _person_years(rates.ages, entry, leaving, weight)
        at_risk = _person_years(rates.ages, entry, leaving, weight * ratio)
        seen = np.flatnonzero(exposure > 0)
        average = np.interp(np.arange(len(exposure)), seen, at_risk[seen] / exposure[seen])
        self.baseline_ = Rates(_open_ended(rates.ages), rates.incidence / average, rates.mortality)
        if given is None:
            self.baseline_ = _matched(
                self.baseline_, entry, ratio, Outcome(status, years, years.max(), weight)
            )

        self.details_ = {"rates": {name: values.tolist() for name, values in vars(rates).items()}}
        self.diagnostics_ = self.ensemble_.diagnostics_
        return self

    def check_cohort(self, predictors: Sequence[str], timed: bool) -> None:
        if not timed:
            raise InputError(
                "eplt needs follow-up: give the dataset `time`, `time_unit` and `horizon`. "
                "For an outcome without times, use bagged_enet."
            )
        if self.age not in predictors:
            raise InputError(
                f"eplt needs the age at entry among its numeric predictors, and has none named {self.age!r}. "
                f"Name it with `age`. {suggest(self.age, predictors)}"
            )
        if self.rates is not None:
            _GivenRates.checked({"rates": self.rates})

    def _entry_ages(self, X: Floats, names: list[str]) -> Floats:
        self.age_column_ = names.index(self.age)
        ages = X[:, self.age_column_]
        if (wrong := ages[(ages < 0) | (ages > _OLDEST)]).size:
            raise InputError(f"eplt needs ages in years, but {self.age!r} has the value {wrong[0]:g}.")
        return ages

    def _relative_risk(self, X: Floats) -> Floats:
        """Age is fitted, lest its correlates take its effect, and then held still: the rates carry it."""
        ageless = X.copy()
        ageless[:, self.age_column_] = self.mean_age_
        return np.exp(self.ensemble_.scale_.slope * self.ensemble_.mixture_.log_odds(ageless))

    def _risk(self, X: Floats) -> Floats:
        entry = X[:, self.age_column_]
        return absolute_risk(self.baseline_, entry, entry + self.horizon_, self._relative_risk(X))

    @property
    def feature_importances_(self) -> Floats:
        return self.ensemble_.feature_importances_

    def predictor_importances(self, owners: Ints) -> Floats:
        return self.ensemble_.predictor_importances(owners)


def _until_horizon(status: Any, time: Any, horizon: Any) -> tuple[Ints, Floats, float]:
    """Status and years of follow-up, both cut at the horizon."""
    status, time, horizon = checked_follow_up(status, time, horizon)
    if time.min() < 0 or not time.any():
        raise InputError("eplt needs a follow-up time for each row: none negative, and not all zero.")
    if not 0 < horizon <= _OLDEST:
        raise InputError(f"eplt can't take a horizon of {horizon:g} years. Check `horizon` and `time_unit`.")
    return np.where(time <= horizon, status, NO_EVENT), np.minimum(time, horizon), horizon


def _read_rates(given: Mapping[str, Any], entry: Floats) -> Rates:
    table = _GivenRates.checked({"rates": given}).rates
    youngest, oldest, typical = table.ages[0], table.ages[-1], np.median(entry)
    if not youngest <= typical < oldest:
        raise InputError(
            f"eplt's rates cover ages {youngest:g} to {oldest:g}, but the median age is {typical:g}. "
            "Give rates for these patients' ages."
        )
    return Rates(
        np.array(table.ages), np.divide(table.incidence, table.per), np.divide(table.mortality, table.per)
    )


def _estimate_rates(entry: Floats, leaving: Floats, status: Ints, weight: Floats) -> Rates:
    """Events over person-years, in bands of attained age."""
    ages = _BAND_YEARS * np.arange(entry.min() // _BAND_YEARS, np.ceil(leaving.max() / _BAND_YEARS) + 1)
    exposure = _person_years(ages, entry, leaving, weight)
    band = np.searchsorted(ages[1:-1], leaving)

    def rate(cause: int) -> Floats:
        happened = status == cause
        if not happened.any():
            return np.zeros(len(exposure))
        events = np.bincount(band[happened], weight[happened], len(exposure))
        prior = _PRIOR_EVENTS * weight[happened].mean()
        return (events + prior) / (exposure + prior * exposure.sum() / events.sum())

    return Rates(ages, rate(EVENT), rate(COMPETING))


def _matched(rates: Rates, entry: Floats, ratio: Floats, outcome: Outcome) -> Rates:
    """Incidence scaled until the mean risk is the observed one.

    Person-years match the mean hazard. Outlying relative risks take much of that, and can't each turn it
    into more than one event.
    """
    end = entry + np.asarray(outcome.horizon)
    for _ in range(20):
        risk = absolute_risk(rates, entry, end, ratio)
        excess = np.average(risk, weights=outcome.weight) / outcome.prevalence
        rates = replace(rates, incidence=rates.incidence / excess)
        if abs(excess - 1) < 1e-3:
            break
    return rates


def _person_years(ages: Floats, entry: Floats, leaving: Floats, weight: Floats) -> Floats:
    edges = _open_ended(ages)
    return np.array([weight @ (leaving.clip(*band) - entry.clip(*band)) for band in pairwise(edges)])


def _open_ended(ages: Floats) -> Floats:
    """The first and last bands stand for all younger and older ages."""
    return np.concatenate([[-np.inf], ages[1:-1], [np.inf]])
