"""Who was studied: the flow diagram, Table 1, missing values and the sample size."""

from collections.abc import Iterator

from riskbench.datasets.table_one import Characteristic, Summary, TableOne
from riskbench.results.figures.flow import flow_figure
from riskbench.results.report.blocks import Block, Figure, Line, Paragraph, Table, figures, table
from riskbench.results.report.dataset import Dataset
from riskbench.results.report.wording import (
    count,
    decimals_for,
    known,
    listed,
    number,
    optional,
    p_value,
    percent,
    sentence,
    sentences,
)

_MOST_PREDICTORS = 100


def patients(data: Dataset) -> list[Block | None]:
    about = data.about
    return [
        _overview(data),
        Paragraph(sentences(*map(sentence, about["remarks"])), "Remarks") if about.get("remarks") else None,
        figures(_flow(data)),
        _characteristics("Characteristics of the patients, by outcome", about.get("table_one")),
        _characteristics("Characteristics of the patients, by cohort", about.get("table_one_by_cohort")),
        _missingness(data),
        *_sample_size(data),
    ]


def _overview(data: Dataset) -> Paragraph | None:
    about = data.about
    if "outcome" not in about:
        return None
    values = (
        f"{each['label']} ({each['meaning']}, {count(each['n'])})" for each in about["outcome"]["values"]
    )
    return Paragraph(
        sentences(
            about.get("source") and f"Source: {sentence(about['source'])}",
            sentence(about.get("credit", "")),
            f"The column {about['outcome']['column']} holds {listed(values, 12)}.",
            f"The {'observed' if data.outcome.weight is None else 'weighted'} risk ({data.event}) is "
            f"{percent(data.outcome.prevalence)}.",
            about.get("censored")
            and f"Censoring ended follow-up before the horizon for {count(about['censored'], 'patient')}.",
            about.get("groups") and f"Patients fall in {count(about['groups'], 'group')}.",
            about.get("duplicates") and f"The input has {count(about['duplicates'], 'duplicate row')}.",
            not about["flow"]["steps"] and "No record was excluded.",
            "complete_rows" in about and not about.get("missingness") and "No predictor has missing values.",
        )
    )


def _flow(data: Dataset) -> Figure | None:
    about = data.about
    if not (steps := about.get("flow", {}).get("steps")):
        return None
    outcomes = [
        f"{count(about['events'])} with the event",
        *([f"{count(about['competing'])} with a competing event"] if about["competing"] else []),
        *([f"{count(about['censored'])} censored before the horizon"] if about["censored"] else []),
        f"{count(about['n'] - about['events'] - about['competing'] - about['censored'])} without an event",
    ]
    title = "Flow of patients through the study"
    svg = flow_figure(
        title,
        [f"{count(about['flow']['rows'], 'record')} read"],
        [(step["reason"], step["excluded"]) for step in steps],
        [f"{count(about['n'], 'patient')} analysed", *outcomes],
    )
    return Figure("flow", svg, f"{title}. Exclusions were applied in this order.")


def _characteristics(caption: str, described: TableOne | None) -> Table | None:
    if not described:
        return None
    groups, rows = described["groups"], described["rows"]
    tests = sorted({row["test"] for row in rows if row["test"]})
    return table(
        caption,
        [
            "Characteristic",
            *(f"{group['name']} (n\u00a0=\u00a0{group['n']:,})" for group in groups),
            "SMD",
            "p",
        ],
        [line for row in rows[:_MOST_PREDICTORS] for line in _describe(row, len(groups))],
        sentences(
            "Mean (SD), median [quartiles], or number (% of those with a value); unweighted.",
            tests and f"SMD (standardised difference) and p ({listed(tests, joiner='or')} test) compare",
            tests and f"{listed(group['name'] for group in groups[:2])}.",
            len(rows) > _MOST_PREDICTORS
            and f"The first {_MOST_PREDICTORS} of {len(rows):,} predictors are shown.",
        ),
    )


def _describe(row: Characteristic, n_groups: int) -> Iterator[Line]:
    compared, blank = [optional(row["smd"], 2), p_value(row["p"])], ["", ""]
    levels = {
        level["label"]: [
            f"{amount:,}" if share is None else f"{amount:,} ({percent(share, 1)})"
            for amount, share in zip(level["counts"], level["shares"], strict=True)
        ]
        for level in row["levels"]
    }
    if row["kind"] == "numeric":
        means, medians = zip(*_summaries(row["summaries"]), strict=True)
        yield Line([row["predictor"], *means, *compared])
        yield Line(["median", *medians, *blank], "indented")
    elif list(levels) == ["0", "1"]:
        yield Line([f"{row['predictor']} = 1", *levels["1"], *compared])
    else:
        yield Line([row["predictor"], *[""] * n_groups, *compared])
        yield from (Line([label, *cells, *blank], "indented") for label, cells in levels.items())
    if any(row["missing"]):
        yield Line(["missing", *map(count, row["missing"]), *blank], "indented")


def _summaries(summaries: list[Summary | None]) -> Iterator[tuple[str, str]]:
    spread = max((each["sd"] or abs(each["mean"]) for each in summaries if each), default=1)
    digits = decimals_for(spread, 2, 0 if spread >= 100 else 1)
    quartiles = [value for each in summaries if each for value in (each["median"], each["q1"], each["q3"])]
    places = 0 if all(value == round(value) for value in quartiles) else digits
    for each in summaries:
        if each is None:
            yield "", ""
            continue
        sd = f" ({number(each['sd'], digits)})" if known(each["sd"]) else ""
        middle, first, third = (number(value, places) for value in (each["median"], each["q1"], each["q3"]))
        yield number(each["mean"], digits) + sd, f"{middle} [{first}, {third}]"


def _missingness(data: Dataset) -> Table | None:
    rows = data.about.get("missingness", [])
    lines = [
        Line(
            [
                row["predictor"],
                count(row["missing"]),
                *(percent(row[share], 1) for share in ("share", "share_in_events", "share_in_others")),
            ]
        )
        for row in rows[:_MOST_PREDICTORS]
    ]
    return table(
        "Missing values",
        ["Predictor", "Missing", "Of all patients", "Of those with the event", "Of the others"],
        lines,
        sentences(
            f"Patients with every predictor: {count(data.about.get('complete_rows', 0))}.",
            len(rows) > _MOST_PREDICTORS and f"The worst {_MOST_PREDICTORS} of {len(rows):,} are shown.",
        ),
    )


def _sample_size(data: Dataset) -> Iterator[Paragraph]:
    for row in data.rows("sample_size"):
        if known(row.required):
            assumed = f"an AUC of {number(row.auc, 2)}" if known(row.auc) else "modest signal"
            verdict = (
                f"Assuming {assumed}, Riley’s criteria ask for at least "
                f"{count(row.required, 'patient')}; this cohort has {count(row.n)}, which is "
                f"{'enough' if row.enough else 'too few'}. Flexible learners need more."
            )
        else:
            verdict = f"Riley’s minimum is not estimable: {sentence(row.note)}"
        size = f"{count(row.parameters, 'parameter')}, with {number(row.events_per_parameter, 1)} events"
        yield Paragraph(f"The largest regression model would have {size} for each. {verdict}", "Sample size")
