"""Recipes: an estimator with its settings, its predictors and its preparation."""

import inspect
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from sklearn.base import clone

from riskbench.estimators.calibration import CALIBRATIONS
from riskbench.estimators.published import Published
from riskbench.estimators.traits import Traits, traits_of

Impute = Literal["simple", "unknown", "multiple", "complete-case"]
Calibrate = Literal["auto", "none", "sigmoid", "isotonic"]


@dataclass(frozen=True)
class Tuning:
    trials: int = 30
    metric: Literal["log_loss", "auc"] = "log_loss"
    space: dict[str, Any] = field(default_factory=dict)
    """Parameter → a list of choices, or a range with `low`, `high` and `log`. Empty: the learner's own."""


@dataclass(frozen=True, eq=False)
class Recipe:
    """How to make a model from training rows."""

    label: str
    estimator: Any
    """A classifier's class, or an unfitted instance to copy."""
    params: dict[str, Any] = field(default_factory=dict)
    predictors: tuple[str, ...] = ()
    scores: tuple[Published, ...] = ()
    """Published scores whose log-odds are further predictors."""
    splines: tuple[str, ...] = ()
    impute: Impute = "simple"
    imputations: int = 5
    rebalance: str = "none"
    racers: tuple[str, ...] = ()
    """The rebalancers that `rebalance = "race"` picks from."""
    calibrate: Calibrate = "auto"
    tune: Tuning | None = None

    @property
    def traits(self) -> Traits:
        return traits_of(self.estimator)

    @cached_property
    def asks_for(self) -> frozenset[str]:
        """The arguments of the learner's `fit`: it gets weights, groups or times if it names them."""
        return frozenset(inspect.signature(self.estimator.fit).parameters)

    @property
    def can_rebalance(self) -> bool:
        return not (self.traits.balances or "time" in self.asks_for)

    @property
    def splits_again(self) -> bool:
        """Whether fitting it may take inner folds."""
        is_flattened = self.calibrate == "auto" and self.traits.overconfident
        return self.rebalance != "none" or bool(self.tune) or self.calibrate in CALIBRATIONS or is_flattened

    def learner(self, seed: int) -> Any:
        """A fresh, unfitted learner. Every `random_state` that the user left open is set to `seed`."""
        if isinstance(self.estimator, type):
            if "random_state" in inspect.signature(self.estimator).parameters:
                return self.estimator(**{"random_state": seed, **self.params})
            learner = self.estimator(**self.params)
        else:
            learner = clone(self.estimator, safe=False)
            learner = learner.set_params(**self.params) if self.params else learner
        settings = learner.get_params() if hasattr(learner, "get_params") else {}
        open_seeds = [
            key for key, value in settings.items() if key.endswith("random_state") and value is None
        ]
        return learner.set_params(**dict.fromkeys(open_seeds, seed)) if open_seeds else learner


@dataclass(frozen=True, eq=False)
class ScoreRecipe:
    """A published score. It skips preparation, unless its inputs are imputed or its risks recalibrated."""

    label: str
    published: Published
    imputations: int = 0
    calibrate: Calibrate = "none"
    rebalance: str = "none"

    @property
    def scores(self) -> tuple[Published, ...]:
        return (self.published,)
