"""The estimator `pedigree`. It is not the BOADICEA or CanRisk program."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from riskbench.arrays import Bools, Floats, Objects
from riskbench.datasets.pedigree.family import (
    FEMALE,
    GENES,
    NEVER,
    POSITIVE,
    Family,
    Records,
    Target,
    has_cancer,
    own_records,
)
from riskbench.datasets.pedigree.roles import Gene
from riskbench.errors import InputError
from riskbench.estimators.clinical.horizon import AgeInterval
from riskbench.estimators.clinical.inputs import Eligibility
from riskbench.estimators.clinical.pedigree.evidence import OTHER_BREAST, breast_risk, is_dated
from riskbench.estimators.clinical.pedigree.model import Model
from riskbench.estimators.clinical.pedigree.parameters import AGES, read_incidence, table
from riskbench.estimators.clinical.pedigree.posterior import batches, peel_targets, posterior
from riskbench.estimators.score import Risks, Score

ADULT = 20
Share = Annotated[float, Field(ge=0, le=1)]


class PedigreeSettings(AgeInterval):
    variant: Literal["core", "extended"] = "extended"
    """`core` has BRCA1 and BRCA2. `extended` adds PALB2, CHEK2, ATM, BARD1, RAD51C and RAD51D."""
    until_age: Annotated[float, Field(gt=0, le=AGES)] | None = None
    """The age to look ahead to, where the data has no horizon. Default: 80."""
    incidence: Path | None = None
    """A CSV file of the population's rates, relative to the suite file.
    Default: England's, for people born in the 1950s."""
    sensitivity: Share | dict[Gene, Share] | Annotated[int, Field(ge=2018, le=2026)] = 2021
    """Of a mutation search: the values of 2018, 2021 or 2026, one share for all genes, or shares by gene."""


class PedigreeScore(Score):
    """A woman's chance of breast cancer, and of carrying each gene, from her family tree."""

    def __init__(self, **params: Any) -> None:
        self.settings = settings = PedigreeSettings.checked(params)
        incidence = None if settings.incidence is None else read_incidence(settings.incidence)
        self.model = Model(settings.variant, incidence, _sensitivity(settings))

    @property
    def inputs(self) -> dict[str, Any]:
        return {}

    def describe(self) -> str:
        interval = self.settings.describe_interval()
        return f"BOADICEA-structure model ({self.settings.variant}): breast cancer{interval}"

    def risk(self, inputs: pd.DataFrame, horizon_years: Floats | None, families: Objects | None) -> Risks:
        if families is None:
            raise InputError(
                "The score 'pedigree' needs family data: a pedigree file, or a dataset with `pedigree`."
            )
        targets: list[Target] = list(families)
        own = own_records(targets)
        age = own["age"].astype(float)
        until, _ = self.settings.end_ages(age, np.full(len(own), float(AGES)), horizon_years, families)

        problem = np.array([target.family.problem for target in targets], object)
        names = [*(f"p_{gene}" for gene in self.model.genes), "log_likelihood"]
        future = ["risk", "risk_5_years", "risk_10_years", "risk_20_to_80"]
        columns = {name: np.full(len(own), np.nan) for name in (*names, *future)}
        for rows in batches(targets):
            problem[rows], values = self._score([targets[row] for row in rows], own[rows], until[rows])
            for name, column in zip(columns, values, strict=True):
                columns[name][rows] = column

        eligible = _eligibility(own, until, problem)
        for name in names:
            columns[name][problem != ""] = np.nan
        for name in future:
            columns[name][~eligible.passed] = np.nan
        risks = eligible.risks(eligible.keep(columns.pop("risk")), remarks=self._remarks(targets, own))
        return replace(risks, extra=columns)

    def _score(self, targets: list[Target], own: Records, until: Floats) -> tuple[Objects, list[Floats]]:
        model = self.model
        peeled = peel_targets(model, targets)
        chances, log_likelihood = posterior(model, peeled, own)
        contradictory = (peeled.problem == "") & (np.isneginf(log_likelihood) | np.isnan(chances[:, 0, 0]))
        peeled.problem[contradictory] = "the family's data can't all be true: check its gene tests and twins"

        had_cancer = own["breast_age"] != NEVER
        scale = np.where(had_cancer, OTHER_BREAST, 1.0)
        ends = (until, own["age"] + 5.0, own["age"] + 10.0)
        risks = [breast_risk(model, own, chances, end, scale) for end in ends]

        young = own.copy()
        young["age"] = ADULT
        lifetime = breast_risk(
            model, young, posterior(model, peeled, young)[0], np.full(len(own), AGES), scale
        )
        carriers = np.minimum(chances[:, 1:].sum(axis=2).T, 1)  # rounding can pass 1
        return peeled.problem, [*carriers, log_likelihood, *risks, np.where(had_cancer, np.nan, lifetime)]

    def _remarks(self, targets: list[Target], own: Records) -> dict[str, Bools]:
        def of_family(family: Family) -> Iterator[str]:
            records = family.records
            yield from family.remarks
            if (has_cancer(records) & ~is_dated(records)).any():
                yield "a relative's cancer is not used, for want of an age, a year of birth or a sex"
            if (records["tests"][:, len(self.model.genes) :] == POSITIVE).any():
                yield 'a positive test is not used, since its gene needs variant = "extended"'

        remarks = {"has had breast cancer: the risk is that of the other breast": own["breast_age"] != NEVER}
        by_family = {
            family: list(of_family(family)) for family in dict.fromkeys(each.family for each in targets)
        }
        for row, target in enumerate(targets):
            hidden = not target.own_tests and target.family.records["tests"][target.position].any()
            for text in by_family[target.family] + ["her own gene tests are hidden: see `own_tests`"] * bool(
                hidden
            ):
                if text not in remarks:
                    remarks[text] = np.zeros(len(targets), bool)
                remarks[text][row] = True
        return remarks


def _eligibility(own: Records, until: Floats, problem: Objects) -> Eligibility:
    eligible = Eligibility(len(own))
    for reason in pd.unique(problem[problem != ""]):
        eligible.require(problem != reason, reason)
    eligible.require(own["sex"] == FEMALE, "the target is not a woman")
    eligible.require(is_dated(own), "the target has no age or no year of birth")
    eligible.require(~own["dead"], "the target has died")
    eligible.require(own["age"] < AGES, f"the target is {AGES} or older")
    eligible.require(own["second_breast_age"] == NEVER, "the target has had cancer of both breasts")
    other_cancer = (own["ovarian_age"] != NEVER) | (own["pancreatic_age"] != NEVER)
    eligible.require(~other_cancer, "the target has had ovarian or pancreatic cancer")
    eligible.require(until > own["age"], "the risk would end at or before the target's age")
    eligible.require(until <= AGES + 1e-6, f"the risk would run past age {AGES}, where the model ends")
    return eligible


def _sensitivity(settings: PedigreeSettings) -> Floats:
    genes, given = table("genes", settings.variant), settings.sensitivity
    usual = genes["sensitivity_2021"]
    if isinstance(given, dict):
        return np.array([given.get(gene, share) for gene, share in zip(GENES, usual, strict=False)])  # type: ignore[call-overload]
    if given <= 1:
        return np.full(len(genes), given)
    if f"sensitivity_{given}" not in genes:
        raise InputError(f"The score 'pedigree' has no sensitivities of {given}. Choose 2018, 2021 or 2026.")
    return genes[f"sensitivity_{given}"].fillna(usual).to_numpy()
