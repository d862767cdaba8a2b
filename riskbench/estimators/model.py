"""Fitted models: raw rows in, a risk or a reason out."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn import config_context

from riskbench.arrays import Floats
from riskbench.datasets.cohort import Patients
from riskbench.datasets.table import Table
from riskbench.estimators.calibration import LEARNED_BOUND, Calibration, Sigmoid, log_odds
from riskbench.estimators.preparation.encode import Encoder
from riskbench.estimators.preparation.inputs import Inputs
from riskbench.estimators.published import Published
from riskbench.estimators.score import Risks


@dataclass(eq=False, kw_only=True)
class Model(ABC):
    calibration: Calibration | None = None
    bound: float = 1e-12
    diagnostics: dict[str, float] = field(default_factory=dict)
    chosen: dict[str, Any] = field(default_factory=dict)
    trials: list[dict[str, Any]] = field(default_factory=list)

    @property
    @abstractmethod
    def scores(self) -> tuple[Published, ...]:
        """The published scores that it consults."""

    @abstractmethod
    def _uncalibrated(self, patients: Patients) -> list[Risks]:
        """One for each imputation."""

    def risk_by_imputation(self, patients: Patients) -> list[Risks]:
        imputations = self._uncalibrated(patients)
        if self.calibration is None:
            return imputations
        mean = pooled(imputations)
        return [replace(mean, value=self.calibration(log_odds(mean.value, self.bound)))]

    def risk(self, patients: Patients) -> Risks:
        return pooled(self.risk_by_imputation(patients))


def pooled(imputations: list[Risks]) -> Risks:
    """The mean over imputations. A row that any leaves without a risk has none, and that one's reason."""
    if len(imputations) == 1:
        return imputations[0]
    notes = [risks.note for risks in imputations if risks.note is not None]
    mean = np.mean([risks.value for risks in imputations], axis=0)
    return Risks(mean, np.max(notes, axis=0) if notes else None, remarks=imputations[0].remarks)


def count_notes(risks: Risks) -> dict[str, int]:
    reasons = Counter(() if risks.note is None else risks.note[np.isnan(risks.value)])
    return dict(reasons) | risks.remarks


@dataclass(frozen=True, eq=False)
class Member:
    """A learner fitted on one imputation."""

    learner: Any
    encoder: Encoder | None

    def risk(self, table: Table) -> Floats:
        X = table.frame() if self.encoder is None else self.encoder.matrix(table)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            chances = np.asarray(self.learner.predict_proba(X), dtype=float)
        if chances.shape != (len(table), 2):
            raise ValueError(f"predict_proba gave the shape {chances.shape}; expected ({len(table)}, 2).")
        risk = chances[:, 1]
        if not (inside := (risk >= -1e-9) & (risk <= 1 + 1e-9)).all():
            raise ValueError(f"predict_proba gave {risk[~inside][0]}, which is no probability.")
        return risk.clip(0, 1)


@dataclass(eq=False)
class LearnedModel(Model):
    inputs: Inputs
    members: list[Member]
    prior_shift: float = 0.0
    """From the log-odds in a case-control sample to those in its population."""

    @property
    def scores(self) -> tuple[Published, ...]:
        return self.inputs.scores

    def _uncalibrated(self, patients: Patients) -> list[Risks]:
        tables, remarks = self.inputs.complete(patients)
        risks = [member.risk(table) for member, table in zip(self.members, tables, strict=True)]
        risk = np.mean(risks, axis=0)
        return [
            Risks(
                Sigmoid(self.prior_shift)(log_odds(risk, LEARNED_BOUND)) if self.prior_shift else risk,
                remarks=remarks,
            )
        ]


@dataclass(eq=False)
class ScoreModel(Model):
    published: Published
    inputs: Inputs | None = None
    """Imputes the score's inputs. Without it, blanks take the score's own unknown codes."""

    @property
    def scores(self) -> tuple[Published, ...]:
        return (self.published,)

    def _uncalibrated(self, patients: Patients) -> list[Risks]:
        if self.inputs is None:
            return [self.published.risk(patients)]
        tables, _ = self.inputs.complete(patients)
        return [self.published.risk(replace(patients, table=table)) for table in tables]
