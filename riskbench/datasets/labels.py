"""When two spellings are the same category, or the same column."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

_TYPOGRAPHY = str.maketrans("‘’“”–—−", "''\"\"---")
_DECIMAL = re.compile(r"([+-]?)0*(\d+)(?:[.,](\d*?)0*)?")
_TRUTH = {"true": "1", "false": "0"}


def label_text(value: object) -> str:
    """A value as a category's label: 2.0 is "2", and stray spaces go."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(float(value))
    text = " ".join(unicodedata.normalize("NFC", str(value)).replace("\0", "").split())
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", text)


def label_key(value: object) -> str:
    """Equal for 2, 2.0 and "2", for "Yes" and "yes ", and for true and 1."""
    text = unicodedata.normalize("NFKC", label_text(value)).translate(_TYPOGRAPHY).casefold()
    if number := _DECIMAL.fullmatch(text):
        sign, whole, fraction = number.groups()
        return sign.strip("+") + whole + (f".{fraction}" if fraction else "")
    return _TRUTH.get(text) or text.removesuffix(".") or text


def label_order(label: str) -> tuple[list[str | float], bool, str]:
    """Sorts T2 before T10, and <20 before 20-50 before >50."""
    key = label_key(label)
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", key.lstrip("<>=≤≥ "))
    return [float(part) if at % 2 else part for at, part in enumerate(parts)], key[:1] not in "<≤", label


def name_key(name: str) -> str:
    """Equal for `tumour_size` and `Tumour Size`."""
    return re.sub(r"[\s_.]+|(?<=\w)-(?=\w)", "", unicodedata.normalize("NFKC", name).casefold())


def adopt_names(frame: pd.DataFrame, wanted: Iterable[str]) -> pd.DataFrame:
    """Respells each header that differs from a wanted name only in case and spacing."""
    names = dict.fromkeys(wanted)
    headers: dict[str, list[str]] = {}
    for header in frame.columns:
        headers.setdefault(name_key(header), []).append(header)
    matches = {name: headers.get(name_key(name), []) for name in names if name not in frame}
    renamed = {found[0]: name for name, found in matches.items() if len(found) == 1 and found[0] not in names}
    return frame.rename(columns=renamed) if renamed else frame
