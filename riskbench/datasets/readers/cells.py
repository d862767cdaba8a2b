"""What a column's cells mean: numbers, categories, dates or missing values."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from riskbench.arrays import Bools, Floats
from riskbench.datasets.labels import adopt_names, label_key, label_text, name_key
from riskbench.datasets.readers import dates
from riskbench.datasets.readers.distinct import Distinct, normalised
from riskbench.datasets.readers.numbers import (
    ALMOST_NUMBER,
    NUMBER,
    is_sane,
    marks_shown,
    matching,
    parse_numbers,
    parse_plain,
    shared_unit,
)
from riskbench.errors import InputError, suggest

Kind = Literal["numeric", "categorical", "date"]
Missing = Mapping[str, Sequence[Any]] | Sequence[Any] | None

DEFAULT_MISSING = ("", "NA", "N/A", "NaN", "NULL", "#N/A", "#NULL!", ".", "?")
MOST_CODES = 12
"""A column with more distinct numbers than this measures something."""
_SAMPLE_ROWS = 200


class StrayCellError(InputError):
    """A column of numbers or dates holds something else."""

    def __init__(self, message: str, finding: str = "", words: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.finding, self.words = finding, list(words)


def typed_frame(
    frame: pd.DataFrame,
    columns: Iterable[str] | None = None,
    *,
    numeric: Iterable[str] = (),
    categorical: Iterable[str] = (),
    **options: Any,
) -> pd.DataFrame:
    """These columns, or all, as floats, categories and dates. `options` are those of `CellReader`.

    Headers are matched whatever their case and spacing. `numeric` and `categorical` force a column's type.
    """
    names = list(frame.columns if columns is None else columns)
    kinds: dict[str, Kind] = dict.fromkeys(numeric, "numeric")
    kinds.update((name, "categorical") for name in categorical)
    reader = CellReader(adopt_names(frame, names), **options)
    typed = {name: reader.column(name, kinds.get(name)).array for name in names}
    return pd.DataFrame(typed, index=frame.index, copy=False)


class CellReader:
    """Types the columns of one table. Whatever one column leaves open, the others may settle."""

    def __init__(
        self,
        frame: pd.DataFrame,
        *,
        missing: Missing = None,
        decimal: str | None = None,
        date_order: str | None = None,
        recode: Mapping[str, Mapping[str, Any]] | None = None,
        origin: str = "",
    ) -> None:
        self.frame = frame.reset_index(drop=True)
        # pandas copies `attrs` into every column that is taken.
        self.attrs, self.frame.attrs = frame.attrs, {}
        self.missing = (
            dict(missing) if isinstance(missing, Mapping) else {} if missing is None else {"*": missing}
        )
        self.decimal, self.date_order, self.recode = decimal, date_order, recode or {}
        self.prefix = f"{origin}: " if origin else ""
        self.remarks: dict[str, str] = {}

    def cells(self, name: str) -> pd.Series:
        if name not in self.frame:
            raise InputError(f"{self.prefix}there is no column {name!r}. {suggest(name, self.frame.columns)}")
        return self.frame[name]

    def value_labels(self, name: str) -> dict[str, str]:
        """Code → label, as Stata and SPSS files give them."""
        return self.attrs.get("value_labels", {}).get(name_key(name), {})

    def column(self, name: str, kind: Kind | None = None) -> pd.Series:
        """Floats, dates or categories. Text with thousands of distinct values stays text."""
        cells = self.cells(name)
        if pd.api.types.is_datetime64_any_dtype(cells) and kind in (None, "date"):
            return self._without_placeholders(name, pd.to_datetime(cells, utc=True).dt.tz_localize(None))
        if kind in (None, "numeric") and (values := self._plain_numbers(name)) is not None:
            return self._numbers_or_dates(name, values, kind)
        distinct = self._distinct(name)
        is_factor = isinstance(cells.dtype, pd.CategoricalDtype)
        match kind or ("categorical" if is_factor else self._kind_of(name, distinct)):
            case "numeric":
                return self._numbers_or_dates(name, self._numbers(name, distinct), kind)
            case "date":
                return self._dates(name, distinct)
        column, merged = distinct.categories(self.missing_codes(name), keep_order=is_factor)
        if merged:
            self.remarks[name] = (
                f"In {name!r}, " + ", ".join(f"{a!r} is read as {b!r}" for a, b in merged[:3]) + "."
            )
        return column

    def identifiers(self, name: str) -> pd.Series:
        """Text as it was typed, so that long numbers and leading zeros survive."""
        cells = self.cells(name)
        text = cells.map(label_text, na_action="ignore") if cells.dtype == object else cells
        text = text.astype(str).str.strip()
        if text.str.endswith(".0").any():
            text = text.str.replace(r"^(\d+)\.0$", r"\1", regex=True)
        absent = text.str.lower().isin(self._missing_words(name))
        return text.mask(absent) if absent.any() else text

    def holds_dates(self, name: str) -> bool:
        return name in self.frame and self._kind_of(name, self._distinct(name)) == "date"

    def missing_codes(self, name: str) -> list[Any]:
        own = self.missing.get(name)
        has_words = own is not None and not (own and all(re.fullmatch(NUMBER, str(code)) for code in own))
        return ["", *self.missing.get("*", () if has_words else DEFAULT_MISSING), *(own or ())]

    def _missing_words(self, name: str) -> list[str]:
        return [unicodedata.normalize("NFKC", label_text(code)).lower() for code in self.missing_codes(name)]

    def _numbers_or_dates(self, name: str, values: Floats, kind: Kind | None) -> pd.Series:
        numbers = self._without_codes(name, values)
        if kind or not dates.numbers_are_dates(name, numbers.to_numpy()):
            return numbers
        self.remarks[name] = f"{name!r} is read as dates. If it holds none, list it under `numeric`."
        return self._dates(name, self._distinct(name))

    def _without_placeholders(self, name: str, column: pd.Series) -> pd.Series:
        if (absent := dates.is_placeholder(column)).any():
            self.remarks[name] = f"In {name!r}, {column[absent].iloc[0].date()} is read as missing."
        return column.mask(absent)

    def _without_codes(self, name: str, values: Floats) -> pd.Series:
        keys = map(label_key, self.missing_codes(name))
        codes = [float(key) for key in keys if re.fullmatch(r"-?\d+(\.\d+)?", key)]
        return pd.Series(np.where(np.isin(values, codes), np.nan, values) if codes else values, copy=False)

    @cached_property
    def _sample(self) -> pd.DataFrame:
        return self.frame.iloc[:: max(1, len(self.frame) // _SAMPLE_ROWS)]

    @cached_property
    def _sample_text(self) -> pd.Series:
        columns = [cells.unique() for _, cells in self._sample.items() if cells.dtype in ("str", object)]
        text = {cell for cells in columns for cell in cells.tolist() if isinstance(cell, str)}
        return normalised(pd.Series(list(text), dtype=str))

    @cached_property
    def _file_marks(self) -> list[str]:
        return [self.decimal] if self.decimal else list(marks_shown(self._sample_text))

    @cached_property
    def _points_are_decimal(self) -> bool:
        """Where commas part the cells, 1.234 is no thousand unless the file has decimal commas too."""
        return self._file_marks == ["."] or (self.attrs.get("separator") == "," and self._file_marks != [","])

    def _plain_numbers(self, name: str) -> Floats | None:
        cells = self.frame[name]
        if name in self.recode:
            return None
        if pd.api.types.is_numeric_dtype(cells):
            values = cells.to_numpy(float, na_value=np.nan)
            return values if (is_sane(values) | np.isnan(values)).all() else None
        if cells.dtype != "str":
            return None
        words = self._missing_words(name)
        sample = self._sample[name].dropna().unique().tolist()
        absent = [cell for cell in sample if cell.strip().lower() in words]
        if not all(re.fullmatch(r"[-+.,\deE]+", cell) for cell in sample if cell not in absent):
            return None
        mark = "." if self._points_are_decimal else "," if self._file_marks == [","] else None
        return parse_plain(cells, absent, mark)

    def _distinct(self, name: str) -> Distinct:
        return Distinct.of(self.frame[name], self.recode.get(name, {}), self._missing_words(name))

    def _kind_of(self, name: str, distinct: Distinct) -> Kind:
        text, counts = distinct.text, distinct.counts
        is_number = distinct.present & (~np.isnan(distinct.number) | matching(text, NUMBER))
        is_word = distinct.present & ~is_number
        if not is_word.any() or matching(text[is_word], "(?i:true|false)").all():
            return "numeric"
        if counts[matching(text, dates.DATE)].sum() > counts.sum() / 2:
            return "date"
        measures = (distinct.present & matching(text, ALMOST_NUMBER)).sum()
        if measures > 2 * MOST_CODES and measures > distinct.present.sum() / 2:
            return "numeric"
        if measures >= 3 and shared_unit(text[distinct.present]).startswith((" ", "%")):
            return "numeric"
        words, numbers = counts[is_word].sum(), counts[is_number].sum()
        if is_number.sum() > max(MOST_CODES, is_word.sum()) or numbers > 50 * words:
            return "numeric"
        if numbers > words and (words == 1 or text[is_number].str.contains(r"[.,]\d*[1-9]").any()):
            return "numeric"
        if numbers > words or is_number.sum() > max(4, is_word.sum()):
            self.remarks[name] = (
                f"{name!r} is read as categories, for it holds {distinct.example(is_word)}. "
                "If it should hold numbers, settle that under `missing` or `recode`."
            )
        return "categorical"

    def _numbers(self, name: str, distinct: Distinct) -> Floats:
        is_text = distinct.present & np.isnan(distinct.number)
        text = distinct.text.where(is_text, "")
        if np.array_equal(is_text, distinct.present) and (unit := shared_unit(text[is_text]).strip()):
            text = text.str.removesuffix(unit).str.strip()
            self.remarks[name] = f"{name!r} is read as numbers, without the unit {unit!r}."
        values = np.where(is_text, parse_numbers(text, self._mark(name, distinct, text)), distinct.number)
        values[matching(text, "(?i:true)")], values[matching(text, "(?i:false)")] = 1, 0
        self._refuse_strays(name, distinct, distinct.present & ~is_sane(values), "numbers")
        return np.where(distinct.present, values, np.nan)[distinct.codes]

    def _mark(self, name: str, distinct: Distinct, text: pd.Series) -> str:
        if self.decimal:
            return self.decimal
        if shown := marks_shown(text):
            return max(shown, key=shown.__getitem__)
        # Where commas part the cells, a list such as "1,2" elsewhere must not make a thousand of 1.234.
        is_contested = self.attrs.get("separator") == "," and text.str.contains(".", regex=False).any()
        if self._file_marks == ["."] or (self._file_marks == [","] and not is_contested):
            return self._file_marks[0]
        open_to_doubt = matching(text, NUMBER) & matching(
            text, ".*,.*" if self._points_are_decimal else ".*[.,].*"
        )
        if open_to_doubt.any():
            raise InputError(
                f"{self.prefix}column {name!r} has {distinct.example(open_to_doubt)}, where the mark may "
                'stand for decimals or for thousands. Set `decimal` to "." or ",".'
            )
        return "."

    def _dates(self, name: str, distinct: Distinct) -> pd.Series:
        present = distinct.present & ~matching(distinct.text, "0[-0/.]*")
        text = distinct.text.where(present, "")
        if problem := dates.confusion(text):
            raise InputError(f"{self.prefix}column {name!r} has {problem}.")
        orders = {self.date_order} if self.date_order else dates.orders_shown(text)
        if len(orders) != 1 and len(doubtful := dates.needs_order(text)):
            orders = orders or dates.orders_shown(self._sample_text)
            if len(orders) != 1:
                raise InputError(
                    f"{self.prefix}column {name!r} has {distinct.example(text.index.isin(doubtful.index))}, "
                    'and the file does not settle which is the day. Set `date_order` to "dmy" or "mdy".'
                )
        parsed = dates.parse_dates(text, min(orders, default="dmy"))
        self._refuse_strays(name, distinct, present & parsed.isna().to_numpy(), "dates")
        if assumed := dates.assumption(text):
            self.remarks[name] = f"{name!r} has {assumed}."
        return pd.Series(self._without_placeholders(name, parsed).to_numpy()[distinct.codes])

    def _refuse_strays(self, name: str, distinct: Distinct, stray: Bools, expected: str) -> None:
        stray = stray & (distinct.counts > 0)
        if not stray.any():
            return
        others = int(distinct.counts[stray].sum()) - 1
        remedy = {
            "numbers": "replace it under `recode`, or list the column under `categorical`",
            "dates": "or save the column as dates like 2024-01-31",
        }[expected]
        raise StrayCellError(
            f"{self.prefix}column {name!r} should hold {expected}, but has {distinct.example(stray)}"
            + (f", and other text in {others:,} more" if others else "")
            + f". Correct the cell, declare it under `missing`, {remedy}.",
            f"{distinct.example(stray)}, among {expected}",
            distinct.text[stray].unique().tolist(),
        )
