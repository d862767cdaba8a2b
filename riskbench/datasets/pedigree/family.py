"""A family as one array of records, and a target: a member whose risk is wanted."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import chain, pairwise, repeat
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from riskbench.arrays import Bools, Ints
from riskbench.datasets.pedigree.roles import Gene, Marker

GENES: tuple[str, ...] = get_args(Gene)
MARKERS: tuple[str, ...] = get_args(Marker)
ONSETS = ("breast_age", "second_breast_age", "ovarian_age", "prostate_age", "pancreatic_age")

NOBODY = -1
MALE, FEMALE = 1, 2
NEGATIVE, POSITIVE, DIRECT_NEGATIVE = 1, 2, 3
NEVER, AGE_UNKNOWN = -1, -2
"""In place of an age at diagnosis."""
USUAL_BIRTH_YEAR = 1955
"""For data without years of birth: the decade of the default incidence rates."""

RECORD = np.dtype(
    [
        ("father", "<i4"),  # positions among the records, or NOBODY
        ("mother", "<i4"),
        ("twin", "<i4"),  # the first of her identical siblings, or else herself
        ("birth_year", "<i2"),  # from here on, 0 is unknown
        ("sex", "i1"),
        ("age", "i1"),
        ("dead", "?"),
        ("ashkenazi", "?"),
        ("tests", "i1", len(GENES)),
        ("markers", "i1", len(MARKERS)),
        *((onset, "i1") for onset in ONSETS),
    ]
)
LINKS = ("father", "mother", "twin")
Records = NDArray[Any]


def blank_records(count: int) -> Records:
    """Unrelated people of whom nothing is known."""
    records = np.zeros(count, RECORD)
    records["father"] = records["mother"] = NOBODY
    records["twin"] = np.arange(count)
    for onset in ONSETS:
        records[onset] = NEVER
    return records


def has_cancer(records: Records) -> Bools:
    return np.any([records[onset] != NEVER for onset in ONSETS], axis=0)


@dataclass(frozen=True, eq=False)
class Family:
    records: Records
    problem: str = ""
    """Why it can't be scored, if so."""
    remarks: tuple[str, ...] = ()
    """What its file held that no model uses."""

    def digest(self) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        return blake2b(self.records.tobytes() + self.problem.encode(), digest_size=16).hexdigest()


def split_families(
    records: Records, family: Ints, problems: Iterable[str] = (), remarks: Iterable[tuple[str, ...]] = ()
) -> tuple[list[Family], Ints]:
    """From records whose links span a whole table: the families by code, and each one's position in hers."""
    order = np.argsort(family, kind="stable")
    bounds = np.r_[0, np.cumsum(np.bincount(family))]
    position = np.empty(len(order), int)
    position[order] = np.arange(len(order)) - bounds[family[order]]
    records = records[order]
    for link in LINKS:
        records[link] = np.where(records[link] == NOBODY, NOBODY, position[records[link]])
    parts = (records[start:end] for start, end in pairwise(bounds))
    return list(map(Family, parts, chain(problems, repeat("")), chain(remarks, repeat(())))), position


@dataclass(frozen=True, eq=False, slots=True)
class Target:
    """An item of `Patients.families`. Relatives share one `Family`, so read her record by `own_records`."""

    family: Family
    position: int
    start_age: int | None = None
    """The age at which she is seen, healthy. None: at her present age, with her own history."""
    own_tests: bool = True

    def digest(self) -> str:
        return f"{self.family.digest()}:{self.position}:{self.start_age}:{self.own_tests:d}"


def own_records(targets: list[Target]) -> Records:
    """What a model may know of each target herself."""
    seen = np.array([target.family.records[target.position] for target in targets], RECORD)
    start_age = np.array([target.start_age or 0 for target in targets])
    masked = start_age > 0
    seen["age"][masked] = start_age[masked]
    seen["dead"][masked] = False
    seen["markers"][masked] = 0
    for onset in ONSETS:
        seen[onset][masked] = NEVER
    seen["tests"][[not target.own_tests for target in targets]] = 0
    return seen
