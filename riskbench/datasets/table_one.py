"""Table 1: each predictor in two or more groups, with a test and a standardised difference."""

from collections.abc import Sequence
from typing import Literal, TypedDict

import numpy as np
from scipy import special

from riskbench.arrays import Floats, Ints
from riskbench.datasets.table import Table

MOST_LEVELS_SHOWN = 20


class Group(TypedDict):
    name: str
    n: int


class Summary(TypedDict):
    mean: float
    sd: float | None
    median: float
    q1: float
    q3: float


class Level(TypedDict):
    label: str
    counts: list[int]
    shares: list[float | None]
    """Of the group's rows that have a value."""


class Characteristic(TypedDict):
    """Every list of figures has one item for each group."""

    predictor: str
    kind: Literal["numeric", "categorical"]
    """A numeric column that holds only 0 and 1 is shown as categorical."""
    summaries: list[Summary | None]
    """Empty for a categorical predictor. None for a group without values."""
    levels: list[Level]
    """Empty for a numeric predictor."""
    missing: list[int]
    test: Literal["Welch's t", "chi-squared", "Fisher's exact"] | None
    p: float | None
    smd: float | None
    """The standardised difference: first group minus second, or unsigned for a categorical predictor."""


class TableOne(TypedDict):
    """Unweighted. Tests and standardised differences compare the first two groups."""

    groups: list[Group]
    rows: list[Characteristic]


def table_one(groups: Sequence[tuple[str, Table]]) -> TableOne:
    """The tables must have the same columns and levels."""
    rows = []
    for position, column in enumerate(groups[0][1].columns):
        samples = [np.ascontiguousarray(table.values[:, position]) for _, table in groups]
        present = [sample[~np.isnan(sample)] for sample in samples]
        is_flag = all(((sample == 0) | (sample == 1)).all() for sample in present)
        levels = column.levels or (("0", "1") if is_flag else None)
        row = Characteristic(
            predictor=column.name,
            kind="categorical" if levels else "numeric",
            summaries=[],
            levels=[],
            missing=[len(sample) - len(kept) for sample, kept in zip(samples, present, strict=True)],
            test=None,
            p=None,
            smd=None,
        )
        if levels:
            counts = np.array([np.bincount(sample.astype(int), minlength=len(levels)) for sample in present])
            row["levels"] = _levels(levels, counts)
            _compare_counts(row, counts[:2])
        else:
            row["summaries"] = [_summary(sample) if len(sample) else None for sample in present]
            _compare_means(row, *present[:2])
        rows.append(row)
    return TableOne(groups=[Group(name=name, n=len(table)) for name, table in groups], rows=rows)


def _summary(sample: Floats) -> Summary:
    q1, median, q3 = np.quantile(sample, [0.25, 0.5, 0.75]).tolist()
    sd = float(sample.std(ddof=1)) if len(sample) > 1 else None
    return Summary(mean=float(sample.mean()), sd=sd, median=median, q1=q1, q3=q3)


def _levels(labels: Sequence[str], counts: Ints) -> list[Level]:
    totals, sizes = counts.sum(axis=0), counts.sum(axis=1).tolist()
    commonest = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    shown, rest = np.sort(commonest[:MOST_LEVELS_SHOWN]), commonest[MOST_LEVELS_SHOWN:]
    lines = [(labels[at], counts[:, at].tolist()) for at in shown]
    if len(rest):
        lines.append((f"{len(rest)} others", counts[:, rest].sum(axis=1).tolist()))
    return [
        Level(
            label=label, counts=line, shares=[k / n if n else None for k, n in zip(line, sizes, strict=True)]
        )
        for label, line in lines
    ]


def _compare_means(row: Characteristic, first: Floats, second: Floats) -> None:
    sizes = np.array([len(first), len(second)])
    if sizes.min() < 2 or np.ptp(first) == np.ptp(second) == 0:
        return
    variances = np.array([first.var(ddof=1), second.var(ddof=1)])
    difference, errors = first.mean() - second.mean(), variances / sizes
    freedom = 1 / ((errors / errors.sum()) ** 2 / (sizes - 1)).sum()
    row["test"] = "Welch's t"
    row["p"] = float(2 * special.stdtr(freedom, -abs(difference) / np.sqrt(errors.sum())))
    row["smd"] = float(difference / np.sqrt(variances.mean()))


def _compare_counts(row: Characteristic, counts: Ints) -> None:
    counts = counts[:, counts.any(axis=0)]
    sizes = counts.sum(axis=1)
    if counts.shape[1] < 2 or not sizes.all():
        return
    expected = np.outer(sizes, counts.sum(axis=0) / sizes.sum())
    if counts.shape[1] == 2 and expected.min() < 5:
        row["test"], row["p"] = "Fisher's exact", _fisher(counts)
    else:
        statistic = ((counts - expected) ** 2 / expected).sum()
        row["test"], row["p"] = "chi-squared", float(special.chdtrc(counts.shape[1] - 1, statistic))
    # The Mahalanobis distance between the groups' shares, which is infinite if they have no level in common.
    if counts.all(axis=0).any():
        shares = (counts / sizes[:, None])[:, 1:]
        covariance = (np.diag(shares.sum(axis=0)) - shares.T @ shares) / 2
        difference = shares[0] - shares[1]
        row["smd"] = float(np.sqrt(difference @ np.linalg.solve(covariance, difference)))


def _fisher(counts: Ints) -> float:
    (first, second), total = counts.sum(axis=1), counts[:, 0].sum()
    corner = np.arange(max(0, total - second), min(first, total) + 1)
    cells = np.array([corner, first - corner, total - corner, second - total + corner])
    chances = special.softmax(-special.gammaln(cells + 1).sum(axis=0))
    return min(1.0, float(chances[chances <= chances[counts[0, 0] - corner[0]] * (1 + 1e-7)].sum()))
