"""`run`, `report` and `ui`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from riskbench.cli.output import complain

if TYPE_CHECKING:
    from riskbench.results.publishing import Results

TrackingUri = Annotated[
    str | None,
    typer.Option(
        metavar="URI", help="Log to this MLflow server. Default: MLFLOW_TRACKING_URI, else DIR/mlflow.db."
    ),
]


def _suite_names(typed: str) -> list[str]:
    from riskbench.benchmarks.builtin import SUITES

    return [name for name in (*SUITES, *map(str, Path().glob("*.toml"))) if name.startswith(typed)]


def run(
    suite: Annotated[
        str, typer.Argument(help="A built-in name or a TOML file.", autocompletion=_suite_names)
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where results go.")] = Path("results"),
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Worker processes. Default: all cores.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A first look, with few repeats.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check everything; print the plan and its time.")
    ] = False,
    tracking_uri: TrackingUri = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Fit on this Dask cluster.")
    ] = None,
) -> None:
    """Run a suite, or resume it.

    \b
    Examples:
      riskbench run quickstart
      riskbench run study.toml --dry-run
      riskbench run study.toml --out results --jobs 4
    """
    from riskbench.benchmarks.pool import open_pool

    try:
        with closing(open_pool(jobs, scheduler)) as pool:
            from rich.console import Console

            if dry_run:
                from riskbench.benchmarks.forecast import dry_run as forecast

                forecast(suite, out, pool, Console(), quick)
                return
            from riskbench.benchmarks.runner import run_suite

            results = run_suite(suite, out, pool, Console(stderr=True), quick, tracking_uri)
    except KeyboardInterrupt:
        complain("\nStopped. The fits that had ended are stored, and the same command resumes.")
        raise typer.Exit(130) from None
    _conclude(results)


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR/SUITE", help="A suite's results folder.")],
    tracking_uri: TrackingUri = None,
) -> None:
    """Rebuild the tables, the report and the MLflow runs, without a fit.

    \b
    Example:
      riskbench report results/quickstart
    """
    from rich.console import Console

    from riskbench.benchmarks.runner import rebuild

    _conclude(rebuild(folder, Console(stderr=True), tracking_uri))


def _conclude(results: "Results") -> None:
    import shlex

    from rich.console import Console

    from riskbench.results.terminal import print_leaderboards, printable

    console = Console()
    print_leaderboards(console, results.study, results.tables)
    console.print(printable(f"\nReport: {results.report}"), soft_wrap=True)
    if results.tracking_error:
        complain(f"Warning: {results.tracking_error}")
    elif (results.folder.parent / "mlflow.db").is_file():
        console.print(
            printable(f"Compare runs: riskbench ui {shlex.quote(str(results.folder.parent))}"), soft_wrap=True
        )
    if len(results.failures):
        raise typer.Exit(1)


def ui(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The folder given to --out.")] = Path(
        "results"
    ),
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 5000,
) -> None:
    """Open the results in the MLflow UI, on 127.0.0.1.

    \b
    Example:
      riskbench ui results --port 5001
    """
    from riskbench.results.tracking.ui import serve_ui

    serve_ui(folder, port)
