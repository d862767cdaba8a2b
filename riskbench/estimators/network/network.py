"""A fitted network: risks, importances and its tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, rel_entr

from riskbench.arrays import Floats
from riskbench.datasets.table import Table
from riskbench.estimators.network.graph import Parents, graph_of
from riskbench.estimators.network.inference import Evidence, batches
from riskbench.estimators.network.nodes import UNKNOWN, Node, distinct, states_of


@dataclass(frozen=True, eq=False)
class Network:
    nodes: tuple[Node, ...]
    """One for each column, and then the outcome."""
    parents: Parents
    tables: Floats

    def risk(self, table: Table) -> Floats:
        graph = graph_of(self.nodes, self.parents)
        patterns, which = distinct(states_of(table, self.nodes), graph.sizes)
        log_odds = []
        for batch in batches(graph, patterns):
            both = np.repeat(patterns[:, batch], 2, axis=1)
            both[graph.outcome, 1::2] = 1
            log_likelihood = Evidence(graph, both).log_likelihood(self.tables)
            log_odds.append(log_likelihood[1::2] - log_likelihood[::2])
        return expit(np.concatenate(log_odds))[which]

    def information(self) -> Floats:
        """The mutual information of each predictor with the outcome under the network, in nats."""
        graph = graph_of(self.nodes, self.parents)
        states = np.full((len(self.nodes), 2), UNKNOWN)
        states[graph.outcome] = 0, 1
        evidence = Evidence(graph, states, prune=False)
        chances = np.exp(evidence.log_likelihood(self.tables))
        counts = [evidence.expected_counts(self.tables, weight) for weight in np.diag(chances)]
        information = np.empty(graph.outcome)
        for node in range(graph.outcome):
            joint = np.array([graph.table(given, node).sum(axis=0) for given in counts])
            information[node] = rel_entr(joint, np.outer(chances, joint.sum(axis=0))).sum()
        return np.where(information > 1e-14, information, 0.0)

    def details(self) -> dict[str, Any]:
        graph = graph_of(self.nodes, self.parents)
        described = {
            node.name: {
                "states": node.labels,
                "parents": [self.nodes[parent].name for parent in self.parents[j]],
                "table": graph.table(self.tables, j).reshape(graph.shapes[j]).tolist(),
            }
            for j, node in enumerate(self.nodes)
        }
        return {"network": described}
