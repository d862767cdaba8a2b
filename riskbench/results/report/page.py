"""Puts the report together, and writes it with its figures."""

import re
from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from riskbench.results.files import replacing
from riskbench.results.lookup import Lookup
from riskbench.results.records import Study
from riskbench.results.report import (
    comparison,
    fitting,
    networks,
    patients,
    performance,
    predictors,
    subgroups,
    survival,
)
from riskbench.results.report.across import across_datasets
from riskbench.results.report.answer import Answer, answer, setting
from riskbench.results.report.blocks import Chapter, Figure, Figures, sections
from riskbench.results.report.dataset import Dataset
from riskbench.results.report.methods import methods
from riskbench.results.report.tripod import checklist
from riskbench.results.report.wording import count
from riskbench.results.tables.schema import Tables

_SECTIONS = {
    "Leaderboard": comparison.leaderboard,
    "Discrimination and clinical usefulness": performance.discrimination,
    "Calibration": performance.calibration,
    "Other measures": comparison.other_measures,
    "What rebalancing did": fitting.rebalancing,
    "Top predictors": predictors.top_predictors,
    "Subgroups": subgroups.subgroups,
    "Sites": subgroups.sites,
    "Risk groups": survival.risk_groups,
    "Bayesian network": networks.networks,
    "Tuning and diagnostics": fitting.tuning,
    "Patients": patients.patients,
    "Notes on scoring": fitting.row_notes,
    "Failures and warnings": fitting.failures,
}


def write_page(study: Study, tables: Tables, folder: Path) -> Path:
    lookup = Lookup(tables)
    datasets = [Dataset(evaluation, lookup) for evaluation in study.evaluations]
    answers = [answer(data) for data in datasets]
    chapters = [
        Chapter(
            data.name, sections(*((title, part(data)) for title, part in _SECTIONS.items())), setting(data)
        )
        for data in datasets
    ]
    chapters += [
        Chapter("Across datasets", sections(("", across_datasets(lookup)))),
        Chapter("Methods", sections(("", methods(study, datasets)))),
    ]
    chapters = [chapter for chapter in chapters if chapter.sections]
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    estimators = {
        data.recipe(key).get("recalibrates", key.estimator) for data in datasets for key in data.stored
    }
    scope = f"A study of {count(len(estimators), 'estimator')} on {count(len(datasets), 'dataset')}"
    page = templates.get_template("report.html").render(
        title=study.report.get("title") or study.name,
        description=study.manifest.get("suite", {}).get("description") or scope,
        quick=study.manifest.get("quick"),
        answers=answers,
        chapters=chapters,
        checklist=checklist(study, datasets),
    )
    _write_figures(folder / "figures", _figures(answers, chapters))
    report = folder / "report.html"
    with replacing(report) as draft:
        draft.write_text(page, encoding="utf-8", newline="\n")
    return report


def _figures(answers: list[Answer], chapters: list[Chapter]) -> Iterator[tuple[str, Figure]]:
    yield from ((each.dataset, each.figure) for each in answers if each.figure)
    for chapter in chapters:
        for block in (block for section in chapter.sections for block in section.blocks):
            if isinstance(block, Figures):
                yield from ((chapter.title, figure) for figure in block.figures)


def _write_figures(folder: Path, figures: Iterator[tuple[str, Figure]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("*.svg"):
        old.unlink()
    for owner, figure in figures:
        stem = f"{re.sub(r'[^A-Za-z0-9_]+', '-', owner).strip('-').lower()[:60] or 'dataset'}-{figure.name}"
        file, copies = folder / f"{stem}.svg", 1
        while file.exists():
            copies += 1
            file = folder / f"{stem}-{copies}.svg"
        file.write_text(figure.svg, encoding="utf-8", newline="\n")
