"""A hospital's process: it answers from its own rows, within its policy, and logs all that it sends."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO

import numpy as np
from pydantic import ValidationError

from riskbench import __version__
from riskbench.datasets.cohort import Cohort
from riskbench.datasets.labels import label_key
from riskbench.datasets.table import Column, Table
from riskbench.errors import InputError
from riskbench.estimators.federation.sites import Rows, Site, codes_among
from riskbench.federated import messages
from riskbench.federated.node import Node
from riskbench.federated.performance import measures
from riskbench.federated.policy import Policy, Withheld

_FOREIGN = "it was sent a request that it does not know"


class Hospital:
    """No column but the cohort's predictors can be reached through it."""

    def __init__(self, cohort: Cohort, policy: Policy) -> None:
        self._cohort, self._policy = cohort, policy
        self._predictors, outcome = cohort.patients.table.select(cohort.predictors), cohort.outcome
        rows = Rows(self._predictors, outcome.case.astype(np.intp), outcome.total_weight)
        self._rows = policy.without_lone_censored(rows)
        self._view: object = None
        self._site = Site(self._rows)

    def respond(self, request: messages.Describe | messages.Ask | messages.Validate) -> messages.Reply:
        self._policy.check_patients(self._rows)
        if isinstance(request, messages.Describe):
            return self._describe(request.levels)
        return self._answer(request) if isinstance(request, messages.Ask) else self._validate(request)

    def _describe(self, with_levels: bool) -> messages.Description:
        if with_levels:
            self._policy.check_columns(self._rows)
        columns, empty = [], []
        for column, values in zip(self._rows.table.columns, self._rows.table.values.T, strict=True):
            known = values[~np.isnan(values)]
            empty += [] if len(known) else [column.name]
            if column.levels is not None:
                seen = np.unique(known) if with_levels else ()
                column = replace(column, levels=tuple(column.levels[int(code)] for code in seen))
            columns.append(column)
        horizon = self._cohort.patients.horizon_years
        return messages.Description(
            version=__version__,
            columns=tuple(columns),
            empty=tuple(empty),
            horizon_years=None if horizon is None else round(float(horizon.max()), 6),
            patients=int(np.count_nonzero(self._rows.weight)),
            weight=self._rows.weight.sum(),
        )

    def _answer(self, request: messages.Ask) -> messages.Answer:
        if request.question not in messages.QUESTIONS:
            raise Withheld(_FOREIGN, f"The question was {request.question[:80]!r}.")
        question = messages.QUESTIONS[request.question].validate_python(request.settings)
        if (view := (question, request.columns, request.weight_scale)) != self._view:
            rows = Rows(
                _as_agreed(self._rows.table, request.columns),
                self._rows.y,
                self._rows.weight * request.weight_scale,
            )
            self._policy.check_columns(rows)
            self._policy.check_question(rows, question)
            self._view, self._site = view, Site(rows)
        sums = self._site.answer(question, np.array(request.at))
        return messages.Answer(sums={name: part.tolist() for name, part in sums.items()})

    def _validate(self, request: messages.Validate) -> messages.Performance:
        model = (
            request.model.network() if isinstance(request.model, messages.NetworkTables) else request.model
        )
        own = self._predictors.select([column.name for column in request.columns])
        table = _as_agreed(own, request.columns)
        lost = np.isnan(table.values) & ~np.isnan(own.values)
        return messages.Performance(
            n=len(table),
            events=int(self._rows.y.sum()),
            measures=measures(self._cohort, model.risk(table)),
            unseen=[table.columns[j].name for j in np.flatnonzero(lost.any(axis=0))],
        )


def _as_agreed(table: Table, columns: Sequence[Column]) -> Table:
    """These predictors, with categories coded as all sites agreed."""
    own = table.select([column.name for column in columns])
    values = own.values.copy()
    for j, (mine, agreed) in enumerate(zip(own.columns, columns, strict=True)):
        if mine.levels is not None or agreed.levels is not None:
            if (mine.levels is None or agreed.levels is None) and not np.isnan(values[:, j]).all():
                raise Withheld(_FOREIGN, f"It took {mine.name!r} for another kind of column.")
            keys = ([label_key(label) for label in column.levels or ()] for column in (mine, agreed))
            codes = codes_among(values[:, j], *keys)
            values[:, j] = np.where(codes < 0, np.nan, codes)
    return Table(values, tuple(columns))


def serve(hospital: Hospital, node: Node, log: Path, wait: float, say: Callable[[str], None]) -> int:
    """Answers until the coordinator is done, and returns the number of replies. A refusal ends it."""
    replies = 0
    with _open_log(log) as file, node.joined(wait):
        say("Joined the coordinator.")
        while True:
            text, failure = node.receive(), None
            try:
                request = messages.REQUESTS.validate_json(text)
                if isinstance(request, messages.Stop):
                    break
                reply = hospital.respond(request)
            except Withheld as error:
                failure, reply = error, messages.Refusal(reason=error.reason)
            except Exception as error:
                # An error's own text could quote the data, so it stays here.
                reason = _FOREIGN if isinstance(error, ValidationError) else "it could not work out an answer"
                failure, reply = Withheld(reason, str(error)), messages.Refusal(reason=reason)
            sent = reply.model_dump_json()
            _record(file, text, sent)
            node.reply(sent)
            if failure:
                # Flower drops the reply of a site that has left, so wait for the coordinator's last word.
                with suppress(InputError):
                    node.receive()
                raise failure
            replies += 1
    if request.error is not None:
        raise InputError(f"The coordinator stopped without a model: {request.error!r}")
    return replies


def _open_log(log: Path) -> TextIO:
    try:
        return open(log, "a", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600))
    except OSError as error:
        raise InputError(f"Can't write the log {log}: {error.strerror}. Choose another with --log.") from None


def _record(file: TextIO, asked: str, sent: str) -> None:
    """On disk before it leaves, so that nothing is sent unlogged."""
    entry = {
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "sent": json.loads(sent),
        "asked": asked,
    }
    print(json.dumps(entry, ensure_ascii=False), file=file, flush=True)
    os.fsync(file.fileno())
