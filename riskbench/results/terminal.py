"""The leaderboard, for a terminal or a notebook. Users' text is never read as markup."""

from collections.abc import Iterator
from html import escape
from io import StringIO

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from riskbench.errors import plain
from riskbench.results.lookup import model_label
from riskbench.results.records import Study
from riskbench.results.report.wording import count, optional, p_value
from riskbench.results.tables.schema import Tables

_KEY = ["estimator", "rebalance"]


def print_leaderboards(console: Console, study: Study, tables: Tables) -> None:
    for title, board, notes in _leaderboards(study, tables):
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for name in board:
            is_text = name == "model"
            table.add_column(
                Text(name), justify="left" if is_text else "right", no_wrap=not is_text, overflow="fold"
            )
        for row in board.itertuples(index=False):
            table.add_row(*map(printable, row))
        console.print()
        console.print(
            printable(title, "bold"), table, *(printable(note, "yellow") for note in notes), sep="\n"
        )


def printable(text: object, style: str = "") -> Text:
    return Text(plain(text), style)


def as_text(study: Study, tables: Tables) -> str:
    print_leaderboards(Console(file=(page := StringIO()), width=110, force_jupyter=False), study, tables)
    return page.getvalue().strip()


def as_html(study: Study, tables: Tables) -> str:
    return "".join(
        f"<h4>{escape(title)}</h4>{board.to_html(index=False, border=0)}"
        + "".join(f"<p>{escape(note)}</p>" for note in notes)
        for title, board, notes in _leaderboards(study, tables)
    )


def _leaderboards(study: Study, tables: Tables) -> Iterator[tuple[str, pd.DataFrame, list[str]]]:
    quick = " (a quick look, with few repeats)" if study.manifest["quick"] else ""
    for evaluation in study.evaluations:
        name = evaluation.cohort.name
        rows = tables.leaderboard[tables.leaderboard.dataset == name]
        board = {
            "#": _formatted(rows["rank"], ".0f", absent=""),
            "model": [model_label(*key) for key in zip(rows.estimator, rows.rebalance, strict=True)],
            "AUC": _formatted(rows.auc, ".3f"),
            "95% CI": [
                "" if np.isnan(low) else f"{low:.3f}–{high:.3f}"
                for low, high in zip(rows.auc_lower, rows.auc_upper, strict=True)
            ],
            "Brier": _formatted(rows.brier, ".4f"),
            "O/E": _formatted(rows.oe_ratio, ".2f"),
        }
        title = f"{name}: {evaluation.scheme}{quick}"
        compared = tables.comparisons.query("dataset == @name and metric == 'auc' and subgroup == ''")
        if len(compared):
            reference = tables.references.query("dataset == @name").estimator.iloc[0]
            matched = rows[_KEY].merge(compared[compared.reference == reference], on=_KEY, how="left")
            board["ΔAUC"] = [optional(gap, signed=True) for gap in matched.difference]
            board["p (Holm)"] = list(map(p_value, matched.p_adjusted))
            title += f", against {reference}"
        yield title, pd.DataFrame(board), list(_notes(name, rows, tables))


def _notes(dataset: str, rows: pd.DataFrame, tables: Tables) -> Iterator[str]:
    failures = tables.failures[tables.failures.dataset == dataset]
    for (estimator, rebalance), failed in failures.groupby(_KEY, sort=False):
        first = min(failed.error, key=lambda error: error.startswith("not tried"))
        yield f"{model_label(estimator, rebalance)} failed in {count(len(failed), 'fit')}: {first}"
    for row in tables.warnings[tables.warnings.dataset == dataset].itertuples():
        label = model_label(row.estimator, row.rebalance)
        yield f"{label} warned in {count(row.fits, 'fit')}: {row.warning}"
    for row in rows[rows.complete & (rows.n_scored < rows.n_scored.max())].itertuples():
        label = model_label(row.estimator, row.rebalance)
        yield f"{label} gives a risk for {row.n_scored:,} rows; all are ranked on {row.n:,}."


def _formatted(values: pd.Series, form: str, absent: str = "–") -> list[str]:
    return [absent if pd.isna(value) else format(value, form) for value in values]
