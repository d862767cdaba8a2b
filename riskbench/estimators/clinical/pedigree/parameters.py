"""The published tables, and the population's incidence."""

from pathlib import Path

import numpy as np
import pandas as pd

from riskbench.arrays import Floats
from riskbench.errors import InputError

AGES = 80
DECADES = range(1910, 1990, 10)
OTHER_CANCERS = ("breast_male", "ovary", "prostate", "pancreas_female", "pancreas_male")
INCIDENCE_COLUMNS = (*(f"breast_female_{decade}" for decade in DECADES), *OTHER_CANCERS)


def table(name: str, variant: str | None = None) -> pd.DataFrame:
    rows = pd.read_csv(Path(__file__).with_name(f"{name}.csv"))
    return rows if variant is None else rows[rows["variant"].isin(["both", variant])]


def relative_risks(variant: str) -> dict[str, Floats]:
    """Cancer → ages × classes. Class 0, the non-carriers, is left at 1."""
    genes, rows = list(table("genes", variant)["gene"]), table("relative_risks", variant)
    risks: dict[str, Floats] = {cancer: np.ones((AGES, len(genes) + 1)) for cancer in rows["cancer"].unique()}
    for row in rows.itertuples():
        ages = np.arange(row.age_from, row.age_to + 1)
        risk = np.exp(row.log_rr_intercept + row.log_rr_slope * ages) if np.isnan(row.rr) else row.rr
        risks[row.cancer][ages, genes.index(row.gene) + 1] = risk
    return risks


def default_incidence() -> Floats:
    """`INCIDENCE_COLUMNS` × ages, per person-year: rounded English rates for those born in the 1950s."""
    bands = table("incidence_per_100000").set_index("age_from")
    return _by_column(bands.reindex(range(AGES), method="ffill") / 100_000)


def read_incidence(path: Path) -> Floats:
    """The same from a user's file."""
    try:
        rates = pd.read_csv(path, nrows=1_000)
    except (OSError, ValueError) as error:
        raise InputError(f"The incidence file {path} can't be read as CSV: {error}") from None
    breast = ("breast_female",) if "breast_female" in rates else INCIDENCE_COLUMNS[: len(DECADES)]
    needed = ["age", *breast, *OTHER_CANCERS]
    if absent := [name for name in needed if name not in rates]:
        raise InputError(
            f"The incidence file {path} has no column {absent[0]!r}. "
            f"It needs age, {', '.join(OTHER_CANCERS)}, "
            "and breast_female or all of breast_female_1910 to breast_female_1980, separated by commas."
        )
    rates = rates[needed].apply(pd.to_numeric, errors="coerce").set_index("age").sort_index()
    rates = rates[rates.index < AGES]
    if list(rates.index) != list(range(AGES)):
        raise InputError(f"The incidence file {path} needs one row for each age from 0 to {AGES - 1}.")
    for name, column in rates.items():
        if len(wrong := column[~column.between(0, 0.05)]):
            raise InputError(
                f"The incidence file {path} has {wrong.iloc[0]} for {name!r} at age {wrong.index[0]:g}. "
                "Give rates per person-year, from 0 to 0.05: 120 per 100,000 is 0.0012."
            )
    return _by_column(rates)


def _by_column(rates: pd.DataFrame) -> Floats:
    return np.array([rates[name if name in rates else "breast_female"] for name in INCIDENCE_COLUMNS], float)
