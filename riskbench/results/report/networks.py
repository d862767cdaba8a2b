"""A Bayesian network's arcs and probability tables."""

from itertools import islice, product
from math import prod
from typing import Any

import numpy as np

from riskbench.results.figures.network import network_figure
from riskbench.results.lookup import ModelKey
from riskbench.results.report.blocks import Block, Figure, Line, Table, figures, table
from riskbench.results.report.dataset import Dataset
from riskbench.results.report.wording import listed, number

_MOST_NODES = 16
_MOST_CONDITIONS = 120
_MOST_STATES = 8


def networks(data: Dataset) -> list[Block | None]:
    """One for each estimator, unbalanced if it has such a fit. An external cohort's are its developer's."""
    if data.evaluation.scheme == "external":
        return []
    found: dict[str, tuple[ModelKey, dict[str, Any]]] = {}
    for key, model in sorted(data.stored.items(), key=lambda item: item[0].rebalance != "none"):
        if model.final and (network := model.final.details.get("network")):
            found.setdefault(key.estimator, (key, network))
    blocks: list[Block | None] = []
    for key, network in found.values():
        outcome = next((node for node in reversed(network) if network[node]["states"][-1] == "event"), None)
        parents = {node: entry["parents"] for node, entry in network.items()}
        title = f"The structure of {key.label}"
        caption = f"{title}, fitted on all patients. Arcs run from parent to child."
        blocks.append(figures(Figure("network", network_figure(title, parents, outcome), caption)))
        blocks.append(_probabilities(key, network, sorted(network, key=lambda node: node != outcome)))
    return blocks


def _probabilities(model: ModelKey, network: dict[str, Any], nodes: list[str]) -> Table | None:
    lines, is_cut = [], len(nodes) > _MOST_NODES
    for node in nodes[:_MOST_NODES]:
        states, parents = network[node]["states"], network[node]["parents"]
        levels = [network[parent]["states"] for parent in parents]
        shares = np.reshape(network[node]["table"], (prod(map(len, levels)), len(states)))
        is_cut |= len(shares) > _MOST_CONDITIONS or len(states) > _MOST_STATES
        given = f", given {listed(parents, len(parents))}" if parents else ""
        lines.append(_padded([f"{node}{given}", *map(str, states)], "heading"))
        for condition, row in islice(zip(product(*levels), shares, strict=True), _MOST_CONDITIONS):
            label = ", ".join(map(str, condition)) or "all patients"
            lines.append(_padded([label, *map(number, row)], "indented"))
    cut = (
        f"At most {_MOST_NODES} nodes are shown, with {_MOST_CONDITIONS} rows and {_MOST_STATES} states each."
    )
    return table(
        f"The probability tables of {model.label}",
        ["Node, and its parents’ states", *(f"State {at + 1}" for at in range(_MOST_STATES))],
        lines,
        f"Each row gives the probability of the node’s states. {cut if is_cut else ''}",
    )


def _padded(cells: list[str], look: str) -> Line:
    return Line([*cells, *[""] * _MOST_STATES][: _MOST_STATES + 1], look)
