"""A column as its distinct cells, so that each is judged once."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskbench.arrays import Bools, Floats, Ints
from riskbench.datasets.labels import label_key, label_order, label_text
from riskbench.limits import MAX_LEVELS


@dataclass
class Distinct:
    codes: Ints
    """Each row's position in the other fields."""
    typed: pd.Series
    """The text as it stands in the file."""
    text: pd.Series
    """Trimmed and normalised."""
    number: Floats
    """The value of a cell that the format itself holds as a number."""
    present: Bools

    @classmethod
    def of(cls, cells: pd.Series, recode: Mapping[str, Any], missing_words: list[str]) -> "Distinct":
        if isinstance(cells.dtype, pd.CategoricalDtype):
            codes, uniques = cells.cat.codes.to_numpy(int), cells.cat.categories
        else:
            is_odd = cells.dtype == object and not all(map(pd.api.types.is_hashable, cells))
            codes, uniques = pd.factorize(cells.astype(str) if is_odd else cells)
        if uniques.dtype == "str" and not recode:
            typed, number = pd.Series(uniques), np.full(len(uniques), np.nan)
        else:
            values = uniques.tolist()
            if recode:
                alike = {label_key(old): new for old, new in recode.items()}
                values = [recode.get(label_text(old), alike.get(label_key(old), old)) for old in values]
            typed = pd.Series(
                [cell if isinstance(cell, str) else label_text(cell) for cell in values], dtype=str
            )
            number = np.array(
                [cell if isinstance(cell, Real | Decimal) else np.nan for cell in values], float
            )
        # One more entry stands for the cells that pandas already holds as missing.
        typed = pd.concat([typed, pd.Series([""], dtype=str)], ignore_index=True)
        text = normalised(typed)
        present = ~text.str.lower().isin(missing_words).to_numpy()
        codes = np.where(codes < 0, len(uniques), codes) if codes.min(initial=0) < 0 else codes
        return cls(codes, typed, text, np.append(number, np.nan), present)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.text)) * self.present

    def example(self, among: Bools) -> str:
        row = int(among[self.codes].argmax())
        return f"{self.typed[self.codes[row]].strip()[:60]!r} in data row {row + 1:,}"

    def categories(
        self, missing_codes: list[Any], keep_order: bool
    ) -> tuple[pd.Series, list[tuple[str, str]]]:
        """The column with each level in its commonest spelling, and the other spellings with their levels."""
        used = np.flatnonzero(self.counts).tolist()
        if len(used) > 3 * MAX_LEVELS:
            return self.text.where(self.present).take(self.codes).reset_index(drop=True), []
        typed, numbers = self.typed.tolist(), self.number.tolist()
        spelt = {at: label_text(typed[at] if np.isnan(numbers[at]) else numbers[at]) for at in used}
        absent = set(map(label_key, missing_codes))
        spelt = {at: label for at, label in spelt.items() if label_key(label) not in absent}

        key = str if _are_genotypes(set(spelt.values())) else label_key
        commonest: dict[str, str] = {}
        for at in sorted(spelt, key=lambda at: (-self.counts[at], spelt[at])):
            commonest.setdefault(key(spelt[at]), spelt[at])
        level = {at: commonest[key(label)] for at, label in spelt.items()}
        levels = list(dict.fromkeys(level.values()))
        ordered = pd.Index(levels if keep_order else sorted(levels, key=label_order), dtype=str)
        codes = np.full(len(typed), -1, dtype=np.int16)
        codes[list(level)] = ordered.get_indexer(list(level.values()))
        merged = [(spelt[at], level[at]) for at in spelt if spelt[at] != level[at]]
        return pd.Series(pd.Categorical.from_codes(codes[self.codes], ordered)), merged


def _are_genotypes(labels: set[str]) -> bool:
    """In AA, Aa and aa, case is the meaning."""
    return any(len(label) == 2 and label[0] != label[1] == label[0].lower() for label in labels)


def normalised(text: pd.Series) -> pd.Series:
    plain = pc.utf8_normalize(pa.array(text, pa.large_string()), "NFKC")
    return pd.Series(pc.utf8_trim(pc.replace_substring(plain, "−", "-"), " \t\r\n\0"), dtype=str)
