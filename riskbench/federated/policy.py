"""What a site refuses to send. It sets these limits itself, and a coordinator can't lower them."""

from dataclasses import dataclass

import numpy as np

from riskbench.errors import InputError
from riskbench.estimators.federation.regression import Derivatives, design_matrix
from riskbench.estimators.federation.sites import Question, Rows

_MAX_LEVERAGE = 0.99


class Withheld(InputError):
    """`reason` goes to the coordinator. The details stay at the site."""

    def __init__(self, reason: str, details: str) -> None:
        super().__init__(f"This site refused to answer: {reason}. {details}")
        self.reason = reason


@dataclass(frozen=True)
class Policy:
    min_patients: int
    min_group: int

    def check_patients(self, rows: Rows) -> None:
        y = rows.y[rows.weight > 0]
        if len(y) < self.min_patients:
            raise Withheld(
                f"it has fewer than {self.min_patients} patients",
                f"It has {len(y)} with a known outcome; --min-patients sets the limit.",
            )
        if self._is_few(smaller := np.bincount(y, minlength=2).min()):
            raise Withheld(
                f"it has fewer than {self.min_group} cases or controls",
                f"The smaller group has {smaller}; --min-group sets the limit.",
            )

    def check_columns(self, rows: Rows) -> None:
        """A regression's sums for a level that one patient has are that patient's row."""
        for counted in (rows, rows.take(rows.weight > 0)):
            for column, values in zip(rows.table.columns, counted.table.values.T, strict=True):
                seen, counts = np.unique(values[~np.isnan(values)], return_counts=True)
                if not len(seen):
                    continue
                if column.levels:
                    groups = {f"the level {column.levels[int(seen[counts.argmin()])]!r}": counts.min()}
                else:
                    groups = {
                        "a known value": counts.sum(),
                        "other than the usual value": counts.sum() - counts.max(),
                    }
                for trait, count in groups.items():
                    if self._is_few(count):
                        raise Withheld(
                            f"the column {column.name!r} sets apart fewer than {self.min_group} patients",
                            f"Only {count} of them with {trait}. Use `recode` or `missing` for them, or "
                            "drop the column from `predictors` at all sites; --min-group sets the limit.",
                        )

    def check_question(self, rows: Rows, question: Question) -> None:
        if question.n_parameters * self.min_group > np.count_nonzero(rows.weight):
            raise Withheld(
                f"a table or regression of {question.n_parameters} numbers is too detailed for its patients",
                f"It needs {self.min_group} patients for each (--min-group). Use a smaller model.",
            )
        if isinstance(question, Derivatives) and self.min_group > 1 and _isolates_a_patient(rows, question):
            raise Withheld(
                "the regression's sums would give away one patient's row",
                "Look for a wildly extreme value, or for two columns that agree in all patients but one.",
            )

    def without_lone_censored(self, rows: Rows) -> Rows:
        """Means include the censored and other sums don't, so the difference would describe a few of them."""
        counted = rows.weight > 0
        return rows.take(counted) if self._is_few(int((~counted).sum())) else rows

    def _is_few(self, count: int) -> bool:
        return 0 < count < self.min_group


def _isolates_a_patient(rows: Rows, question: Derivatives) -> bool:
    """At a leverage of one, some combination of the columns is zero for everyone else."""
    known = rows.take(rows.weight > 0)
    design = np.column_stack([np.ones(len(known)), known.y, design_matrix(known.table, question.codings)])
    basis, strength, _ = np.linalg.svd(design, full_matrices=False)
    leverage = (basis[:, strength > 1e-10 * strength[0]] ** 2).sum(axis=1)
    return bool(leverage.max() > _MAX_LEVERAGE)
