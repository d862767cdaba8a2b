"""The two settings files: the coordinator's study, and a site's data."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, model_validator

from riskbench.benchmarks.suite_file import read_toml
from riskbench.datasets.audit import audit
from riskbench.datasets.build import build_cohort, load_source
from riskbench.datasets.cohort import Cohort
from riskbench.datasets.spec import DatasetSpec
from riskbench.errors import InputError, located
from riskbench.estimators.federation.learner import federable
from riskbench.federated.keys import NAME
from riskbench.schema import OneOrMore, Settings

Name = Annotated[str, Field(pattern=f"^{NAME}$")]
Read = TypeVar("Read", bound=Settings)


class EstimatorSpec(Settings):
    use: str | None = None
    """`logistic` or `bayes_net`. By default, the table's name."""
    federate: Literal["exact", "average"] = "exact"
    params: dict[str, Any] = Field(default_factory=dict)
    predictors: Annotated[OneOrMore[str], Field(min_length=1)] | None = None
    """By default, all that the sites offer."""


class Study(Settings):
    train: OneOrMore[Name] = Field(default_factory=list)
    held_out: OneOrMore[Name] = Field(default_factory=list)
    estimators: Annotated[dict[Name, EstimatorSpec], Field(min_length=1)]

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if not self.train:
            raise ValueError('it needs the sites to learn from, as in train = ["north", "south"].')
        sites = [*self.train, *self.held_out]
        if twice := [site for site in sites if sites.count(site) > 1]:
            raise ValueError(f"the site {twice[0]!r} is named twice. A site either trains or is held out.")
        for label, spec in self.estimators.items():
            federable(spec.use or label, spec.params)
        return self


def read_cohort(path: Path) -> Cohort:
    """A site's patients, from a file that holds the keys of one dataset."""

    spec = read_settings(path, DatasetSpec)
    if not spec.predictors:
        raise InputError(f"{path} has no `predictors`. List them: a site offers no column that is not named.")
    files = spec.files and {name: path.parent / file for name, file in spec.files.items()}
    spec = spec.model_copy(update={"file": spec.file and path.parent / spec.file, "files": files})
    with located(path.name):
        cohort = build_cohort(path.stem, spec, load_source(spec))
        cohort.about["remarks"] += audit(cohort, cohort.predictors, spec.accept)
    return cohort


def read_settings(path: Path, schema: type[Read]) -> Read:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    with located(path.name):
        return schema.checked(read_toml(path))
