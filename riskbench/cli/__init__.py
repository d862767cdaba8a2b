"""The command line: parse, call the library, print. Late imports keep --help quick."""

import atexit
import gc
import signal
import sys
from typing import Annotated

import typer.core

from riskbench import __version__
from riskbench.cli import data, federate, models, plugin, runs
from riskbench.cli.output import complain
from riskbench.errors import InputError, RunError

# Help is plain text, but Typer would escape its brackets for Rich all the same.
typer.core.HAS_RICH = False

app = typer.Typer(
    help="Does a learned model beat the clinical risk score in use, on your patients?",
    epilog="""\b
Examples:
  riskbench run quickstart
  riskbench init clinic.xlsx --outcome status --event dead --out study.toml
  riskbench run study.toml
  riskbench ui

Exit status: 0 done; 1 done, but some fits failed; 2 input refused before any fit.""",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)
for command in (runs.run, data.init, runs.report, runs.ui, data.simulate, models.score, models.export):
    app.command()(command)
app.command("list")(data.list_installed)
app.add_typer(plugin.app, name="plugin")
app.add_typer(federate.app, name="federate")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"riskbench {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


def main() -> None:
    # A cluster's scheduler ends a job with SIGTERM, which deserves the same clean stop as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(50_000)  # importing the libraries makes many objects and no garbage
    atexit.register(gc.freeze)  # nor is there any point in searching them on the way out
    try:
        app(prog_name="riskbench")
    except (InputError, RunError) as error:
        complain(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
