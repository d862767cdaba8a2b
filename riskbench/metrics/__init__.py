"""Statistics on arrays. Each name is loaded on first use; docs/statistics.md defines them."""

from importlib import import_module
from typing import Any

_HOMES = {
    "measure": "public",
    "compare": "public",
    "roc_curve": "public",
    "calibration_curve": "public",
    "decile_table": "public",
    "decision_curve": "public",
    "kaplan_meier": "public",
    "log_rank": "public",
    "Result": "intervals",
    "corrected_t": "resampling",
    "holm": "multiplicity",
    "friedman": "multiplicity",
    "rubin": "pooling",
    "random_effects": "pooling",
    "minimum_sample_size": "sample_size",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"{__name__} has no {name!r}. For a measure, call measure({name!r}, ...).")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
