"""A hash of an estimator's code, so that editing it refits its cells and no others.

It covers what a worker would run: the files of what is imported there, and the bytecode of what is sent
there, from a notebook or a local file.
"""

import dis
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from hashlib import blake2b
from importlib.machinery import ModuleSpec
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd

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
"""Their versions are in every key."""
COVERED = {"riskbench", "sklearn", "imblearn", "numpy", "scipy", "pandas", "numba", "optuna", "xgboost"}
_HOME = Path(__file__).parents[2]
_NUMERICAL = ("riskbench.estimators", "riskbench.metrics")
_IMPORT = re.compile(rb"^[ \t]*(?:from +(\w[\w.]*) +import|import +([\w., ]+))", re.MULTILINE)

Parts = Iterator[bytes | str]


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def fingerprint(thing: Any) -> str:
    """Of an estimator's class or instance, or of settings that may hold such things."""
    digest = blake2b(digest_size=16)
    for part in _Walk().parts(thing):
        digest.update(part if isinstance(part, bytes) else part.encode())
        digest.update(b"\0")
    return digest.hexdigest()


def package_files(name: str) -> dict[str, Path]:
    """The Python files of a top-level package or module, by their path below `sys.path`."""
    spec = _spec(name)
    if spec and spec.submodule_search_locations:
        folders = map(Path, spec.submodule_search_locations)
        return {
            f"{name}/{path.relative_to(folder).as_posix()}": path
            for folder in folders
            for path in sorted(folder.rglob("*.py"))
        }
    return {Path(spec.origin).name: Path(spec.origin)} if spec and spec.origin and spec.has_location else {}


def imports_of(code: Path | CodeType) -> set[str]:
    """The top-level packages that a file or a function imports."""
    names = _read(code).imports if isinstance(code, Path) else _named_by(code, "IMPORT_NAME")
    return {name.partition(".")[0] for name in names} - {""}


def is_imported(definition: Any) -> bool:
    """Whether a worker would import this class or function, rather than be sent its code."""
    module = sys.modules.get(definition.__module__)
    return module is not None and module.__name__ != "__main__" and "<" not in definition.__qualname__


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[int | str, Any] = {}
        self._open: set[int] = set()

    def parts(self, thing: Any) -> Parts:
        if thing is None or isinstance(thing, str | bytes | int | float | Path):
            yield repr(thing)
        elif isinstance(thing, np.ndarray | np.generic | pd.DataFrame | pd.Series):
            yield joblib.hash(thing)
        elif isinstance(thing, CodeType):
            yield from self._bytecode(thing)
        elif isinstance(thing, ModuleType):
            yield from self._module(thing)
        elif isinstance(thing, type | FunctionType):
            yield from self._definition(thing)
        elif id(thing) not in self._open:
            self._open.add(id(thing))
            contents = _contents(thing)
            yield f"{len(contents)} items"
            for item in contents:
                yield from self.parts(item)
            self._open.remove(id(thing))

    def _is_new(self, thing: Any) -> bool:
        key = thing if isinstance(thing, str) else id(thing)
        is_new = key not in self._seen
        self._seen[key] = thing  # kept alive, or its id could be used again
        return is_new

    def _bytecode(self, code: CodeType) -> Parts:
        yield from self.parts((code.co_code, code.co_consts, code.co_names, code.co_varnames))
        for name in sorted(imports_of(code)):
            yield from self._dependency(name)

    def _module(self, module: ModuleType) -> Parts:
        yield module.__name__
        if module.__name__ in sys.modules:
            yield from self._dependency(module.__name__)
        elif self._is_new(module):
            yield from self.parts({name: item for name, item in vars(module).items() if name[:2] != "__"})

    def _definition(self, definition: type | FunctionType) -> Parts:
        yield definition.__qualname__
        if not self._is_new(definition):
            return
        module = definition.__module__ or ""
        if module.startswith("riskbench.") and module in sys.modules:
            yield from self._own_file(Path(sys.modules[module].__file__ or ""))
        elif is_imported(definition):
            yield module
            yield from self._package(module.partition(".")[0])
        elif isinstance(definition, type):
            members = {name: item for name, item in vars(definition).items() if _is_authored(name, item)}
            yield from self.parts((members, definition.__bases__))
        else:
            names = _named_by(definition.__code__, "LOAD_GLOBAL", "LOAD_NAME") & definition.__globals__.keys()
            yield from self.parts((definition.__code__, definition.__defaults__, definition.__kwdefaults__))
            yield from self.parts({name: definition.__globals__[name] for name in names})
            for cell in definition.__closure__ or ():
                with suppress(ValueError):  # an empty cell
                    yield from self.parts(cell.cell_contents)

    def _own_file(self, path: Path) -> Parts:
        """One of riskbench's files, the constants beside it, and the numerical code that it imports."""
        if not self._is_new(str(path)):
            return
        constants = sorted([*path.parent.glob("*.csv"), *path.parent.glob("constants/*.csv")])
        yield from (_read(each).digest for each in (path, *constants))
        for module in sorted(name for name in _read(path).imports if name.startswith(_NUMERICAL)):
            place = _HOME.joinpath(*module.split("."))
            for imported in sorted(place.glob("*.py")) or [place.with_suffix(".py")]:
                yield from self._own_file(imported)

    def _package(self, name: str) -> Parts:
        """All its files, and what they import."""
        if _is_covered(name) or not self._is_new(name):
            return
        paths = package_files(name).values()
        yield from (_read(path).digest for path in paths)
        for imported in sorted({imported for path in paths for imported in imports_of(path)}):
            yield from self._dependency(imported)

    def _dependency(self, module: str) -> Parts:
        """A library counts by its version and its first file; the user's own code by all its files."""
        name = module.partition(".")[0]
        if _is_covered(name) or (spec := _spec(name)) is None:
            return
        place = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
        if not {"site-packages", "dist-packages"} & {*place.parts}:
            yield from self._package(name)
        elif self._is_new(f"library {name}") and place.is_file():
            yield _read(place).digest
            with suppress(PackageNotFoundError):
                yield version(name)


def _spec(package: str) -> ModuleSpec | None:
    try:
        return None if package == "__main__" else find_spec(package)
    except (ImportError, ValueError):
        return None


def _is_covered(package: str) -> bool:
    return package in sys.stdlib_module_names or package in COVERED


def _contents(thing: Any) -> list[Any]:
    """What decides an object's behaviour, in an order that every process agrees on."""
    if isinstance(thing, dict):
        return [(key, thing[key]) for key in sorted(thing, key=repr)]
    if isinstance(thing, list | tuple):
        return list(thing)
    if isinstance(thing, set | frozenset):
        return sorted(thing, key=repr)
    if isinstance(thing, property | cached_property):
        return [thing.fget if isinstance(thing, property) else thing.func]
    if hasattr(thing, "__wrapped__"):  # static and class methods, caches, numba's kernels
        return [thing.__wrapped__]
    if type(thing).__name__ == "FrozenEstimator":  # what it has learned survives cloning
        return [type(thing.estimator), joblib.hash(thing)]
    if hasattr(thing, "get_params"):
        return [type(thing), thing.get_params(deep=False)]
    try:
        reduced = thing.__reduce_ex__(4)
    except Exception:  # it has no state that could reach a worker either
        return [type(thing)]
    pieces = [reduced] if isinstance(reduced, str) else reduced
    return [type(thing), *(list(piece) if isinstance(piece, Iterator) else piece for piece in pieces)]


class _Source(NamedTuple):
    digest: bytes
    imports: frozenset[str]


def _read(path: Path) -> _Source:
    status = path.stat()
    return _digest_and_imports(path, (status.st_mtime_ns, status.st_ctime_ns, status.st_size))


@cache
def _digest_and_imports(path: Path, _stamp: tuple[int, ...]) -> _Source:
    source = path.read_bytes()
    listed = (name for found in _IMPORT.findall(source) for name in b"".join(found).decode().split(","))
    return _Source(blake2b(source).digest(), frozenset(name.split()[0] for name in listed if name.strip()))


def _is_authored(name: str, item: Any) -> bool:
    """Not what Python, pickle or scikit-learn adds to a class."""
    if name.startswith("__"):
        return isinstance(item, FunctionType)
    return name != "_abc_impl" and not name.endswith("_request")


def _named_by(code: CodeType, *operations: str) -> set[str]:
    own = {step.argval for step in dis.get_instructions(code) if step.opname in operations}
    nested = (const for const in code.co_consts if isinstance(const, CodeType))
    return own.union(*(_named_by(each, *operations) for each in nested))
