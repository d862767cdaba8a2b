"""Pedigree files, as datasets and as targets to score."""

from pathlib import Path

import pandas as pd

from riskbench.arrays import Objects
from riskbench.datasets.source import Source


def is_pedigree_file(path: str | Path) -> bool:
    """Whether the file opens as a BOADICEA or CanRisk file does, whatever its name."""
    with Path(path).open("rb") as file:
        return file.read(10).lower().startswith((b"##canrisk", b"boadicea"))


def read_pedigree_file(path: str | Path) -> Source:
    """A BOADICEA v4 or CanRisk 1-4 file as a plain table of people, with the settings of a dataset."""
    raise NotImplementedError


def read_targets(path: str | Path) -> tuple[pd.DataFrame, Objects]:
    """One row for each target of a pedigree file or a standard pedigree table, and `Patients.families`.

    Each is seen at her present age with her own history. One in a bad family gets the reason when scored.
    """
    raise NotImplementedError
