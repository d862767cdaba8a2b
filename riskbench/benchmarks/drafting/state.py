"""A draft in the making."""

from dataclasses import dataclass, field
from typing import Any

from riskbench.datasets.build import build_cohort
from riskbench.datasets.cohort import Cohort
from riskbench.datasets.source import Source
from riskbench.datasets.spec import DatasetSpec
from riskbench.datasets.variables import Variables


@dataclass
class Draft:
    """The dataset's keys so far, and what to say about them."""

    source: Source
    keys: dict[str, Any]
    comments: dict[str, str] = field(default_factory=dict)
    hints: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)

    def set(self, key: str, value: Any, comment: str = "") -> None:
        self.keys[key], self.comments[key] = value, comment

    def spec(self, **more: Any) -> DatasetSpec:
        return DatasetSpec.checked(self.keys | more)

    def variables(self, **more: Any) -> Variables:
        variables = Variables(self.spec(**more).over(self.source.settings), self.source)
        variables.check_names()
        return variables

    def cohort(self, **more: Any) -> Cohort:
        return build_cohort("draft", self.spec(ignore=list(self.left_out), **more), self.source)
