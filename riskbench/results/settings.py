"""The `[report]` table of a suite. Nothing in it causes a refit."""

from typing import Annotated

from pydantic import Field

from riskbench.schema import OneOrMore, Settings


class ReportSettings(Settings):
    title: str | None = None
    """The report's heading. Default: the suite's name."""
    reference: OneOrMore[str] = Field(default_factory=list)
    """The estimators that the others are compared with. Default: the clinical scores, else `logistic`,
    else the first estimator."""
    thresholds: OneOrMore[Annotated[float, Field(gt=0, lt=1)]] = Field(default_factory=list)
    """Risks at which a decision would change, for sensitivity, net benefit and NRI."""
    subgroups: OneOrMore[str] = Field(default_factory=list)
    """Columns by whose levels the results are also given."""
