"""Pedigree files, as datasets and as targets to score."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from riskbench.arrays import Bools, Objects
from riskbench.datasets.pedigree import canrisk
from riskbench.datasets.pedigree.checks import check, check_official_rules
from riskbench.datasets.pedigree.family import GENES, MARKERS, NEVER, ONSETS, Target, split_families
from riskbench.datasets.pedigree.people import OPTIONAL, REQUIRED, People
from riskbench.datasets.readers import CellReader, read_table
from riskbench.datasets.readers.content import read_content
from riskbench.datasets.readers.files import require_file
from riskbench.datasets.source import Source
from riskbench.datasets.text import decode
from riskbench.errors import InputError, located


def is_pedigree_file(path: str | Path) -> bool:
    """Whether the file opens as a BOADICEA or CanRisk file does, whatever its name."""
    require_file(Path(path))
    with Path(path).open("rb") as file, suppress(InputError):
        return canrisk.opens_like_pedigree(decode(file.read(100)))
    return False


def read_pedigree_file(path: str | Path) -> Source:
    """A BOADICEA v4 or CanRisk 1-4 file as a plain table of people, with the settings of a dataset."""
    text, people, is_target, _ = _read_official(path)
    records = people.records

    def known(years: np.ndarray) -> np.ndarray:
        return np.where(years > 0, years, np.nan)

    def identifier(column: str) -> pd.Series:
        return (text["family"] + "/" + text[column]).mask(text[column] == "0")

    genes = [gene for gene in GENES if gene in text]
    affected = records["breast_age"] != NEVER
    is_twin = np.bincount(records["twin"])[records["twin"]] > 1
    roles = {
        **{column: identifier(column) for column in ("father", "mother")},
        "sex": text["sex"],
        "twin": np.where(is_twin, records["twin"] + 1, 0),
        **{column: known(records[column]) for column in ("birth_year", "age", *ONSETS[1:])},
        **{column: records[column].astype(int) for column in ("dead", "ashkenazi")},
        "problem": pd.Series(people.problems[people.family]).replace("", None),
    }
    frame = pd.DataFrame(
        {
            "family": text["family"],
            "id": identifier("id"),
            "target": is_target.astype(int),
            "breast_cancer": affected.astype(int),
            # Ages are completed years, so one diagnosed at 70 was not diagnosed by her 70th birthday.
            "end_age": known(np.where(affected, records["breast_age"], records["age"])) + 0.5,
            **roles,
            **{
                column: text[column].mask(text[column].isin(["0", "0:0", ""]))
                for column in (*genes, *MARKERS)
            },
        }
    )
    pedigree = {name: name for name in roles} | {
        "targets": "target == 1",
        "male_outcome": "breast",
        "tests": {gene: gene for gene in genes},
        "markers": {marker: marker for marker in MARKERS},
    }
    timing = {"outcome": "breast_cancer", "time": "end_age", "time_unit": "years", "horizon": 70}
    return Source(frame, timing | {"id": "id", "group": "family", "ignore": ["target"], "pedigree": pedigree})


def read_targets(path: str | Path) -> tuple[pd.DataFrame, Objects]:
    """One row for each target of a pedigree file or a standard pedigree table, and `Patients.families`.

    Each is seen at her present age with her own history. One in a bad family gets the reason when scored.
    """
    read = _read_official if is_pedigree_file(path) else _read_standard
    frame, people, is_target, remarks = read(path)
    families, position = split_families(people.records, people.family, people.problems, remarks)
    # A bad family keeps a row even if its target can't be found, or it would vanish without a word.
    first = np.unique(people.family, return_index=True)[1]
    lost = (people.problems != "") & ~np.isin(np.arange(len(families)), people.family[is_target])
    rows = np.union1d(np.flatnonzero(is_target), first[lost])
    if not len(rows):
        raise InputError(f"{path} has no target. Put 1 in the column 'target' for those to be scored.")
    targets = [Target(families[people.family[row]], int(position[row])) for row in rows]
    return frame.iloc[rows].reset_index(drop=True), np.array(targets, object)


_Read = tuple[pd.DataFrame, People, Bools, list[tuple[str, ...]]]


def _read_official(path: str | Path) -> _Read:
    with located(Path(path).name):
        frame, remarks = canrisk.parse(decode(read_content(Path(path))))
    people, is_target = _people(frame, {name: name for name in frame})
    check_official_rules(people, is_target)
    return frame.drop(columns="problem"), people, is_target, list(remarks.values())


def _read_standard(path: str | Path) -> _Read:
    frame = read_table(path)
    by_lower = {str(name).strip().lower().replace(" ", "_"): name for name in frame}
    columns = {name: by_lower[name.lower()] for name in (*REQUIRED, *OPTIONAL) if name.lower() in by_lower}
    if absent := [name for name in (*REQUIRED, "age", "breast_age") if name not in columns]:
        raise InputError(
            f"{path} is neither a BOADICEA or CanRisk file nor a table with the column {absent[0]!r}. "
            f"A pedigree table needs {', '.join(REQUIRED)}, age and breast_age."
        )
    cells = CellReader(frame)
    people, is_target = _people(
        pd.DataFrame({name: cells.identifiers(name) for name in columns.values()}), columns
    )
    people.estimate_birth_years()
    unused = [name for name in frame if name not in columns.values() and str(name).lower() != "name"]
    remarks = (f"these columns are not used: {', '.join(map(str, unused))}",) if unused else ()
    return frame, people, is_target, [remarks] * len(people.problems)


def _people(frame: pd.DataFrame, columns: dict[str, str]) -> tuple[People, Bools]:
    people = People(frame, columns)
    is_target = people.flags("target") if "target" in columns else np.ones(len(frame), bool)
    people.settle_ages()
    check(people)
    return people, is_target
