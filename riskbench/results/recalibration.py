"""What a model would give in an external cohort, were it recalibrated there."""

from dataclasses import replace

import numpy as np

from riskbench.results.records import Fit, StoredCohort, StoredModel

_FOLDS = 10


def recalibrated(model: StoredModel, cohort: StoredCohort, method: str) -> StoredModel:
    """A row of its own. Each patient's risk is mapped by a curve learned on the other nine tenths."""
    from riskbench.estimators.calibration import LEARNED_BOUND, Sigmoid, log_odds
    from riskbench.estimators.folds import assign_folds, most_folds, strata_of

    recipe = model.recipe | {
        "calibrate": method,
        "fixed": False,
        "regression": False,
        "recalibrates": model.estimator,
    }
    twin = replace(model, estimator=f"{model.estimator} (recalibrated)", recipe=recipe, final=None)
    if (imputations := model.risks()[0]) is None:
        return twin
    score, outcome = log_odds(imputations.mean(axis=0), LEARNED_BOUND), cohort.outcome
    scored = ~np.isnan(score)
    strata = np.where(scored, strata_of(outcome), 2)
    if (k := min(_FOLDS, most_folds(strata, cohort.group))) < 2:
        return replace(
            twin, fits=[Fit("recalibration needs two cases and two controls")], risks=lambda: [None]
        )
    fold, risk = assign_folds(strata, cohort.group, k, np.random.default_rng(0)), np.empty(len(score))
    for held in (fold == number for number in range(k)):
        used = outcome.take(rows := ~held & scored)
        if method == "intercept":
            curve = Sigmoid.with_mean(score[rows], used.sampling_weight, used.prevalence)
        else:
            curve = Sigmoid.fit(score[rows], used.case, used.total_weight)
        risk[held] = curve(score[held])
    return replace(twin, fits=[Fit(notes=model.fits[0].notes)], risks=lambda: [risk[None]])
