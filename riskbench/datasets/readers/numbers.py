"""Numbers as people write them: either decimal mark, and thousands set apart."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskbench.arrays import Bools, Floats


def _pattern(mark: str, thousands: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '’][0-9]{{3}})+)"
    return rf"[+-]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"


_WITH_MARK = {".": _pattern(".", ","), ",": _pattern(",", ".")}
NUMBER = f"(?:{_WITH_MARK['.']}|{_WITH_MARK[',']})"
_UNIT = r" ?(?:%|€|(?:°?[A-Za-zμ]+|[x×*] ?10[\^E]?\d+)(?:/[A-Za-zμ]+[23]?)*)"
ALMOST_NUMBER = rf"[<>≤≥~(]? ?{NUMBER}(?:{_UNIT}|[)-])?"


def is_sane(values: Floats) -> Bools:
    """False for NaN and infinity, and for the likes of 8.99e307, which some programs write for missing."""
    return np.abs(values) < 1e30


def matching(text: pd.Series, pattern: str) -> Bools:
    # Not through pandas, which takes each pattern apart in Python on every call.
    found = pc.match_substring_regex(pa.array(text, pa.large_string()), f"^(?:{pattern})$")
    return np.array(found.fill_null(False), dtype=bool)


def shared_unit(text: pd.Series) -> str:
    """What follows the number in every cell, as the first one spaces it."""
    if text.empty or not matching(text, NUMBER + _UNIT).all():
        return ""
    units = text.str.replace(f"^{NUMBER}", "", regex=True)
    return units.iloc[0] if units.str.strip().nunique() == 1 else ""


def marks_shown(text: pd.Series) -> dict[str, int]:
    """For each decimal mark, how many cells are a number with it alone, if any are."""
    point, comma = (matching(text, pattern) for pattern in _WITH_MARK.values())
    counts = {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}
    return {mark: count for mark, count in counts.items() if count}


def parse_numbers(text: pd.Series, mark: str) -> Floats:
    """NaN for a cell that is no sane number."""
    digits = text.where(matching(text, _WITH_MARK[mark])).str.replace(rf"[^0-9eE+{mark}-]", "", regex=True)
    values = pc.cast(pa.array(digits.str.replace(",", ".")), pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(is_sane(values), values, np.nan)


def parse_plain(cells: pd.Series, absent: list[str], mark: str | None) -> Floats | None:
    """The quick way, for a column with only bare numbers and `absent`. Without a `mark`, only whole ones."""
    values, start = np.empty(len(cells)), 0
    # A chunk at a time, so that the steps between stay in the cache.
    for text in pa.chunked_array(cells).chunks:
        if absent:
            text = pc.if_else(pc.is_in(text, pa.array(absent, text.type)), None, text)
        if mark == ",":
            if pc.any(pc.match_substring(text, ".")).as_py():
                return None
            text = pc.replace_substring(text, ",", ".")
        try:
            numbers = pc.cast(text, pa.float64() if mark else pa.int64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return None
        # Arrow reads "inf" and "nan" as numbers.
        if np.count_nonzero(is_sane(numbers)) < len(text) - text.null_count:
            return None
        values[start : start + len(text)] = numbers
        start += len(text)
    return values
