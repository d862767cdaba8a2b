"""Which rows are in the study."""

import numpy as np

from riskbench.arrays import Bools, Ints
from riskbench.datasets.about import Exclusion, Flow
from riskbench.errors import InputError


class Selection:
    """The rows that remain, and the flow of exclusions that led to them."""

    def __init__(self, rows: int) -> None:
        self.kept = np.ones(rows, dtype=bool)
        self.flow = Flow(rows=rows, steps=[])

    def exclude(self, reason: str, applies: Bools, *, always: bool = False) -> None:
        """`always` records the step even if it meets no row."""
        excluded = int(np.count_nonzero(self.kept & applies))
        if excluded or always:
            self.kept &= ~applies
            self.flow["steps"].append(
                Exclusion(reason=reason, excluded=excluded, remaining=int(self.kept.sum()))
            )
        if not self.kept.any():
            steps = "; ".join(f"{step['reason']}: {step['excluded']:,}" for step in self.flow["steps"])
            raise InputError(f"None of the {self.flow['rows']:,} rows is left. Excluded were: {steps}.")

    def keep_only(self, rows: Ints, left_out: dict[str, int]) -> None:
        """For a step that counted its own reasons."""
        remaining = int(self.kept.sum())
        for reason, excluded in left_out.items():
            remaining -= excluded
            self.flow["steps"].append(Exclusion(reason=reason, excluded=excluded, remaining=remaining))
        self.kept = np.isin(np.arange(len(self.kept)), rows)
