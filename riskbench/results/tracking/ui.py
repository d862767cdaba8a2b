"""MLflow's own UI on a results folder, in one process on the loopback address.

`mlflow ui` would start workers and job runners that a leaderboard has no use for, and an assistant that
runs shell commands for anyone logged in to the machine. So its web application is served here, without them.
"""

import logging
import os
import signal
import socket
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from riskbench.errors import InputError
from riskbench.results.tracking.environment import configure_mlflow
from riskbench.results.tracking.leaderboard import SUITE_TAG, leaderboard_link
from riskbench.results.tracking.local import LocalStore

HOST = "127.0.0.1"


def serve_ui(out_dir: Path | str, port: int = 5000) -> None:
    """Print a link to each suite's leaderboard, and serve until Ctrl-C or SIGTERM. Port 0: any."""
    store = LocalStore(out_dir)
    if not store.database.is_file():
        raise InputError(_no_store(store, out_dir))
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _listen(port) as listener, suppress(KeyboardInterrupt):
            _serve(store, listener)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _no_store(store: LocalStore, given: Path | str) -> str:
    if LocalStore(store.folder.parent).database.is_file():
        remedy = f"All suites share one store: give the folder above it, {store.folder.parent}."
    else:
        remedy = "Give the folder that `riskbench run` wrote to (its --out), or run a suite first."
    return f"There is no MLflow store (mlflow.db) in {given}. {remedy}"


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"Port {port} does not exist. Give --port a number from 1024 to 65535.")
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"Port {port} on {HOST} is in use or not allowed. Choose another with --port."
        ) from error


def _serve(store: LocalStore, listener: socket.socket) -> None:
    port = listener.getsockname()[1]
    configure_mlflow()
    os.environ.update(
        _MLFLOW_SERVER_FILE_STORE=store.uri,
        _MLFLOW_SERVER_ARTIFACT_ROOT=store.artifacts.as_uri(),
        MLFLOW_SERVER_ALLOWED_HOSTS="127.0.0.1,127.0.0.1:*,localhost,localhost:*",
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        MLFLOW_ENABLE_AI_GATEWAY="false",
    )
    suites = _suites(store)

    # MLflow's dependencies warn of deprecations that a user can do nothing about.
    with warnings.catch_warnings(action="ignore"):
        import uvicorn
        from mlflow.server.fastapi_app import app

    # The UI probes for features that a local store lacks, and each refusal would be logged as an error.
    logging.getLogger("mlflow.server.handlers").setLevel(logging.CRITICAL)
    # MLflow's start-up hook only tidies up after its assistant, and calls Docker to do so.
    config = uvicorn.Config(
        _without_assistant(app), lifespan="off", log_level="error", timeout_graceful_shutdown=2
    )
    server = f"http://{HOST}:{port}"
    lines = [f"  {name}: {leaderboard_link(server, experiment)}" for name, experiment in suites]
    print(f"MLflow is at {server} (Ctrl-C stops it).", *lines, sep="\n", flush=True)
    uvicorn.Server(config).run([listener])


def _suites(store: LocalStore) -> list[tuple[str, str]]:
    """Each suite's name and experiment."""
    from mlflow import MlflowClient

    try:
        store.make_ready()
        experiments = MlflowClient(store.uri).search_experiments()
    except Exception as error:
        raise InputError(
            f"{store.database} can't be opened: {str(error).splitlines()[0]}. Move it away, and "
            "`riskbench report` will log each suite again."
        ) from error
    return sorted((found.name, found.experiment_id) for found in experiments if SUITE_TAG in found.tags)


def _without_assistant(app: Callable[..., Any]) -> Callable[..., Any]:
    """Refuses its routes, and keeps its panel from opening over the leaderboard on a first visit."""
    from starlette.responses import HTMLResponse, JSONResponse

    absent = JSONResponse({"detail": "riskbench serves MLflow without its assistant."}, 404)
    page = (files("mlflow.server") / "js/build/index.html").read_text(encoding="utf-8")
    seen = '<script>localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] = true</script>'
    home = HTMLResponse(page.replace("</head>", f"{seen}</head>"))

    async def route(scope: dict[str, Any], receive: Any, send: Any) -> None:
        path = scope["path"]
        await (home if path == "/" else absent if "/mlflow/assistant" in path else app)(scope, receive, send)

    return route
