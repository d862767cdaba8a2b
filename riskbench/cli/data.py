"""`init`, `simulate` and `list`."""

from collections.abc import Callable, Collection
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from riskbench.cli.output import Assignments, complain, parse_assignments, writing
from riskbench.errors import InputError, plain

_OPTIONS = {
    "sheet": "--sheet NAME",
    "header": "--header A,B,C",
    "missing": "--set missing.COLUMN=CODE or --set recode.COLUMN.OLD=NEW",
}


def init(
    file: Annotated[Path, typer.Argument(help="A table with a row for each patient.")],
    outcome: Annotated[str, typer.Option(metavar="COLUMN", help="The column that says what happened.")],
    event: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="Its value to predict; may repeat.")
    ] = None,
    time: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The follow-up time. Default: guessed.")
    ] = None,
    time_unit: Annotated[
        str | None, typer.Option(metavar="UNIT", help="days, weeks, months or years.")
    ] = None,
    horizon: Annotated[float | None, typer.Option(metavar="TIME", help="In the unit of the time.")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    header: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="Names, for a file without them.")
    ] = None,
    assignments: Assignments = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
) -> None:
    """Draft a commented suite for your table.

    --set says how to read it: encoding, separator, decimal, date_order, missing or recode.

    \b
    Example:
      riskbench init clinic.xlsx --outcome status --event dead --out study.toml
    """
    from riskbench.benchmarks.draft import READING_KEYS, draft_suite

    if out is not None and out.exists():
        raise InputError(f"{out} exists already, and may hold your edits. Remove it, or choose another name.")
    try:
        draft = draft_suite(
            file,
            outcome,
            event or None,
            time=time,
            time_unit=time_unit,
            horizon=horizon,
            sheet=sheet,
            header=[name.strip() for name in header.split(",")] if header else None,
            reading=parse_assignments(assignments),
            relative_to=Path.cwd() if out is None else out.resolve().parent,
        )
    except InputError as error:
        # There is no suite yet to put the key in.
        for key in (key for key in READING_KEYS if f"`{key}`" in str(error)):
            raise InputError(f"{error} Here, that is {_OPTIONS.get(key, f'--set {key}=VALUE')}.") from None
        raise
    if out is None:
        print(draft, end="")
        return
    with writing(out):
        out.write_text(draft, encoding="utf-8")
    complain(f"Wrote {out}. Read it, then: riskbench run {out}")


def simulate(
    name: Annotated[str, typer.Argument(metavar="FAMILY/VARIANT", help="See `riskbench list datasets`.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .csv.gz, .tsv or .parquet file.")],
    assignments: Assignments = None,
    seed: Annotated[int, typer.Option(metavar="N", help="As a suite's seed.")] = 1,
) -> None:
    """Write a simulated cohort, with each row's true_risk.

    \b
    Example:
      riskbench simulate bcrat/signal --set n=5000 --set signal=clinical --out women.csv
    """
    from riskbench.simulate.variants import simulate as draw

    if not out.name.lower().endswith((".csv", ".csv.gz", ".tsv", ".parquet")):
        raise InputError(f"--out is {out}. Name a .csv, .csv.gz, .tsv or .parquet file.")
    frame = draw(name, parse_assignments(assignments), seed).frame
    with writing(out):
        if out.suffix.lower() == ".parquet":
            frame.to_parquet(out, index=False)
        else:
            frame.to_csv(out, index=False, sep="\t" if out.suffix.lower() == ".tsv" else ",")
    complain(f"Wrote {len(frame):,} rows to {out}.")


class Kind(StrEnum):
    suites = "suites"
    estimators = "estimators"
    datasets = "datasets"


def list_installed(kind: Annotated[Kind | None, typer.Argument(help="Default: all three.")] = None) -> None:
    """Show what is installed, plugins included.

    Name a kind to have its plugins loaded: each is then described, or shown to be broken.

    \b
    Example:
      riskbench list estimators
    """
    from riskbench.benchmarks import builtin
    from riskbench.datasets.builtin import COHORTS
    from riskbench.estimators.registry import ESTIMATORS
    from riskbench.simulate import SIMULATORS, VARIANTS

    estimator, cohort, simulator = (
        partial(catalog.summary, load=kind is not None) for catalog in (ESTIMATORS, COHORTS, SIMULATORS)
    )
    sections: list[tuple[Kind, str, Collection[str], Callable[[str], str]]] = [
        (Kind.suites, "Suites", builtin.SUITES, builtin.summary),
        (Kind.estimators, "Estimators", ESTIMATORS.names(), estimator),
        (Kind.datasets, 'Cohorts, as builtin = "NAME"', COHORTS.names(), cohort),
        (Kind.datasets, 'Simulators, as simulate = "FAMILY/VARIANT"', SIMULATORS.names(), simulator),
        (Kind.datasets, "Variants of every simulator", VARIANTS, VARIANTS.__getitem__),
    ]
    blocks = [
        "\n".join([f"{title}:", *(f"  {name:<{max(map(len, names))}}  {summary(name)}" for name in names)])
        for section, title, names, summary in sections
        if kind in (None, section)
    ]
    print(plain("\n\n".join(blocks)))
