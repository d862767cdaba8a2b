"""Handing the table of all people to the pedigree code, and taking the targets back."""

import numpy as np
import pandas as pd

from riskbench.arrays import Objects
from riskbench.datasets.endpoint import Endpoint
from riskbench.datasets.pedigree.targets import attach_families
from riskbench.datasets.selection import Selection
from riskbench.datasets.variables import Variables
from riskbench.errors import InputError
from riskbench.metrics.outcome import EVENT


def attach_pedigrees(
    variables: Variables, endpoint: Endpoint, selection: Selection
) -> tuple[Objects, dict[str, pd.Series]]:
    """Each target's family and her family-history predictors, by row of the input."""
    spec = variables.spec
    assert spec.pedigree is not None and endpoint.time is not None
    if spec.time_unit != "years":
        raise InputError('With a `pedigree`, `time` and `horizon` are ages. Set `time_unit` to "years".')
    links = filter(
        None, (spec.id, spec.group, spec.pedigree.father, spec.pedigree.mother, spec.pedigree.twin)
    )
    people = {name: variables.identifiers(name).astype("category") for name in links}
    for name in spec.pedigree.columns().values():
        if name not in people:
            people[name] = variables.column(
                name, "numeric" if name == spec.pedigree.birth_year else "categorical"
            )
    attached = attach_families(
        pd.DataFrame(people),
        spec.pedigree,
        id=spec.id,
        group=spec.group,
        affected=np.where(endpoint.codes < 0, np.nan, endpoint.status == EVENT),
        end_age=endpoint.time,
        is_target=selection.kept,
    )
    if taken := [name for name in attached.predictors if name in variables.names and name not in people]:
        raise InputError(f"The column {taken[0]!r} has the name of a family-history predictor. Rename it.")
    selection.keep_only(attached.rows, attached.left_out)
    families = np.empty(variables.rows, dtype=object)
    families[attached.rows] = attached.families
    return families, dict(attached.predictors.set_axis(attached.rows).reindex(range(variables.rows)).items())
