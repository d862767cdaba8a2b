"""One model's risks, read from the store."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from riskbench.arrays import Bools, Floats
from riskbench.results.records import Evaluation, Fit, StoredModel
from riskbench.results.tables.design import Design, View
from riskbench.results.tables.schema import TRUTH


def with_truth(evaluation: Evaluation) -> Evaluation:
    """A simulated cohort's true risks become one more model that fits nothing."""
    true_risk = evaluation.cohort.true_risk
    if true_risk is None or any(model.estimator == TRUTH for model in evaluation.models):
        return evaluation
    truth = StoredModel(
        TRUTH,
        "none",
        {"fixed": True},
        [Fit()] * len(evaluation.splits),
        lambda: [true_risk[None, split.rows] for split in evaluation.splits],
        None,
        lambda: true_risk,
    )
    return replace(evaluation, models=[*evaluation.models, truth])


def average_imputations(risks: Floats) -> Floats:
    return risks[0] if len(risks) == 1 else risks.mean(0, dtype=float)


class Scored:
    def __init__(self, design: Design, model: StoredModel) -> None:
        self.design, self.model = design, model
        self.key = (design.cohort.name, model.estimator, model.rebalance)
        self.fixed = bool(model.recipe.get("fixed"))
        stored, splits = model.risks(), design.evaluation.splits
        finished = {at: risks for at, risks in enumerate(stored) if risks is not None}
        self.finished = tuple(finished)
        self.complete = len(finished) == len(splits) > 0
        self.in_bag = finished if design.scheme == "bootstrap" else {}
        """Under the bootstrap, each finished split's risks on all rows."""

        fits_nothing = "fixed" in (design.scheme, design.evaluation.validation.get("scheme"))
        self.imputed = fits_nothing and not design.resampled and self.complete and len(finished[0]) > 1
        """Whether the imputations are kept apart, for Rubin's rules."""
        self.risks = np.zeros((len(finished[0]) if self.imputed else 1, len(design.rows)))
        """Imputations × the design's line; 0 where there is none."""
        for at, risks in finished.items():
            drawn = splits[at].drawn
            kept = risks if drawn is None else risks[:, drawn == 0]
            self.risks[:, design.span(at)] = kept if self.imputed else average_imputations(kept)
        missing = ~np.isfinite(self.risks).all(0)
        self.risks[:, missing] = 0
        self.covered: Bools = np.ones(design.n, dtype=bool)
        """The patients who were never left without a risk."""
        self.covered[design.rows[missing]] = False
        for risks in self.in_bag.values():
            self.covered &= np.isfinite(risks).all(0)
        self.unscored = int((~self.covered).sum())

    def view(self, chosen: Bools | None = None) -> View:
        return self.design.view(self.covered if chosen is None else self.covered & chosen, self.finished)

    def equals(self, other: "Scored") -> bool:
        """Whether the two give the same risks, but for rounding."""
        if not (self.complete and other.complete and self.risks.shape == other.risks.shape):
            return False
        parts = (slice(100), slice(None))  # the first few nearly always settle it
        return all(np.allclose(self.risks[:, part], other.risks[:, part], 1e-6, 0) for part in parts)

    @property
    def failure(self) -> str:
        """Empty for a complete model."""
        splits = len(self.design.evaluation.splits)
        if self.complete:
            return ""
        return "the fit failed" if splits == 1 else f"{splits - len(self.finished)} of {splits} splits failed"

    @cached_property
    def apparent(self) -> Floats | None:
        """Under the bootstrap, the risks of the fit on all rows."""
        risks = self.in_bag[self.finished[0]] if self.fixed else self.model.apparent()
        return None if risks is None else average_imputations(np.atleast_2d(risks)).astype(float)

    @cached_property
    def mean_risks(self) -> Floats:
        """Each patient's mean held-out risk."""
        design, total, count = self.design, np.zeros(self.design.n), np.zeros(self.design.n)
        line = average_imputations(self.risks)
        for at in self.finished:
            span = design.span(at)
            total[design.rows[span]] += line[span]
            count[design.rows[span]] += 1
        return total / count
