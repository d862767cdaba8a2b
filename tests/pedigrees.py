"""Small families, typed as standard pedigree tables."""

from pathlib import Path

import pandas as pd

from riskbench.datasets.pedigree.formats import read_targets
from riskbench.estimators.clinical.pedigree.score import PedigreeScore

DATA = Path(__file__).parent / "data" / "pedigree"


def person(id, sex, father="", mother="", **known):
    return {
        "id": id,
        "sex": sex,
        "father": father,
        "mother": mother,
        "target": 0,
        "age": "",
        "breast_age": "",
        **known,
    }


def trio(mother=None, **target):
    """A healthy target of 40 and her parents."""
    return [
        person("t", "F", "f", "m", **{"target": 1, "age": 40, "birth_year": 1980, **target}),
        person("m", "F", **(mother or {})),
        person("f", "M"),
    ]


def targets_of(people, folder):
    path = folder / "people.csv"
    pd.DataFrame(people, dtype=object).to_csv(path, index=False)
    return read_targets(path)[1]


def score(targets, horizon=None, **params):
    return PedigreeScore(**params).risk(pd.DataFrame(index=range(len(targets))), horizon, targets)
