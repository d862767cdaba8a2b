"""What the commands share in reading options and writing answers."""

import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from riskbench.errors import InputError, plain

Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting. May be given several times."),
]


def complain(message: str) -> None:
    print(plain(message), file=sys.stderr)


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:
    """A value is read as TOML, or else as text. A dotted key, such as `columns.age`, fills a table."""
    settings: dict[str, Any] = {}
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set takes KEY=VALUE, as in --set n=5000, but got {assignment!r}.")
        *tables, name = key.strip().split(".")
        table = settings
        for step in tables:
            if not isinstance(table := table.setdefault(step, {}), dict):
                raise InputError(f"--set gives {step!r} both a value and keys of its own.")
        try:
            table[name] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            table[name] = text.strip()
    return settings


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror or error}.") from error
