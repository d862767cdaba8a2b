"""The answer for one dataset, in plain words: does any model beat the reference?"""

from dataclasses import dataclass

from riskbench.results.figures.axes import linear_scale
from riskbench.results.figures.forest import Estimate, Plot, Row, forest_figure
from riskbench.results.figures.style import MUTED, Style
from riskbench.results.lookup import ModelKey
from riskbench.results.report.blocks import Figure
from riskbench.results.report.cautions import cautions
from riskbench.results.report.dataset import Dataset
from riskbench.results.report.wording import (
    SIGNIFICANT,
    count,
    difference,
    estimate,
    known,
    listed,
    number,
    p_is,
    sentences,
)

_GLANCE_WIDTH = 270


@dataclass(frozen=True)
class Answer:
    dataset: str
    setting: str
    headline: str
    evidence: str
    cautions: list[str]
    figure: Figure | None


def answer(data: Dataset) -> Answer:
    headline, evidence = _verdict(data)
    if data.truth and data.ranked:
        ceiling = number(data.board[data.truth].auc)
        evidence += f" In this simulated cohort, the true risks have an AUC of {ceiling}."
    return Answer(data.name, setting(data), headline, evidence, cautions(data), _glance(data))


def setting(data: Dataset) -> str:
    events = count(data.outcome.case.sum(), "event")
    return f"{count(len(data.outcome), 'patient')}, {events} ({data.event}); {data.design}"


def _verdict(data: Dataset) -> tuple[str, str]:
    if not data.contenders:
        return "No model could be ranked.", _why_unranked(data)
    best, reference = data.contenders[0], data.reference
    if len(data.contenders) == 1:
        row = data.board[best]
        return f"{best.label} has an AUC of {_auc(data, best)}.", sentences(
            _expected(data, best),
            row.auc_lower <= 0.5 <= row.auc_upper and "The AUC’s interval includes chance (0.5).",
            row.auc_upper < 0.5
            and "The AUC is below chance: check which way round the event and the risks are.",
        )
    if all(data.board[key].auc_lower <= 0.5 for key in data.contenders) and not _beating(data, reference):
        return "No model does detectably better than chance.", sentences(
            f"The highest AUC, that of {best.label}, is {_auc(data, best)}; chance is 0.5.",
            reference
            and f"There is no detectable difference that favours another model over {reference.label}.",
        )
    compared = [key for key in data.contenders if _p(data, key, reference) is not None]
    if reference is None or not compared:
        return f"{best.label} has the highest AUC, but it could not be tested against a reference.", (
            f"Its AUC is {_auc(data, best)}."
        )
    return _against_reference(data, reference, compared)


def _why_unranked(data: Dataset) -> str:
    if not data.outcome.case.any():
        expected = [
            f"{number(row.expected, 1)} by {key.label}"
            for key in data.stored
            for row in data.rows("observed_expected", key)
            if not row.subgroup and known(row.expected)
        ]
        return sentences("No patient had the event.", expected and f"Events expected: {listed(expected)}.")
    notes = dict.fromkeys(row.note for key, row in data.board.items() if row.complete and key != data.truth)
    return f"AUC is {listed(notes, 3)}." if notes else "Every model had a fit that failed."


def _against_reference(data: Dataset, reference: ModelKey, compared: list[ModelKey]) -> tuple[str, str]:
    better, worse = _beating(data, reference), _beating(data, reference, direction=-1)
    # The reference's own rebalanced twin is no rival worth naming while there is another.
    rival = (better or [key for key in compared if key.estimator != reference.estimator] or compared)[0]
    contrast = data.contrast(rival, reference, "auc")
    if better:
        headline = f"{rival.label} discriminates better than {reference.label}."
    elif len(worse) == len(compared):
        others = rival.label if len(compared) == 1 else "every other model"
        headline = f"{reference.label} discriminates better than {others}."
    elif rival in worse:
        headline = f"No model discriminates detectably better than {reference.label}."
    else:
        other = rival.label if len(compared) == 1 else "the best of the other models"
        headline = f"No detectable difference between {reference.label} and {other}."
    contenders = sum(key not in data.references for key in compared)
    undecided = not better and rival not in worse
    brier = data.contrast(rival, reference, "brier")
    return headline, sentences(
        f"The AUC of {rival.label} is {_auc(data, rival)}, against {number(data.board[reference].auc)} for "
        f"{reference.label}: a difference of {difference(contrast)}, adjusted {p_is(contrast.p_adjusted)}.",
        contrast.n > data.board[rival].n
        and f"That difference is on all the {count(contrast.n)} patients whom these two scored.",
        undecided
        and contrast.lower * contrast.upper > 0
        and "The interval excludes zero, but unlike the p-value it does not allow for the other comparisons.",
        undecided
        and contrast.lower <= 0
        and contrast.upper >= 0.0005
        and f"A gain of up to {number(contrast.upper)} with {rival.label} is not ruled out.",
        brier is not None
        and brier.p_adjusted < SIGNIFICANT
        and f"By Brier score, which also judges calibration, {rival.label} is "
        f"{'worse' if brier.difference > 0 else 'better'}.",
        better[1:] and f"Also better than {reference.label}: {listed(key.label for key in better[1:])}.",
        0 < len(worse) < len(compared) and f"Detectably lower AUC: {listed(key.label for key in worse)}.",
        *(
            _against_another(data, rival, other)
            for other in data.references
            if other not in (reference, rival)
        ),
        contenders > 1
        and contrast.difference > 0
        and f"As the best of {contenders} on these same patients, {rival.label} is somewhat flattered: "
        "expect a smaller lead in new ones.",
    )


def _against_another(data: Dataset, model: ModelKey, reference: ModelKey) -> str:
    if (p := _p(data, model, reference)) is None:
        return ""
    gap = difference(data.contrast(model, reference, "auc"))
    return f"Against {reference.label}, {model.label} differs by {gap}, adjusted {p_is(p)}."


def _p(data: Dataset, model: ModelKey, reference: ModelKey | None) -> float | None:
    contrast = data.contrast(model, reference, "auc")
    return contrast.p_adjusted if contrast is not None and known(contrast.p_adjusted) else None


def _beating(data: Dataset, reference: ModelKey | None, direction: int = 1) -> list[ModelKey]:
    """The models whose AUC is detectably above the reference's, or below it."""
    return [
        key
        for key in data.contenders
        if (p := _p(data, key, reference)) is not None
        and p < SIGNIFICANT
        and direction * data.contrast(key, reference, "auc").difference > 0
    ]


def _auc(data: Dataset, model: ModelKey) -> str:
    row = data.board[model]
    return estimate(row.auc, row.auc_lower, row.auc_upper, named=True)


def _expected(data: Dataset, model: ModelKey) -> str:
    for row in data.rows("observed_expected", model):
        if not row.subgroup and known(row.oe_ratio):
            return (
                f"It expects {count(row.expected, 'event')}, against {count(row.observed)} observed: "
                f"observed/expected is {estimate(row.oe_ratio, row.lower, row.upper, 2)}."
            )
    return ""


def _glance(data: Dataset) -> Figure | None:
    """The leaders' AUC, beside the words."""
    shown = {*data.featured(), data.truth}
    board = {key: row for key, row in data.board.items() if key in shown and known(row.auc)}
    if len(board) < 2:
        return None
    ends = [value for row in board.values() for value in (row.auc, row.auc_lower, row.auc_upper)]
    margin = 0.08 * (max(filter(known, ends)) - min(filter(known, ends)))
    scale = linear_scale([end + side * margin for end in ends for side in (-1, 1)], ticks=3, rounded=False)
    rows = [
        Row(
            key.label,
            [
                [
                    Estimate(
                        row.auc,
                        row.auc_lower,
                        row.auc_upper,
                        Style(MUTED, hollow=True) if key == data.truth else data.style(key),
                    )
                ],
                number(row.auc),
            ],
            bold=key == data.reference,
        )
        for key, row in board.items()
    ]
    plot = Plot("", scale, 0.5 if scale.low < 0.5 < scale.high else None)
    title = f"{data.name}: AUC of the leading models, with 95% intervals; the reference is in bold"
    return Figure("auc", forest_figure(title, [plot, "AUC"], rows, width=_GLANCE_WIDTH))
