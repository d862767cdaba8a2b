"""Users' arrays, checked and turned into the types that the measures take."""

from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike

from riskbench.arrays import Bools, Floats, Ints
from riskbench.errors import InputError
from riskbench.metrics.observed import Observed
from riskbench.metrics.outcome import COMPETING, EVENT, NO_EVENT, Outcome
from riskbench.metrics.sample import Sample


class Sampling(TypedDict, total=False):
    weight: ArrayLike | None
    """Sampling weights."""
    group: ArrayLike | None
    """Labels of families or other clusters."""


class Design(Sampling, total=False):
    time: ArrayLike | None
    """Follow-up, for a timed outcome."""
    horizon: ArrayLike | None
    """In the unit of `time`: one for all, or each patient's own."""


def read_outcome(status: ArrayLike, design: Design) -> tuple[Outcome, Ints | None]:
    """The outcome, and the groups as codes."""
    if unknown := design.keys() - Design.__optional_keys__:
        raise TypeError(f"Unexpected argument {min(unknown)!r}: give time, horizon, weight or group.")
    codes = numbers("outcome", status)
    size, time, horizon, weight = len(codes), design.get("time"), design.get("horizon"), design.get("weight")
    valid = (codes == NO_EVENT) | (codes == EVENT)
    if time is not None:
        valid |= codes == COMPETING
    _require(
        "outcome", codes, valid, "1 for the event and 0 otherwise (with `time`, 2 for a competing event)"
    )
    if (time is None) != (horizon is None):
        raise InputError("A timed outcome needs both `time` and `horizon`.")
    times: Floats | None = None
    limit: Floats | float | None = None
    if time is not None and horizon is not None:
        times = numbers("time", time, size)
        _require("time", times, np.isfinite(times) & (times >= 0), "0 or more")
        horizons = numbers("horizon", np.atleast_1d(horizon), size if np.ndim(horizon) else 1)
        _require("horizon", horizons, horizons >= 0, "0 or more")
        limit = horizons if np.ndim(horizon) else float(horizons[0])
    weights = None if weight is None else numbers("weight", weight, size)
    if weights is not None:
        _require("weight", weights, np.isfinite(weights) & (weights >= 0), "0 or more")
    group = design.get("group")
    groups = None if group is None else labels("group", group, size)
    return Outcome(codes.astype(np.int8), times, limit, weights), groups


def read_samples(status: ArrayLike, design: Design, **risks: ArrayLike) -> list[Sample]:
    outcome, group = read_outcome(status, design)
    rows = outcome.exit_order[None]
    observed = Observed.of(outcome, rows, group=group)
    samples = []
    for name, given in risks.items():
        risk = numbers(name, given, len(outcome))
        _require(name, risk, (risk >= 0) & (risk <= 1), "between 0 and 1; leave out rows without one")
        samples.append(Sample(observed, risk[rows]))
    return samples


def read_thresholds(thresholds: ArrayLike) -> Floats:
    cuts = numbers("threshold", np.atleast_1d(thresholds))
    _require("threshold", cuts, (cuts > 0) & (cuts < 1), "above 0 and below 1")
    return np.unique(cuts)


def numbers(name: str, given: ArrayLike, size: int | None = None) -> Floats:
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must hold numbers: {error}.") from None
    _check_shape(name, values, size)
    return values


def labels(name: str, given: ArrayLike, size: int) -> Ints:
    values = np.asarray(given)
    _check_shape(name, values, size)
    try:
        _require(name, values, values == values, "a label")
        return np.unique(values, return_inverse=True)[1]
    except TypeError:
        raise InputError(f"`{name}` must hold labels of one type, and none may be missing.") from None


def _check_shape(name: str, values: np.ndarray, size: int | None) -> None:
    if values.ndim != 1 or not len(values):
        raise InputError(
            f"`{name}` must be a flat list with one value or more, but has shape {values.shape}."
        )
    if size is not None and len(values) != size:
        raise InputError(f"`{name}` has {len(values)} values, but there are {size} outcomes.")


def _require(name: str, values: np.ndarray, valid: Bools, rule: str) -> None:
    if not valid.all():
        at = int(valid.argmin())
        raise InputError(f"`{name}` is {values[at]} at position {at}. It must be {rule}.")
