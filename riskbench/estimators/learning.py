"""One plain fit: impute, rebalance, encode, and hand the rows to the learner."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import config_context

from riskbench.arrays import Floats, Ints
from riskbench.datasets.table import Table
from riskbench.estimators.learners.base import scaled_weights
from riskbench.estimators.model import LearnedModel, Member
from riskbench.estimators.preparation.encode import Encoder
from riskbench.estimators.preparation.inputs import learn_inputs
from riskbench.estimators.preparation.rebalance import Sample, rebalance
from riskbench.estimators.recipe import Recipe
from riskbench.estimators.training import Training
from riskbench.metrics.outcome import Outcome
from riskbench.seeds import derive_seed

_LARGEST_RESAMPLE = 50_000  # unless the sample is larger itself


def fit_learner(recipe: Recipe, training: Training) -> LearnedModel:
    """The recipe as it stands, with no tuning, racing or recalibration."""
    keeps_missing = recipe.traits.missing and recipe.rebalance == "none" and recipe.impute != "multiple"
    impute = "keep" if keeps_missing else recipe.impute
    inputs = learn_inputs(training, recipe.predictors, recipe.scores, impute, recipe.imputations)
    model = LearnedModel(inputs, [], _prior_shift(recipe, training.cohort.outcome))
    for number, table in enumerate(inputs.complete(training.cohort.patients)[0]):
        sample = _sample(recipe, training, table, number)
        if model.prior_shift:
            sample = replace(sample, weight=sample.weight * np.exp(-model.prior_shift * sample.y))
        seed = derive_seed(training.seed, recipe.label, number)
        member = _fit_member(recipe, training, sample, _encoder(recipe, training, table), seed)
        model.members.append(member)
        model.diagnostics |= sample.diagnostics
    own = [getattr(member.learner, "diagnostics_", {}) for member in model.members]
    worst = {"r_hat": np.max, "ess": np.min}
    model.diagnostics |= {
        name: float(worst.get(name, np.mean)([each[name] for each in own])) for name in own[0]
    }
    return model


def _prior_shift(recipe: Recipe, outcome: Outcome) -> float:
    """The log of what a case weighs against a control, if the learner is better off not knowing.

    Given a case-control sample's weights, trees chase the few heavy controls and their risks come out
    several times too high. So they learn the sample as it is, and are shifted to the population after.
    Regressions and models of the table's own probabilities are sound with weights.
    """
    traits = recipe.traits
    if outcome.weight is None or traits.regression or traits.inputs == "raw" or not recipe.can_rebalance:
        return 0.0
    controls = outcome.known & ~outcome.case
    shift = float(np.log(outcome.weight[outcome.case].mean() / outcome.weight[controls].mean()))
    return shift if np.log(2) < abs(shift) < np.inf else 0.0


def _sample(recipe: Recipe, training: Training, table: Table, imputation: int) -> Sample:
    cohort, outcome = training.cohort, training.cohort.outcome
    if "time" in recipe.asks_for:
        return Sample(table, outcome.status, outcome.sampling_weight, np.arange(len(cohort)))

    def known_rows() -> Sample:
        rows = np.flatnonzero(outcome.total_weight)
        known = table if len(rows) == len(table) else table.take(rows)
        return Sample(known, outcome.case[rows].astype(np.intp), outcome.total_weight[rows], rows)

    real = training.shared(("known", table), known_rows)
    if recipe.rebalance == "none":
        return real
    seed = derive_seed(training.seed, recipe.rebalance, imputation)
    trace = cohort.group is not None or cohort.site is not None or bool(np.ptp(real.weight))
    trace |= "units" in recipe.asks_for
    return training.shared(
        (recipe.rebalance, table, trace), lambda: rebalance(real, recipe.rebalance, seed, trace=trace)
    )


def _encoder(recipe: Recipe, training: Training, table: Table) -> Encoder | None:
    if recipe.traits.inputs == "raw":
        return None
    scale, reference = recipe.traits.inputs == "scaled", recipe.traits.regression
    return training.shared(
        ("encoder", table, scale, reference, recipe.splines),
        lambda: Encoder.fit(table, scale=scale, reference=reference, splines=recipe.splines),
    )


def _fit_member(
    recipe: Recipe, training: Training, sample: Sample, encoder: Encoder | None, seed: int
) -> Member:
    cohort, table, y, origin = training.cohort, sample.table, sample.y, sample.origin
    weight = scaled_weights(sample.weight, y) if np.ptp(sample.weight) else None
    if weight is not None and "sample_weight" not in recipe.asks_for:
        rows = _weighted_resample(weight, y, np.random.default_rng(seed))
        table, y, origin = table.take(rows), y[rows], origin[rows]
    outcome, years = cohort.outcome, cohort.years_per_unit or 1.0
    horizon = outcome.horizon[origin] if isinstance(outcome.horizon, np.ndarray) else outcome.horizon
    offered: dict[str, Any] = {
        "sample_weight": weight,
        "groups": None if cohort.group is None else cohort.group[origin],
        "units": origin if training.units is None else training.units[origin],
        "sites": None if cohort.site is None else cohort.site[origin],
        "feature_names": list(table.positions) if encoder is None else encoder.names,
        "time": None if outcome.time is None else outcome.time[origin] * years,
        "horizon": None if horizon is None else horizon * years,
    }
    # The learner gets arrays of its own: one that writes to them must not change another's result.
    X = table.frame() if encoder is None else encoder.matrix(table)
    learner = recipe.learner(seed)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        learner.fit(
            X, y.copy(), **{name: value for name, value in offered.items() if name in recipe.asks_for}
        )
    return Member(learner, encoder)


def _weighted_resample(weight: Floats, y: Ints, rng: np.random.Generator) -> Ints:
    """Systematic sampling, class by class: each row comes its expected number of times, rounded."""
    order = np.lexsort((rng.random(len(y)), y))
    size = int(min(weight.sum(), max(len(y), _LARGEST_RESAMPLE)))
    picks = np.searchsorted(np.cumsum(weight[order]), (np.arange(size) + rng.random()) * weight.sum() / size)
    return np.sort(order[np.minimum(picks, len(y) - 1)])
