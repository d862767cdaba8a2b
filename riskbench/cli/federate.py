"""`riskbench federate`: learning across hospitals, each of which keeps its rows."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from riskbench.errors import InputError, plain

if TYPE_CHECKING:
    from riskbench.federated.site import Hospital

app = typer.Typer(help="Learn across hospitals, each of which keeps its rows.", no_args_is_help=True)

DataFile = Annotated[Path, typer.Argument(help="A TOML file with the keys of one dataset, `predictors` too.")]
MinPatients = Annotated[int, typer.Option(min=1, help="Answer nothing with fewer patients than this.")]
MinGroup = Annotated[
    int, typer.Option(min=1, help="The fewest patients for an outcome, a level, or each number of a model.")
]
_MIN_PATIENTS, _MIN_GROUP = 20, 3
_PORT = 9092


@app.command()
def keys(
    folder: Annotated[Path, typer.Argument(help="A new folder.")],
    sites: Annotated[list[str], typer.Argument(help="The sites' names.")],
    host: Annotated[
        list[str] | None,
        typer.Option(help="A name or address by which sites reach the coordinator. Repeatable."),
    ] = None,
) -> None:
    """Make the coordinator's certificate, and a key for each site."""
    _require_flower()
    from riskbench.federated.keys import COORDINATOR, make_keys

    make_keys(folder, sites, host or ["127.0.0.1", "localhost"])
    typer.echo(
        f"Keep {folder / COORDINATOR}. Hand each site its own folder, privately, and delete your copy."
    )


@app.command()
def check(
    data: DataFile, min_patients: MinPatients = _MIN_PATIENTS, min_group: MinGroup = _MIN_GROUP
) -> None:
    """Check a training site's data against its limits, and show its first message. Nothing is sent."""
    _require_flower()
    from riskbench.federated.messages import Describe

    hospital = _hospital(data, min_patients, min_group)
    typer.echo(hospital.respond(Describe(levels=True)).model_dump_json(indent=2))


@app.command()
def site(
    data: DataFile,
    keys: Annotated[Path, typer.Option(help="This site's folder from `federate keys`.")],
    coordinator: Annotated[str, typer.Option(help="HOST:PORT.")] = f"127.0.0.1:{_PORT}",
    log: Annotated[Path | None, typer.Option(help="Where to log what is sent. Default: beside DATA.")] = None,
    min_patients: MinPatients = _MIN_PATIENTS,
    min_group: MinGroup = _MIN_GROUP,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the coordinator.")] = 3600,
) -> None:
    """Answer a coordinator with sums over this hospital's patients."""
    _require_flower()
    from riskbench.federated.node import Node
    from riskbench.federated.site import serve

    node, log = Node(coordinator, keys), log or data.with_suffix(".sent.jsonl")
    hospital = _hospital(data, min_patients, min_group)
    typer.echo(f"Dialling {coordinator}.")
    replies = serve(hospital, node, log, wait, typer.echo)
    typer.echo(f"Done. All {replies} replies are in {log}.")


@app.command()
def coordinate(
    study: Annotated[Path, typer.Argument(help="A TOML file with `train`, `held_out` and `estimators`.")],
    keys: Annotated[Path, typer.Option(help="The coordinator's folder from `federate keys`.")],
    out: Annotated[Path, typer.Option(help="A folder for the models and their validation.")],
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = _PORT,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for all sites to join.")] = 3600,
    timeout: Annotated[
        float, typer.Option(min=0, help="Seconds that a site may take over one answer.")
    ] = 600,
) -> None:
    """Fit models from the sites' sums, and validate them at the held-out sites."""
    _require_flower()
    from riskbench.federated import coordinator
    from riskbench.federated.link import Link
    from riskbench.federated.study import Study, read_settings

    plan = read_settings(study, Study)
    sites = [*plan.train, *plan.held_out]
    link = Link(keys, sites)
    coordinator.claim_folder(out)
    with link.serving(host, port) as bound:
        typer.echo(f"Listening on {host}:{bound} for {', '.join(sites)}.")
        result = coordinator.coordinate(plan, link, wait, timeout, typer.echo)
    coordinator.save(result, out)
    if plan.held_out:
        typer.echo(
            coordinator.validation_table(result).to_string(index=False, float_format="%.3f", na_rep="")
        )
    typer.echo(f"The models are in {out / coordinator.MODELS}.")


def _hospital(data: Path, min_patients: int, min_group: int) -> "Hospital":
    from riskbench.federated.policy import Policy
    from riskbench.federated.site import Hospital
    from riskbench.federated.study import read_cohort

    cohort = read_cohort(data)
    counted = f"{len(cohort):,} patients, {cohort.outcome.case.sum():,} with the event."
    for line in (counted, *cohort.about["remarks"]):
        typer.echo(plain(line), err=True)
    return Hospital(cohort, Policy(min_patients, min_group))


def _require_flower() -> None:
    if find_spec("flwr") is None:
        raise InputError("`riskbench federate` needs Flower. Install riskbench with its `federated` extra.")
