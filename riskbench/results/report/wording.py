"""Numbers and lists as a journal prints them."""

import math
from collections.abc import Iterable
from typing import Any

NOT_ESTIMABLE = "not estimable"
SIGNIFICANT = 0.05


def known(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def number(value: float | None, digits: int = 3, signed: bool = False) -> str:
    if value is None or not known(value):
        return NOT_ESTIMABLE
    if abs(value) >= 1e9:
        return f"{value:.2e}".replace("-", "−")
    rounded = round(value, digits) + 0.0
    return f"{rounded:{'+' if signed and rounded else ''},.{digits}f}".replace("-", "−")


def optional(value: float | None, digits: int = 3, signed: bool = False) -> str:
    """Blank where the number does not apply."""
    return number(value, digits, signed) if known(value) else ""


def decimals_for(size: float, significant: int = 3, least: int = 0) -> int:
    """Enough to show a number of this size to so many digits."""
    if not known(size) or size == 0:
        return least
    return min(max(least, significant - 1 - math.floor(math.log10(abs(size)))), 12)


def rounded(value: float | None, significant: int = 3) -> str:
    return number(value, decimals_for(value or 0, significant))


def limits(lower: float, upper: float, digits: int = 3) -> str:
    return f"{number(lower, digits)} to {number(upper, digits)}"


def estimate(
    value: float, lower: float, upper: float, digits: int = 3, signed: bool = False, named: bool = False
) -> str:
    """`0.741 (0.712 to 0.770)`; if `named`, the interval says what it is."""
    text = number(value, digits, signed)
    if not (known(value) and known(lower) and known(upper)):
        return text
    return f"{text} ({'95% CI ' if named else ''}{limits(lower, upper, digits)})"


def measured(row: Any, digits: int = 3, named: bool = False) -> str:
    """A row of `summary` or `sites`, or blank for none."""
    return "" if row is None else estimate(row.value, row.lower, row.upper, digits, named=named)


def difference(row: Any, digits: int = 3, named: bool = False) -> str:
    """A row of `comparisons`, or blank for none."""
    return "" if row is None else estimate(row.difference, row.lower, row.upper, digits, True, named)


def p_value(p: float | None) -> str:
    if p is None or not known(p):
        return ""
    if f"{p:.3f}" == "0.050":  # which side of it decides a finding
        return f"{min(p, 0.0499) if p < SIGNIFICANT else p:.4f}"
    return "<0.001" if p < 0.001 else ">0.99" if p > 0.99 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_is(p: float) -> str:
    text = p_value(p) or NOT_ESTIMABLE
    sign, text = (text[0], text[1:]) if text[0] in "<>" else ("=", text)
    return f"p\u00a0{sign}\u00a0{text}"


def percent(share: float | None, digits: int | None = None) -> str:
    if share is None or not known(share):
        return NOT_ESTIMABLE
    return f"{number(100 * share, decimals_for(100 * share, 2, 1) if digits is None else digits)}%"


def count(amount: float, noun: str = "", plural: str = "") -> str:
    if not known(amount):
        return ""
    word = noun if round(amount) == 1 else plural or (noun and f"{noun}s")
    return f"{round(amount):,} {word}".rstrip()


def listed(items: Iterable[str], most: int = 6, joiner: str = "and") -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    names = list(items)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return f" {joiner} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def shortened(text: str, length: int = 200) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def sentence(text: str) -> str:
    text = text.strip()
    return text if not text or text[-1] in ".?!" else f"{text}."


def continued(text: str) -> str:
    """A sentence as the end of another."""
    return text[:1].lower() + text[1:]


def sentences(*parts: object) -> str:
    """Joins those that are not empty, so that `condition and "text"` reads as an optional sentence."""
    return " ".join(part for part in parts if part and isinstance(part, str))
