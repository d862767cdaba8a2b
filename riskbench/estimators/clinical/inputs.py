"""What the scores share in reading their constants and their input columns."""

from collections.abc import Mapping
from importlib.resources import files

import numpy as np
import pandas as pd

from riskbench.arrays import Bools, Floats
from riskbench.errors import InputError
from riskbench.estimators.score import Risks

YES_NO = {"no": 0, "yes": 1, "false": 0, "true": 1}

# Unlike NaN it is not taken for a blank, and it is outside every model's range.
_UNREADABLE = -np.inf


def read_constants(name: str) -> pd.DataFrame:
    with (files(__package__) / "constants" / f"{name}.csv").open("rb") as file:
        return pd.read_csv(file, comment="#")


def numbers(column: pd.Series, words: Mapping[str, float] | None = None, blank: float = np.nan) -> Floats:
    """A column as floats. Text may spell a number or be one of `words`; other text fails any range check."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
        return values if np.isnan(blank) else np.where(np.isnan(values), blank, values)
    categories = column.astype("category").cat
    labels = categories.categories.astype(str)
    meanings = np.array([_meaning(label, words or {}) for label in labels], dtype=float)
    if len(labels) and (meanings == _UNREADABLE).all():
        raise InputError(
            f"The input {column.name!r} holds text such as {labels[0]!r}, where the score needs numbers. "
            "Translate it with `recode`, or name another column under `columns`."
        )
    return np.append(meanings, blank)[categories.codes]


def _meaning(label: str, words: Mapping[str, float]) -> float:
    try:
        return float(label)
    except ValueError:
        return words.get(label.strip().lower().replace("_", " "), _UNREADABLE)


def within(values: Floats, low: float | Floats, high: float | Floats) -> Bools:
    return (low <= values) & (values <= high)


def whole(values: Floats, low: float, high: float) -> Bools:
    return within(values, low, high) & (values == np.floor(values))


class Eligibility:
    """Which rows can be scored. Each of the others keeps the first rule that it broke."""

    def __init__(self, rows: int) -> None:
        self.passed = np.ones(rows, dtype=bool)
        self._reasons = [""]
        self._reason_of_row = np.zeros(rows, dtype=np.int32)

    def require(self, holds: Bools, reason: str) -> None:
        if (broke := self.passed & ~holds).any():
            self._reason_of_row[broke] = len(self._reasons)
            self._reasons.append(reason)
            self.passed &= holds

    def require_values(self, name: str, values: Floats, valid: Bools, allowed: str) -> None:
        self.require(~np.isnan(values), f"{name} is missing")
        self.require(valid, f"{name} is not {allowed}")

    def keep(self, values: Floats) -> Floats:
        """The values of the rows that passed."""
        return values if len(self._reasons) == 1 else values[self.passed]

    def risks(
        self,
        risk: Floats,
        extra: Mapping[str, Floats] | None = None,
        remarks: Mapping[str, Bools] | None = None,
    ) -> Risks:
        """The result for all rows. `risk` and `extra` are of the rows that passed, `remarks` of all."""
        counts = {text: int((rows & self.passed).sum()) for text, rows in (remarks or {}).items()}
        return Risks(
            self._spread(risk),
            None if len(self._reasons) == 1 else np.array(self._reasons, dtype=object)[self._reason_of_row],
            {name: self._spread(values) for name, values in (extra or {}).items()},
            {text: count for text, count in counts.items() if count},
        )

    def _spread(self, values: Floats) -> Floats:
        if len(self._reasons) == 1:
            return values
        spread = np.full(len(self.passed), np.nan)
        spread[self.passed] = values
        return spread
