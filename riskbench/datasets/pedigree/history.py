"""Family history as predictors: what the learners know of the people whom the pedigree model peels."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from riskbench.arrays import Floats, Ints
from riskbench.datasets.pedigree.checks import parent_matrix
from riskbench.datasets.pedigree.family import (
    DIRECT_NEGATIVE,
    FEMALE,
    GENES,
    MALE,
    NEGATIVE,
    NEVER,
    NOBODY,
    POSITIVE,
    Records,
)

EARLY_AGE = 50
LAST_AGE = 80


def family_history(
    records: Records, targets: Ints, recorded: Collection[str], own_tests: bool
) -> pd.DataFrame:
    """Counts among each target's relatives, never herself.

    The columns depend on which standard columns are `recorded` and not on their values, so that an external
    cohort gets the same ones.
    """
    parents, siblings, children, second_degree, cousins = _relatives(records, targets)
    first_degree = parents + siblings + children
    close = _only_others(first_degree + second_degree, targets)

    woman, onset = records["sex"] == FEMALE, records["breast_age"]
    case = woman & (onset != NEVER)
    years_free = woman * np.minimum(np.where(onset > 0, onset, records["age"]), LAST_AGE).astype(float)
    earliness = close * np.where(case & (onset > 0), np.maximum(LAST_AGE - onset, 0), 0)
    history: dict[str, Any] = {
        "mother_breast": parents @ case,
        "sisters_breast": siblings @ case,
        "daughters_breast": children @ case,
        "second_degree_breast": second_degree @ case,
        "cousins_breast": cousins @ case,
        "relatives_early_breast": close @ (case & (onset > 0) & (onset < EARLY_AGE)),
        "relatives_youngest_breast": LAST_AGE - earliness.max(axis=1).toarray().ravel(),
        "first_degree_woman_years": first_degree @ years_free,
        "second_degree_woman_years": second_degree @ years_free,
    }
    tests = records["tests"]
    carrier = (tests == POSITIVE).any(axis=1)
    cleared = np.isin(tests, (NEGATIVE, DIRECT_NEGATIVE)).any(axis=1) & ~carrier
    optional = {
        "male_breast": ("male_breast", (records["sex"] == MALE) & (onset != NEVER)),
        "bilateral": ("second_breast_age", records["second_breast_age"] != NEVER),
        "ovarian": ("ovarian_age", records["ovarian_age"] != NEVER),
        "prostate": ("prostate_age", records["prostate_age"] != NEVER),
        "pancreatic": ("pancreatic_age", records["pancreatic_age"] != NEVER),
        "er_negative": ("ER", records["markers"][:, 0] == NEGATIVE),
        "triple_negative": ("HER2", (records["markers"][:, :3] == NEGATIVE).all(axis=1)),
    }
    history |= {
        f"relatives_{name}": close @ has for name, (role, has) in optional.items() if role in recorded
    }
    if any(gene in recorded for gene in GENES):
        history |= {"relatives_test_positive": close @ carrier, "relatives_test_negative": close @ cleared}
        if own_tests:
            history |= {"own_test_positive": carrier[targets], "own_test_negative": cleared[targets]}
    if "ashkenazi" in recorded:
        history["ashkenazi_ancestry"] = (close @ records["ashkenazi"] > 0) | records["ashkenazi"][targets]
    return pd.DataFrame(history, dtype=float)


def _relatives(records: Records, targets: Ints) -> list[csr_array]:
    """Targets × people: parents, full siblings, children, second-degree relatives and first cousins."""
    count = len(records)
    up = parent_matrix(records)
    down = up.T.tocsr()
    born = np.flatnonzero(records["mother"] != NOBODY)
    couple = pd.factorize(records["mother"][born].astype(np.int64) * count + records["father"][born])[0]
    sibship = _indicator(born, couple, (count, count))

    def siblings_of(people: csr_array) -> csr_array:
        return (people @ sibship @ sibship.T - people > 0).astype(float)

    herself = _indicator(np.arange(len(targets)), targets, (len(targets), count))
    parents, siblings, children = herself @ up, siblings_of(herself), herself @ down
    aunts, half_siblings = siblings_of(parents), (parents @ down == 1).astype(float)
    second_degree = parents @ up + aunts + half_siblings + siblings @ down + children @ down
    return [
        parents,
        siblings,
        children,
        _only_others(second_degree, targets),
        _only_others(aunts @ down, targets),
    ]


def _indicator(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_array:
    ones: Floats = np.ones(len(rows))
    return csr_array((ones, (rows, columns)), shape)


def _only_others(paths: csr_array, targets: Ints) -> csr_array:
    """With related parents, one relative lies at the end of two paths, and a woman is her own cousin."""
    rows, people = paths.nonzero()
    other = people != targets[rows]
    return _indicator(rows[other], people[other], paths.shape)
