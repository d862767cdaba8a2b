"""What her relatives say of each target's hidden state, by Elston and Stewart's peeling."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from riskbench.arrays import Bools, Floats, Ints, Objects
from riskbench.datasets.pedigree.family import Records
from riskbench.estimators.clinical.pedigree.evidence import is_dated
from riskbench.estimators.clinical.pedigree.graph import Graph, Plan
from riskbench.estimators.clinical.pedigree.messages import sweep
from riskbench.estimators.clinical.pedigree.model import Model

MAX_LOOP_WORK = 10**10
"""Table entries visited for the loops of one family: some ten seconds."""
MAX_TABLE_ENTRIES = 2**26
"""Half a gigabyte, for the tables of one couple's children."""
TOO_MANY_LOOPS = "the family has too many loops (couples who are related by blood or marriage)"
TOO_MANY_SIBLINGS = "the family has too many targets among one couple's descendants"


class Peeled(NamedTuple):
    prior: Floats
    """Targets × states: each one's distribution given everyone but herself."""
    log_likelihood: Floats
    """Of all the family's records but her own."""
    problem: Objects


def peel(model: Model, records: Records, evidence: Floats, targets: list[int]) -> Peeled:
    """Peel one family. `evidence` is people × states, and `targets` are positions."""
    count, inheritance = len(records), model.inheritance
    states = inheritance.states
    matters: Bools = is_dated(records) | records["tests"].any(axis=1)
    matters[targets] = True
    graph = Graph(records, matters)
    arrays = count, graph.start, graph.slots, graph.roles

    messages, scales = np.zeros((len(graph.reader), states)), np.zeros(len(graph.reader))
    messages[: 2 * count : 2] = evidence
    messages[2 * count : 4 * count : 2] = (
        model.ashkenazi_founders if records["ashkenazi"].any() else model.founders
    )
    genes = inheritance.gametes, inheritance.gametes_by_row, inheritance.child_state
    problem, part_of = np.full(count, "", object), np.zeros(count, int)
    log_likelihoods: list[float] = []  # of each connected part

    for plan in graph.plans(targets):
        part_of[plan.targets] = len(log_likelihoods)
        log_likelihoods.append(np.nan)
        most = int(np.bincount(graph.reader[np.flatnonzero(plan.outward) ^ 1]).max()) + 1
        if plan.cuts and states ** (len(plan.cuts) + 2) * int(graph.degree[plan.tied].sum()) > MAX_LOOP_WORK:
            problem[plan.targets] = TOO_MANY_LOOPS
        elif most * states**2 > MAX_TABLE_ENTRIES:
            problem[plan.targets] = TOO_MANY_SIBLINGS
        else:
            spare = np.empty((len(inheritance.child_state) + 1, states))
            work = np.empty((most, states, states)), np.empty(most), spare, np.empty(most, np.int64)

            def send(nodes: Ints, sends: Bools, work: tuple = work) -> None:
                sweep(nodes, sends, arrays, messages, scales, genes, work)

            send(plan.free[::-1].copy(), plan.inward)
            if plan.cuts:
                _sum_over_cuts(plan, messages, scales, send)
            send(plan.free, plan.outward)
            anyone = plan.targets[0]
            chance = messages[2 * anyone + 1] @ evidence[anyone]
            log_likelihoods[-1] = scales[2 * anyone + 1] + np.log(chance) if chance > 0 else -np.inf
    answers = 2 * np.array(targets) + 1
    unrelated = _sums_of_others(log_likelihoods)[part_of[targets]]
    return Peeled(messages[answers], scales[answers] + unrelated, problem[targets])


def _sums_of_others(values: list[float]) -> Floats:
    return np.cumsum([0, *values[:-1]]) + np.cumsum([0, *values[:0:-1]])[::-1]


def _sum_over_cuts(plan: Plan, messages: Floats, scales: Floats, send: Callable[[Ints, Bools], None]) -> None:
    """Only the tied nodes are peeled again for each state of the cut people."""
    states, exits, inwards = messages.shape[1], np.array(plan.exits), plan.tied[::-1].copy()
    certain = np.eye(states)
    total, top = np.zeros((len(exits), states)), np.full(len(exits), np.finfo(float).min)
    for fixed in product(range(states), repeat=len(plan.cuts)):
        for edge, state in zip(plan.cuts, fixed, strict=True):
            messages[2 * edge : 2 * edge + 2] = certain[state]
        send(inwards, plan.inward)
        send(plan.tied, plan.outward)
        higher = np.maximum(top, scales[exits])
        total = (
            total * np.exp(top - higher)[:, None] + messages[exits] * np.exp(scales[exits] - higher)[:, None]
        )
        top = higher
    size = total.sum(axis=1)
    with np.errstate(divide="ignore"):
        scales[exits] = top + np.log(size)
    messages[exits] = total / np.where(size > 0, size, 1)[:, None]
