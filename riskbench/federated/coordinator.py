"""Runs a study over a link: agree on the columns, fit each model, and have the held-out sites judge it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from riskbench.errors import InputError, suggest
from riskbench.estimators.federation.learner import federable, learn
from riskbench.estimators.network.network import Network
from riskbench.federated import messages
from riskbench.federated.link import Link
from riskbench.federated.remote import Group, RemoteSites, agree_columns
from riskbench.federated.study import Study

MODELS, VALIDATION = "models.json", "validation.csv"
_FAREWELL_SECONDS = 15.0


def coordinate(
    study: Study, link: Link, wait: float, timeout: float, say: Callable[[str], None]
) -> dict[str, Any]:
    """All models or none. However it ends, the sites are told."""
    error: str | None = "it failed, or was interrupted"
    try:
        link.wait_for_all(wait, lambda site: say(f"{site} joined."))
        result = _run(study, Group(link, study.train, timeout), Group(link, study.held_out, timeout), say)
        error = None
    except InputError as refused:
        error = str(refused)
        raise
    finally:
        link.announce(messages.Stop(error=error).model_dump_json(), min(_FAREWELL_SECONDS, timeout))
    return result


def _run(study: Study, train: Group, held_out: Group, say: Callable[[str], None]) -> dict[str, Any]:
    training = train.ask(messages.Describe(levels=True), messages.Description)
    offered = agree_columns(training | held_out.ask(messages.Describe(levels=False), messages.Description))
    for label, spec in study.estimators.items():
        if unknown := [name for name in spec.predictors or () if name not in offered]:
            raise InputError(
                f"estimators.{label}: no site offers {unknown[0]!r}. {suggest(unknown[0], offered)}"
            )
    patients = {site: description.patients for site, description in training.items()}
    # A central fit scales its weights to a mean of one, which decides how much a penalty or prior counts.
    weight_scale = sum(patients.values()) / sum(description.weight for description in training.values())

    models = {}
    for label, spec in study.estimators.items():
        columns = tuple(offered[name] for name in dict.fromkeys(spec.predictors or offered))
        settings = federable(spec.use or label, spec.params)
        model, diagnostics = learn(RemoteSites(train, columns, weight_scale), settings, spec.federate)
        say(f"Fitted {label} in {diagnostics['rounds']:g} rounds.")
        if not diagnostics.get("em_converged", True):
            say(f"EM had not converged for {label}. Raise `max_iter` in its `params`.")
        sent = messages.NetworkTables.of(model) if isinstance(model, Network) else model
        judged = held_out.ask(messages.Validate(columns=columns, model=sent), messages.Performance)
        for site, performance in judged.items():
            for name in performance.unseen:
                say(f"{site} has categories of {name!r} that no training site has; they counted as missing.")
        models[label] = {
            "use": spec.use or label,
            "federate": spec.federate,
            "params": spec.params,
            "diagnostics": diagnostics,
            **model.details(),
            "validation": {site: each.model_dump(exclude={"kind"}) for site, each in judged.items()},
        }
    return {"patients": patients, "models": models}


def validation_table(result: dict[str, Any]) -> pd.DataFrame:
    rows = [
        {"site": site, "estimator": label, **measure, "n": performance["n"], "events": performance["events"]}
        for label, model in result["models"].items()
        for site, performance in model["validation"].items()
        for measure in performance["measures"]
    ]
    return pd.DataFrame(
        rows, columns=["site", "estimator", "metric", "value", "lower", "upper", "n", "events"]
    )


def claim_folder(out: Path) -> None:
    """Before any site is troubled. An earlier result would be lost, or mistaken for this one if it fails."""
    if (out / MODELS).exists():
        raise InputError(f"{out} holds an earlier result. Choose another folder with --out.")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Can't make the folder {out}: {error.strerror}. Choose another with --out."
        ) from None


def save(result: dict[str, Any], out: Path) -> None:
    validation_table(result).to_csv(out / VALIDATION, index=False)
    (out / MODELS).write_text(json.dumps(result, indent=1, ensure_ascii=False), encoding="utf-8")
