"""Likely roles: ID, group, site, follow-up, pedigree, and what should not be a predictor."""

from difflib import SequenceMatcher
from typing import Any

import numpy as np
import pandas as pd

from riskbench.arrays import Bools
from riskbench.datasets import headers
from riskbench.datasets.headers import looks_like
from riskbench.datasets.spec import DAYS_PER_UNIT
from riskbench.metrics.outcome import Outcome

Columns = dict[str, pd.Series]

_USUAL_HORIZONS_IN_DAYS = (*(years * 365.25 for years in (5, 10, 3, 2, 1, 0.5)), 90, 30)
_LEAST_SHARE_FOLLOWED = 0.25


def guess_roles(columns: Columns) -> dict[str, str]:
    """Any of `id`, `group` and `site`."""

    def distinct(pattern: str) -> dict[str, int]:
        return {name: column.nunique() for name, column in columns.items() if looks_like(name, pattern)}

    rows = len(next(iter(columns.values()), ()))
    found = {
        "id": [name for name in [headers.likely_id(pd.DataFrame(columns, copy=False))] if name],
        "group": [
            name for name, count in distinct(headers.GROUP).items() if min(10, rows / 10) <= count < rows
        ],
        "site": [name for name, count in distinct(headers.SITE).items() if 2 <= count <= min(100, rows / 3)],
    }
    return {role: candidates[0] for role, candidates in found.items() if candidates}


def guess_pedigree(columns: Columns) -> dict[str, Any] | None:
    patterns = {
        "father": headers.FATHER,
        "mother": headers.MOTHER,
        "sex": headers.SEX,
        "birth_year": headers.BIRTH_YEAR,
    }
    roles = {
        role: name for role, pattern in patterns.items() for name in columns if looks_like(name, pattern)
    }
    if not roles.keys() >= {"father", "mother", "sex"} or columns[roles["father"]].nunique() < 10:
        return None
    # A proband is in the table because of her cancer.
    probands = [name for name in columns if looks_like(name, headers.PROBAND)]
    return roles | {"male_outcome": "ignore"} | ({"targets": f"`{probands[0]}` == 0"} if probands else {})


def time_candidates(columns: Columns, outcome: str, pattern: str = headers.FOLLOW_UP) -> list[str]:
    """The one whose header is most like the outcome's comes first."""
    found = [name for name, column in columns.items() if headers.is_time(name, column, pattern)]
    return sorted(found, key=lambda name: -SequenceMatcher(None, name.lower(), outcome.lower()).ratio())


def guess_dates(dates: list[str], columns: Columns, event: Bools) -> dict[str, Any] | None:
    """Dates that can't be read count too: they are refused, lest the censored silently become controls."""
    contacts = [name for name in dates if looks_like(name, headers.CONTACT_DATE)]
    of_event = [
        name
        for name in dates
        if name in columns and name not in contacts and (columns[name].notna() == event).mean() > 0.98
    ]
    deaths = [name for name in dates if looks_like(name, headers.DEATH)]
    ends = list(dict.fromkeys([*of_event[:1], *deaths[:1], *contacts[:1]]))
    starts = [name for name in dates if name not in ends and looks_like(name, headers.ENTRY_DATE)]
    return {"start": starts[0], "end": ends if ends[1:] else ends[0]} if starts and contacts else None


def guess_unit(name: str, times: pd.Series) -> str | None:
    # Nobody is followed for a thousand months.
    return headers.unit_in(name) or ("days" if 1_000 < times.max() < 40_000 else None)


def guess_horizon(outcome: Outcome, unit: str) -> float:
    """A customary one that has events before it and a good share of the patients followed beyond it."""
    assert outcome.time is not None
    event = outcome.status == 1
    for days in _USUAL_HORIZONS_IN_DAYS:
        horizon = round(days / DAYS_PER_UNIT[unit], 2)
        has_events = (event & (outcome.time <= horizon)).sum() >= min(50, event.sum() / 3)
        if has_events and (outcome.time > horizon).mean() >= _LEAST_SHARE_FOLLOWED:
            return horizon
    return float(f"{np.median(outcome.time[outcome.time > 0]):.2g}")


def why_left_out(name: str, column: pd.Series, *, timed: bool) -> str | None:
    """What speaks against a predictor before the outcome is looked at."""
    if column.nunique() == 1 and not column.hasnans:
        return "the same in every row"
    if column.dtype == float and len(column) >= 10 and (column.diff().iloc[1:] == 1).all():
        return "the row number"
    if looks_like(name, headers.OTHER_ENDPOINT):
        return "by its name, another outcome: known only after the prediction is made"
    is_year = column.dtype == float and column.min() >= 1900 and column.max() <= 2100
    if (
        timed
        and is_year
        and looks_like(name, headers.CALENDAR_YEAR)
        and not looks_like(name, headers.BIRTH_YEAR)
    ):
        return "a calendar year, which decides how long a patient could be followed"
    return None
