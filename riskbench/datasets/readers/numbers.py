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


def matching(text: pd.Series, pattern: str) -> Bools:
    return text.str.fullmatch(pattern).to_numpy(bool, na_value=False)


def marks_shown(text: pd.Series) -> dict[str, int]:
    """For each decimal mark, the number of cells that are a number with it alone. Marks without are left out."""
    point, comma = (matching(text, pattern) for pattern in _WITH_MARK.values())
    counts = {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}
    return {mark: count for mark, count in counts.items() if count}


def parse_numbers(text: pd.Series, mark: str) -> Floats:
    """NaN for a cell that is no finite number."""
    digits = text.where(matching(text, _WITH_MARK[mark])).str.replace(rf"[^0-9eE+{mark}-]", "", regex=True)
    values = _cast(pa.array(digits.str.replace(",", ".")), pa.float64())
    return np.where(np.isfinite(values), values, np.nan)


def parse_plain(cells: pd.Series, absent: list[str], mark: str | None) -> Floats | None:
    """The quick way, for a column with only bare numbers and `absent`. Without a `mark`, only whole ones."""
    text = pa.array(cells)
    if absent:
        text = pc.if_else(pc.is_in(text, pa.array(absent, text.type)), None, text)
    if mark == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    try:
        values = _cast(text, pa.float64() if mark else pa.int64())
    except pa.ArrowInvalid:
        return None
    # Arrow reads "inf" and "nan" as numbers.
    return values if np.isfinite(values).sum() == len(text) - text.null_count else None


def _cast(text: pa.Array, kind: pa.DataType) -> Floats:
    return np.asarray(pc.cast(text, kind).to_numpy(zero_copy_only=False), dtype=float)
