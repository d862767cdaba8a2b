"""Sites, and the questions that they answer with sums. Central fitting is the case of one site."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbench.arrays import Bools, Floats, Ints
from riskbench.datasets.table import Column, Table

Sums = dict[str, Floats]
"""Named arrays. Those of disjoint rows add."""

NOWHERE: Floats = np.empty(0)


@dataclass(frozen=True, eq=False)
class Rows:
    """One site's patients: predictors, 0/1 outcomes and weights. A censored patient has weight zero."""

    table: Table
    y: Ints
    weight: Floats

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Bools) -> "Rows":
        return Rows(self.table.take(rows), self.y[rows], self.weight[rows])


@dataclass(frozen=True)
class Question(ABC):
    """Its fields are plain values, so it can travel. It is often asked again at new parameters."""

    @property
    def n_parameters(self) -> int:
        """The size of the largest table or regression that it serves. Too large a one restates the rows."""
        return 0

    def prepare(self, rows: Rows) -> Any:
        """The work that no parameter changes. It is kept at the site while the question stays the same."""
        return rows

    @abstractmethod
    def sums(self, prepared: Any, at: Floats) -> Sums: ...


class Site:
    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._question: Question | None = None
        self._prepared: Any = None

    def answer(self, question: Question, at: Floats) -> Sums:
        if question is not self._question and question != self._question:
            self._prepared, self._question = question.prepare(self.rows), question
        return question.sums(self._prepared, at)


class Sites(ABC):
    """All that a federable learner can reach."""

    columns: tuple[Column, ...]
    rounds = 0

    @abstractmethod
    def answers(self, question: Question, at: Floats) -> list[Sums]:
        """One from every site, in a fixed order, or an error."""

    def total(self, question: Question, at: Floats = NOWHERE) -> Sums:
        self.rounds += 1
        first, *others = self.answers(question, at)
        return {name: sum((other[name] for other in others), part) for name, part in first.items()}


class LocalSites(Sites):
    """Sites in this process, whose tables have the same columns."""

    def __init__(self, parts: Sequence[Rows]) -> None:
        self.columns = parts[0].table.columns
        self.sites = [Site(rows) for rows in parts]

    def answers(self, question: Question, at: Floats) -> list[Sums]:
        return [site.answer(question, at) for site in self.sites]


def weight_by(codes: Ints, weight: Floats, length: int = 0) -> Floats:
    return np.bincount(codes, weight, length).astype(float, copy=False)


def codes_among(values: Floats, levels: Sequence[str], wanted: Sequence[str]) -> Ints:
    """Codes into `levels` as codes into `wanted`; -1 for a missing value or a label that it lacks."""
    position = {label: code for code, label in enumerate(wanted)}
    recoded = np.array([*(position.get(label, -1) for label in levels), -1])
    return recoded[np.where(np.isnan(values), -1, values).astype(np.intp)]
