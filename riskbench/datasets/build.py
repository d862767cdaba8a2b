"""From a dataset's settings to a Cohort."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from riskbench.arrays import Floats, Ints, Objects
from riskbench.datasets.about import About
from riskbench.datasets.builtin import COHORTS
from riskbench.datasets.cohort import Cohort, Patients
from riskbench.datasets.endpoint import Endpoint
from riskbench.datasets.labels import adopt_names, label_key
from riskbench.datasets.pedigree.formats import is_pedigree_file, read_pedigree_file
from riskbench.datasets.readers.files import read_table, require_file
from riskbench.datasets.readers.layout import check_size, with_plain_names
from riskbench.datasets.roles import TRUE_RISK, choose_columns
from riskbench.datasets.selection import Selection, first_copies, join_groups, repeat_by_chance
from riskbench.datasets.source import Source
from riskbench.datasets.spec import DAYS_PER_UNIT, ORIGINS, DatasetSpec
from riskbench.datasets.table import Table
from riskbench.datasets.variables import Variables
from riskbench.errors import InputError
from riskbench.metrics.outcome import COMPETING, EVENT, Outcome

UNKNOWN_SITE = "(unknown)"


def load_source(spec: DatasetSpec) -> Source:
    given = [key for key in ORIGINS if getattr(spec, key) is not None]
    if len(given) != 1:
        has = f", but this one has {' and '.join(f'`{key}`' for key in given)}" if given else ""
        raise InputError(
            f"A dataset needs exactly one of `file`, `files`, `builtin`, `simulate` and `data`{has}."
        )
    if spec.file is not None:
        return _read_file(spec, spec.file)
    if spec.files is not None:
        return _read_sites(spec, spec.files)
    if spec.builtin is not None:
        source = COHORTS.load(spec.builtin)()
        if not isinstance(source, Source):
            raise InputError(f"The cohort {spec.builtin!r} returned a {type(source).__name__}, not a Source.")
        return replace(source, frame=with_plain_names(source.frame), origin=spec.builtin)
    if not isinstance(spec.data, pd.DataFrame) or spec.data.empty:
        raise InputError("`data` must be a pandas DataFrame with rows in it. For a path, use `file`.")
    check_size(*spec.data.shape)
    return Source(with_plain_names(spec.data), origin="DataFrame")


def _read_file(spec: DatasetSpec, path: Path) -> Source:
    require_file(path)
    if is_pedigree_file(path):
        return replace(read_pedigree_file(path), origin=path.name)
    frame = read_table(
        path, sheet=spec.sheet, encoding=spec.encoding, separator=spec.separator, header=spec.header
    )
    return Source(frame, origin=path.name)


def _read_sites(spec: DatasetSpec, files: dict[str, Path]) -> Source:
    if not files:
        raise InputError('`files` is empty. Give a file for each site, as in { north = "north.csv" }.')
    sources = [_read_file(spec, path) for path in files.values()]
    frames = [adopt_names(source.frame, sources[0].frame.columns) for source in sources]
    frame = pd.concat(frames, ignore_index=True)
    check_size(*frame.shape)
    remarks = []
    for source, part in zip(sources, frames, strict=True):
        remarks += part.attrs.get("remarks", [])
        if absent := [name for name in frame if name not in part]:
            remarks.append(f"{source.origin} lacks {', '.join(map(repr, absent))}, taken as missing there.")
    frame.attrs = {**frames[0].attrs, "remarks": remarks}
    if len({part.attrs.get("separator") for part in frames}) > 1:
        frame.attrs.pop("separator", None)
    site = spec.site or "site"
    if not spec.site or site not in frame:
        codes = np.repeat(np.arange(len(files)), [len(part) for part in frames])
        frame[site] = pd.Categorical.from_codes(codes, list(files))
    origin = ", ".join(source.origin for source in sources)
    return Source(frame, {**sources[0].settings, "site": site}, origin=origin)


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
    variables = Variables(spec, source, needed)
    # Family-history predictors do not exist yet.
    variables.check_names(optional=["predictors"] if spec.pedigree else [])
    for column in own.ignore or ():
        variables.require("ignore", column)
    endpoint = Endpoint.read(variables)
    columns, predictors, remarks = choose_columns(variables, needed)

    selection = _select_by_conditions(variables)
    families = None
    if spec.pedigree:
        families, history = _attach_pedigrees(variables, endpoint, selection)
        columns |= history
        variables.names |= dict.fromkeys(history)
        variables.check_names()
        if spec.predictors is None:
            predictors += [column for column in history if column not in (spec.ignore or ())]
    endpoint.exclude_unknown(selection)
    duplicates, copy_of = _find_duplicates(variables, columns, selection)
    if spec.max_missing is not None and predictors:
        share = sum(columns[column].isna().to_numpy(int) for column in predictors) / len(predictors)
        selection.exclude(
            f"over {spec.max_missing:.0%} of predictors missing", share > spec.max_missing, always=True
        )
    if required := [columns[column].isna().to_numpy() for column in complete if column in columns]:
        selection.exclude(
            "a predictor is missing (complete cases only)", np.any(required, axis=0), always=True
        )

    rows = np.flatnonzero(selection.kept)
    outcome = endpoint.outcome(rows)
    ids = variables.identifiers(spec.id).iloc[rows] if spec.id else None
    id_codes = None if ids is None else pd.factorize(ids)[0]
    group = _groups(variables, rows, id_codes, copy_of)
    site, site_names = _sites(variables, rows)
    years_per_unit = DAYS_PER_UNIT[spec.time_unit] / DAYS_PER_UNIT["years"] if spec.time_unit else None
    horizon_years = None
    if spec.horizon and years_per_unit:
        horizon = spec.horizon if outcome.horizon is None else outcome.horizon
        horizon_years = np.round(np.broadcast_to(horizon, len(rows)) * years_per_unit, 12)

    # IDs in a pedigree need only differ within a family.
    repeated = 0 if id_codes is None or spec.pedigree else int((id_codes >= 0).sum() - id_codes.max() - 1)
    if repeated:
        remarks.append(f"{repeated:,} of the rows repeat an ID. Rows with the same ID stay in the same fold.")
    if duplicates and spec.duplicates != "drop" and copy_of is not None:
        remarks.append(
            f"{duplicates:,} of the rows repeat an earlier one in every column. Copies stay in the same fold; "
            '`duplicates = "drop"` removes them.'
        )
    used = {*predictors, *needed, *variables.names.keys() - columns.keys()}
    noted = [remark for column, remark in variables.reader.remarks.items() if column in used]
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
        duplicates=duplicates,
        repeated_ids=repeated,
        remarks=[*source.frame.attrs.get("remarks", []), *endpoint.remarks, *noted, *remarks],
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
        id=None if ids is None else ids.to_numpy(object, na_value=None),
        group=group,
        site=site,
        site_names=site_names,
        true_risk=_true_risk(variables, source, rows),
        years_per_unit=years_per_unit,
        about=dict(about),
    )


def _select_by_conditions(variables: Variables) -> Selection:
    spec, selection = variables.spec, Selection(variables.rows)
    if spec.where:
        selection.exclude(
            f"outside this dataset ({spec.where})", variables.truth("where", spec.where) != 1, always=True
        )
    if spec.pedigree and (targets := spec.pedigree.targets):
        selection.exclude("not a target in the pedigree", variables.truth("pedigree.targets", targets) != 1)
    for reason, condition in (spec.exclude or {}).items():
        selection.exclude(reason, variables.truth("exclude", condition) == 1, always=True)
    return selection


def _attach_pedigrees(
    variables: Variables, endpoint: Endpoint, selection: Selection
) -> tuple[Objects, dict[str, pd.Series]]:
    """Each target's family and her family-history predictors, by row of the input."""
    from riskbench.datasets.pedigree.targets import attach_families

    spec = variables.spec
    assert spec.pedigree is not None and endpoint.time is not None
    if spec.time_unit != "years":
        raise InputError('With a `pedigree`, `time` and `horizon` are ages. Set `time_unit` to "years".')
    links = filter(
        None, (spec.id, spec.group, spec.pedigree.father, spec.pedigree.mother, spec.pedigree.twin)
    )
    people = {name: variables.identifiers(name).astype("category") for name in links}
    for name in spec.pedigree.columns().values():
        if name not in people:
            people[name] = variables.column(
                name, "numeric" if name == spec.pedigree.birth_year else "categorical"
            )
    attached = attach_families(
        pd.DataFrame(people),
        spec.pedigree,
        id=spec.id,
        group=spec.group,
        affected=np.where(endpoint.codes < 0, np.nan, endpoint.status == EVENT),
        end_age=endpoint.time,
        is_target=selection.kept,
    )
    if taken := [name for name in attached.predictors if name in variables.names and name not in people]:
        raise InputError(f"The column {taken[0]!r} has the name of a family-history predictor. Rename it.")
    selection.keep_only(attached.rows, attached.left_out)
    families = np.empty(variables.rows, dtype=object)
    families[attached.rows] = attached.families
    return families, dict(attached.predictors.set_axis(attached.rows).reindex(range(variables.rows)).items())


def _find_duplicates(
    variables: Variables, typed: dict[str, pd.Series], selection: Selection
) -> tuple[int, Ints | None]:
    """The number of duplicates, and each row's original if they are copies rather than patients alike."""
    spec = variables.spec
    as_read = {
        name: typed[name]
        if name in typed and name not in (spec.bins or ())
        else cells.astype(str)
        if cells.dtype == object
        else cells
        for name, cells in variables.reader.frame.items()
    }
    # The most varied columns tell rows apart soonest.
    columns = sorted(as_read.values(), key=lambda column: -len(column.iloc[:200].unique()))
    first = first_copies(columns, selection.kept)
    is_copy = first != np.arange(len(first))
    if spec.duplicates == "drop":
        selection.exclude("duplicate of an earlier row", is_copy, always=True)
    are_copies = is_copy.any() and not repeat_by_chance(columns, len(first))
    return int(is_copy.sum()), first if are_copies else None


def _groups(variables: Variables, rows: Ints, id_codes: Ints | None, copy_of: Ints | None) -> Ints | None:
    spec, keys = variables.spec, []
    if spec.group:
        keys.append(pd.factorize(variables.identifiers(spec.group).iloc[rows].str.lower())[0])
    if id_codes is not None and not spec.pedigree:
        keys.append(id_codes)
    if copy_of is not None:
        keys.append(copy_of[rows])
    return join_groups(keys)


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
