"""Running checks, and those that learners and scores share."""

import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import cloudpickle
import numpy as np

from riskbench.arrays import Floats
from riskbench.benchmarks.tasks import describe_failure
from riskbench.datasets.cohort import Patients
from riskbench.estimators.model import Model

_TOLERANCE = 1e-6  # single precision, and sums taken in another order, stay below it


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["passed", "failed", "skipped"]
    advice: str = ""
    """What went wrong and what to change, or why the check was skipped."""

    def __str__(self) -> str:
        return f"{self.status:<8} {self.check}{': ' if self.advice else ''}{self.advice}"


class Failed(Exception):
    """Its message says what to change."""


class Skipped(Exception):
    """Its message says why the check does not apply."""


class Subject(Protocol):
    """An estimator under test."""

    @property
    def model(self) -> Model: ...

    @property
    def patients(self) -> Patients:
        """Rows that the model has not seen."""
        ...


def run_checks(checks: Mapping[str, Callable[[Any], None]], subject: Subject) -> list[Finding]:
    """The others need the first to pass."""
    findings: list[Finding] = []
    for name, check in checks.items():
        try:
            if findings and findings[0].status == "failed":
                raise Skipped("the first check must pass")
            check(subject)
        except Skipped as reason:
            findings.append(Finding(name, "skipped", str(reason)))
        except Failed as advice:
            findings.append(Finding(name, "failed", str(advice)))
        except (Exception, SystemExit) as error:
            findings.append(Finding(name, "failed", f"It raised {describe_failure(error)}. Mend that."))
        else:
            findings.append(Finding(name, "passed"))
    return findings


def require(holds: object, advice: str) -> None:
    if not holds:
        raise Failed(advice)


def attempt(action: Callable[[], Any], advice: str) -> Any:
    try:
        return action()
    except Failed:
        raise
    except Exception as error:
        raise Failed(f"It raised {describe_failure(error)}. {advice}") from error


def alike(one: Floats, other: Floats) -> bool:
    return np.allclose(one, other, rtol=0, atol=_TOLERANCE, equal_nan=True)


def rows_are_independent(subject: Subject) -> None:
    model, patients = subject.model, subject.patients
    together = model.risk(patients).value
    by_risk = np.argsort(together)
    for rows in (by_risk[::-1], by_risk[: (len(by_risk) + 1) // 2], by_risk[:1], by_risk[-1:]):
        require(
            alike(model.risk(patients.take(rows)).value, together[rows]),
            "A row's risk changes with the other rows scored with it, or with their order. Learn means, "
            "scales and ranks beforehand, and draw no random numbers while scoring.",
        )


def pickles(subject: Subject) -> None:
    advice = "Keep no open file, lock or connection in it, and let `__getstate__` drop nothing that it needs."
    risk = attempt(
        lambda: pickle.loads(cloudpickle.dumps(subject.model)).risk(subject.patients).value, advice
    )
    require(alike(risk, subject.model.risk(subject.patients).value), f"Its copy gives other risks. {advice}")
