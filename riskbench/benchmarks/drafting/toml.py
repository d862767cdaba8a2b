"""Writing TOML with comments, whatever characters a header holds."""

import re
from typing import Any

_COMMENT_COLUMN = 34


def value(item: Any) -> str:
    if isinstance(item, str):
        return '"' + _printable(item.replace("\\", "\\\\").replace('"', '\\"')) + '"'
    if isinstance(item, dict):
        return "{ " + ", ".join(setting(name, entry) for name, entry in item.items()) + " }"
    if isinstance(item, list):
        return "[" + ", ".join(map(value, item)) + "]"
    return str(int(item) if isinstance(item, float) and item.is_integer() else item).lower()


def key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else value(name)


def setting(name: str, item: Any, comment: str = "") -> str:
    return _commented(f"{key(name)} = {value(item)}", comment)


def commented_list(heading: str, comments: dict[str, str]) -> list[str]:
    return [
        f"{heading} = [",
        *(_commented(f"    {value(name)},", why) for name, why in comments.items()),
        "]",
    ]


def _commented(line: str, comment: str) -> str:
    return f"{line:{_COMMENT_COLUMN}}  # {_printable(comment)}" if comment else line


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in text)
