"""Every measure by name, with how it is summarised."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from riskbench.arrays import Floats
from riskbench.metrics import calibration, deciles, decisions, discrimination, overall
from riskbench.metrics.intervals import (
    Result,
    critical_value,
    mean_of_finite,
    not_estimable,
    on_log_scale,
    t_interval,
    wilson,
)
from riskbench.metrics.observed import Estimate
from riskbench.metrics.pooling import rubin
from riskbench.metrics.sample import Sample

_UNIT, _POSITIVE = (0.0, 1.0), (0.0, math.inf)
_NONE = 1e-12


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    estimate: Callable[..., Estimate]
    """From a `Sample`; for a contrast, from the model's and the reference's."""
    limits: tuple[float, float] = (-math.inf, math.inf)
    scale: str = "plain"
    """Of the interval: `plain`, `log` or `wilson`; `none` for a test statistic.

    Two are plain until a few patients show no variance: `rank` is then Wilson's, and `difference` has none.
    """
    by_chance: Callable[[Sample], Floats] | None = None
    """Its value without information, for those that are averaged over splits. The rest need many events."""
    higher_is_better: bool = True
    paired: bool = False
    """Whether two models can be compared by it."""
    needs: str = "both cases and controls"

    def contrast(self) -> "Measure":
        """One model's value minus another's."""

        def difference(new: Sample, old: Sample) -> Estimate:
            return self.estimate(new) - self.estimate(old)

        return Measure(self.name, difference, scale="difference", needs=self.needs)

    def values(self, *samples: Sample) -> Floats:
        return np.where(samples[0].observed.followed, self.estimate(*samples).value, np.nan)

    def moments(self, *samples: Sample) -> Floats:
        """Value, variance, effective size and degrees of freedom × sets."""
        estimate, observed = self.estimate(*samples), samples[0].observed
        size = observed.count if estimate.size is None else estimate.size
        value = np.where(observed.followed, estimate.value, np.nan)
        return np.array([value, estimate.variance(), size, np.full(len(value), observed.df)])

    def summarise(self, moments: Floats, inflation: float = 1.0, imputed: bool = False) -> Result:
        """The mean over sets. Its variance is that of one set times `inflation`, or follows Rubin's rules."""
        found = moments[:, np.isfinite(moments[0])]
        count = found.shape[1]
        if not count or np.isinf(moments[0]).any() or (imputed and count < moments.shape[1]):
            return not_estimable(f"it needs {self.needs}")
        value, variance, size, df = mean_of_finite(found.T)
        df = math.inf if math.isnan(df) else df
        if imputed and count > 1:
            result = rubin(found[0], found[1], df)
        else:
            result = t_interval(
                value, variance * inflation, df, found[0].std(ddof=1) if count > 1 else np.nan
            )
        spread = value * (1 - value)
        if self.scale == "log":
            result = on_log_scale(result)
        elif self.scale == "difference" and result.se < _NONE < abs(value):
            result = Result(value, sd=result.sd)
        elif self.scale == "wilson" or (self.scale == "rank" and spread < _NONE):
            size = spread / result.se**2 if min(spread, result.se) > _NONE else size / inflation
            lower, upper = wilson(value, size, critical_value(result.df))
            result = replace(result, lower=float(lower), upper=float(upper))
        if count < moments.shape[1]:
            result = result.noted(f"from {count} of {moments.shape[1]} repeats")
        if math.isnan(result.lower) and self.scale != "none":
            result = result.noted("too few events or groups for an interval")
        return self.within_limits(result)

    def within_limits(self, result: Result) -> Result:
        low, high = self.limits
        return replace(result, lower=max(result.lower, low), upper=min(result.upper, high))


def _concordance(sample: Sample, uno: bool) -> Estimate:
    from riskbench.metrics.concordance import concordance  # numba is slow to load, and only this needs it

    return concordance(sample, uno)


def _ranking(name: str, estimate: Callable[[Sample], Estimate]) -> Measure:
    return Measure(
        name, estimate, _UNIT, "rank", by_chance=lambda sample: np.full(len(sample.risk), 0.5), paired=True
    )


def _mean(name: str, score: overall.Score, limits: tuple[float, float], proportion: bool = False) -> Measure:
    return Measure(
        name,
        partial(overall.mean_score, score=score, unbiased=not proportion),
        limits,
        "wilson" if proportion else "plain",
        partial(overall.score_by_chance, score=score),
        higher_is_better=proportion,
        paired=True,
    )


def by_name(measures: Iterable[Measure]) -> dict[str, Measure]:
    return {measure.name: measure for measure in measures}


_OVERLAP = "cases and controls whose risks vary and overlap"

GENERAL = by_name(
    [
        _ranking("auc", discrimination.area_under_roc),
        Measure("average_precision", discrimination.average_precision, _UNIT, "wilson", paired=True),
        _mean("brier", overall.squared_error, _UNIT),
        Measure("scaled_brier", overall.scaled_brier, (-math.inf, 1.0), paired=True),
        _mean("log_loss", overall.surprise, _POSITIVE),
        _mean("accuracy", overall.correct, _UNIT, proportion=True),
        Measure("oe_ratio", calibration.observed_over_expected, scale="log", needs="risks above 0"),
        Measure("calibration_intercept", calibration.calibration_intercept),
        Measure("calibration_slope", calibration.calibration_slope, needs=_OVERLAP),
        *(
            Measure(name, partial(calibration.calibration_error, name=name), _UNIT, needs=_OVERLAP)
            for name in ("ici", "e50", "e90", "emax")
        ),
        Measure("calibration_r2", deciles.calibration_r2, _UNIT, needs="three distinct risks or more"),
        Measure("hosmer_lemeshow", deciles.hosmer_lemeshow, scale="none", needs="risks between 0 and 1"),
    ]
)
TIMED = by_name(_ranking(f"{who}_c", partial(_concordance, uno=who == "uno")) for who in ("harrell", "uno"))
SIMULATED = by_name(
    Measure(f"true_risk_{name}", partial(overall.distance_from_truth, power=power), _UNIT, needs="true risks")
    for name, power in (("mae", 1), ("rmse", 2))
)
TENTHS_FILLED = Measure("tenths", deciles.tenths_filled, scale="none")


def at_threshold(threshold: float) -> dict[str, Measure]:
    def accuracy(sample: Sample, threshold: float) -> Estimate:
        return overall.mean_score(sample, partial(overall.correct, threshold=threshold), unbiased=False)

    def named(name: str) -> str:
        return f"{name}_at_{np.format_float_positional(threshold)}"

    proportions = [
        ("accuracy", accuracy, "patients"),
        ("sensitivity", decisions.sensitivity, "cases"),
        ("specificity", decisions.specificity, "controls"),
        ("ppv", decisions.positive_predictive_value, "risks at or above the threshold"),
        ("npv", decisions.negative_predictive_value, "risks below the threshold"),
    ]
    measures = [
        Measure(
            named(name), partial(estimate, threshold=threshold), _UNIT, "wilson", paired=True, needs=needs
        )
        for name, estimate, needs in proportions
    ]
    benefit = Measure(named("net_benefit"), partial(decisions.net_benefit, threshold=threshold), paired=True)
    return by_name([*measures, benefit])


def reclassification(cuts: Sequence[float] = (), categorical: bool = False) -> dict[str, Measure]:
    """The contrasts that are no difference of two models' own values.

    With `categorical`, every NRI is among the categories that `cuts` bound; otherwise only one is.
    """
    moves = [
        ("nri", decisions.reclassification_improvement, 2.0),
        ("nri_events", decisions.net_moved_up_in_cases, 1.0),
        ("nri_nonevents", decisions.net_moved_down_in_controls, 1.0),
    ]
    contrasts = [Measure("idi", decisions.discrimination_improvement)]
    for name, estimate, most in moves:
        contrasts.append(Measure(name, partial(estimate, cuts=cuts if categorical else ()), (-most, most)))
    if len(cuts):
        contrasts.append(Measure("nri_categorical", partial(moves[0][1], cuts=cuts), (-2.0, 2.0)))
    return by_name(contrasts)
