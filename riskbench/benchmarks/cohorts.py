"""Loading a suite's cohorts, and making an external one line up with its development cohort."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from riskbench.benchmarks.inheritance import ORIGINS, Resolved
from riskbench.benchmarks.schema import DatasetSettings
from riskbench.datasets.build import build_cohort, load_source
from riskbench.datasets.cohort import Cohort
from riskbench.datasets.labels import adopt_names, label_text
from riskbench.datasets.source import Source
from riskbench.datasets.spec import FILE_KEYS
from riskbench.errors import InputError
from riskbench.simulate.variants import simulate

_READING_KEYS = ("params", "seed", *sorted(FILE_KEYS))
_MOST_SUBGROUPS = 20


@dataclass
class Sources:
    """Reads each table once, however many datasets use it."""

    seed: int
    _read: dict[str, Source] = field(default_factory=dict)

    def of(self, settings: DatasetSettings) -> Source:
        named = [(key, getattr(settings, key)) for key in (*ORIGINS, *_READING_KEYS) if key != "data"]
        key = repr((named, id(settings.data)))
        if key not in self._read:
            self._read[key] = self._load(settings)
        return self._read[key]

    def _load(self, settings: DatasetSettings) -> Source:
        if settings.simulate is None:
            if settings.params or settings.seed is not None:
                raise InputError("`params` and `seed` are for a simulator, and there is no `simulate`.")
            return load_source(settings)
        if others := [key for key in ORIGINS if key != "simulate" and getattr(settings, key) is not None]:
            raise InputError(f"It has both `simulate` and `{others[0]}`. Keep one.")
        source = simulate(
            settings.simulate, settings.params, self.seed if settings.seed is None else settings.seed
        )
        return replace(source, origin=f"simulator {settings.simulate}")


def load_cohort(
    name: str, settings: DatasetSettings, source: Source, needed: Collection[str], complete_case: bool
) -> Cohort:
    cohort = build_cohort(name, settings, source, also_needed=needed)
    if complete_case:
        return build_cohort(name, settings, source, also_needed=needed, complete=cohort.predictors)
    return cohort


def external_settings(
    external: Resolved, source: Source, development: Cohort, development_source: Source
) -> tuple[DatasetSettings, Source]:
    """The external cohort takes the development cohort's predictors and their types."""
    settings, table = external.settings, development.patients.table
    if source is not development_source:
        source = replace(
            source,
            frame=adopt_names(source.frame, table.positions),
            settings=source.settings or development_source.settings,
        )
    present = {*source.frame, *(settings.derive or ()), *source.settings.get("derive", ())}
    if settings.pedigree or "pedigree" in source.settings:
        present |= {*table.positions}
    # Another hospital need not have the same bookkeeping columns.
    spare = [role for role in ("id", "group", "site") if role not in external.own_keys]
    source = replace(
        source,
        settings={
            key: value for key, value in source.settings.items() if key not in spare or value in present
        },
    )
    changes: dict[str, Any] = {role: None for role in spare if getattr(settings, role) not in present}
    for key in ("ignore", "accept", "categorical", "numeric"):
        if key not in external.own_keys:
            changes[key] = [name for name in getattr(settings, key) or () if name in present]
    kinds = {column.name: column.levels is not None for column in table.columns if column.name in present}
    categories = [
        name for name in development.predictors if kinds.get(name) and name not in (settings.bins or ())
    ]
    changes["categorical"] = [*changes.get("categorical", settings.categorical or ()), *categories]
    changes["predictors"] = [name for name in development.predictors if name in present] or None
    return settings.model_copy(update=changes), source


def require_other_patients(external: Cohort, development: Cohort) -> None:
    """For two cohorts of one table."""
    if shared := len(np.intersect1d(external.row, development.row)):
        raise InputError(
            f"{shared:,} of its rows are in {development.name!r} too, so it is not external. "
            f"Give it a file of its own, or split it off with `hold_out` in datasets.{development.name}."
        )


def subgroups_of(cohort: Cohort, columns: Collection[str]) -> dict[str, pd.Categorical]:
    """A number with many values is cut at its quartiles."""
    subgroups = {}
    for name in (name for name in columns if name in cohort.patients.table.positions):
        column = cohort.patients.table.series(name)
        if column.dtype != "category" and column.nunique() > _MOST_SUBGROUPS:
            cuts = np.unique(np.nanquantile(column, [0.25, 0.5, 0.75], method="nearest"))
            labels = [f"{low:g} to {high:g}" for low, high in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007
            labels = [f"up to {cuts[0]:g}", *(f"over {label}" for label in labels), f"over {cuts[-1]:g}"]
            column = pd.cut(column, [-np.inf, *cuts, np.inf], labels=labels)
        subgroups[name] = pd.Categorical(column).remove_unused_categories().rename_categories(label_text)
    return subgroups
