"""Moving a risk model up or down until its mean risk is the prevalence asked for."""

from collections.abc import Callable

from scipy.special import expit

from riskbench.arrays import Floats
from riskbench.errors import InputError


def solve_shift(risk_at: Callable[[float], Floats], prevalence: float | None) -> float:
    """The shift at which `risk_at(shift)`, which must rise with it, has mean `prevalence`; 0 for None.

    The shift is meant to be added to log-odds, a log hazard or a liability.
    """
    if prevalence is None:
        return 0.0
    from scipy.optimize import brentq

    def excess(shift: float) -> float:
        return float(risk_at(shift).mean()) - prevalence

    for reach in (2.0, 8.0, 40.0):
        low, high = excess(-reach), excess(reach)
        if low <= 0 <= high:
            return brentq(excess, -reach, reach, xtol=1e-10)
    raise InputError(
        f"This simulator can't reach prevalence = {prevalence}. "
        f"Choose a value between {low + prevalence:.3g} and {high + prevalence:.3g}."
    )


def logistic_risk(log_odds: Floats, prevalence: float | None) -> Floats:
    """The risks for these log-odds, with the intercept moved to give `prevalence` if there is one."""
    return expit(log_odds + solve_shift(lambda shift: expit(log_odds + shift), prevalence))
