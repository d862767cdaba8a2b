"""From a table of all people to a cohort of targets, each with her family."""

from typing import NamedTuple

import pandas as pd

from riskbench.arrays import Bools, Floats, Ints, Objects
from riskbench.datasets.pedigree.roles import PedigreeRoles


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
    raise NotImplementedError
