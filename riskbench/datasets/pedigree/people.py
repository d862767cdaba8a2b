"""A table of people as records. What is wrong with one person sets aside her family, and no other."""

from collections.abc import Mapping
from unicodedata import normalize

import numpy as np
import pandas as pd

from riskbench.arrays import Bools, Floats, Ints, Objects
from riskbench.datasets.pedigree.family import (
    AGE_UNKNOWN,
    DIRECT_NEGATIVE,
    FEMALE,
    GENES,
    MALE,
    MARKERS,
    NEGATIVE,
    NEVER,
    NOBODY,
    ONSETS,
    POSITIVE,
    USUAL_BIRTH_YEAR,
    blank_records,
)
from riskbench.errors import InputError, suggest
from riskbench.limits import MAX_FAMILY_SIZE

OLDEST = 125
GENERATION_YEARS = 28
REQUIRED = ("id", "father", "mother", "sex")
OPTIONAL = ("family", "target", "birth_year", "age", *ONSETS, *GENES, *MARKERS, "twin", "ashkenazi", "dead")


def _spellings(by_code: dict[int, str]) -> dict[str, int]:
    return {"": 0} | {word: code for code, words in by_code.items() for word in words.split()}


_SEX = _spellings({0: "u unknown", FEMALE: "f female woman 2", MALE: "m male man 1"}), "F or M"
_FLAG = _spellings({0: "0 n no false", 1: "1 y yes true"}), "0 or 1"
# A bare 0 is "not done" in pedigree files, so a bare 1 is refused: a 0/1 column would lose its negatives.
_RESULTS = {0: "0 0:0 unknown untested", NEGATIVE: "n neg negative", POSITIVE: "p pos positive"}
_MARKER = _spellings(_RESULTS), "positive, negative or blank"
_TEST = (
    _MARKER[0] | _spellings({NEGATIVE: "s:n", POSITIVE: "s:p t:p", DIRECT_NEGATIVE: "t:n"}),
    "positive, negative, S:P, S:N, T:P, T:N or blank",
)


def labels(column: pd.Series) -> Objects:
    """Cells as text, blank if missing, so that the 7 of a text column equals the 7.0 of a numeric one."""
    codes, values = pd.factorize(column)
    text = [normalize("NFKC", str(value)).strip() for value in values.tolist()]
    whole = [each[:-2] if each.endswith(".0") and each[:-2].isdigit() else each for each in text]
    return np.array([*whole, ""], object)[codes]


class People:
    """`columns` maps standard names to the table's own. Links are positions in the whole table."""

    def __init__(self, frame: pd.DataFrame, columns: Mapping[str, str]) -> None:
        for role, name in columns.items():
            if name not in frame:
                raise InputError(
                    f"There is no column {name!r} for the pedigree's {role}. {suggest(name, frame)}"
                )
        self._frame, self.columns = frame, columns
        self.records = blank_records(len(frame))
        family = self._labels("family")
        self.family, names = pd.factorize(family)
        self.problems = np.full(len(names), "", object)

        given = self._labels("problem")
        self.problems[self.family[given != ""]] = given[given != ""]
        if "family" in columns:
            self.flag(family == "", f"{columns['family']!r} is blank")
        too_large = np.bincount(self.family)[self.family] > MAX_FAMILY_SIZE
        self.flag(too_large, f"the family has more than {MAX_FAMILY_SIZE:,} members")
        self._read_links()
        self._read_histories()

    def flag(self, people: Bools | Ints, reason: str) -> None:
        """Set aside these people's families. The first reason stands."""
        families = self.family[people]
        self.problems[families[self.problems[families] == ""]] = reason

    def flags(self, role: str) -> Bools:
        return self._codes(role, *_FLAG) == 1

    def whole_years(self, years: Floats, what: str, least: int = 0, most: int = OLDEST) -> Ints:
        """Completed years, 0 where unknown."""
        years = np.where(np.isnan(years), 0, years)
        wrong = (years != 0) & ((years < least) | (years >= most + 1))
        self.flag(wrong, f"a value of {what} is not a number from {least} to {most}")
        return np.where(wrong, 0, years).astype(int)

    def settle_ages(self) -> None:
        """Without an age, a person is followed to her last diagnosis. `AU` becomes her age."""
        records = self.records
        latest = np.max([records[onset] for onset in ONSETS], axis=0, initial=0)
        records["age"] = np.where(records["age"] > 0, records["age"], latest)
        second = records["second_breast_age"]
        undated_first = (records["breast_age"] == AGE_UNKNOWN) & (second > 0)
        records["breast_age"][undated_first] = second[undated_first]
        for onset in ONSETS:
            undated = (records[onset] == AGE_UNKNOWN) & (records["age"] > 0)
            records[onset][undated] = records["age"][undated]

    def estimate_birth_years(self) -> None:
        """Fill in from parents and children. The model needs a year, but uses no more than its decade."""
        year = self.records["birth_year"]
        children = np.flatnonzero(self.records["mother"] != NOBODY)
        parents = np.concatenate([self.records[parent][children] for parent in ("father", "mother")])
        person, relative = np.r_[parents, children, children], np.r_[children, children, parents]
        gap = np.repeat([-GENERATION_YEARS, GENERATION_YEARS], len(parents))
        for _ in range(6):  # as far as second cousins
            useful = (year[person] == 0) & (year[relative] > 0)
            count = np.bincount(person[useful], minlength=len(year))
            total = np.bincount(person[useful], (year[relative] + gap)[useful], len(year))
            year[count > 0] = total[count > 0] // count[count > 0]
        year[year == 0] = USUAL_BIRTH_YEAR

    def _labels(self, role: str) -> Objects:
        if role not in self.columns:
            return np.full(len(self.records), "", object)
        return labels(self._frame[self.columns[role]])

    def _codes(self, role: str, spellings: dict[str, int], allowed: str) -> Ints:
        if role not in self.columns:
            return np.zeros(len(self.records), int)
        at, words = pd.factorize(self._labels(role))
        codes = np.array([spellings.get(word.lower(), -1) for word in words], int)[at]
        self.flag(codes < 0, f"a value of {self.columns[role]!r} is not {allowed}")
        return np.maximum(codes, 0)

    def _years(self, role: str, least: int = 0, most: int = OLDEST) -> Ints:
        if role not in self.columns:
            return np.zeros(len(self.records), int)
        column, what = self._frame[self.columns[role]], repr(self.columns[role])
        if pd.api.types.is_numeric_dtype(column):
            return self.whole_years(column.to_numpy(float, na_value=np.nan), what, least, most)
        at, words = pd.factorize(labels(column))
        text = pd.Series(words, dtype=str).str.upper().str.replace(",", ".")
        undated = (text == "AU").to_numpy() & (role in ONSETS)
        numbers = pd.to_numeric(text.mask(undated | (text == ""), "0"), errors="coerce").fillna(np.inf)
        years = self.whole_years(numbers.to_numpy(float)[at], what, least, most)
        return np.where(undated[at], AGE_UNKNOWN, years)

    def _read_links(self) -> None:
        records, count = self.records, len(self.records)
        own, father, mother, twin = (self._labels(role) for role in ("id", "father", "mother", "twin"))
        codes, distinct = pd.factorize(np.concatenate([own, father, mother, twin]))
        keys = codes.reshape(4, count) + self.family * len(distinct)
        is_none = np.isin(distinct, ["", "0"])[codes].reshape(4, count)

        self.flag(is_none[0], f"a value of {self.columns['id']!r} is blank or 0")
        known, first = np.unique(keys[0], return_index=True)
        self.flag(np.setdiff1d(np.arange(count), first), "two people have the same identifier")
        self.flag(is_none[1] != is_none[2], "a person has only one parent; add the other, with blank data")
        found = pd.Index(known).get_indexer(keys[1:3].ravel()).reshape(2, count)
        self.flag(((found < 0) & ~is_none[1:3]).any(axis=0), "a parent is not in the family")
        has_parents = ((found >= 0) & ~is_none[1:3]).all(axis=0)
        records["father"], records["mother"] = np.where(has_parents, first[found], NOBODY)

        twins = np.flatnonzero(~is_none[3])
        _, eldest, pair, size = np.unique(keys[3, twins], True, True, True)
        self.flag(twins[size[pair] == 1], "a twin label is on one person only")
        records["twin"][twins] = twins[eldest[pair]]

    def _read_histories(self) -> None:
        records = self.records
        records["sex"] = self._codes("sex", *_SEX)
        for parent, sex in (("father", MALE), ("mother", FEMALE)):
            parents = records[parent][records[parent] != NOBODY]
            records["sex"][parents[records["sex"][parents] == 0]] = sex
        records["birth_year"] = self._years("birth_year", 1500, 2200)
        records["age"] = self._years("age")
        for onset in ONSETS:
            years = self._years(onset)
            records[onset] = np.where(years == 0, NEVER, years)
        for at, gene in enumerate(GENES):
            records["tests"][:, at] = self._codes(gene, *_TEST)
        for at, marker in enumerate(MARKERS):
            records["markers"][:, at] = self._codes(marker, *_MARKER)
        records["dead"], records["ashkenazi"] = self.flags("dead"), self.flags("ashkenazi")
