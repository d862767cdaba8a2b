"""Mean ranks across datasets, with Nemenyi's critical difference."""

from collections.abc import Mapping

from riskbench.results.figures.axes import Scale
from riskbench.results.figures.forest import Estimate, Plot, Row, forest_figure
from riskbench.results.figures.style import MUTED, SERIES, Style

_BEHIND = Style(MUTED, hollow=True)


def ranks_figure(title: str, mean_ranks: Mapping[str, float], critical_difference: float) -> str:
    """Each rank ± half the critical difference, so that models differ where their bars don't meet."""
    ranks = sorted(mean_ranks.items(), key=lambda item: item[1])
    half, count = critical_difference / 2, len(ranks)
    edge = ranks[0][1] + half
    ticks = tuple(range(1, count + 1, 1 + count // 16))
    scale = Scale(min(1, ranks[0][1] - half), max(count, ranks[-1][1] + half), ticks, "Mean rank (1 is best)")
    rows = [
        Row(
            name,
            [
                [Estimate(rank, rank - half, rank + half, SERIES[0] if rank - half <= edge else _BEHIND)],
                f"{rank:.2f}",
            ],
        )
        for name, rank in ranks
    ]
    return forest_figure(title, [Plot("", scale, edge), "Mean rank"], rows)
