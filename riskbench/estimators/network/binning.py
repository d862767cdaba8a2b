"""Supervised binning from histograms: the cuts that tell most about the outcome (Kuschner et al. 2010).

Candidate cuts are round numbers about the mean. A grid from minimum to maximum would publish two patients'
values, and would spend its points on outliers.
"""

from dataclasses import dataclass
from math import floor, log10

import numpy as np
from scipy.special import xlogy

from riskbench.arrays import Floats
from riskbench.estimators.federation.margins import Margins
from riskbench.estimators.federation.sites import Question, Rows, Sites, Sums, weight_by
from riskbench.estimators.network.nodes import Node

_STEPS_PER_SD = 8
_HALF_GRID = np.arange(-24, 25)
_MAX_ZOOMS = 3
_SMALLEST_BIN = 0.05

Grid = tuple[float, ...]


@dataclass(frozen=True)
class Histograms(Question):
    """The weight of controls and cases between the cuts of each grid."""

    grids: tuple[tuple[int, Grid], ...]
    """A column's position, and its ascending cuts."""

    def sums(self, rows: Rows, at: Floats) -> Sums:
        counts = {}
        for j, grid in self.grids:
            values = rows.table.values[:, j]
            cells = 2 * np.searchsorted(grid, values) + rows.y
            counts[str(j)] = weight_by(cells, rows.weight * ~np.isnan(values), 2 * len(grid) + 2)
        return counts


def agree_nodes(sites: Sites, margins: Margins, bins: int) -> tuple[list[Node], list[Floats]]:
    """A node for each column, and the weight in each of its states."""
    histograms = _histograms(sites, margins)
    nodes, weights = [], []
    for j, column in enumerate(sites.columns):
        if j in histograms:
            grid, counts = histograms[j]
            cuts = best_cuts(counts, bins)
            nodes.append(Node(column.name, cuts=tuple(grid[cut] for cut in cuts)))
            weights.append(np.add.reduceat(counts.sum(axis=1), [0, *(cut + 1 for cut in cuts)]))
        elif column.levels and margins.known[j]:
            seen = np.flatnonzero(margins.levels[j])
            nodes.append(Node(column.name, levels=tuple(column.levels[code] for code in seen)))
            weights.append(margins.levels[j][seen])
        else:
            nodes.append(Node(column.name))
            weights.append(np.ones(1))
    return nodes, weights


def best_cuts(counts: Floats, bins: int) -> list[int]:
    """The cells (of cells × outcomes) after which to cut, for the greatest mutual information.

    The search is exact. A further bin never loses information, so each past the second must pay the
    Bayesian information criterion's price for its risk and its cut.
    """
    occupied = np.flatnonzero(counts.any(axis=1))
    if len(occupied) <= 2:
        return occupied[:-1].tolist()
    running = np.zeros((2, len(occupied) + 1))
    running[:, 1:] = counts[occupied].T.cumsum(axis=1)
    controls, cases = np.maximum(running[:, None, :] - running[:, :, None], 0.0)
    size, total = controls + cases, running[:, -1].sum()
    fit = xlogy(controls, controls) + xlogy(cases, cases) - xlogy(size, size)
    # Small bins are ruled out, unless that leaves no cut at all.
    smallest = min(_SMALLEST_BIN * total, np.minimum(size[0], size[:, -1]).max()) * (1 - 1e-9)
    fit[size < smallest] = -np.inf

    tie = 1e-11 * total  # the order in which sites are added must not decide between equals
    reach, starts = fit[0], []
    best, best_score = 1, -np.inf
    for n_cuts in range(1, min(bins, len(occupied))):
        options = reach[:, None] + fit
        reach = options.max(axis=0)
        starts.append((options >= reach - tie).argmax(axis=0))
        if (score := reach[-1] - n_cuts * np.log(max(total, 2.0))) > best_score:
            best, best_score = n_cuts, score
    cuts, end = [], len(occupied)
    for start in reversed(starts[:best]):
        end = start[end]
        cuts.append(int(occupied[end - 1]))
    return cuts[::-1]


def _histograms(sites: Sites, margins: Margins) -> dict[int, tuple[Grid, Floats]]:
    """Where a long tail leaves most patients in a few cells, those cells are divided in another round."""
    spread = np.sqrt(margins.squares / np.where(margins.known > 0, margins.known, 1.0))
    wanted = {
        j: _grid(margins.mean[j], spread[j] / _STEPS_PER_SD, margins.whole[j])
        for j, column in enumerate(sites.columns)
        if column.levels is None and spread[j] > 1e-10 * abs(margins.mean[j])
    }
    found: dict[int, tuple[Grid, Floats]] = {}
    for _ in range(_MAX_ZOOMS + 1):
        if not wanted:
            break
        counts = sites.total(Histograms(tuple(wanted.items())))
        found |= {j: (grid, counts[str(j)].reshape(-1, 2)) for j, grid in wanted.items()}
        wanted = {j: finer for j in wanted if (finer := _zoom(*found[j], margins.whole[j]))}
    return found


def _zoom(grid: Grid, counts: Floats, whole: bool) -> Grid | None:
    running = counts.sum(axis=1).cumsum()
    first, last = np.searchsorted(running, (0.1000001 * running[-1], 0.9000001 * running[-1]))
    if last - first >= 5:
        return None
    low, high = grid[max(first - 1, 0)], grid[min(last, len(grid) - 1)]
    if high - low <= (last - first + 1 if whole else 0):
        return None
    return tuple(sorted({*grid, *_grid((low + high) / 2, (high - low) / 24, whole)}))


def _grid(centre: float, rough_step: float, whole: bool) -> Grid:
    power = floor(log10(max(rough_step, 1.0 if whole else 1e-150)))
    digit = next((digit for digit in (1, 2, 5) if rough_step <= 1.4999 * digit * 10.0**power), 10)
    multiples = (floor(centre / (digit * 10.0**power) + 0.4999) + _HALF_GRID.astype(float)) * digit
    # Dividing gives the very float that 0.3 is read as; multiplying by 0.1 does not.
    return tuple((multiples * 10.0**power if power >= 0 else multiples / 10.0**-power).tolist())
