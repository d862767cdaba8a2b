"""Reading a suite: a built-in name, a TOML file or a dict."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from riskbench.benchmarks.builtin import SUITES
from riskbench.benchmarks.schema import Suite
from riskbench.datasets.text import decode
from riskbench.errors import InputError, located, suggest
from riskbench.limits import MAX_SUITE_BYTES

SuiteSource = str | Path | Mapping[str, Any]

_TOML_HINTS = {
    r"[“”‘’]": "Use straight quotes: a word processor has curled these.",
    r"\xa0": "Replace its no-break space with a plain one.",
    r'"[^"]*\\': "Write a Windows path with / or in 'single quotes'.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*\d+,\d": "Write decimals with a point.",
    r"=\s*\[?\s*(?!true|false)[A-Za-z]": "Text needs quotes.",
}


def read_suite(source: SuiteSource) -> tuple[Suite, Path]:
    """The suite, and the folder that its paths are relative to."""
    if isinstance(source, Mapping):
        with located("The suite"):
            return Suite.checked({"name": "suite", **source}), Path.cwd()
    path = Path(source).expanduser()
    if not path.is_file():
        if str(source) not in SUITES:
            raise InputError(
                f"{source} is neither a file nor a built-in suite. {suggest(str(source), SUITES)}"
            )
        path = SUITES[str(source)]
    with located(path.name):
        return Suite.checked({"name": path.stem, **read_toml(path)}), path.resolve().parent


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_SUITE_BYTES:
        raise InputError(
            f"a suite file may hold {MAX_SUITE_BYTES:,} bytes. Is this the data? Try `riskbench init`."
        )
    try:
        lines = re.split(r"\r\n?|\n", decode(path.read_bytes()))
    except OSError as error:
        raise InputError(f"it can't be read: {error.strerror}.") from None
    try:
        return tomllib.loads("\n".join(lines))
    except RecursionError:
        raise InputError("its brackets are nested too deeply.") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = lines[int(place[1]) - 1].strip(" \t")[:200] if place else ""
        hints = [hint for pattern, hint in _TOML_HINTS.items() if re.search(pattern, line)]
        if path.suffix.lower() != ".toml":
            line, hints = "", ["If this is your data, `riskbench init` drafts a suite for it."]
        raise InputError(
            " ".join([f"it is not valid TOML. {error}{': ' + line if line else ''}.", *hints[:1]])
        ) from None
