"""Which columns models may see, and which they get by default."""

from collections.abc import Collection

import pandas as pd

from riskbench.datasets import headers
from riskbench.datasets.readers.layout import UNNAMED
from riskbench.datasets.spec import DateSpan
from riskbench.datasets.variables import Variables, time_columns
from riskbench.errors import InputError
from riskbench.limits import MAX_LEVELS

TRUE_RISK = "true_risk"


def forbidden_columns(variables: Variables) -> dict[str, str]:
    """The columns that no model may see, each with what it is."""
    spec = variables.spec
    roles: dict[str, list[str]] = {
        "the outcome": [str(spec.outcome)],
        "the follow-up time": time_columns(spec),
        "the true risk": [TRUE_RISK],
    }
    if spec.pedigree:
        known_at_entry = ("birth_year", "ashkenazi", "sex")
        columns = spec.pedigree.columns()
        roles["the pedigree"] = [name for role, name in columns.items() if role not in known_at_entry]
    forbidden = {}
    for role, names in reversed(roles.items()):
        for name in variables.made_from(names):
            forbidden[name] = f"derived from {role}" if name not in names else role
    others = {spec.id: "the ID", spec.weight: "the weight", spec.potential_time: "the potential follow-up"}
    return {name: role for name, role in others.items() if name} | forbidden


def choose_columns(
    variables: Variables, needed: Collection[str]
) -> tuple[dict[str, pd.Series], list[str], dict[str, str]]:
    """Every usable column, the default predictors, and why others without a role are not among them."""
    spec, forbidden = variables.spec, forbidden_columns(variables)
    for name in spec.predictors or ():
        if name in forbidden:
            raise InputError(f"{name!r} is {forbidden[name]}, so it can't be among the `predictors`.")
    named = {*(spec.predictors or ()), *needed}
    has_role = {
        spec.group,
        spec.site,
        *(spec.ignore or ()),
        *(spec.pedigree.columns().values() if spec.pedigree else ()),
    }
    if isinstance(spec.time, DateSpan):
        has_role.add(spec.time.start)
    near_outcome = variables.made_from(variables.behind([str(spec.outcome), *time_columns(spec)]))

    usable, predictors = {}, []
    left_out: dict[str, str] = {}
    for name in variables.names:
        if name in forbidden or (name == spec.group != spec.site and name not in named):
            continue
        is_candidate = spec.predictors is None and name not in has_role
        try:
            column = variables.predictor(name) if name != spec.site else variables.column(name, "categorical")
        except InputError:
            # Nothing is wrong with dates that nothing uses, even if they are ambiguous.
            if name in named or (is_candidate and not variables.reader.holds_dates(name)):
                raise
            left_out |= {name: "it holds dates"} if is_candidate else {}
            continue
        levels = 0 if pd.api.types.is_numeric_dtype(column) else column.nunique()
        if levels <= MAX_LEVELS:
            usable[name] = column
        elif name in named or (is_candidate and name in (spec.categorical or ())):
            raise InputError(
                f"Column {name!r} has {levels:,} categories, and the limit is {MAX_LEVELS:,}. "
                "Leave it out, or merge them under `recode`."
            )
        if is_candidate and name in near_outcome:
            left_out[name] = "the outcome or the time is derived from it"
        elif is_candidate and (
            reason := why_no_predictor(name, variables.column(name), spec.categorical or ())
        ):
            left_out[name] = reason
        elif is_candidate:
            predictors.append(name)
    return usable, list(dict.fromkeys(spec.predictors or predictors)), left_out


def why_no_predictor(name: str, column: pd.Series, categorical: Collection[str] = ()) -> str | None:
    if UNNAMED.fullmatch(name):
        return "it has no header"
    if headers.is_date(name, column):
        return "it holds dates"
    if not column.count():
        return "it is empty"
    if headers.is_time(name, column):
        return "by its name it is a follow-up time, which tells of the outcome"
    if headers.looks_like(name, headers.IDENTIFIER) and headers.is_varied(column):
        return "by its name it is an identifier"
    if pd.api.types.is_numeric_dtype(column) or name in categorical:
        return None
    if column.nunique() > min(MAX_LEVELS, max(20, column.count() / 2)):
        return "it holds identifiers or free text"
    return None
