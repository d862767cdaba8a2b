"""Logistic regression across sites, with its imputation, coding and scaling agreed from sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from riskbench.arrays import Floats, Ints
from riskbench.datasets.table import Table
from riskbench.errors import InputError
from riskbench.estimators.federation.margins import Margins, agree_margins
from riskbench.estimators.federation.sites import LocalSites, Question, Rows, Sites, Sums, codes_among
from riskbench.estimators.learners.logistic import Logistic, NewtonSums, newton_fit, newton_sums


@dataclass(frozen=True)
class Coding:
    """How one predictor enters the regression."""

    name: str
    fill: float
    """Stands in for a missing value: the mean, which is also the centre, or the commonest level's code."""
    spread: float = 1.0
    levels: tuple[str, ...] | None = None
    """The first is the reference. Any other label counts as missing."""

    @property
    def terms(self) -> list[str]:
        return [self.name] if self.levels is None else [f"{self.name}={level}" for level in self.levels[1:]]


def design_matrix(table: Table, codings: Sequence[Coding]) -> Floats:
    blocks = []
    for coding, column, values in zip(codings, table.columns, table.values.T, strict=True):
        if coding.levels is None:
            blocks.append(np.where(np.isnan(values), 0.0, (values - coding.fill) / coding.spread))
        else:
            codes = codes_among(values, column.levels or (), coding.levels)
            blocks.append(np.where(codes < 0, coding.fill, codes)[:, None] == range(1, len(coding.levels)))
    return np.column_stack(blocks).astype(float, copy=False)


@dataclass(frozen=True)
class Regression:
    codings: tuple[Coding, ...]
    beta: tuple[float, ...]
    """The intercept, then a coefficient for each term, on the standardised scale."""

    def risk(self, table: Table) -> Floats:
        return expit(self.beta[0] + design_matrix(table, self.codings) @ self.beta[1:])

    def coefficients(self) -> dict[str, float]:
        """On the data's own scale."""
        intercept, slopes = self.beta[0], {}
        terms = [(term, coding) for coding in self.codings for term in coding.terms]
        for (term, coding), standardised in zip(terms, self.beta[1:], strict=True):
            slopes[term] = standardised / coding.spread
            intercept -= slopes[term] * coding.fill if coding.levels is None else 0.0
        return {"intercept": intercept, **slopes}

    def details(self) -> dict[str, Any]:
        imputed = {
            coding.name: coding.fill if coding.levels is None else coding.levels[int(coding.fill)]
            for coding in self.codings
            if coding.levels != ()
        }
        return {"coefficients": self.coefficients(), "imputed": imputed}


@dataclass(frozen=True)
class Derivatives(Question):
    """The loss, gradient and Hessian at the given coefficients."""

    codings: tuple[Coding, ...]

    @property
    def n_parameters(self) -> int:
        return 1 + sum(len(coding.terms) for coding in self.codings)

    def prepare(self, rows: Rows) -> tuple[Floats, Ints, Floats]:
        return design_matrix(rows.table, self.codings), rows.y, rows.weight

    def sums(self, prepared: tuple[Floats, Ints, Floats], at: Floats) -> Sums:
        return {name: np.ravel(part) for name, part in newton_sums(*prepared, at)._asdict().items()}


@dataclass(frozen=True)
class OwnCoefficients(Question):
    """A site's finished coefficients, times its weight."""

    derivatives: Derivatives
    C: float
    max_iter: int

    @property
    def n_parameters(self) -> int:
        return self.derivatives.n_parameters

    def sums(self, rows: Rows, at: Floats) -> Sums:
        if not np.bincount(rows.y, rows.weight, 2).all():
            raise InputError(
                'A site has only cases or only controls, so it has no model to average. Use "exact".'
            )
        beta = _newton(LocalSites([rows]), self.derivatives, self.C, self.max_iter)
        weight = rows.weight.sum(keepdims=True)
        return {"beta": beta * weight, "weight": weight}


def learn_regression(sites: Sites, settings: Logistic, average: bool) -> Regression:
    # The harness imputes and scales on all rows, without weights, and this must be the same model.
    question = Derivatives(_codings(agree_margins(sites, weighted=False)))
    beta: Floats
    if average:
        total = sites.total(OwnCoefficients(question, settings.C, settings.max_iter))
        beta = total["beta"] / total["weight"]
    else:
        beta = _newton(sites, question, settings.C, settings.max_iter)
    return Regression(question.codings, tuple(beta.tolist()))


def _newton(sites: Sites, question: Derivatives, C: float, max_iter: int) -> Floats:
    def sums_at(beta: Floats) -> NewtonSums:
        total = sites.total(question, beta)
        return NewtonSums(total["loss"][0], total["gradient"], total["hessian"].reshape(len(beta), -1))

    return newton_fit(sums_at, question.n_parameters - 1, C, max_iter)


def _codings(margins: Margins) -> tuple[Coding, ...]:
    codings = []
    for j, column in enumerate(margins.columns):
        if column.levels is None:
            # A filled-in value lies on the mean: it counts as a row, and adds nothing to the squares.
            mean, spread = float(margins.mean[j]), float(np.sqrt(margins.squares[j] / margins.all))
            codings.append(Coding(column.name, mean, spread if spread > 1e-12 * abs(mean) else 1.0))
        else:
            seen = np.flatnonzero(margins.levels[j])
            commonest = float(margins.levels[j][seen].argmax()) if len(seen) else 0.0
            codings.append(Coding(column.name, commonest, levels=tuple(column.levels[code] for code in seen)))
    return tuple(codings)
