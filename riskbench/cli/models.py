"""`score` and `export`."""

import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from riskbench.cli.output import Assignments, complain, parse_assignments
from riskbench.errors import plain


def score(
    model: Annotated[str, typer.Argument(help="A clinical score's name, or an exported model's folder.")],
    file: Annotated[Path, typer.Argument(help="A table with a row for each patient, or a pedigree file.")],
    assignments: Assignments = None,
) -> None:
    """Write a file's rows with their risks, as CSV.

    Loading an exported model runs its code: use only folders that you trust.

    \b
    Examples:
      riskbench score bcrat women.csv --set years=5 > risks.csv
      riskbench score predict clinic.xlsx --set cause=all --set years=10 --set columns.size_mm=size
      riskbench score pedigree family.txt --set until_age=70
      riskbench score models/recurrence new_patients.csv
    """
    from riskbench.results.files import csv_blocks
    from riskbench.results.scoring import score_file

    with redirect_stdout(sys.stderr):  # what a plugin prints must not land among the rows
        table, remarks = score_file(model, file, parse_assignments(assignments))
    for remark in remarks:
        complain(remark)
    for block in csv_blocks(table):
        sys.stdout.buffer.write(plain(block.decode()).encode() if sys.stdout.isatty() else block)
    sys.stdout.flush()  # here, where a closed pipe ends the command quietly


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR/SUITE", help="A suite's results folder.")],
    estimator: Annotated[str, typer.Argument(help="Its label in the suite.")],
    out: Annotated[Path, typer.Option(metavar="PATH", help="A new folder, or an earlier export.")],
    dataset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Needed if it ran on several datasets.")
    ] = None,
    rebalance: Annotated[str | None, typer.Option(metavar="NAME", help="Default: none.")] = None,
    include_rows: Annotated[
        bool, typer.Option("--include-rows", help="Allow a model that stores patient rows (KNN, SVM).")
    ] = False,
) -> None:
    """Fit a model on all development rows, and save it for MLflow.

    \b
    Example:
      riskbench export results/quickstart logistic --out models/recurrence
    """
    from riskbench.benchmarks.export import export_model

    export_model(folder, estimator, out, dataset=dataset, rebalance=rebalance, include_rows=include_rows)
    complain(f"Wrote {out}. Read its MODEL_CARD.md, then: riskbench score {shlex.quote(str(out))} FILE")
