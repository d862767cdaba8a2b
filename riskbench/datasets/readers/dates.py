"""Dates as people write them."""

import pandas as pd

from riskbench.datasets.readers.numbers import matching

_CLOCK = r"(?:[ T]+\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AaPp][Mm])? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)?)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_YEAR = r"(?:\d{4}|\d\d)"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_CLOCK}"
_YEAR_LAST = rf"\d\d?[-/.]\d\d?[-/.]{_YEAR}{_CLOCK}"
_NAMED = rf"(?:\d\d?[-/ ]?{_MONTH}[-/ ]?{_YEAR}|{_MONTH} \d\d?,? \d{{4}}){_CLOCK}"
_COMPACT = r"(?:19|20)\d\d[01]\d[0-3]\d"
DATE = f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED})"


def orders_shown(text: pd.Series) -> set[str]:
    """The orders of day and month that some date can only be read in."""
    fields = _fields(text[matching(text, _YEAR_LAST)])
    return {order for order, day in (("dmy", fields[0]), ("mdy", fields[1])) if (day > 12).any()}


def needs_order(text: pd.Series) -> pd.Series:
    """The dates that differ between the two orders."""
    dates = text[matching(text, _YEAR_LAST)]
    fields = _fields(dates)
    return dates[fields[0] != fields[1]]


def has_short_years(text: pd.Series) -> bool:
    return bool((matching(text, DATE) & ~text.str.contains(r"\d{4}")).any())


def _fields(dates: pd.Series) -> pd.DataFrame:
    return dates.str.extract(r"^(\d+)\D(\d+)\D(\d+)").astype(int)


def parse_dates(text: pd.Series, order: str) -> pd.Series:
    """NaT for a cell that is no date. A year of two digits is the latest such year up to the present one."""
    this_year = pd.Timestamp.now().year
    iso = text.where(matching(text, _COMPACT) | matching(text, _YEAR_FIRST))
    year_last = text[matching(text, _YEAR_LAST)]
    first, second, year = (field for _, field in _fields(year_last).items())
    day, month = (first, second) if order == "dmy" else (second, first)
    year = year.where(year > 99, this_year - (this_year - year) % 100)
    clock = year_last.str.replace(r"^\d+\D\d+\D\d+", "", regex=True)
    iso[year_last.index] = year.astype(str) + "-" + month.astype(str) + "-" + day.astype(str) + clock

    named = text[matching(text, _NAMED)]
    dates = _to_datetime(iso.fillna(named))
    ahead = ~text.str.contains(r"\d{4}") & (dates.dt.year > this_year)
    return dates.mask(ahead, dates - pd.DateOffset(years=100))


def _to_datetime(text: pd.Series) -> pd.Series:
    return (
        pd.to_datetime(text, format="mixed", errors="coerce", utc=True).dt.tz_localize(None).dt.as_unit("s")
    )
