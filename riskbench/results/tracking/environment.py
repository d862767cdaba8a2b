"""Settings that MLflow reads from the environment, some of them as it is imported."""

import os

_PRIVATE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # Left unset, this fetches a catalogue from GitHub.
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
}

_DEFAULTS = {
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # MLflow's own seven retries wait four minutes for a server that has gone away.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}


def configure_mlflow() -> None:
    """Keep MLflow quiet and off the internet, here and in child processes. Call before importing it."""
    os.environ.update(_PRIVATE)
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
