"""What `calibrate = "auto"` does to risks that rebalancing, or a learner's nature, has put off."""

import numpy as np

from riskbench.arrays import Floats
from riskbench.estimators.calibration import Sigmoid, log_odds
from riskbench.estimators.model import LearnedModel
from riskbench.estimators.recipe import Recipe
from riskbench.metrics.outcome import Outcome


def needs_mending(recipe: Recipe, model: LearnedModel) -> bool:
    return recipe.rebalance != "none" or bool(model.prior_shift) or recipe.traits.overconfident


def mending(recipe: Recipe, risk: Floats, outcome: Outcome, prevalence: float) -> Sigmoid:
    """The map that takes these real rows' mean risk to `prevalence`, and flattens overconfident log-odds."""
    # Each class counts as at that prevalence, however an inner split happened to fall.
    share = prevalence / outcome.prevalence, (1 - prevalence) / (1 - outcome.prevalence)
    weight = outcome.total_weight * np.where(outcome.case, *share)
    if recipe.traits.overconfident:
        return Sigmoid.fit(log_odds(risk), outcome.case, weight, steepest=1)
    return Sigmoid.with_mean(log_odds(risk), weight, prevalence)
