from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskbench.datasets.table import Column, Table
from riskbench.estimators.network import inference
from riskbench.estimators.network.graph import graph_of
from riskbench.estimators.network.inference import Evidence
from riskbench.estimators.network.network import Network
from riskbench.estimators.network.nodes import UNKNOWN, Node


def random_network(rng, n_nodes, density):
    sizes, rank = [*rng.integers(2, 4, n_nodes - 1), 2], rng.permutation(n_nodes)
    nodes = tuple(Node(f"n{j}", levels=tuple("abc"[:size])) for j, size in enumerate(sizes))
    arcs = (rank[:, None] < rank) & (rng.random((n_nodes, n_nodes)) < density)
    parents = tuple(tuple(np.flatnonzero(into).tolist()) for into in arcs.T)
    graph = graph_of(nodes, parents)
    return Network(nodes, parents, graph.normalised(rng.uniform(0.05, 1, graph.n_cells))), graph


def random_rows(rng, graph, n_rows):
    states = rng.integers(graph.sizes, size=(n_rows, len(graph.sizes))).T
    states[:-1][rng.random(states[:-1].shape) < rng.random(n_rows)] = UNKNOWN
    return states


def as_table(network, states):
    columns = tuple(Column(node.name, node.levels) for node in network.nodes[:-1])
    return Table(np.where(states < 0, np.nan, states)[:-1].T, columns)


@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from([0.0, 0.3, 0.6, 1.0]))
def test_likelihood_and_counts_equal_enumeration(seed, n_nodes, density):
    rng = np.random.default_rng(seed)
    network, graph = random_network(rng, n_nodes, density)
    states, weight = random_rows(rng, graph, 8), rng.random(8)
    worlds = np.array(list(product(*map(range, graph.sizes)))).T
    cells = [
        graph.starts[node] + np.ravel_multi_index(worlds[list(family)], graph.shapes[node])
        for node, family in enumerate(graph.families)
    ]
    possible = ((states[:, :, None] == worlds[:, None]) | (states[:, :, None] < 0)).all(axis=0)
    joint = possible * network.tables[cells].prod(axis=0)
    shares = weight @ (joint / joint.sum(axis=1, keepdims=True))

    whole = Evidence(graph, states, prune=False)
    counts = whole.plain_counts(weight) + whole.expected_counts(network.tables, weight)
    assert counts == pytest.approx(sum(np.bincount(own, shares, graph.n_cells) for own in cells))
    for evidence in (whole, Evidence(graph, states)):
        assert evidence.log_likelihood(network.tables) == pytest.approx(np.log(joint.sum(axis=1)))


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_risks_equal_pyagrum_on_a_network_too_large_to_enumerate(seed):
    gum = pytest.importorskip("pyagrum")
    rng = np.random.default_rng(seed)
    network, graph = random_network(rng, 30, 0.1)
    oracle = gum.BayesNet()
    for node in network.nodes:
        oracle.add(node.name, node.size)
    for node, parents in enumerate(network.parents):
        for parent in reversed(parents):  # pyagrum's first parent varies fastest
            oracle.addArc(parent, node)
        oracle.cpt(node).fillWith(graph.table(network.tables, node).ravel().tolist())
    states = random_rows(rng, graph, 20)
    expected = [
        gum.getPosterior(oracle, target="n29", evs={f"n{j}": int(s) for j, s in enumerate(row) if s >= 0})[1]
        for row in states[:-1].T
    ]
    assert np.ptp(expected) > 0.05
    assert network.risk(as_table(network, states)) == pytest.approx(expected, abs=1e-10)


def test_batches_leave_risks_unchanged(monkeypatch):
    rng = np.random.default_rng(0)
    network, graph = random_network(rng, 7, 0.6)
    table = as_table(network, states := random_rows(rng, graph, 200))
    at_once = network.risk(table)
    monkeypatch.setattr(inference, "_BATCH_ENTRIES", 100)
    assert len(inference.batches(graph, states)) > 10
    assert network.risk(table) == pytest.approx(at_once, abs=1e-14)
