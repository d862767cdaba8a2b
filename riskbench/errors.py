"""The errors that users are meant to read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """A user's mistake. The message names the file, key or column, the value and the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the known names, or lists them."""
    by_lower = {str(option).lower(): str(option) for option in known}
    if nearest := get_close_matches(str(name).lower(), by_lower, n=1):
        return f"Did you mean {by_lower[nearest[0]]!r}?"
    options = list(by_lower.values())
    more = f" and {len(options) - 20} more" if len(options) > 20 else ""
    return f"Choose from: {', '.join(options[:20])}{more}." if options else "There is none to choose from."


class RunError(RuntimeError):
    """The disk or the cluster gave out. What was stored before is intact, and the run can be resumed."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Puts the place of a user's mistake, such as a table of the suite, before its message."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


def plain(text: object) -> str:
    """Without the control characters through which users' text could drive a terminal."""
    return "".join(each if each.isprintable() or each == "\n" else "�" for each in str(text))
