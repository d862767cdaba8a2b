"""All that does not depend on the family: hazards held to the population's incidence, and tumour types."""

import numpy as np

from riskbench.arrays import Floats, Ints
from riskbench.datasets.pedigree.family import MALE, Records
from riskbench.errors import InputError
from riskbench.estimators.clinical.pedigree.inheritance import POLYGENE_VALUE, Inheritance
from riskbench.estimators.clinical.pedigree.parameters import (
    AGES,
    DECADES,
    INCIDENCE_COLUMNS,
    OTHER_CANCERS,
    default_incidence,
    relative_risks,
    table,
)

BREAST_MALE, OVARY, PROSTATE, PANCREAS_FEMALE, PANCREAS_MALE = map(INCIDENCE_COLUMNS.index, OTHER_CANCERS)
UNTYPED, ER_POSITIVE, OTHER_ER_NEGATIVE, ER_NEGATIVE, TRIPLE_NEGATIVE, BASAL = range(6)
"""What is known of a tumour. `BASAL` + j: triple negative, with j of CK14 and CK5/6 positive."""
_BASAL_POPULATION, _BASAL_BRCA1 = (0.62, 0.24, 0.14), (0.21, 0.30, 0.49)


class Model:
    def __init__(
        self, variant: str = "core", incidence: Floats | None = None, sensitivity: Floats | None = None
    ) -> None:
        genes = table("genes", variant)
        self.genes: list[str] = list(genes["gene"])
        self.sensitivity = genes["sensitivity_2021"].to_numpy() if sensitivity is None else sensitivity
        self.inheritance = Inheritance(len(genes))
        self.founders = self.inheritance.founders(genes["freq_uk"].to_numpy())
        self.ashkenazi_founders = self.inheritance.founders(genes["freq_ashkenazi"].to_numpy())

        risks = relative_risks(variant)
        cancers = ["breast_female"] * len(DECADES) + ["breast_male", "ovary", "prostate", *["pancreas"] * 2]
        variance = _polygenic_variance(variant, risks, genes["freq_uk"].to_numpy())
        self.hazard, cases = _constrain(
            default_incidence() if incidence is None else incidence,
            np.array([risks[cancer] for cancer in cancers]),
            np.sqrt([variance.get(cancer, np.zeros(AGES)) for cancer in cancers]),
            self.inheritance.by_class(self.founders),
        )
        """Incidence column × age × class × polygenic level."""
        self.cumulative = np.pad(self.hazard.cumsum(axis=1), [(0, 0), (1, 0), (0, 0), (0, 0)])
        """The same, summed over the years before each age from 0 to 80."""
        self.pathology = _pathology(cases[: len(DECADES)])
        """Decade of birth × age at diagnosis × what is known of the tumour × class."""


def incidence_columns(records: Records) -> tuple[Ints, Ints, Ints]:
    """Each person's column for the breast, for the ovary or prostate, and for the pancreas."""
    man = records["sex"] == MALE
    decade = np.clip((records["birth_year"] - DECADES[0]) // 10, 0, len(DECADES) - 1)
    return (
        np.where(man, BREAST_MALE, decade),
        np.where(man, PROSTATE, OVARY),
        np.where(man, PANCREAS_MALE, PANCREAS_FEMALE),
    )


def _polygenic_variance(variant: str, risks: dict[str, Floats], frequencies: Floats) -> dict[str, Floats]:
    """By age. What the genes beyond `core` explain is taken out."""

    def explained(risk: Floats) -> Floats:
        share = (frequencies * (2 - frequencies))[: risk.shape[1] - 1]
        return np.log((1 - share + share * risk[:, 1:] ** 2) / (1 - share + share * risk[:, 1:]) ** 2).sum(
            axis=1
        )

    variance = {"breast_female": 4.83 - 0.05961 * np.arange(AGES), "breast_male": np.full(AGES, 1.96)}
    if variant == "core":
        return variance
    core = relative_risks("core")
    return {each: variance[each] + explained(core[each]) - explained(risks[each]) for each in variance}


def _constrain(incidence: Floats, risks: Floats, spread: Floats, founders: Floats) -> tuple[Floats, Floats]:
    """Hazards under which those still free of a cancer have its incidence, and carriers their relative risk.

    Also the relative number of cases in each class.
    """
    free = np.tile(founders, (len(incidence), 1, 1))
    hazard, cases = np.empty((*risks.shape, len(POLYGENE_VALUE))), np.empty(risks.shape)
    for age in range(AGES):
        at_risk = free.sum(axis=2)
        cases[:, age] = at_risk * risks[:, age]
        cases[:, age, 0] = at_risk.sum(axis=1) - cases[:, age, 1:].sum(axis=1)
        polygenic = np.exp(spread[:, age, None, None] * POLYGENE_VALUE)
        baseline = incidence[:, age, None] * cases[:, age] / (free * polygenic).sum(axis=2)
        hazard[:, age] = baseline[:, :, None] * polygenic
        free *= np.exp(-hazard[:, age])
    if not (cases[:, :, 0] > 0).all():
        raise InputError("With this `incidence`, carriers alone would have more cancers than the population.")
    return hazard, cases


def _pathology(cases: Floats) -> Floats:
    by_age = table("pathology").set_index("age").loc[np.maximum(np.arange(AGES), 20)]

    def by_class(
        weight: Floats, population: Floats | float, brca1: Floats | float, brca2: Floats | float
    ) -> Floats:
        """Non-carriers get the share that makes all cases together match the population."""
        share = np.empty(cases.shape)
        share[...] = np.asarray(population)[..., None]
        share[..., 1], share[..., 2] = brca1, brca2
        among_carriers = (weight * share)[..., 1:].sum(axis=-1)
        share[..., 0] = (population * weight.sum(axis=-1) - among_carriers) / weight[..., 0]
        return share

    def published(name: str) -> list[Floats]:
        return [by_age[f"{name}_{group}"].to_numpy() for group in ("population", "BRCA1", "BRCA2")]

    negative = by_class(cases, *published("er_neg"))
    triple = negative * by_class(cases * negative, *published("tn_given_er_neg"))
    basal = [
        triple * by_class(cases * triple, population, brca1, population)
        for population, brca1 in zip(_BASAL_POPULATION, _BASAL_BRCA1, strict=True)
    ]
    return np.stack([np.ones(cases.shape), 1 - negative, negative - triple, negative, triple, *basal], axis=2)
