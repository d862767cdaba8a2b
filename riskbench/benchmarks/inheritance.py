"""Settling `extends`, `validates` and `hold_out`, so that each dataset stands by itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from riskbench.benchmarks.schema import DatasetSettings, Suite
from riskbench.datasets.spec import DAYS_PER_UNIT
from riskbench.datasets.spec import ORIGINS as TABLE_ORIGINS
from riskbench.errors import InputError, located, suggest
from riskbench.schema import Settings
from riskbench.seeds import derive_seed

ORIGINS = (*TABLE_ORIGINS, "simulate")
_TIED_TO_ORIGIN = (
    *ORIGINS,
    "params",
    "seed",
    "sheet",
    "encoding",
    "separator",
    "decimal",
    "date_order",
    "where",
)
_MERGED = ("params", "validation", "derive", "recode", "bins", "exclude")
_DEEPEST = 50


@dataclass(frozen=True)
class Resolved:
    settings: DatasetSettings
    own_keys: frozenset[str]
    """The keys that its own table sets."""


def given_keys(settings: Settings | None) -> dict[str, Any]:
    return {key: getattr(settings, key) for key in settings.model_fields_set} if settings else {}


def resolve_datasets(suite: Suite, folder: Path) -> dict[str, Resolved]:
    tables = {name: _own_table(settings, folder) for name, settings in suite.datasets.items()}
    for name, settings in suite.datasets.items():
        for label, condition in (settings.hold_out or {}).items():
            if label == name or tables.get(label, {}).keys() & {*ORIGINS, "extends", "validates", "where"}:
                raise InputError(
                    f"datasets.{name}.hold_out: {label!r} is already a dataset. Choose another label."
                )
            tables[label] = {**tables.get(label, {}), "validates": name, "held_where": condition}
    resolved = {}
    for name, own in tables.items():
        table = _inherit(name, tables, suite.seed, ())
        held_out, held_where = table.pop("held_out", {}), table.pop("held_where", None)
        if held_where:
            table["where"] = f"({table['where']}) and ({held_where})" if table.get("where") else held_where
        exclusions = {reason: rule for reason, rule in (table.get("exclude") or {}).items() if rule}
        if not table.get("validates"):
            exclusions = {f"held out as {label}": rule for rule, label in held_out.items()} | exclusions
        with located(f"datasets.{name}"):
            resolved[name] = Resolved(
                DatasetSettings.checked(table | {"exclude": exclusions}), frozenset(own)
            )
    for name, each in resolved.items():
        if (developed := each.settings.validates) and resolved[developed].settings.validates:
            raise InputError(f"datasets.{name}.validates: {developed!r} is an external cohort itself.")
        if each.settings.recalibrate and not developed:
            raise InputError(f"datasets.{name}.recalibrate is for an external cohort. Here, use `calibrate`.")
    return resolved


def _own_table(settings: DatasetSettings, folder: Path) -> dict[str, Any]:
    table = given_keys(settings)
    if settings.file:
        table["file"] = _absolute(settings.file, folder)
    if settings.files:
        table["files"] = {site: _absolute(path, folder) for site, path in settings.files.items()}
    if settings.validation:
        table["validation"] = given_keys(settings.validation)
    return table


def _absolute(path: Path, folder: Path) -> Path:
    # A suite written on Windows keeps working elsewhere.
    return (folder / Path(str(path).replace("\\", "/")).expanduser()).resolve()


def _inherit(
    name: str, tables: dict[str, dict[str, Any]], seed: int, path: tuple[str, ...]
) -> dict[str, Any]:
    if name in path or len(path) > _DEEPEST:
        chain = " → ".join([*path[-5:], name])
        raise InputError(f"The datasets build on one another in a circle, or over {_DEEPEST} deep: {chain}.")
    own = dict(tables[name])
    for key in ("extends", "validates"):
        if key in own and own[key] not in tables:
            raise InputError(
                f"datasets.{name}.{key}: there is no dataset {own[key]!r}. {suggest(own[key], tables)}"
            )
    base_name = own.pop("extends", None) or own.get("validates")
    base = {} if base_name is None else _inherit(base_name, tables, seed, (*path, name))
    if own.keys() & ORIGINS:
        base = {
            key: value
            for key, value in base.items()
            if key not in (*_TIED_TO_ORIGIN, "held_out", "held_where")
        }
    if "validates" in own and own.keys() & {"simulate", "params"}:
        own.setdefault("seed", derive_seed(seed, name))  # other patients than the development cohort's
    if base.get("horizon") and base.get("time_unit") and own.get("time_unit"):
        base["horizon"] *= DAYS_PER_UNIT[base["time_unit"]] / DAYS_PER_UNIT[own["time_unit"]]
    table = base | own | {key: base[key] | own[key] for key in _MERGED if base.get(key) and own.get(key)}
    table["held_out"] = base.get("held_out", {}) | {
        rule: label for label, rule in (table.pop("hold_out", None) or {}).items()
    }
    if not own.keys() & ORIGINS:
        # Another endpoint must not turn the first one into a predictor.
        former = [base.get(role) for role in ("outcome", "time", "potential_time") if role in own]
        if former := [column for column in former if isinstance(column, str)]:
            table["ignore"] = [*(table.get("ignore") or ()), *former]
    return table
