"""Sites at the far end of a link, as a federable learner sees them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from pydantic import ValidationError

from riskbench import __version__
from riskbench.arrays import Floats
from riskbench.datasets.labels import label_key, label_order
from riskbench.datasets.table import Column
from riskbench.errors import InputError
from riskbench.estimators.federation.sites import Question, Sites, Sums
from riskbench.federated import messages
from riskbench.federated.link import Link

Expected = TypeVar("Expected", bound=messages.Message)


@dataclass(frozen=True)
class Group:
    """Sites that are asked together."""

    link: Link
    names: Sequence[str]
    timeout: float

    def ask(self, request: messages.Request, expected: type[Expected]) -> dict[str, Expected]:
        replies: dict[str, Expected] = {}
        texts = self.link.exchange(self.names, request.model_dump_json(), self.timeout)
        for site, text in zip(self.names, texts, strict=True):
            try:
                reply = messages.REPLIES.validate_json(text)
            except ValidationError:
                reply = None
            if isinstance(reply, messages.Refusal):
                raise InputError(
                    f"The site {site} refused: {reply.reason[:300]!r}. Its own terminal says more. "
                    "No model is kept without it."
                )
            if not isinstance(reply, expected):
                raise InputError(
                    f"The site {site} sent an unreadable reply. Does it run our riskbench version?"
                )
            replies[site] = reply
        return replies


class RemoteSites(Sites):
    def __init__(self, group: Group, columns: tuple[Column, ...], weight_scale: float) -> None:
        self.group, self.columns, self.weight_scale = group, columns, weight_scale

    def answers(self, question: Question, at: Floats) -> list[Sums]:
        request = messages.Ask(
            question=type(question).__name__,
            settings=messages.Ask.settings_of(question),
            columns=self.columns,
            weight_scale=self.weight_scale,
            at=at.tolist(),
        )
        replies = self.group.ask(request, messages.Answer).values()
        return [{name: np.array(part) for name, part in reply.sums.items()} for reply in replies]


def agree_columns(described: Mapping[str, messages.Description]) -> dict[str, Column]:
    """The predictors with the levels of all sites, once the sites are found to describe one study."""
    first, model = next(iter(described.items()))
    for site, description in described.items():
        if description.version != __version__:
            raise InputError(
                f"The site {site} runs riskbench {description.version!r}, and the coordinator "
                f"{__version__}. Install one version everywhere."
            )
        if description.horizon_years != model.horizon_years:
            raise InputError(
                f"The horizon in years is {model.horizon_years} at {first}, but {description.horizon_years} "
                f"at {site}. Give all sites the same `horizon`."
            )
        if odd := {each.name for each in description.columns} ^ {each.name for each in model.columns}:
            raise InputError(
                f"Only one of {first} and {site} has the predictor {min(odd)!r}. Give all sites the same "
                "`predictors`."
            )
    return {column.name: _merged(column.name, described) for column in model.columns}


def _merged(name: str, described: Mapping[str, messages.Description]) -> Column:
    numeric, levels = [], {}
    for site, description in described.items():
        if name not in description.empty:
            own = next(column.levels for column in description.columns if column.name == name)
            if own is None:
                numeric.append(site)
            else:
                levels[site] = own
    if numeric and levels:
        raise InputError(
            f"The column {name!r} holds numbers at {numeric[0]}, but categories at {next(iter(levels))}. "
            "List it under `categorical`, or under `numeric`, at all sites."
        )
    if not levels:
        return Column(name)
    spellings = {label_key(label): label for own in reversed(levels.values()) for label in own}
    # A site that has every level knows their order, which for bands or a labelled file need not be ours.
    fullest = max(levels.values(), key=len)
    complete = len(fullest) == len(spellings)
    return Column(name, fullest if complete else tuple(sorted(spellings.values(), key=label_order)))
