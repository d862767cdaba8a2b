"""From a dataset's settings to a Cohort."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from riskbench.arrays import Floats, Ints
from riskbench.datasets.about import About
from riskbench.datasets.cohort import Cohort, Patients
from riskbench.datasets.endpoint import Endpoint
from riskbench.datasets.headers import likely_id
from riskbench.datasets.labels import label_key, name_key
from riskbench.datasets.links import Links
from riskbench.datasets.loading import load_source
from riskbench.datasets.relatives import attach_pedigrees
from riskbench.datasets.roles import TRUE_RISK, choose_columns
from riskbench.datasets.selection import Selection
from riskbench.datasets.source import Source
from riskbench.datasets.spec import DAYS_PER_UNIT, DatasetSpec
from riskbench.datasets.table import Table
from riskbench.datasets.variables import Variables
from riskbench.errors import InputError
from riskbench.metrics.outcome import COMPETING, Outcome

__all__ = ["build_cohort", "load_source"]

UNKNOWN_SITE = "(unknown)"


def build_cohort(
    name: str,
    spec: DatasetSpec,
    source: Source,
    *,
    also_needed: Collection[str] = (),
    complete: Collection[str] = (),
) -> Cohort:
    """Gives the source's columns their roles, and selects its rows.

    `also_needed` names columns that are used beyond the default predictors: a fault in one is refused, where
    an unused column is only left out. A row is excluded if it lacks a value in a column of `complete`.
    """
    own, spec = spec, spec.over(source.settings)
    if spec.outcome is None:
        raise InputError(f"The dataset {name!r} needs an `outcome`: the column that says what happened.")
    needed = {*also_needed, *complete}
    spec, remarks = _with_likely_id(spec, source, needed)
    variables = Variables(spec, source, needed)
    # Family-history predictors do not exist yet.
    variables.check_names(optional=["predictors"] if spec.pedigree else [])
    for column in own.ignore or ():
        variables.require("ignore", column)
    endpoint = Endpoint.read(variables)
    columns, predictors, left_out = choose_columns(variables, needed)
    remarks += [f"{column!r} is not a default predictor: {reason}." for column, reason in left_out.items()]

    selection = _select_by_conditions(variables)
    families = None
    if spec.pedigree:
        families, history = attach_pedigrees(variables, endpoint, selection)
        columns |= history
        variables.names |= dict.fromkeys(history)
        variables.check_names()
        if spec.predictors is None:
            predictors += [column for column in history if column not in (spec.ignore or ())]
    endpoint.exclude_unknown(selection)
    links = Links(variables, columns, selection.kept)
    if spec.duplicates == "drop":
        selection.exclude("duplicate of an earlier row", links.is_duplicate, always=True)
    _exclude_incomplete(selection, columns, predictors, spec.max_missing, complete)

    rows = np.flatnonzero(selection.kept)
    outcome, group = endpoint.outcome(rows), links.groups(rows)
    site, site_names = _sites(variables, rows)
    years_per_unit = DAYS_PER_UNIT[spec.time_unit] / DAYS_PER_UNIT["years"] if spec.time_unit else None
    horizon_years = None
    if spec.horizon and years_per_unit:
        horizon = spec.horizon if outcome.horizon is None else outcome.horizon
        horizon_years = np.round(np.broadcast_to(horizon, len(rows)) * years_per_unit, 12)

    used = {*predictors, *needed, *variables.names.keys() - columns.keys()}
    remarks += [remark for column, remark in variables.reader.remarks.items() if column in used]
    about = About(
        source=source.origin,
        credit=source.credit,
        outcome=endpoint.echo(rows),
        horizon=spec.horizon,
        time_unit=spec.time_unit,
        follow_up=(spec.follow_up or "weighted") if spec.time else None,
        n=len(rows),
        events=int(outcome.case.sum()),
        competing=_competing_by_horizon(outcome),
        censored=int((~outcome.known).sum()),
        observed_risk=outcome.prevalence,
        weighting=_weighting(spec),
        groups=None if group is None else int(group.max()) + 1,
        sites={} if site is None else dict(zip(site_names, np.bincount(site).tolist(), strict=True)),
        predictors=predictors,
        flow=selection.flow,
        duplicates=int(links.is_duplicate.sum()),
        repeated_ids=links.repeated_ids(rows),
        remarks=[*source.frame.attrs.get("remarks", []), *endpoint.remarks, *remarks, *links.remarks(rows)],
    )
    return Cohort(
        name=name,
        patients=Patients(
            _table(columns, predictors, rows, variables.rows),
            horizon_years,
            None if families is None else families[rows],
        ),
        outcome=outcome,
        predictors=tuple(predictors),
        row=rows,
        id=links.ids(rows),
        group=group,
        site=site,
        site_names=site_names,
        true_risk=_true_risk(variables, source, rows),
        years_per_unit=years_per_unit,
        about=dict(about),
    )


def _with_likely_id(spec: DatasetSpec, source: Source, needed: set[str]) -> tuple[DatasetSpec, list[str]]:
    """A patient's repeat visits must not be split just because nobody declared her ID."""
    if spec.id or spec.pedigree:
        return spec, []
    spoken_for = {
        *needed,
        *(spec.predictors or ()),
        *(spec.ignore or ()),
        spec.group,
        spec.site,
        spec.outcome,
    }
    taken = {name_key(column) for column in spoken_for if column}
    found = likely_id(source.frame[[column for column in source.frame if name_key(column) not in taken]])
    if found is None:
        return spec, []
    remark = (
        f"{found!r} is taken for the patient's `id`. If it is not, list it under `ignore` or `predictors`."
    )
    return spec.model_copy(update={"id": found}), [remark]


def _select_by_conditions(variables: Variables) -> Selection:
    spec, selection = variables.spec, Selection(variables.rows)
    if spec.where:
        selection.exclude(
            f"does not meet `{spec.where}`", variables.truth("where", spec.where) != 1, always=True
        )
    if spec.pedigree and (targets := spec.pedigree.targets):
        selection.exclude("not a target in the pedigree", variables.truth("pedigree.targets", targets) != 1)
    for reason, condition in (spec.exclude or {}).items():
        selection.exclude(reason, variables.truth("exclude", condition) == 1, always=True)
    return selection


def _exclude_incomplete(
    selection: Selection,
    columns: dict[str, pd.Series],
    predictors: list[str],
    max_missing: float | None,
    complete: Collection[str],
) -> None:
    if max_missing is not None and predictors:
        share = np.mean([columns[name].isna().to_numpy() for name in predictors], axis=0)
        selection.exclude(f"over {max_missing:.0%} of predictors missing", share > max_missing, always=True)
    if absent := [columns[name].isna().to_numpy() for name in complete if name in columns]:
        selection.exclude("a predictor is missing (complete cases only)", np.any(absent, axis=0), always=True)


def _sites(variables: Variables, rows: Ints) -> tuple[Ints | None, tuple[str, ...]]:
    if not variables.spec.site:
        return None, ()
    column = variables.column(variables.spec.site, "categorical").astype("category").cat
    names = [*column.categories, UNKNOWN_SITE]
    used, codes = np.unique(column.codes.to_numpy(int)[rows] % len(names), return_inverse=True)
    return codes, tuple(names[code] for code in used)


def _table(columns: dict[str, pd.Series], predictors: list[str], rows: Ints, size: int) -> Table:
    """The predictors come first, and levels that no remaining row has are dropped."""
    kept = {name: columns[name] for name in dict.fromkeys([*predictors, *columns])}
    if len(rows) < size:
        for name, column in kept.items():
            chosen = column.iloc[rows].reset_index(drop=True)
            kept[name] = chosen.cat.remove_unused_categories() if chosen.dtype == "category" else chosen
    return Table.from_frame(pd.DataFrame(kept, index=pd.RangeIndex(len(rows)), copy=False))


def _true_risk(variables: Variables, source: Source, rows: Ints) -> Floats | None:
    """Only while the question is the one that was simulated."""
    if TRUE_RISK not in variables.names:
        return None
    spec, simulated = variables.spec, DatasetSpec(**source.settings)

    def question(spec: DatasetSpec) -> tuple[object, ...]:
        days = round((spec.horizon or 0) * DAYS_PER_UNIT[spec.time_unit or "days"], 6)
        events, competing = (
            {*map(label_key, labels)} for labels in (spec.event or [1], spec.competing or [])
        )
        return (
            spec.outcome,
            events,
            competing,
            spec.time,
            days,
            spec.prevalence,
            spec.follow_up == "potential",
        )

    if simulated.outcome and question(spec) != question(simulated):
        return None
    try:
        risk = variables.numbers(TRUE_RISK)[rows]
    except InputError:
        return None
    return risk if ((risk >= 0) & (risk <= 1)).all() else None


def _competing_by_horizon(outcome: Outcome) -> int:
    in_time = True if outcome.time is None or outcome.horizon is None else outcome.time <= outcome.horizon
    return int(((outcome.status == COMPETING) & in_time).sum())


def _weighting(spec: DatasetSpec) -> str | None:
    parts = [f"by {spec.weight!r}"] if spec.weight else []
    parts += [f"to a prevalence of {spec.prevalence:g}"] if spec.prevalence else []
    return f"Weighted {' and '.join(parts)}" if parts else None
