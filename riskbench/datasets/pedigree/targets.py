"""From a table of all people to a cohort of targets, each with her family."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from riskbench.arrays import Bools, Floats, Ints, Objects
from riskbench.datasets.pedigree.checks import check
from riskbench.datasets.pedigree.family import (
    AGE_UNKNOWN,
    FEMALE,
    MALE,
    NEVER,
    ONSETS,
    Target,
    split_families,
)
from riskbench.datasets.pedigree.history import family_history
from riskbench.datasets.pedigree.people import People
from riskbench.datasets.pedigree.roles import PedigreeRoles
from riskbench.errors import InputError


class Attached(NamedTuple):
    rows: Ints
    """The positions in the table, ascending, of the people who become the cohort."""
    families: Objects
    """A `Target` for each of them, for `Patients.families`. Each has a `digest()`."""
    predictors: pd.DataFrame
    """Their family history as numbers, for the learners. The index runs from 0."""
    left_out: dict[str, int]
    """Reason → the number of targets left out for it."""
    used_columns: tuple[str, ...]
    """The columns with a pedigree role, `id` and `group` among them. They may reach no model."""


def attach_families(
    frame: pd.DataFrame,
    roles: PedigreeRoles,
    *,
    id: str | None,
    group: str | None,
    affected: Floats,
    end_age: Floats,
    is_target: Bools,
) -> Attached:
    """See every target at `roles.start_age`, with her relatives' histories and none of her own.

    `frame` holds all people, before any exclusion, as floats and pandas categories. `id` and `group` name
    the columns of the person and the family; None is refused. `affected` is 1 for breast cancer, 0 for none
    and NaN for unknown; `end_age` is the age in years at diagnosis or last contact, or NaN. `is_target` is
    the value of `roles.targets` (all true without one), less any rows that the caller excludes.
    """
    if id is None or group is None:
        raise InputError("A dataset with a `pedigree` needs `id` (the person) and `group` (her family).")
    columns = {"id": id, "family": group, **roles.columns()}
    people = _read_people(frame, columns, roles.male_outcome, affected, end_age)
    rows, left_out = _select(people, roles.start_age, affected, end_age, is_target)

    families, position = split_families(people.records, people.family, people.problems)
    targets = [
        Target(families[family], at, roles.start_age, roles.own_tests)
        for family, at in zip(people.family[rows].tolist(), position[rows].tolist(), strict=True)
    ]
    from_outcome = {"breast": "male_breast", "prostate": "prostate_age"}.get(roles.male_outcome or "", "")
    predictors = family_history(people.records, rows, {*columns, from_outcome}, roles.own_tests)
    if taken := [name for name in predictors if name in frame]:
        raise InputError(f"The column {taken[0]!r} has the name of a family-history predictor. Rename it.")
    return Attached(rows, np.array(targets, object), predictors, left_out, tuple(columns.values()))


def _read_people(
    frame: pd.DataFrame, columns: dict[str, str], male_outcome: str | None, affected: Floats, end_age: Floats
) -> People:
    """Everyone's record, with the dataset's outcome written into it."""
    people = People(frame, columns)
    records = people.records
    man, case = records["sex"] == MALE, affected == 1
    if male_outcome is None and (man & case).any():
        raise InputError(
            f"The outcome is set for {(man & case).sum():,} of the men. Say what it means in a man: in "
            '`pedigree`, set male_outcome to "breast", "prostate" or "ignore".'
        )
    age = people.whole_years(end_age, "the age at diagnosis or last contact")
    onset = np.where(age > 0, age, AGE_UNKNOWN)
    breast = case & ((records["sex"] == FEMALE) | (man & (male_outcome == "breast")))
    prostate = case & man & (male_outcome == "prostate")
    records["breast_age"][breast], records["prostate_age"][prostate] = onset[breast], onset[prostate]
    records["second_breast_age"][~breast], records["markers"][~breast] = NEVER, 0

    # Years count as free of cancer only where the outcome says so.
    unknown = np.isnan(affected) & (~man | (male_outcome in ("breast", "prostate")))
    followed = np.max([np.where(unknown, 0, age), *(records[each] for each in ONSETS)], axis=0)
    use_outcome = unknown | (records["age"] == 0) | ((affected == 0) & (age > 0))
    records["age"][use_outcome] = followed[use_outcome]
    people.settle_ages()
    check(people)
    people.estimate_birth_years()
    return people


def _select(
    people: People, start_age: int, affected: Floats, end_age: Floats, is_target: Bools
) -> tuple[Ints, dict[str, int]]:
    problem = people.problems[people.family]
    conditions = {
        "not a woman": people.records["sex"] != FEMALE,
        "outcome or age unknown": np.isnan(affected) | np.isnan(end_age),
        f"diagnosed before age {start_age}": (affected == 1) & (end_age < start_age),
        f"not followed to age {start_age}": end_age < start_age,
    }
    kept = is_target & (problem == "")
    left_out = dict(Counter(f"in a family set aside: {reason}" for reason in problem[is_target & ~kept]))
    for reason, applies in conditions.items():
        if count := int((kept & applies).sum()):
            left_out[reason] = count
        kept &= ~applies
    if not kept.any():
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        raise InputError(f"The pedigree has no target left: {reasons or 'no row meets `targets`'}.")
    return np.flatnonzero(kept), left_out
