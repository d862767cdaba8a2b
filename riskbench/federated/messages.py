"""All that can pass between the coordinator and a site. It is JSON, checked on arrival."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, TypeAdapter

from riskbench.datasets.table import Column
from riskbench.estimators.federation.margins import Squares, Totals
from riskbench.estimators.federation.regression import Derivatives, OwnCoefficients, Regression
from riskbench.estimators.federation.sites import Question
from riskbench.estimators.network.binning import Histograms
from riskbench.estimators.network.graph import Parents
from riskbench.estimators.network.learning import ExpectedCounts, OwnTables
from riskbench.estimators.network.network import Network
from riskbench.estimators.network.nodes import Node

QUESTIONS: dict[str, TypeAdapter] = {
    question.__name__: TypeAdapter(question)
    for question in (Totals, Squares, Histograms, ExpectedCounts, OwnTables, Derivatives, OwnCoefficients)
}
"""The only computations that a coordinator can ask of a training site."""


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, ser_json_inf_nan="constants")


class Describe(Message):
    kind: Literal["describe"] = "describe"
    levels: bool
    """A held-out site need not name its categories."""


class Ask(Message):
    kind: Literal["ask"] = "ask"
    question: str
    settings: dict
    columns: tuple[Column, ...]
    """The predictors in use, with the levels of all sites."""
    weight_scale: Annotated[FiniteFloat, Field(gt=0)]
    at: list[FiniteFloat]

    @staticmethod
    def settings_of(question: Question) -> dict:
        return QUESTIONS[type(question).__name__].dump_python(question)


class NetworkTables(Message):
    nodes: tuple[Node, ...]
    parents: Parents
    tables: list[FiniteFloat]

    @classmethod
    def of(cls, network: Network) -> Self:
        return cls(nodes=network.nodes, parents=network.parents, tables=network.tables.tolist())

    def network(self) -> Network:
        return Network(self.nodes, self.parents, np.array(self.tables))


class Validate(Message):
    kind: Literal["validate"] = "validate"
    columns: tuple[Column, ...]
    model: Regression | NetworkTables


class Stop(Message):
    kind: Literal["stop"] = "stop"
    error: str | None = None


class Description(Message):
    kind: Literal["description"] = "description"
    version: str
    columns: tuple[Column, ...]
    empty: tuple[str, ...]
    """Columns without a value, whose kind can't be told."""
    horizon_years: float | None
    patients: int
    """Those whose outcome is known."""
    weight: FiniteFloat


class Answer(Message):
    kind: Literal["answer"] = "answer"
    sums: dict[str, list[float]]


class Measure(Message):
    metric: Annotated[str, Field(pattern="^[a-z_]+$")]
    value: float | None
    lower: float | None = None
    upper: float | None = None


class Performance(Message):
    kind: Literal["performance"] = "performance"
    n: int
    events: int
    measures: list[Measure]
    unseen: list[str]
    """Columns with a category that no training site has, which counted as missing."""


class Refusal(Message):
    kind: Literal["refusal"] = "refusal"
    reason: str


Request = Describe | Ask | Validate | Stop
Reply = Description | Answer | Performance | Refusal
REQUESTS: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="kind")])
REPLIES: TypeAdapter[Reply] = TypeAdapter(Annotated[Reply, Field(discriminator="kind")])
