"""What an exported model needs to run: libraries to pin, and code to take along.

riskbench and most plugins are on no package index. To list them as requirements would install whatever a
stranger publishes under their names, so their code goes into the model's folder.
"""

import re
import sys
from collections.abc import Iterator
from importlib.metadata import (
    Distribution,
    PackageNotFoundError,
    distribution,
    packages_distributions,
    requires,
    version,
)
from importlib.resources import files
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from riskbench.estimators.fingerprint import COVERED, imports_of, is_imported, package_files


def needs_of(objects: list[Any]) -> tuple[list[str], dict[str, Path], list[str]]:
    """For the objects in a pickle: requirements, files by their path below `sys.path`, and other packages."""
    home = Path(str(files("riskbench")))
    own = (path for path in home.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    code = {f"riskbench/{path.relative_to(home).as_posix()}": path for path in own}
    pins, by_hand = dict(_pinned(requires("riskbench"))), []

    done = {*COVERED, *sys.stdlib_module_names, "cloudpickle", "pydantic", "pyarrow", "__main__"}
    waiting = {name.partition(".")[0] for each in objects for name in _modules_behind(each)} - done
    providers = packages_distributions() if waiting else {}
    while waiting:
        done.add(package := waiting.pop())
        found = [distribution(name) for name in providers.get(package, ())]
        if found and all(map(_is_from_an_index, found)):
            pins |= _pinned([each.name for each in found])
            continue
        # Python files only: data beside a plugin may be patients' rows, and without them it may not run.
        if _has_other_files(sources := package_files(package)):
            by_hand.append(package)
        else:
            code |= sources
        waiting |= {name for path in sources.values() for name in imports_of(path)} - done
    pins.pop("riskbench", None)
    return sorted(pins.values()), code, sorted(by_hand)


def _is_from_an_index(installed: Distribution) -> bool:
    """conda's packages name the folder that they were built in."""
    return not installed.read_text("direct_url.json") or "conda" in (installed.read_text("INSTALLER") or "")


def _has_other_files(sources: dict[str, Path]) -> bool:
    folders = {path.parent for name, path in sources.items() if "/" in name}
    paths = (path for folder in folders for path in folder.rglob("[!.]*") if path.is_file())
    return any(path.suffix not in (".py", ".pyc", ".pyi", ".typed", ".md", ".nbi", ".nbc") for path in paths)


def _modules_behind(thing: Any) -> set[str]:
    if isinstance(thing, ModuleType):
        return {thing.__name__} & sys.modules.keys()
    if isinstance(thing, type | FunctionType) and is_imported(thing):
        return {thing.__module__}
    return imports_of(thing.__code__) if isinstance(thing, FunctionType) else set()


def _pinned(requirements: list[str] | None) -> Iterator[tuple[str, str]]:
    for line in requirements or ():
        name, (_, separator, marker) = re.split(r"[^\w.-]", line)[0], line.partition(";")
        try:
            if "extra" not in marker:
                yield name, f"{name}=={version(name).partition('+')[0]}{separator}{marker}"
        except PackageNotFoundError:  # it is for another platform
            continue
