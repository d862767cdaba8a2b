"""The text of a BOADICEA v4 or CanRisk file, as a standard pedigree table."""

import re
from collections import Counter
from typing import NamedTuple

import pandas as pd

from riskbench.datasets.pedigree.family import GENES, MARKERS, ONSETS
from riskbench.datasets.readers.layout import check_size
from riskbench.errors import InputError

_PERSON = ("family", "name", "target", "id", "father", "mother", "sex", "twin", "dead", "age", "birth_year")
COMMON = (*_PERSON, *ONSETS, "ashkenazi")
_FIRST_FIVE = ("BRCA1", "BRCA2", "PALB2", "ATM", "CHEK2")
_CANRISK_2 = (*_FIRST_FIVE, "BARD1", "RAD51D", "RAD51C", "BRIP1")
BOADICEA = "BOADICEA 4"
GENES_BY_FORMAT = {
    BOADICEA: _FIRST_FIVE,
    "CanRisk 1": (*_FIRST_FIVE, "RAD51D", "RAD51C", "BRIP1"),
    "CanRisk 2": _CANRISK_2,
    "CanRisk 3": _CANRISK_2,
    "CanRisk 4": (*_CANRISK_2, "HOXB13"),
}
_FIRST_LINE = re.compile(
    r"\s*(?:##\s*(canrisk)|boadicea import pedigree file format)(?![^\s\d])\s*([\d.]*)", re.I
)
_ANY_GENE = re.compile("|".join(GENES_BY_FORMAT["CanRisk 4"]))


class Parsed(NamedTuple):
    frame: pd.DataFrame
    """Text, with `problem` filled for a line that can't be split into its fields."""
    remarks: dict[str, tuple[str, ...]]
    """By family."""


def opens_like_pedigree(text: str) -> bool:
    return _FIRST_LINE.match(text) is not None


def parse(text: str) -> Parsed:
    """A family is a run of lines with one `FamID`. A label that comes back gets a number, as `A (2)`."""
    check_size(text.count("\n"), len(COMMON) + len(GENES) + len(MARKERS))
    if not opens_like_pedigree(text):
        raise InputError("it does not begin with '##CanRisk' or 'BOADICEA import pedigree file format'.")
    people: list[dict[str, str]] = []
    remarks: dict[str, set[str]] = {}
    uses: Counter[str] = Counter()
    layout, label, family, has_factors = "", None, "", False
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not (fields := line.split()):
            continue
        if version := _FIRST_LINE.match(line):
            layout, label = _layout(version, f"line {number}"), None
        elif fields[0].lower().lstrip("#") == "famid":
            _check_gene_order(line, layout, f"line {number}")
        elif fields[0].startswith("##"):
            if "=" in line:
                label, has_factors = None, True
        else:
            if fields[0] != label:
                label = fields[0]
                uses[label] += 1
                family = label if uses[label] == 1 else f"{label} ({uses[label]})"
                remarks[family] = (
                    {"the file's risk factors and polygenic scores are not used"} if has_factors else set()
                )
                has_factors = False
            people.append(person := _person(fields, layout) | {"family": family})
            if person.get("BRIP1", "").upper().endswith("P") or "H" in person.get("HOXB13", "").upper():
                remarks[family].add("a positive test of BRIP1 or HOXB13 is not used")
    if not people:
        raise InputError("it has a header but no people. Add one line for each person.")
    frame = pd.DataFrame(people)
    columns = [*COMMON, *(gene for gene in GENES if gene in frame), *MARKERS, "problem"]
    return Parsed(
        frame.reindex(columns=columns).astype(str).fillna(""),
        {key: tuple(sorted(each)) for key, each in remarks.items()},
    )


def _layout(version: re.Match[str], where: str) -> str:
    layout = f"{'CanRisk' if version[1] else 'BOADICEA'} {version[2].removesuffix('.0')}"
    if layout not in GENES_BY_FORMAT:
        raise InputError(
            f"{where}: the format {layout[:30]!r} is not read. Save it as {', '.join(GENES_BY_FORMAT)}."
        )
    return layout


def _check_gene_order(line: str, layout: str, where: str) -> None:
    """Fields are read by position, so a header that disagrees would put results under the wrong gene."""
    named = tuple(dict.fromkeys(_ANY_GENE.findall(line.upper())))
    if named != GENES_BY_FORMAT[layout]:
        raise InputError(
            f"{where}: the gene columns are {', '.join(named) or 'missing'}, but {layout} has "
            f"{', '.join(GENES_BY_FORMAT[layout])}. Correct the columns, or the version in the first line."
        )


def _person(fields: list[str], layout: str) -> dict[str, str]:
    genes = GENES_BY_FORMAT[layout]
    person, rest = dict(zip(COMMON, fields, strict=False)), fields[len(COMMON) :]
    if layout == BOADICEA:
        expected = 2 * len(genes) + len(MARKERS)
        tests = [f"{kind}:{result}" for kind, result in zip(rest[::2], rest[1::2], strict=False)]
        markers = rest[-len(MARKERS) :]
    else:
        expected, tests, markers = len(genes) + 1, rest, "".join(rest[-1:]).split(":")
    if len(rest) != expected:
        return person | {"problem": f"a line does not have the {len(COMMON) + expected} fields of {layout}"}
    if len(markers) != len(MARKERS):
        return person | {"problem": f"a line's last field is not {':'.join(MARKERS)}"}
    return person | dict(zip(genes, tests, strict=False)) | dict(zip(MARKERS, markers, strict=True))
