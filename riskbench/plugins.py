"""Finding things by name. Built-in and installed ones are both entry points, loaded on first use."""

from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from riskbench.errors import InputError, suggest


@dataclass
class Catalog:
    """The estimators, cohorts or simulators that a suite can name."""

    noun: str
    group: str
    built_in: dict[str, tuple[str, str]]
    """Name → (import path, one-line summary), so that listing them imports nothing."""
    added: dict[str, Any] = field(default_factory=dict)
    """What this process registered by decorator."""

    @cached_property
    def entries(self) -> dict[str, EntryPoint]:
        # Ours come last: installing a package must not change what an existing suite means.
        installed = {entry.name: entry for entry in entry_points(group=self.group)}
        ours = {name: EntryPoint(name, path, self.group) for name, (path, _) in self.built_in.items()}
        return installed | ours

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.built_in, *sorted(self.entries), *self.added]))

    def add(self, name: str, plugin: Any) -> None:
        if name in self.built_in:
            raise InputError(f"{name!r} is a built-in {self.noun}. Register yours under another name.")
        self.added[name] = plugin

    def load(self, name: str) -> Any:
        if name in self.added:
            return self.added[name]
        if name not in self.entries:
            raise InputError(f"There is no {self.noun} named {name!r}. {suggest(name, self.names())}")
        entry = self.entries[name]
        try:
            return entry.load()
        except Exception as error:
            raise InputError(
                f"The {self.noun} {name!r} ({entry.value}) can't be loaded: {type(error).__name__}: {error}"
            ) from error

    def summary(self, name: str) -> str:
        """One line on what `name` is, or on why it is broken."""
        if name in self.built_in:
            return self.built_in[name][1]
        try:
            return (self.load(name).__doc__ or "").strip().split("\n")[0]
        except InputError as error:
            return f"Broken. {error}"
