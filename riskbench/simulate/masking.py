"""Missing cells, for the variants `missing` and `imputed`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from riskbench.arrays import Floats
from riskbench.datasets.expressions import columns_in
from riskbench.datasets.pedigree.roles import PedigreeRoles
from riskbench.datasets.source import Source
from riskbench.simulate.prevalence import logistic_risk

Family = TypeVar("Family", bound=Callable[..., Source])
Mechanism = Literal["mcar", "mar", "mnar"]

_ROLES = ("outcome", "time", "potential_time", "id", "group", "site", "weight")


@dataclass(frozen=True)
class Masks:
    spare: Sequence[str] = ()
    """Columns that stay complete. Under `mar`, the first one decides how likely the others are to go."""
    together: Mapping[str, str] = field(default_factory=dict)
    """A follow-up question → the column whose gaps it shares."""


def masks(**declared: Any) -> Callable[[Family], Family]:
    """Decorator that records a family's `Masks`."""

    def record(family: Family) -> Family:
        family.riskbench_masks = Masks(**declared)  # type: ignore[attr-defined]
        return family

    return record


def mask(
    source: Source, rules: Masks, rng: np.random.Generator, rate: float = 0.2, mechanism: Mechanism = "mcar"
) -> pd.DataFrame:
    """The frame, with a share `rate` of each maskable column blanked."""
    frame, settings = source.frame.copy(), source.settings
    roles = [settings.get(role) for role in _ROLES]
    if "pedigree" in settings:
        roles += _pedigree_structure(PedigreeRoles.model_validate(settings["pedigree"]))
    columns = [name for name in frame if name not in ("true_risk", *roles, *rules.spare)]
    if rate == 0:
        return frame

    chance: float | Floats = rate
    if mechanism == "mar" and (rules.spare or columns):
        # At random means given what is seen, so the column that decides must stay complete.
        chance = _rising_with(frame[rules.spare[0] if rules.spare else columns.pop(0)], rate)

    def draw_gaps(name: str) -> Any:
        return rng.random(len(frame)) < (_rising_with(frame[name], rate) if mechanism == "mnar" else chance)

    gaps = {name: draw_gaps(name) for name in columns}
    gaps |= {name: gaps[leader] for name, leader in rules.together.items() if leader in gaps}
    if "pedigree" in settings and (time := settings.get("time")) and time not in rules.spare:
        gaps[time] = draw_gaps(time) & frame["true_risk"].isna()
    for name, gap in gaps.items():
        column = frame[name].astype(float) if pd.api.types.is_bool_dtype(frame[name]) else frame[name]
        frame[name] = column.mask(gap)
    return frame


def _pedigree_structure(roles: PedigreeRoles) -> list[str]:
    """All its columns but tests and markers. In the others a blank means "none", or breaks the family."""
    results = {*roles.tests.values(), *roles.markers.values()}
    structure = [name for name in roles.columns().values() if name not in results]
    return structure + (columns_in(roles.targets) if roles.targets else [])


def _rising_with(column: pd.Series, rate: float) -> Floats:
    """Chances with mean `rate`, whose log-odds rise by 3 from the column's lowest rank to its highest."""
    codes, _ = pd.factorize(column, sort=True)
    return logistic_risk(3 * pd.Series(codes).rank(pct=True).to_numpy(), rate)
