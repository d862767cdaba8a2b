"""Cell keys: hashes of all that decides a result, and of nothing else."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from hashlib import sha256
from typing import Any

import numpy as np

from riskbench.benchmarks.schema import Validation
from riskbench.benchmarks.splits import draw_design
from riskbench.datasets.cohort import Cohort
from riskbench.estimators.explaining import permutation_importance
from riskbench.estimators.fingerprint import fingerprint, library_versions
from riskbench.estimators.fitting import fit
from riskbench.estimators.recipe import Recipe, ScoreRecipe

PIPELINE_VERSION = 1
"""Raise it when results change through code outside `estimators` and `splits`, whose source is hashed."""


@cache
def _pipeline() -> str:
    return hashed(
        PIPELINE_VERSION, library_versions(), fingerprint([draw_design, fit, permutation_importance])
    )


def hashed(*parts: Any) -> str:
    digest = sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype != object:
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(repr(part.tolist() if isinstance(part, np.ndarray) else part).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:32]


@dataclass(frozen=True)
class CohortHashes:
    """Column by column, so that a model's key ignores the columns that only others use."""

    cohort: Cohort
    _columns: dict[str, str] = field(default_factory=dict)

    @cached_property
    def rows(self) -> str:
        cohort, outcome, families = self.cohort, self.cohort.outcome, self.cohort.patients.families
        return hashed(
            *(outcome.status, outcome.time, outcome.horizon, outcome.weight),
            *(cohort.name, cohort.group, cohort.site, cohort.years_per_unit, cohort.patients.horizon_years),
            None if families is None else [target.digest() for target in families],
        )

    def of(self, columns: Iterable[str]) -> str:
        return hashed(self.rows, *map(self._column, columns))

    def _column(self, name: str) -> str:
        if name not in self._columns:
            table = self.cohort.patients.table
            self._columns[name] = hashed(table.columns[at := table.position(name)], table.values[:, at])
        return self._columns[name]


def model_keys(
    recipe: Recipe | ScoreRecipe,
    data: CohortHashes,
    externals: list[CohortHashes],
    validation: Validation,
    seed: int,
) -> tuple[str, str]:
    """The key that its splits' cells share, and the key of its fit on all rows."""
    if isinstance(recipe, Recipe):
        settings = {each.name: getattr(recipe, each.name) for each in fields(recipe)}
        settings["scores"] = [vars(score) for score in recipe.scores]
    else:
        settings = vars(recipe) | {"published": vars(recipe.published)}
    used = columns_used(recipe, data.cohort)
    model = hashed(_pipeline(), fingerprint(settings), seed, data.of(used))
    layout = {"cv": validation.folds, "holdout": validation.test_fraction}.get(validation.scheme)
    others = [each.of(columns_used(recipe, each.cohort)) for each in externals]
    scores_itself = validation.scheme in ("fixed", "bootstrap")
    of_splits = hashed(model, validation.scheme, layout, validation.permutation)
    return of_splits, hashed(model, scores_itself, others)


def columns_used(recipe: Recipe | ScoreRecipe, cohort: Cohort) -> list[str]:
    of_scores = (column for score in recipe.scores for column in score.columns_in(cohort.patients.table))
    if isinstance(recipe, Recipe):
        return list(dict.fromkeys([*recipe.predictors, *of_scores]))
    return list(dict.fromkeys([*(cohort.predictors if recipe.imputations else ()), *of_scores]))
