"""The contract of an estimator that fits nothing."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from riskbench.arrays import Floats, Objects


@dataclass(frozen=True, eq=False)
class Risks:
    """For each row a probability, or NaN and the reason."""

    value: Floats
    note: Objects | None = None
    """Empty text where a row has a risk; None if all have. Reasons are counted, so they hold no values."""
    extra: dict[str, Floats] = field(default_factory=dict)
    """Further columns for `riskbench score`, such as carrier probabilities or treatment benefit."""
    remarks: dict[str, int] = field(default_factory=dict)
    """What the user should know of rows that did get a risk → how many rows it concerns."""


class Score(ABC):
    """A published model. Its constructor takes the suite's `params`, and raises InputError at a bad one."""

    @property
    @abstractmethod
    def inputs(self) -> dict[str, Any]:
        """Each input column's name → the value used when the table lacks it, or None if it is required."""

    @abstractmethod
    def risk(self, inputs: pd.DataFrame, horizon_years: Floats | None, families: Objects | None) -> Risks:
        """Score rows. `inputs` has exactly the declared columns, and blanks are NaN.

        The other arguments are those of `Patients`. Raise InputError for what is wrong with the whole
        table, such as a missing horizon; a row outside the model's range gets a note.
        """

    def describe(self) -> str:
        """What is predicted, to be shown beside the cohort's event."""
        return type(self).__name__


def is_score(estimator: Any) -> bool:
    return issubclass(estimator if isinstance(estimator, type) else type(estimator), Score)
