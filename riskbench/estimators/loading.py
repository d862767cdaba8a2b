"""From a suite's `use` to an estimator: a registry name, an import path or a local file."""

import importlib.util
import sys
from hashlib import blake2b
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

import cloudpickle

from riskbench.errors import InputError
from riskbench.estimators.registry import ESTIMATORS


def load_estimator(use: Any, folder: Path) -> Any:
    """Anything but text is the estimator itself. A local file is looked for from `folder`."""
    if not isinstance(use, str):
        return use
    if use.endswith(".py"):
        raise InputError(f"{use!r} names a file but no class. Write it as '{use}:ClassName'.")
    if ":" not in use and "." not in use:
        return ESTIMATORS.load(use)
    file, _, attribute = use.rpartition(":")
    try:
        return getattr(_run_file(folder / file), attribute) if file.endswith(".py") else resolve_name(use)
    except (Exception, SystemExit) as error:
        raise InputError(f"{use!r} can't be loaded: {type(error).__name__}: {error}") from error


def _run_file(path: Path) -> ModuleType:
    """Run the file afresh. It and the files it imports from beside it travel to workers by value."""
    path = path.resolve()
    source = path.read_bytes()
    name = f"riskbench_local_{blake2b(source, digest_size=6).hexdigest()}"
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None))
    module.__file__ = str(path)
    sys.modules[name] = module
    for stale in local_modules(path.parent):
        if stale is not module and not stale.__name__.startswith("riskbench_local_"):
            del sys.modules[stale.__name__]
    before = set(sys.modules)
    sys.path.insert(0, str(path.parent))
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    finally:
        sys.path.remove(str(path.parent))
    module.riskbench_neighbours = [  # type: ignore[attr-defined]
        sys.modules[new]
        for new in sorted(set(sys.modules) - before)
        if _is_beside(sys.modules[new], path.parent)
    ]
    for local in (module, *module.riskbench_neighbours):
        cloudpickle.register_pickle_by_value(local)
    return module


def local_modules(folder: Path) -> list[ModuleType]:
    """Modules that an earlier local file brought in from `folder`, and that may have been edited since."""
    by_value = (sys.modules.get(name) for name in cloudpickle.list_registry_pickle_by_value())
    return [module for module in by_value if module is not None and _is_beside(module, folder)]


def _is_beside(module: ModuleType, folder: Path) -> bool:
    """Found through `folder` itself, not in an environment that lies below it."""
    file, top = getattr(module, "__file__", None), module.__name__.partition(".")[0]
    return file is not None and (Path(file).parent == folder or Path(file).is_relative_to(folder / top))
