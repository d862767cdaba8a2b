"""The two settings files: the coordinator's study, and a site's data."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, ValidationError, model_validator

from riskbench.datasets.build import build_cohort, load_source
from riskbench.datasets.cohort import Cohort
from riskbench.datasets.spec import DatasetSpec
from riskbench.errors import InputError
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
    train: Annotated[OneOrMore[Name], Field(min_length=1)]
    held_out: OneOrMore[Name] = Field(default_factory=list)
    estimators: Annotated[dict[Name, EstimatorSpec], Field(min_length=1)]

    @model_validator(mode="after")
    def _can_run(self) -> Self:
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
    return build_cohort(path.stem, spec, load_source(spec))


def read_settings(path: Path, schema: type[Read]) -> Read:
    try:
        return schema.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{key}: " for key in problem["loc"])
        raise InputError(f"{path}: {where}{problem['msg'].removeprefix('Value error, ')}") from None
