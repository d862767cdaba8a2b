"""What `Cohort.about` holds: aggregates for the terminal and the report, as JSON values."""

from typing import Literal, NotRequired, TypedDict, cast

import numpy as np

from riskbench.datasets.cohort import Cohort
from riskbench.datasets.table_one import TableOne, table_one


class OutcomeValue(TypedDict):
    label: str
    meaning: Literal["event", "competing event", "no event", "censored"]
    n: int
    """Rows with this value, at any time."""


class OutcomeEcho(TypedDict):
    column: str
    values: list[OutcomeValue]


class Exclusion(TypedDict):
    reason: str
    excluded: int
    remaining: int


class Flow(TypedDict):
    rows: int
    """Rows in the input."""
    steps: list[Exclusion]
    """In order. The suite's own exclusions appear even if they met no row."""


class Missingness(TypedDict):
    predictor: str
    missing: int
    share: float
    share_in_events: float | None
    share_in_others: float | None


class About(TypedDict):
    source: str
    """A file's name without its folder, or a built-in name. Empty for a simulator."""
    credit: str
    outcome: OutcomeEcho
    horizon: float | None
    time_unit: str | None
    follow_up: Literal["weighted", "complete", "potential"] | None
    """None for an outcome without times."""
    n: int
    events: int
    """By the horizon, as are `competing` and `censored`."""
    competing: int
    censored: int
    observed_risk: float
    """By the horizon, allowing for censoring and for sampling weights."""
    weighting: str | None
    """Where sampling weights come from, in words."""
    groups: int | None
    sites: dict[str, int]
    """Rows at each site."""
    predictors: list[str]
    flow: Flow
    duplicates: int
    """Rows that repeat an earlier one in every column, dropped or not."""
    repeated_ids: int
    """Rows whose ID an earlier row has."""
    remarks: list[str]
    """Sentences for the user. The audit's belong here too."""
    table_one: NotRequired[TableOne]
    """From `describe`, as are the next two. Its groups: event, no event, and the censored if any."""
    missingness: NotRequired[list[Missingness]]
    """Predictors with missing values, the worst first."""
    complete_rows: NotRequired[int]
    table_one_by_cohort: NotRequired[TableOne]
    """In an external cohort, from `compare_cohorts`."""


def describe(cohort: Cohort) -> About:
    """Adds Table 1 and missingness to `cohort.about`, and returns it."""
    about = cast(About, cohort.about)
    table = cohort.patients.table.select(cohort.predictors)
    case, known = cohort.outcome.case, cohort.outcome.known
    groups = {"Event": case, "No event": known & ~case} | ({} if known.all() else {"Censored": ~known})
    about["table_one"] = table_one([(name, table.take(rows)) for name, rows in groups.items()])

    absent = np.isnan(table.values)
    counts, in_events, events = absent.sum(axis=0), absent[case].sum(axis=0), int(case.sum())
    others = len(cohort) - events
    about["complete_rows"] = int((~absent.any(axis=1)).sum())
    about["missingness"] = [
        Missingness(
            predictor=cohort.predictors[at],
            missing=int(counts[at]),
            share=float(counts[at] / len(cohort)),
            share_in_events=float(in_events[at] / events) if events else None,
            share_in_others=float((counts[at] - in_events[at]) / others) if others else None,
        )
        for at in np.argsort(-counts, kind="stable")
        if counts[at]
    ]
    return about


def compare_cohorts(development: Cohort, external: Cohort) -> TableOne:
    """Table 1 by cohort, for the development predictors that the external cohort has too."""
    ours, theirs = development.patients.table, external.patients.table
    shared = [name for name in development.predictors if name in theirs.positions]
    ours = ours.select(shared)
    theirs, _ = theirs.conform(ours.columns, keep_unseen=True)
    ours, _ = ours.conform(theirs.columns)
    return table_one([(development.name, ours), (external.name, theirs)])
