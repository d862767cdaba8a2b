"""The functions behind `riskbench.run`, `load`, `estimator` and `register`. Heavy imports wait for a call."""

from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from riskbench.estimators.registry import ESTIMATORS
from riskbench.estimators.traits import Class, declare

if TYPE_CHECKING:
    from riskbench.results.publishing import Results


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


def estimator(name: str, **params: Any) -> Any:
    """A registered learner as a plain scikit-learn classifier."""
    return ESTIMATORS.load(name)(**params)


def register(name: str, **traits: Any) -> Callable[[Class], Class]:
    """Class decorator: suites run by this process can name the estimator. Takes the keywords of `declare`."""

    def add(estimator: Class) -> Class:
        ESTIMATORS.add(name, declare(**traits)(estimator) if traits else estimator)
        return estimator

    return add
