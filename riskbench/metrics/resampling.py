"""Intervals for what is measured again and again on the same patients."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from riskbench.errors import InputError
from riskbench.metrics.intervals import Result, t_interval, two_sided_p

_IN_BAG = 0.632


def overlap_factor(count: int, n_test: float, n_train: float, n: float) -> float:
    """The variance of a mean over `count` test sets, as a multiple of that of one.

    The first term is Nadeau and Bengio's 1/count, except that it stops falling once every patient has
    been scored. The second is theirs, for training sets that overlap.
    """
    return max(n_test / n, 1 / count) + n_test / n_train


def corrected_t(values: ArrayLike, n_test: float, n_train: float, n: float | None = None) -> Result:
    """The mean of a measure, or of paired differences, over the splits of `n` patients.

    `n` defaults to `n_test + n_train`. NaN marks a split where the measure does not exist; the rest
    then stand for a smaller share of the patients.
    """
    values = np.asarray(values, dtype=float)
    found = values[np.isfinite(values)]
    if len(found) < 2:
        raise InputError(f"The corrected t needs values from two splits at least, and got {len(found)}.")
    if not (n_test > 0 and n_train > 0):
        raise InputError(f"n_test and n_train must be above 0, not {n_test} and {n_train}.")
    factor = overlap_factor(len(values), n_test, n_train, n or n_test + n_train) * len(values) / len(found)
    sd = found.std(ddof=1)
    return t_interval(found.mean(), sd**2 * factor, len(found) - 1, sd)


def plus_632(apparent: float, out_of_bag: float, chance: float, higher_is_better: bool) -> float:
    """Efron and Tibshirani's .632+: the more a model overfits, the less its apparent value counts."""
    sign = -1 if higher_is_better else 1
    own, unseen, worst = sign * apparent, sign * out_of_bag, sign * chance
    capped = min(unseen, worst)
    overfit = (capped - own) / (worst - own) if capped > own else 0.0
    extra = (capped - own) * (1 - _IN_BAG) * _IN_BAG * overfit / (1 - (1 - _IN_BAG) * overfit)
    return sign * ((1 - _IN_BAG) * own + _IN_BAG * unseen + extra)


def around_632(value: float, out_of_bag: Result) -> Result:
    """The out-of-bag interval, stretched to reach as far beyond the .632+ value.

    A finding thus has to hold for both, and the apparent value alone can never make one.
    """
    shift = value - out_of_bag.value
    weaker = min(abs(value), abs(out_of_bag.value)) if value * out_of_bag.value > 0 else 0.0
    return replace(
        out_of_bag,
        value=value,
        lower=out_of_bag.lower + min(shift, 0),
        upper=out_of_bag.upper + max(shift, 0),
        p=two_sided_p(weaker, out_of_bag.se, out_of_bag.df),
    )
