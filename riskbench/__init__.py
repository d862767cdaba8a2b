"""Does a learned model beat the clinical risk score in use, on your patients?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from riskbench.api import estimator, export, load, register, run
from riskbench.errors import InputError
from riskbench.estimators.traits import declare

if TYPE_CHECKING:
    from riskbench import conformance, metrics
    from riskbench.datasets.source import Source
    from riskbench.estimators.score import Risks, Score
    from riskbench.results.publishing import Results

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Results",
    "Risks",
    "Score",
    "Source",
    "conformance",
    "declare",
    "estimator",
    "export",
    "load",
    "metrics",
    "register",
    "run",
]

# These bring in pandas, which `riskbench --help` has no time for.
_LATE = {
    "Results": "riskbench.results.publishing",
    "Risks": "riskbench.estimators.score",
    "Score": "riskbench.estimators.score",
    "Source": "riskbench.datasets.source",
}


def __getattr__(name: str) -> Any:
    if name in ("conformance", "metrics"):
        return import_module(f"riskbench.{name}")
    if name in _LATE:
        return getattr(import_module(_LATE[name]), name)
    raise AttributeError(f"module 'riskbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
