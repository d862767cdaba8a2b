"""Many targets at once: each family is peeled one time, whatever the number of its targets."""

from collections.abc import Iterator

import numpy as np

from riskbench.arrays import Floats
from riskbench.datasets.pedigree.family import RECORD, Family, Records, Target
from riskbench.estimators.clinical.pedigree.evidence import evidence
from riskbench.estimators.clinical.pedigree.model import Model
from riskbench.estimators.clinical.pedigree.peeling import Peeled, peel

BATCH_PEOPLE = 4_000


def batches(targets: list[Target]) -> Iterator[list[int]]:
    """The rows of whole families that have no known problem, few enough at a time to bound memory."""
    batch, people = [], 0
    for family, rows in _by_family(targets).items():
        if not family.problem:
            batch += rows
            people += len(family.records)
        if people >= BATCH_PEOPLE:
            yield batch
            batch, people = [], 0
    if batch:
        yield batch


def peel_targets(
    model: Model, targets: list[Target], relative_hazard: dict[Family, Floats] | None = None
) -> Peeled:
    """`relative_hazard` multiplies the breast cancer hazard of each family's members."""
    by_family = _by_family(targets)
    everyone = np.frombuffer(b"".join(family.records.tobytes() for family in by_family), RECORD)
    scale = None if relative_hazard is None else np.concatenate([relative_hazard[each] for each in by_family])
    factors, start = evidence(model, everyone, scale), 0
    count = len(targets)
    result = Peeled(np.empty((count, model.inheritance.states)), np.empty(count), np.empty(count, object))
    for family, rows in by_family.items():
        end = start + len(family.records)
        peeled = peel(model, family.records, factors[start:end], [targets[row].position for row in rows])
        result.prior[rows], result.log_likelihood[rows], result.problem[rows] = peeled
        start = end
    return result


def posterior(model: Model, peeled: Peeled, own: Records) -> tuple[Floats, Floats]:
    """With her own record as the model may see it: targets × classes × levels, and the log-likelihood."""
    joint = model.inheritance.by_class(peeled.prior * evidence(model, own))
    total = joint.sum(axis=(1, 2))
    with np.errstate(divide="ignore", invalid="ignore"):
        return joint / total[:, None, None], peeled.log_likelihood + np.log(total)


def _by_family(targets: list[Target]) -> dict[Family, list[int]]:
    rows: dict[Family, list[int]] = {}
    for row, target in enumerate(targets):
        rows.setdefault(target.family, []).append(row)
    return rows
