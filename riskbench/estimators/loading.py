"""From a suite's `use` to an estimator: a registry name, an import path or a local file."""

import ast
import copyreg
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from riskbench.errors import InputError, suggest
from riskbench.estimators.fingerprint import is_imported
from riskbench.estimators.registry import ESTIMATORS
from riskbench.plugins import loading

_LOCAL = "riskbench_local"


def load_estimator(use: Any, folder: Path) -> Any:
    """Anything but text is the estimator itself. A local file is looked for from `folder`."""
    if not isinstance(use, str):
        return use
    if use.endswith(".py"):
        raise InputError(f"{use!r} names a file but no class. Write it as '{use}:ClassName'.")
    if (":" not in use and "." not in use) or use in ESTIMATORS.names():
        return ESTIMATORS.load(use)
    file, _, attribute = use.rpartition(":")
    with loading(repr(use)):
        if not file.endswith(".py"):
            return resolve_name(use)
        defined = vars(_run_file((folder / Path(file).expanduser()).resolve()))
    if attribute not in defined:
        estimators = [name for name, each in defined.items() if hasattr(each, "fit") or hasattr(each, "risk")]
        raise InputError(f"{file} defines no {attribute!r}. {suggest(attribute, estimators)}")
    return defined[attribute]


def _run_file(path: Path) -> ModuleType:
    code, module = compile(path.read_bytes(), path, "exec"), ModuleType(_LOCAL)
    module.__file__ = str(path)
    with _importing_from(path.parent):
        sys.modules[_LOCAL] = module
        try:
            exec(code, vars(module))
        finally:
            del sys.modules[_LOCAL]
        for each in (module, *_modules_beside(path.parent).values()):
            _refuse_late_imports(Path(each.__file__ or ""), path.parent)
    return module


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """What is imported from `folder` meanwhile is forgotten afterwards.

    So the next load sees edits, two folders may each have a `helpers.py`, and cloudpickle, which can't
    find these modules, sends their code along to workers and into exported models.
    """
    before, writes_bytecode = set(sys.modules), sys.dont_write_bytecode
    importlib.invalidate_caches()
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # its time stamps, in whole seconds, would miss a quick edit
    try:
        yield
    finally:
        sys.dont_write_bytecode = writes_bytecode
        sys.path.remove(str(folder))
        old_packages = {name.partition(".")[0] for name in before}
        for name in _modules_beside(folder):
            if name.partition(".")[0] not in old_packages:
                del sys.modules[name]


def _modules_beside(folder: Path) -> dict[str, ModuleType]:
    """Found through `folder` itself, not in an environment that lies below it."""
    tops = {path.stem for path in folder.iterdir()} - {"riskbench"}
    found = {}
    for name, module in list(sys.modules.items()):
        if (top := name.partition(".")[0]) in tops:
            place = (
                Path(module.__file__ or next(iter(module.__path__))) if hasattr(module, "__file__") else None
            )
            if place and (place.parent == folder or place.is_relative_to(folder / top)):
                found[name] = module
    return found


def _refuse_late_imports(path: Path, folder: Path) -> None:
    """An import inside a function would run in a worker, which does not see the folder."""
    if path.suffix != ".py" or str(folder) in sys.path[1:]:
        return
    functions = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.FunctionDef))
    for node in (node for function in functions for node in ast.walk(function)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            top = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
            if (folder / f"{top}.py").is_file():
                raise InputError(
                    f"{path.name} imports {top} inside a function, on line {node.lineno}. "
                    "Move that import to the top of the file, so that its code reaches the workers."
                )


def _cached_again(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _reduce_cached(cached: Any) -> Any:
    by_value = _cached_again, (cached.__wrapped__, cached.cache_parameters())
    return cached.__qualname__ if is_imported(cached) else by_value


# cloudpickle can't send these two along with code from a notebook or a local file.
copyreg.pickle(type(cache(len)), _reduce_cached)
copyreg.pickle(cached_property, lambda each: (cached_property, (each.func,), {"attrname": each.attrname}))
