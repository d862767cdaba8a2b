"""`riskbench plugin`: start an estimator's package, and check an estimator."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from riskbench.cli.output import Assignments, complain, parse_assignments, writing
from riskbench.errors import plain

app = typer.Typer(help="Add an estimator of your own.", no_args_is_help=True)


@app.command()
def new(
    name: Annotated[str, typer.Argument(help="What suites will call the estimator.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder. Default: NAME.")] = None,
) -> None:
    """Write a small package, with a test, that installs and runs as it stands.

    \b
    Example:
      riskbench plugin new my_model
    """
    from riskbench.benchmarks.scaffold import new_plugin

    with writing(out or Path(Path(name).name)) as folder:
        estimator = new_plugin(name, folder)
    steps = ["pip install -e .", f"riskbench plugin check {estimator}", "riskbench run suite.toml"]
    complain("\n  ".join([f"Wrote {folder}. Next:", f"cd {shlex.quote(str(folder))}", *steps]))


@app.command()
def check(
    estimator: Annotated[str, typer.Argument(help="A name, package.module:Class or file.py:Class.")],
    assignments: Assignments = None,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For a score: rows of its inputs.")
    ] = None,
) -> None:
    """Run the conformance checks. Exit status 1 if any fails.

    \b
    Examples:
      riskbench plugin check my_model
      riskbench plugin check model.py:MyModel --set n_estimators=50
    """
    from riskbench import conformance

    findings = conformance.check(estimator, parse_assignments(assignments), data)
    counts = Counter(finding.status for finding in findings)
    tally = ", ".join(f"{count} {status}" for status, count in counts.items())
    print(plain("\n".join([*map(str, findings), "", f"{estimator}: {tally}."])))
    if counts["failed"]:
        raise typer.Exit(1)
