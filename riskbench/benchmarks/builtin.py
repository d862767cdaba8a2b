"""The suites that ship with riskbench. They are ordinary suite files."""

import tomllib
from pathlib import Path

SUITES = {path.stem: path for path in sorted((Path(__file__).parent / "suites").glob("*.toml"))}


def summary(name: str) -> str:
    return tomllib.loads(SUITES[name].read_text(encoding="utf-8"))["description"]
