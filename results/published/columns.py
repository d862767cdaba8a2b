"""Columns of text from a run's tables. All are indexed by dataset and estimator, so that they line up."""

from typing import Any

import pandas as pd

from riskbench.results.publishing import Results

INTERVAL = "{value:.3f} ({lower:.3f} to {upper:.3f})"
RATIO = "{value:.2f} ({lower:.2f} to {upper:.2f})"


def select(table: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """The rows with these values: by default, those for all patients and without rebalancing."""
    for column, value in ({"subgroup": "", "rebalance": "none"} | wanted).items():
        if column in table:
            table = table[table[column] == value]
    return table.set_index(["dataset", "estimator"])


def text(rows: pd.DataFrame, form: str) -> pd.Series:
    return pd.Series([form.format(**row) for row in rows.to_dict("records")], rows.index, dtype=object)


def measure(results: Results, metric: str, form: str = INTERVAL, **wanted: Any) -> pd.Series:
    return text(select(results.summary, metric=metric, **wanted).dropna(subset="value"), form)


def p_values(values: pd.Series) -> pd.Series:
    return values.dropna().map(lambda p: "<0.001" if p < 0.001 else f"{p:.3f}")


def contest(results: Results, reference: str, *datasets: str) -> pd.DataFrame:
    """Each model's AUC and calibration, and how it compares with the reference."""
    gain = select(results.comparisons, metric="auc", reference=reference)
    columns = {
        f"Minus {reference}": text(gain, "{difference:+.3f} ({lower:+.3f} to {upper:+.3f})"),
        "p (Holm)": p_values(gain.p_adjusted),
        "Brier": measure(results, "brier", "{value:.4f}"),
        "O/E": measure(results, "oe_ratio", "{value:.2f}"),
    }
    return measure(results, "auc").to_frame("AUC").assign(**columns).loc[list(datasets)]


def by_dataset(column: pd.Series, datasets: list[str]) -> pd.DataFrame:
    """A row for each estimator, in the suite's order."""
    return column.unstack("dataset").loc[column.loc[datasets].index.unique("estimator"), datasets]


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """The index as columns, without a level that is the same in every row."""
    if table.index.nlevels > 1:
        table = table.droplevel(
            [name for name in table.index.names if len(table.index.unique(name)) == 1][:1]
        )
    return table.rename_axis(index=str.capitalize, columns=None).reset_index()
