"""What an estimator declares: only what the harness can't find out by looking at it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

Class = TypeVar("Class", bound=type)


@dataclass(frozen=True)
class Traits:
    inputs: Literal["scaled", "encoded", "raw"] = "scaled"
    """`encoded`: a float matrix, categories as 0/1 columns. `scaled`: the same, numbers standardised.
    `raw`: a DataFrame of floats and pandas categories."""
    missing: bool = False
    """Takes missing values as they are, so they are imputed only where rebalancing needs it."""
    balances: bool = False
    """Deals with class imbalance itself, so it is never rebalanced."""
    regression: bool = False
    """`coef_` and `intercept_` describe the model, and go to coefficients.csv."""
    exact_shift: bool = False
    """Resampling a class at random moves its log-odds by the log of the sampling ratio, and no more."""
    overconfident: bool = False
    """Its log-odds are often too extreme, so `calibrate = "auto"` flattens them as far as unseen rows ask."""
    keeps_rows: bool = False
    """The fitted model holds patient rows."""
    max_rows: int | None = None
    """The training size past which it is too slow to be practical."""
    importance: str | None = None
    """What its `feature_importances_` or `predictor_importances(owners)` measure."""
    space: Callable[[Any], dict[str, Any]] | None = None
    """Takes an Optuna trial and returns parameters to try."""


def declare(**traits: Any) -> Callable[[Class], Class]:
    """Class decorator that records an estimator's `Traits`."""
    declared = Traits(**traits)

    def record(estimator: Class) -> Class:
        estimator.riskbench_traits = declared  # type: ignore[attr-defined]
        return estimator

    return record


def traits_of(estimator: object) -> Traits:
    return getattr(estimator, "riskbench_traits", Traits())
