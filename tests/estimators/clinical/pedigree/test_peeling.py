"""Peeling against the sum over everyone's states, with a transmission table built from the definition."""

from functools import cache
from itertools import product
from math import comb

import numpy as np
import pytest

from riskbench.datasets.pedigree.family import FEMALE, MALE, NOBODY, blank_records
from riskbench.estimators.clinical.pedigree.model import Model
from riskbench.estimators.clinical.pedigree.peeling import TOO_MANY_LOOPS, TOO_MANY_SIBLINGS, peel
from riskbench.limits import MAX_FAMILY_SIZE

model = cache(Model)


@cache
def transmission(variant):
    """Mother × father × child."""
    pairs = [tuple(pair) for pair in model(variant).inheritance.pairs]
    major, minor = np.zeros((len(pairs),) * 3), np.zeros((7, 7, 7))
    for (m, mother), (f, father) in product(enumerate(pairs), repeat=2):
        for alleles in product(mother, father):
            major[m, f, pairs.index(tuple(sorted(alleles)))] += 0.25
    for m, f, j, k in product(range(7), range(7), range(4), range(4)):
        minor[m, f, j + k] += comb(m, j) * comb(6 - m, 3 - j) * comb(f, k) * comb(6 - f, 3 - k) / 400
    return np.kron(major, minor)


def summed(variant, records, evidence, target, optimize=("greedy", 10**8)):
    """The likelihood's definition as one contraction, for each state of the target and without her record."""
    node, terms = records["twin"].tolist(), []
    for person, record in enumerate(records):
        terms += [np.ones_like(evidence[0]) if person == target else evidence[person], [node[person]]]
        if node[person] == person and record["mother"] == NOBODY:
            terms += [model(variant).founders, [person]]
        elif node[person] == person:
            terms += [transmission(variant), [node[record["mother"]], node[record["father"]], person]]
    return np.einsum(*terms, [node[target]], optimize=optimize)


def family(parents):
    """From each one's father and mother, or None."""
    records = blank_records(len(parents))
    records["father"], records["mother"] = np.array([each or (NOBODY, NOBODY) for each in parents]).T
    records["age"], records["birth_year"], records["sex"] = 50, 1950, FEMALE
    return records


def random_family(rng, size):
    """Anyone may have a child with anyone, so loops, half-siblings and unrelated parts all occur."""
    records = family([None] * size)
    records["sex"] = [MALE, FEMALE, *rng.choice([MALE, FEMALE], size - 2)]
    for person in range(2, size):
        if (draw := rng.random()) < 0.15:
            records[person] = records[rng.integers(person)]  # an identical twin
        elif draw < 0.8:
            for parent, sex in (("father", MALE), ("mother", FEMALE)):
                records[parent][person] = rng.choice(np.flatnonzero(records["sex"][:person] == sex))
    records["age"][rng.random(size) < 0.2] = 0
    return records


def assert_matches(variant, records, rng, targets=None, **options):
    evidence = np.exp(rng.normal(0, 3, (len(records), model(variant).inheritance.states)))
    evidence[records["age"] == 0] = 1
    targets = targets or rng.permutation(len(records))[: rng.integers(1, 4)].tolist()
    peeled = peel(model(variant), records, evidence, targets)
    assert not any(peeled.problem)
    for row, target in enumerate(targets):
        found = peeled.prior[row] * np.exp(peeled.log_likelihood[row])
        np.testing.assert_allclose(found, summed(variant, records, evidence, target, **options), rtol=1e-10)


def test_four_people_by_listing_every_combination():
    father_and_daughter = family([None, None, (0, 1), (0, 2)])
    assert_matches("core", father_and_daughter, np.random.default_rng(0), [1, 3], optimize=False)


@pytest.mark.parametrize("seed", range(60))
def test_random_families(seed):
    rng = np.random.default_rng(seed)
    assert_matches("core", random_family(rng, rng.integers(3, 7)), rng)


COUSINS = [None, None, (0, 1), (0, 1), None, None, (2, 4), (5, 3), (6, 7)]
DOUBLE_COUSINS = [None, None, None, None, (0, 1), (0, 1), (2, 3), (2, 3), (4, 6), (5, 7), (8, 9)]


@pytest.mark.parametrize("parents", [COUSINS, DOUBLE_COUSINS], ids=["one loop", "two loops"])
def test_everyone_in_a_loop_from_one_peel(parents):
    assert_matches("core", family(parents), np.random.default_rng(1), [0, 4, 6, len(parents) - 1])


def test_extended_with_a_loop():
    assert_matches("extended", family([None, None, (0, 1), (0, 2)]), np.random.default_rng(2), [2])


def peel_flat(variant, records, targets, chance=1.0):
    evidence = np.full((len(records), model(variant).inheritance.states), chance)
    return peel(model(variant), records, evidence, targets)


@pytest.mark.parametrize("shape", ["deep", "wide"])
def test_the_largest_families_neither_recurse_nor_underflow(shape):
    line = [None if at % 2 or at == 0 else (at - 1, at - 2) for at in range(MAX_FAMILY_SIZE - 1)]
    records = family(line if shape == "deep" else [None, None, *[(0, 1)] * (MAX_FAMILY_SIZE - 2)])
    peeled = peel_flat("core", records, [0, 2, len(records) - 1], chance=1e-3)
    assert peeled.log_likelihood == pytest.approx((len(records) - 1) * np.log(1e-3))
    assert peeled.prior[0] == pytest.approx(model("core").founders)


def test_too_much_work_is_refused():
    inbred = family([None, None, *[(at - at % 2 - 2, at - at % 2 - 1) for at in range(2, 1000)]])
    assert list(peel_flat("core", inbred, [999]).problem) == [TOO_MANY_LOOPS]
    assert list(peel_flat("extended", family(DOUBLE_COUSINS), [10]).problem) == [TOO_MANY_LOOPS]
    siblings = family([None, None, *[(0, 1)] * 998])
    assert set(peel_flat("extended", siblings, list(range(1000))).problem) == {TOO_MANY_SIBLINGS}
