"""Learning a network from sums: expected counts at the sites, and new tables from their total."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.errors import InputError
from riskbench.estimators.federation.margins import agree_margins
from riskbench.estimators.federation.sites import LocalSites, Question, Rows, Sites, Sums, weight_by
from riskbench.estimators.network.binning import agree_nodes
from riskbench.estimators.network.graph import Graph, Parents, graph_of, named_parents
from riskbench.estimators.network.inference import Evidence, entries_per_row
from riskbench.estimators.network.network import Network
from riskbench.estimators.network.nodes import Node, distinct, states_of
from riskbench.estimators.network.pc import pc_parents

MAX_EM_ENTRIES = 20_000_000


@dataclass(frozen=True)
class ExpectedCounts(Question):
    """EM's E step, at the given tables."""

    nodes: tuple[Node, ...]
    parents: Parents

    @property
    def n_parameters(self) -> int:
        return int(np.diff(graph_of(self.nodes, self.parents).starts).max())

    def prepare(self, rows: Rows) -> tuple[Evidence, Floats, Floats]:
        graph = graph_of(self.nodes, self.parents)
        patterns, weight = _patterns(rows, self.nodes)
        could_be_large = len(weight) * graph.most_entries > MAX_EM_ENTRIES
        if could_be_large and entries_per_row(graph, patterns).sum() > MAX_EM_ENTRIES:
            raise InputError(
                f"bayes_net: the missing values can be completed in over {MAX_EM_ENTRIES:,} ways under this "
                "structure. Use fewer arcs, or leave out the predictors that are most often missing."
            )
        evidence = Evidence(graph, patterns)
        return evidence, weight, evidence.plain_counts(weight)

    def sums(self, prepared: tuple[Evidence, Floats, Floats], at: Floats) -> Sums:
        evidence, weight, plain = prepared
        counts = plain + evidence.expected_counts(at, weight)
        return {"counts": counts, "uncertain": np.array([float(evidence.n_open > 0)])}


@dataclass(frozen=True)
class OwnTables(Question):
    """A site's finished tables under the given pseudo-counts, times its weight."""

    counts: ExpectedCounts
    max_iter: int
    tol: float

    @property
    def n_parameters(self) -> int:
        return self.counts.n_parameters

    def sums(self, rows: Rows, at: Floats) -> Sums:
        tables, _, converged = run_em(LocalSites([rows]), self.counts, at, self.max_iter, self.tol)
        weight = rows.weight.sum(keepdims=True)
        return {"tables": tables * weight, "weight": weight, "unconverged": np.array([float(not converged)])}


def run_em(
    sites: Sites, question: ExpectedCounts, prior: Floats, max_iter: int, tol: float
) -> tuple[Floats, int, bool]:
    """The tables, the rounds taken, and whether no probability still moved by `tol`."""
    graph = graph_of(question.nodes, question.parents)
    tables = graph.normalised(prior)
    for rounds in range(1, max_iter + 1):
        total = sites.total(question, tables)
        before, tables = tables, graph.normalised(total["counts"] + prior)
        if not total["uncertain"][0] or np.abs(tables - before).max() < tol:
            return tables, rounds, True
    return tables, max_iter, False


def learn_network(
    sites: Sites, settings: Any, average: bool = False, rows: Rows | None = None
) -> tuple[Network, dict[str, float]]:
    """A network and its diagnostics. `settings` is a BayesNet; only the PC algorithm needs `rows`."""
    names = [column.name for column in sites.columns]
    outcome = Node(outcome_name(names), levels=("no event", "event"))
    parents = () if settings.structure == "pc" else named_parents(settings.structure, [*names, outcome.name])
    margins = agree_margins(sites, weighted=True)
    predictors, weights = agree_nodes(sites, margins, settings.bins)
    nodes = (*predictors, outcome)
    if rows is not None and not parents:
        parents = pc_parents(*_patterns(rows, nodes), [node.size for node in nodes], settings.significance)
    prior = _pseudo_counts(graph_of(nodes, parents), [*weights, margins.outcomes], settings)
    question = ExpectedCounts(nodes, parents)
    tables: Floats
    if average:
        total = sites.total(OwnTables(question, settings.max_iter, settings.tol), prior)
        tables, rounds, converged = total["tables"] / total["weight"], 1, not total["unconverged"][0]
    else:
        tables, rounds, converged = run_em(sites, question, prior, settings.max_iter, settings.tol)
    return Network(nodes, parents, tables), {"em_rounds": float(rounds), "em_converged": float(converged)}


def _pseudo_counts(graph: Graph, weights: Sequence[Floats], settings: Any) -> Floats:
    """By default they follow each node's own margin, so that an unseen case has the usual risk, not 50%."""
    cells = np.diff(graph.starts)
    if settings.equivalent_sample_size is not None:
        return np.repeat(settings.equivalent_sample_size / cells, cells)
    rows = [settings.alpha * weight / weight.sum() for weight in weights]
    return np.concatenate([np.tile(row, n // len(row)) for row, n in zip(rows, cells, strict=True)])


def _patterns(rows: Rows, nodes: Sequence[Node]) -> tuple[Ints, Floats]:
    states = states_of(rows.table, nodes)
    states[-1] = rows.y
    patterns, which = distinct(states, [node.size for node in nodes])
    return patterns, weight_by(which, rows.weight)


def outcome_name(predictors: Sequence[str]) -> str:
    name = "outcome"
    while name in predictors:
        name += "_"
    return name
