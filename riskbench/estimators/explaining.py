"""What a fitted model says about its predictors, always by original column."""

from dataclasses import replace

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.datasets.cohort import Cohort
from riskbench.datasets.table import Table
from riskbench.estimators.calibration import Sigmoid
from riskbench.estimators.model import LearnedModel, Member, Model, ScoreModel
from riskbench.estimators.traits import traits_of
from riskbench.metrics.auc import auc

_ROWS_OF_A_CLASS = 2_000  # more would steady the fall in AUC less than the next fold does
_BATCH_VALUES = 2_000_000


def own_importance(model: Model, training: Cohort) -> dict[str, dict[str, float]]:
    """The learner's own measure, if it has one: method → predictor → value."""
    if not isinstance(model, LearnedModel):
        return {}
    names = [column.name for column in model.inputs.columns]
    measured = []
    for member, table in zip(model.members, model.inputs.complete(training.patients)[0], strict=True):
        learner, owners = member.learner, model.inputs.imputer.owners
        owners = owners if member.encoder is None else owners[member.encoder.sources]
        method = traits_of(learner).importance
        if hasattr(learner, "predictor_importances"):
            values = np.asarray(learner.predictor_importances(owners))
            measured.append(np.pad(values, (0, len(names) - len(values))))
        elif np.size(by_column := getattr(learner, "feature_importances_", ())) == len(owners):
            measured.append(np.bincount(owners, by_column, len(names)))
        elif member.encoder is not None and np.size(getattr(learner, "coef_", ())) == len(owners):
            method = "effect size"
            effects = member.encoder.matrix(table.take(_thinned(len(table)))) * np.ravel(learner.coef_)
            measured.append((effects @ (owners[:, None] == np.arange(len(names)))).std(axis=0))
    if not measured:
        return {}
    return {method or "own": dict(zip(names, np.mean(measured, axis=0).tolist(), strict=True))}


def _thinned(n_rows: int) -> Ints:
    return np.arange(0, n_rows, max(1, n_rows // 10_000))


def permutation_importance(model: Model, held_out: Cohort, seed: int) -> dict[str, float]:
    """The fall in AUC on held-out rows when one column is shuffled among them."""
    rng, outcome = np.random.default_rng(seed), held_out.outcome
    classes = (np.flatnonzero(outcome.known & (outcome.case == case)) for case in (False, True))
    rows = np.concatenate([rng.permutation(members)[:_ROWS_OF_A_CLASS] for members in classes])
    case, weight = outcome.case[rows], outcome.total_weight[rows]
    # A score among a learner's predictors is shuffled as one; a score by itself is worked out afresh.
    patients = held_out.patients.take(rows)
    if isinstance(model, ScoreModel):
        shuffled = {name: name for name in model.published.columns_in(patients.table)}
        patients = model.published.detach(patients)
    else:
        assert isinstance(model, LearnedModel)
        shuffled = {name: name for name in model.inputs.predictors}
        shuffled |= {score.predictor_name: score.risk_column for score in model.scores}
    if not shuffled or case.all() or not case.any():
        return {}

    def area(risk: Floats) -> float:
        scored = ~np.isnan(risk)
        return auc(case[scored], risk[scored], weight[scored])

    # The donors come from all held-out rows, not from the sample, in which cases are over-represented.
    donors = held_out.patients.table.take(rng.permutation(len(held_out))[: len(rows)])
    baseline, names = area(model.risk(patients).value), list(shuffled)
    falls: dict[str, float] = {}
    step = max(1, _BATCH_VALUES // patients.table.values.size)
    for batch in (names[start : start + step] for start in range(0, len(names), step)):
        copies = patients.take(np.tile(np.arange(len(rows)), len(batch)))
        blocks = copies.table.values.reshape(len(batch), len(rows), -1)
        for block, name in zip(blocks, batch, strict=True):
            block[:, patients.table.position(shuffled[name])] = donors.values[
                :, donors.position(shuffled[name])
            ]
        risks = model.risk(
            replace(copies, table=Table(blocks.reshape(len(copies), -1), copies.table.columns))
        )
        by_column = risks.value.reshape(len(batch), len(rows))
        falls |= {name: baseline - area(risk) for name, risk in zip(batch, by_column, strict=True)}
    return falls


def coefficients(model: Model) -> dict[str, float]:
    """A regression model's terms on the data's own scale, averaged over imputations."""
    if isinstance(model, ScoreModel) and isinstance(model.calibration, Sigmoid):
        return {"intercept": model.calibration.intercept, "slope": model.calibration.slope}
    if not isinstance(model, LearnedModel) or not traits_of(model.members[0].learner).regression:
        return {}
    each = [_terms(member) for member in model.members]
    terms = {name: float(np.mean([found.get(name, 0.0) for found in each])) for name in each[0]}
    if isinstance(model.calibration, Sigmoid):
        terms |= {"recalibration intercept": model.calibration.intercept}
        terms |= {"recalibration slope": model.calibration.slope}
    return terms


def _terms(member: Member) -> dict[str, float]:
    learner, encoder = member.learner, member.encoder
    further = dict(getattr(learner, "terms_", {}))
    if encoder is None:
        return further
    slopes = np.ravel(learner.coef_) / encoder.spread
    centring = slopes @ encoder.centre
    terms = (
        {"intercept": np.ravel(learner.intercept_)[0] - centring} if hasattr(learner, "intercept_") else {}
    )
    if "baseline_hazard" in further:
        further["baseline_hazard"] *= np.exp(-centring)
    for at, knots in encoder.knots.items():
        further |= {f"{encoder.names[at]} knot {number}": knot for number, knot in enumerate(knots, 1)}
    return terms | dict(zip(encoder.names, slopes, strict=True)) | further
