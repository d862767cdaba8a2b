"""Dates as people write them."""

import numpy as np
import pandas as pd

from riskbench.arrays import Bools, Floats
from riskbench.datasets import headers
from riskbench.datasets.readers.numbers import matching

_CLOCK = r"(?:[ T:]+\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AaPp][Mm])? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)?)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:\d{4}|\d\d)"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_CLOCK}"
_YEAR_LAST = rf"\d\d?[-/.] ?\d\d?[-/.] ?{_YEAR}{_CLOCK}"
_NAMED = rf"(?:[A-Za-z]+day,? )?(?:{_DAY}[-/ ]?{_MONTH}[-/ ]?{_YEAR}|{_MONTH} {_DAY},? \d{{4}}){_CLOCK}"
_COMPACT = r"(?:19|20)\d\d[01]\d[0-3]\d"
_NO_DAY = rf"(?:(?:0?[1-9]|1[0-2])/|{_MONTH}[-/ ])(?:19|20)\d\d|(?:19|20)\d\d-(?:0[1-9]|1[0-2])"
DATE = f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}|{_NO_DAY})"

_SPREADSHEET_EPOCH = pd.Timestamp("1899-12-30")
# 1980 to 2050. As days since 1960 or 1970, which SAS, Stata and R count, these would lie far ahead.
_SERIALS = (29_221, 55_000)


def numbers_are_dates(name: str, values: Floats) -> bool:
    """Whether a column headed like a date holds only the likes of 20240131, or a spreadsheet's 45322."""
    if not headers.looks_like(name, headers.ANY_DATE) or not len(values := values[~np.isnan(values)]):
        return False
    if _is_serial(values).all():
        return True
    if values.min() < 19_000_000 or values.max() > 21_000_000:
        return False
    return bool(matching(pd.Series(np.unique(values).astype(int).astype(str)), _COMPACT).all())


def _is_serial(values: Floats) -> Bools:
    return (values >= _SERIALS[0]) & (values <= _SERIALS[1])


def is_placeholder(dates: pd.Series) -> pd.Series:
    """What databases and spreadsheets write for no date: their first day, or their last."""
    return dates.between(_SPREADSHEET_EPOCH, "1900-01-01") | (dates.dt.year >= 2_999)


def orders_shown(text: pd.Series) -> set[str]:
    """The orders of day and month that some date can only be read in."""
    fields = _fields(text[matching(text, _YEAR_LAST)])
    return {order for order, day in (("dmy", fields[0]), ("mdy", fields[1])) if (day > 12).any()}


def needs_order(text: pd.Series) -> pd.Series:
    """The dates that differ between the two orders."""
    dates = text[matching(text, _YEAR_LAST)]
    fields = _fields(dates)
    return dates[fields[0] != fields[1]]


def confusion(text: pd.Series) -> str | None:
    """Why dates that can all be read may yet be the wrong ones."""
    typed = _fields(text[matching(text, _YEAR_LAST)])
    if len(typed) and 30 <= typed[2].max() <= 31:
        return "dates that seem to begin with a year of two digits. Save them like 2024-01-31"
    converted = _fields(text[matching(text, _YEAR_FIRST)])
    if len(typed) and len(converted) >= 5 and converted[2].max() <= 12 < typed[[0, 1]].max(axis=1).min():
        return (
            "dates that a spreadsheet converted only where the day could pass for a month, so it has "
            "swapped the two. Import the original again, naming the order of day and month"
        )
    return None


def assumption(text: pd.Series) -> str | None:
    """What had to be assumed of a part that these dates lack."""
    if matching(text, _NO_DAY).any():
        return "dates without a day, taken as the 15th"
    if (matching(text, DATE) & ~text.str.contains(r"\d{4}")).any():
        return "years of two digits, taken to lie in the last hundred years"
    return None


def _fields(dates: pd.Series) -> pd.DataFrame:
    return dates.str.extract(r"^(\d+)\D+(\d+)\D+(\d+)").astype(int)


def parse_dates(text: pd.Series, order: str) -> pd.Series:
    """NaT for a cell that is no date. A year of two digits is the latest such year up to the present one."""
    this_year = pd.Timestamp.now().year
    iso = text.where(matching(text, _COMPACT) | matching(text, _YEAR_FIRST))
    year_last = text[matching(text, _YEAR_LAST)]
    first, second, year = (field for _, field in _fields(year_last).items())
    day, month = (first, second) if order == "dmy" else (second, first)
    year = year.where(year > 99, this_year - (this_year - year) % 100)
    clock = year_last.str.replace(r"^\d+\D+\d+\D+\d+", "", regex=True)
    iso[year_last.index] = year.astype(str) + "-" + month.astype(str) + "-" + day.astype(str) + clock

    # SAS puts a colon between the date and the time.
    named = text[matching(text, _NAMED)].str.replace(r"(\d):(\d\d:\d\d:\d\d)", r"\1 \2", regex=True)
    dates = _to_datetime(iso.fillna(named))
    ahead = ~text.str.contains(r"\d{4}") & (dates.dt.year > this_year)
    dates[ahead] -= pd.DateOffset(years=100)

    months = _to_datetime(text[matching(text, _NO_DAY)]) + pd.Timedelta(days=14)
    days = text[matching(text, r"\d{5}(?:[.,]\d+)?")].str.replace(",", ".").astype(float)
    serials = _SPREADSHEET_EPOCH + pd.to_timedelta(days[_is_serial(days.to_numpy())], unit="D")
    return dates.fillna(months.dt.as_unit("s")).fillna(serials.dt.as_unit("s"))


def _to_datetime(text: pd.Series) -> pd.Series:
    return (
        pd.to_datetime(text, format="mixed", errors="coerce", utc=True).dt.tz_localize(None).dt.as_unit("s")
    )
