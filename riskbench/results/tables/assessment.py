"""A model on a view of the patients: its measures, and its differences from another, as the scheme asks."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import cycle, islice

import numpy as np

from riskbench.arrays import Floats
from riskbench.metrics.intervals import Result, mean_of_finite, not_estimable
from riskbench.metrics.measures import GENERAL, Measure
from riskbench.metrics.observed import Observed
from riskbench.metrics.resampling import around_632, corrected_t, plus_632
from riskbench.metrics.sample import Sample
from riskbench.results.tables.design import View
from riskbench.results.tables.scored import Scored, average_imputations

_OPTIMISM_CORRECTED = ("auc", "brier", "calibration_slope")


class Assessment:
    def __init__(self, scored: Scored, view: View, subgroup: str = "") -> None:
        self.scored, self.view, self.design = scored, view, view.design
        self.by_split = self.design.resampled and not subgroup
        """A subgroup has too few patients in a split, so all its measures are pooled by repeat."""
        # A site that was left out is an external cohort to the one model that scored it.
        left_out = self.design.scheme == "leave-site-out" and subgroup in self.design.sites
        self.trained = not (scored.fixed or left_out)
        self.obstacle = view.obstacle if scored.finished else scored.failure
        self._split_values: dict[str, Floats] = {}

    @cached_property
    def first(self) -> Sample:
        """The first batch of repeats, which is all of them unless the cohort is large."""
        batch = next(self.view.batches(by_split=False))
        return Sample(batch.observed, self.scored.risks[0].take(batch.places), batch.true_risk)

    @cached_property
    def for_curves(self) -> Sample:
        if not self.scored.imputed:
            return self.first
        places = next(self.view.batches(by_split=False)).places
        return Sample(self.first.observed, average_imputations(self.scored.risks).take(places))

    def repeats(self) -> Iterator[Sample]:
        """Batches of repeats, or one imputation after another."""
        yield self.first
        for at, batch in enumerate(self.view.batches(by_split=False)):
            for risks in self.scored.risks[0 if at else 1 :]:
                yield Sample(batch.observed, risks.take(batch.places), batch.true_risk)

    def split_values(self, measures: Iterable[Measure]) -> dict[str, Floats]:
        """A value for each finished split."""
        parts: dict[Measure, list[Floats]] = {m: [] for m in measures if m.name not in self._split_values}
        for batch in self.view.batches(by_split=True) if parts else ():
            samples = [Sample(batch.observed, risks.take(batch.places)) for risks in self.scored.risks]
            for measure, values in parts.items():
                values.append(np.mean([measure.values(sample) for sample in samples], axis=0))
        self._split_values |= {measure.name: np.concatenate(values) for measure, values in parts.items()}
        return self._split_values

    def measure(self, measures: Sequence[Measure]) -> dict[str, Result]:
        if self.obstacle:
            return {measure.name: not_estimable(self.obstacle) for measure in measures}
        results = {}
        for measure in self._averaged_over_splits(measures):
            values = self._split_values[measure.name]
            if result := self._over_splits(values, self._plus_632(measure, values)):
                results[measure.name] = measure.within_limits(result)
        pooled = [measure for measure in measures if measure.name not in results]
        samples = ((sample,) for sample in self.repeats())
        results |= self._over_repeats(pooled, samples, self.trained, self.scored.imputed)
        return {measure.name: results[measure.name] for measure in measures}

    def compare(
        self, other: "Assessment", measures: Sequence[Measure], contrasts: Sequence[Measure] = ()
    ) -> dict[str, Result]:
        """This model minus the other, which must be on the same view."""
        names = [measure.name for measure in (*measures, *contrasts)]
        failures = (
            self.scored.failure,
            other.scored.failure and f"for the reference, {other.scored.failure}",
        )
        if obstacle := failures[0] or failures[1] or self.obstacle:
            return dict.fromkeys(names, not_estimable(obstacle))
        results = {}
        other._averaged_over_splits(measures)
        for measure in self._averaged_over_splits(measures):
            own, others = self._split_values[measure.name], other._split_values[measure.name]
            gap = self._plus_632(measure, own) - other._plus_632(measure, others)
            if result := self._over_splits(own - others, gap):
                results[measure.name] = result
        pooled = [measure.contrast() for measure in measures if measure.name not in results]
        sides = [self.repeats(), other.repeats()]
        imputations = max(len(self.scored.risks), len(other.scored.risks))
        if imputations > 1:  # a model without imputations meets each of the other's
            sides = [
                side if len(owner.scored.risks) == imputations else islice(cycle(side), imputations)
                for side, owner in zip(sides, (self, other), strict=True)
            ]
        pairs = zip(*sides, strict=True)
        results |= self._over_repeats(
            [*pooled, *contrasts], pairs, self.trained or other.trained, imputations > 1
        )
        return {name: results[name] for name in names}

    def _averaged_over_splits(self, measures: Sequence[Measure]) -> list[Measure]:
        averaged = [measure for measure in measures if measure.by_chance and self.by_split]
        self.split_values(averaged)
        return averaged

    def _over_splits(self, values: Floats, with_apparent: float) -> Result | None:
        """None where too few splits have a value, so that their predictions have to be pooled."""
        design, found = self.design, int(np.isfinite(values).sum())
        if found < 2:
            return None
        result = corrected_t(values, design.n_test, design.n_train, design.n)
        if design.scheme == "bootstrap":
            known = np.isfinite(with_apparent)
            result = around_632(with_apparent, result).noted(".632+") if known else result.noted("out of bag")
        if found < len(values):
            result = result.noted(f"from the {found} of {len(values)} splits that have cases and controls")
        return result

    def _over_repeats(
        self, measures: Sequence[Measure], samples: Iterable[tuple[Sample, ...]], trained: bool, imputed: bool
    ) -> dict[str, Result]:
        if not measures:
            return {}
        moments = [[measure.moments(*batch) for measure in measures] for batch in samples]
        inflation = self.view.inflation(trained)
        label = "out of bag" if self.design.scheme == "bootstrap" else ""
        return {
            measure.name: measure.summarise(np.hstack(parts), inflation, imputed).noted(label)
            for measure, *parts in zip(measures, *moments, strict=True)
        }

    @cached_property
    def _apparent(self) -> Sample | None:
        if self.design.scheme != "bootstrap" or self.scored.apparent is None:
            return None
        rows, observed = self.view.population
        risks = self.scored.apparent[rows]
        return Sample(observed, risks) if np.isfinite(risks).all() else None

    def _plus_632(self, measure: Measure, out_of_bag: Floats) -> float:
        if self._apparent is None or measure.by_chance is None:
            return np.nan
        apparent, chance = measure.values(self._apparent)[0], measure.by_chance(self._apparent)[0]
        return plus_632(apparent, float(mean_of_finite(out_of_bag)), chance, measure.higher_is_better)

    def corrected_for_optimism(self) -> dict[str, Result]:
        """Harrell's correction, with the apparent interval moved along. It flatters flexible models."""
        if self.obstacle or not self.scored.model.recipe.get("regression") or self._apparent is None:
            return {}
        (rows,), _ = self.view.population
        measures = [GENERAL[name] for name in _OPTIMISM_CORRECTED]
        # Two sets: the bootstrap sample that a model was trained on, and the cohort itself.
        twice = Observed.of(self.design.cohort.outcome, np.array([rows, rows]))
        gaps = []
        for at, stored in self.scored.in_bag.items():
            drawn = self.design.evaluation.splits[at].drawn
            assert drawn is not None
            counts = np.array([drawn[rows], np.ones(len(rows))])
            sample = Sample(
                twice.among(counts), np.tile(average_imputations(stored)[rows], (2, 1)).astype(float)
            )
            gaps.append([np.subtract(*measure.values(sample)) for measure in measures])
        results = {}
        for measure, optimism in zip(measures, mean_of_finite(np.array(gaps)), strict=True):
            moments = measure.moments(self._apparent)
            moments[0] -= optimism
            result = measure.summarise(moments).noted("Harrell's optimism correction")
            results[f"{measure.name}_optimism_corrected"] = result
        return results
