"""Training rows, and the preparation that the models fitted on them share."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from riskbench.arrays import Ints
from riskbench.datasets.cohort import Cohort
from riskbench.errors import InputError
from riskbench.estimators.folds import assign_folds, most_folds, strata_of
from riskbench.seeds import derive_seed

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Training:
    cohort: Cohort
    seed: int
    _memo: dict[Hashable, Any] = field(default_factory=dict)

    def shared(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """`compute()`, once. The key must hold all that decides the result."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]

    def forget(self) -> None:
        self._memo.clear()

    @cached_property
    def units(self) -> Ints | None:
        """What an inner split keeps whole: groups, or else a bootstrap sample's copies of one row."""
        if self.cohort.group is None and (np.diff(self.cohort.row) == 0).any():
            return self.cohort.row
        return self.cohort.group

    def inner_folds(self, wanted: int) -> int:
        """`wanted`, or fewer where cases are scarce."""
        most = self.shared("most folds", lambda: most_folds(strata_of(self.cohort.outcome), self.units))
        if most < 2:
            raise InputError("The training rows can't be split again: that needs two cases and two controls.")
        return min(wanted, most)

    def inner(self, k: int, number: int) -> tuple["Training", Cohort]:
        """Fold `number` of `k`: raw rows to train on, and raw rows to judge by."""

        def deal() -> Ints:
            rng = np.random.default_rng(derive_seed(self.seed, "inner", k))
            return assign_folds(strata_of(self.cohort.outcome), self.units, k, rng)

        def split() -> tuple[Training, Cohort]:
            held = self.shared(("folds", k), deal) == number
            seed = derive_seed(self.seed, "inner", k, number)
            return Training(self.cohort.take(~held), seed), self.cohort.take(held)

        return self.shared(("inner", k, number), split)
