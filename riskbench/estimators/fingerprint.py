"""A hash of an estimator's code, so that editing it refits its cells and no others."""

import inspect
import sys
from collections.abc import Iterator
from functools import cache
from hashlib import blake2b
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib

LIBRARIES = (
    "riskbench",
    "numpy",
    "scipy",
    "pandas",
    "numba",
    "scikit-learn",
    "imbalanced-learn",
    "optuna",
    "xgboost" if sys.platform == "darwin" else "xgboost-cpu",
)


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def fingerprint(thing: Any) -> str:
    """Of an estimator's class or instance, or of settings that may hold such things."""
    digest = blake2b(digest_size=16)
    for part in _parts(thing, set()):
        digest.update(part if isinstance(part, bytes) else part.encode())
        digest.update(b"\0")
    return digest.hexdigest()


def _parts(thing: Any, seen: set[int]) -> Iterator[bytes | str]:
    if thing is None or isinstance(thing, str | bytes | int | float | Path):
        yield repr(thing)
    elif isinstance(thing, dict):
        for key in sorted(thing, key=repr):
            yield from _parts((key, thing[key]), seen)
    elif isinstance(thing, list | tuple | set | frozenset):
        yield f"{len(thing)} items"
        for item in sorted(thing, key=repr) if isinstance(thing, set | frozenset) else thing:
            yield from _parts(item, seen)
    elif isinstance(thing, ModuleType):
        yield f"{thing.__name__} {getattr(thing, '__version__', '')}"
    elif isinstance(thing, CodeType):
        yield from _parts((thing.co_code, thing.co_consts, thing.co_names), seen)
    elif isinstance(thing, type | FunctionType):
        yield thing.__qualname__
        if id(thing) not in seen:
            seen.add(id(thing))
            yield from _code(thing, seen)
    elif isinstance(thing, property | staticmethod | classmethod):
        yield from _parts(thing.fget if isinstance(thing, property) else thing.__func__, seen)
    elif hasattr(thing, "get_params"):
        yield from _parts((type(thing), thing.get_params(deep=False)), seen)
    else:
        yield from _parts(type(thing), seen)
        yield from _parts(vars(thing), seen) if type(thing).__module__ == "__main__" else [_state(thing)]


def _state(thing: Any) -> str:
    try:
        return joblib.hash(thing)
    except Exception:  # it has no state that could reach a worker either
        return ""


def _code(definition: type | FunctionType, seen: set[int]) -> Iterator[bytes | str]:
    module = sys.modules.get(definition.__module__)
    package = definition.__module__.partition(".")[0]
    if package in sys.stdlib_module_names or package in ("sklearn", "imblearn", "numpy", "scipy", "pandas"):
        return
    if module is None or package == "__main__" or "<locals>" in definition.__qualname__:
        yield from _live_code(definition, seen)
        return
    yield from (path.read_bytes() for path in _files(module, package))
    if package != "riskbench":
        yield from _parts([item for item in vars(module).values() if isinstance(item, ModuleType)], seen)
        yield from _parts(getattr(definition, "__bases__", ()), seen)


def _files(module: ModuleType, package: str) -> list[Path]:
    """The estimator's own folder in riskbench, a plugin's whole package, or a file and its neighbours."""
    file = Path(inspect.getfile(module))
    if package == "riskbench":
        return sorted(path for path in file.parent.iterdir() if path.suffix in (".py", ".csv"))
    if folders := getattr(sys.modules.get(package), "__path__", None):
        return sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
    return [file, *(Path(inspect.getfile(each)) for each in getattr(module, "riskbench_neighbours", ()))]


def _live_code(definition: type | FunctionType, seen: set[int]) -> Iterator[bytes | str]:
    """Code from a notebook has no file: its bytecode stands in, with the globals that it names."""
    if isinstance(definition, type):
        members = {name: item for name, item in vars(definition).items() if _is_authored(name, item)}
        yield from _parts((members, definition.__bases__), seen)
        return
    names = _names_in(definition.__code__) & definition.__globals__.keys()
    closure = [cell.cell_contents for cell in definition.__closure__ or ()]
    defaults = definition.__defaults__, definition.__kwdefaults__
    yield from _parts(
        (definition.__code__, defaults, closure, {name: definition.__globals__[name] for name in names}), seen
    )


def _is_authored(name: str, item: Any) -> bool:
    """Not what Python, pickle or scikit-learn adds to a class."""
    if name.startswith("__"):
        return isinstance(item, FunctionType)
    return name != "_abc_impl" and not name.endswith("_request")


def _names_in(code: CodeType) -> set[str]:
    nested = (_names_in(const) for const in code.co_consts if isinstance(const, CodeType))
    return set(code.co_names).union(*nested)
