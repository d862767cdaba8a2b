"""Finding things by name. Built-in and installed ones are both entry points, loaded on first use."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from riskbench.errors import InputError, suggest


@contextmanager
def loading(what: str) -> Iterator[None]:
    """Around the import of someone's code: whatever it raises is reported under its name."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"{what} can't be loaded: {kind}{error}") from error


@dataclass
class Catalog:
    """The estimators, cohorts or simulators that a suite can name."""

    noun: str
    group: str
    built_in: dict[str, tuple[str, str]]
    """Name → (import path, one-line summary), so that listing them imports nothing."""
    added: dict[str, Any] = field(default_factory=dict)
    """What this process registered by decorator."""

    def installed(self) -> list[EntryPoint]:
        """Looked up every time, since a notebook outlives an installation."""
        return [entry for entry in entry_points(group=self.group) if entry.name not in self.built_in]

    def names(self) -> list[str]:
        installed = sorted(entry.name for entry in self.installed())
        return list(dict.fromkeys([*self.built_in, *installed, *self.added]))

    def add(self, name: str, plugin: Any) -> None:
        if name in self.built_in:
            raise InputError(f"{name!r} is a built-in {self.noun}. Register yours under another name.")
        self.added[name] = plugin

    def load(self, name: str) -> Any:
        if name in self.added:
            return self.added[name]
        # Ours come first: installing a package must not change what an existing suite means.
        if name in self.built_in:
            paths = [self.built_in[name][0]]
        else:
            paths = sorted({entry.value for entry in self.installed() if entry.name == name})
        if not paths:
            raise InputError(f"There is no {self.noun} named {name!r}. {suggest(name, self.names())}")
        if len(paths) > 1:
            raise InputError(f"The {self.noun} {name!r} is both {' and '.join(paths)}. Uninstall one.")
        with loading(f"The {self.noun} {name!r} ({paths[0]})"):
            return EntryPoint(name, paths[0], self.group).load()

    def summary(self, name: str, load: bool = False) -> str:
        """One line on what `name` is, or on why it is broken. Loading a plugin can take seconds."""
        if name in self.built_in:
            return self.built_in[name][1]
        if not load:
            packages = (entry.dist for entry in self.installed() if entry.name == name)
            return "From " + " and ".join(f"{each.name} {each.version}" for each in packages if each)
        try:
            return (self.load(name).__doc__ or "").strip().split("\n")[0]
        except InputError as error:
            return f"Broken. {error}".split("\n")[0]
