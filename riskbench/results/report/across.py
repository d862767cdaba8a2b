"""Models compared across datasets."""

from riskbench.results.figures.ranks import ranks_figure
from riskbench.results.lookup import Lookup, model_label
from riskbench.results.report.blocks import Block, Figure, Paragraph, figures
from riskbench.results.report.wording import SIGNIFICANT, listed, number, p_is, sentences

_FEW_DATASETS = 5


def across_datasets(lookup: Lookup) -> list[Block | None]:
    rows = sorted(lookup.rows("friedman"), key=lambda row: row.mean_rank)
    if not rows:
        return []
    test = rows[0]
    ranks = {model_label(row.estimator, row.rebalance): row.mean_rank for row in rows}
    best = next(iter(ranks))
    behind = [label for label, rank in ranks.items() if rank - test.mean_rank > test.critical_difference]
    differ = test.p < SIGNIFICANT
    text = sentences(
        f"Ranked by AUC on each of {test.datasets} datasets, the {len(ranks)} models",
        "differ" if differ else "show no detectable difference",
        f"(Friedman’s χ² = {number(test.chi_square, 1)}, {p_is(test.p)}).",
        f"The best mean rank is that of {best}.",
        differ and f"By Nemenyi’s test, it is ahead of {listed(behind) or 'no single model'}.",
        "These tests take the datasets as independent, which two views of one cohort are not.",
        test.datasets < _FEW_DATASETS
        and "With so few datasets, these tests can find only large differences.",
    )
    title = "Mean rank across datasets"
    caption = (
        f"{title}. Each bar is as long as Nemenyi’s critical difference "
        f"({number(test.critical_difference, 1)}), so two models differ where their bars do not overlap."
    )
    return [
        Paragraph(text),
        figures(Figure("ranks", ranks_figure(title, ranks, test.critical_difference), caption)),
    ]
