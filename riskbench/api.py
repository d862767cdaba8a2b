"""The functions behind `riskbench.run`, `load`, `export` and the rest. Heavy imports wait for a call."""

from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from riskbench.errors import InputError
from riskbench.estimators.registry import ESTIMATORS
from riskbench.estimators.traits import Class, declare

if TYPE_CHECKING:
    from riskbench.results.publishing import Results

_suites: WeakKeyDictionary["Results", Mapping[str, Any]] = WeakKeyDictionary()
"""The dict behind each result, for `export`."""


def run(
    suite: str | Path | Mapping[str, Any],
    out: str | Path = "results",
    jobs: int | None = None,
    *,
    quick: bool = False,
    tracking_uri: str | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
) -> "Results":
    """Runs or resumes a suite: a built-in name, a TOML file, or a dict in which `data` may be a DataFrame.

    Raises InputError, before any fit, if the suite or its data are at fault. Fits that fail are listed
    in the result's `failures`.
    """
    from riskbench.benchmarks.pool import open_pool

    with closing(open_pool(jobs, scheduler)) as pool:
        from rich.console import Console

        from riskbench.benchmarks.runner import run_suite

        results = run_suite(
            suite, Path(out).expanduser(), pool, Console(stderr=True, quiet=quiet), quick, tracking_uri
        )
    if isinstance(suite, Mapping):
        _suites[results] = suite
    if results.tracking_error:
        import warnings

        warnings.warn(results.tracking_error, stacklevel=2)
    return results


def load(folder: str | Path) -> "Results":
    """A run's results, from its folder `DIR/SUITE`. Nothing is fitted, and no code from the folder is run."""
    from riskbench.results.publishing import Results

    results = Results(Path(folder).expanduser())
    _ = results.study
    return results


def export(
    results: "Results | str | Path",
    estimator: str,
    out: str | Path,
    *,
    dataset: str | None = None,
    rebalance: str | None = None,
    suite: str | Path | Mapping[str, Any] | None = None,
    include_rows: bool = False,
) -> Path:
    """Fits one model of a finished run on all development rows, and saves it as an MLflow model in `out`.

    A results folder holds neither a DataFrame nor a notebook's class. If the suite had one, pass the
    `suite` again, or pass what `run` returned as `results`.
    """
    from riskbench.benchmarks.export import export_model

    if not isinstance(results, str | Path):
        suite, results = _suites.get(results) if suite is None else suite, results.folder
    return export_model(
        Path(results).expanduser(),
        estimator,
        Path(out),
        dataset=dataset,
        rebalance=rebalance,
        suite=suite,
        include_rows=include_rows,
    )


def estimator(name: str, **params: Any) -> Any:
    """A registered learner as a plain scikit-learn classifier."""
    from sklearn.base import clone

    found = ESTIMATORS.load(name)
    if not hasattr(found, "fit"):
        raise InputError(f"{name!r} fits nothing, so it is no classifier. Name it in a suite instead.")
    return found(**params) if isinstance(found, type) else clone(found).set_params(**params)


def register(name: str, **traits: Any) -> Callable[[Class], Class]:
    """Class decorator: suites run by this process can name the estimator. Takes the keywords of `declare`."""
    if not isinstance(name, str):
        raise InputError('`register` needs a name, as in @riskbench.register("my_model").')

    def add(estimator: Class) -> Class:
        ESTIMATORS.add(name, declare(**traits)(estimator) if traits else estimator)
        return estimator

    return add
