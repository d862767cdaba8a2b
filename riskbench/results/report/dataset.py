"""One dataset's results, as every part of the report asks for them."""

import math
from functools import cached_property
from typing import Any

from riskbench.results.figures.style import REFERENCE, Style, series_style
from riskbench.results.lookup import Lookup, ModelKey, key_of
from riskbench.results.records import Evaluation, StoredModel
from riskbench.results.report.wording import count, decimals_for, known, sentences
from riskbench.results.tables.design import subgroup_columns
from riskbench.results.tables.schema import TRUTH

_MOST_CURVES = 5


class Dataset:
    def __init__(self, evaluation: Evaluation, lookup: Lookup) -> None:
        self.evaluation = evaluation
        self.name = evaluation.cohort.name
        self.about = evaluation.cohort.about
        self.outcome = evaluation.cohort.outcome
        self._lookup = lookup
        self.board: dict[ModelKey, Any] = {key_of(row): row for row in self.rows("leaderboard")}
        """The leaderboard's rows, best first."""
        self.ranked = [key for key, row in self.board.items() if known(row.rank)]
        self.references = [key_of(row) for row in self.rows("references")]
        self.reference = next((key for key in self.references if key in self.ranked), None)
        self.stored: dict[ModelKey, StoredModel] = {
            ModelKey(self.name, model.estimator, model.rebalance): model for model in evaluation.models
        }
        self.contenders = [key for key in self.ranked if not self.recipe(key).get("recalibrates")]
        """A model recalibrated in an external cohort has seen its outcomes, so no finding rests on it."""
        self.challengers = [key for key in self.contenders if key not in self.references]
        self.truth = next((key for key in self.board if key.estimator == TRUTH), None)

    def rows(self, table: str, model: ModelKey | None = None) -> list[Any]:
        return self._lookup.rows(table, *(model or [self.name]))

    def measure(self, model: ModelKey, metric: str, subgroup: str = "") -> Any:
        """Its row of `summary`, or None."""
        return self._summary.get((*model, metric, subgroup))

    def on_common_rows(self, model: ModelKey, metric: str) -> Any:
        """The same on the leaderboard's patients, for setting models side by side."""
        return self._on_common_rows.get((*model, metric)) or self.measure(model, metric)

    def contrast(self, model: ModelKey, reference: ModelKey | None, metric: str, subgroup: str = "") -> Any:
        """Its row of `comparisons`, or None. Two references are stored once, and read either way."""
        if reference is None or reference not in self.references:
            return None
        row = self._comparisons.get((*model, reference.estimator, metric, subgroup))
        if model in self.references and (
            other := self._comparisons.get((*reference, model.estimator, metric, subgroup))
        ):
            return other._replace(difference=-other.difference, lower=-other.upper, upper=-other.lower)
        return row

    def recipe(self, model: ModelKey) -> dict[str, Any]:
        return self.stored[model].recipe if model in self.stored else {}

    def is_score(self, model: ModelKey) -> bool:
        """A published model, recalibrated or not."""
        recipe = self.recipe(model)
        return bool(recipe.get("fixed") or recipe.get("describes"))

    def is_column(self, model: ModelKey) -> bool:
        """Risks that came with the data, of which nothing else is known."""
        return self.recipe(model).get("use") == "column"

    def featured(self, most: int = _MOST_CURVES) -> list[ModelKey]:
        """The few models that a figure can hold: the best, the references, then the next best estimators."""
        references = [key for key in self.references if key in self.ranked]
        best_variants = {key.estimator: key for key in reversed([*references, *self.challengers])}.values()
        leaders = [key for key in self.challengers if key in best_variants]
        return list(dict.fromkeys([*leaders[:1], *references, *leaders, *self.ranked]))[:most]

    def style(self, model: ModelKey) -> Style:
        """A featured model looks the same in every figure."""
        return self._styles.get(model, REFERENCE)

    @cached_property
    def subgroups(self) -> dict[str, dict[str, str]]:
        """Column → level → its name in the tables."""
        columns = sorted(subgroup_columns(self.evaluation.cohort), key=len, reverse=True)
        found: dict[str, dict[str, str]] = {}
        for name in dict.fromkeys(row.subgroup for row in self.rows("summary") if row.subgroup):
            # Either half may itself hold an equals sign.
            column = next(each for each in columns if name.startswith(f"{each}="))
            found.setdefault(column, {})[name[len(column) + 1 :]] = name
        return found

    def is_site(self, column: str) -> bool:
        return column == "site" and self.evaluation.cohort.site is not None

    @cached_property
    def brier_digits(self) -> int:
        """A rare event's Brier score is small."""
        prevalence = self.outcome.prevalence
        return decimals_for(prevalence * (1 - prevalence), 3, 3)

    @property
    def tests_everyone(self) -> bool:
        """Whether each repeat holds out every patient once."""
        return self.evaluation.scheme not in ("holdout", "bootstrap")

    @property
    def has_many_splits(self) -> bool:
        return len(self.evaluation.splits) > 1

    @property
    def rows_differ(self) -> bool:
        """Whether some ranked model scores more patients than the leaderboard holds."""
        return any(self.board[key].n < self.board[key].n_scored for key in self.ranked)

    @property
    def on_leaderboard_patients(self) -> str:
        return f"On the {count(self.board[self.ranked[0]].n, 'patient')} whom every model scored."

    @property
    def on_patients(self) -> str:
        """A note for what sets models side by side."""
        return self.on_leaderboard_patients if self.rows_differ else ""

    @property
    def on_own_patients(self) -> str:
        """A note for what does not."""
        return (
            "Each model is judged on all the patients whom it scored, and these differ."
            if self.rows_differ
            else ""
        )

    @property
    def on_counts(self) -> str:
        """A note for tables of observed and expected events."""
        return sentences(
            not self.outcome.known.all() and "Observed events allow for censoring.",
            self.outcome.weight is not None and "Counts are weighted.",
            not self.tests_everyone
            and self.has_many_splits
            and "Counts take each tested patient once, whereas the ratio is a mean over the splits.",
        )

    @property
    def event(self) -> str:
        """`status = dead within 5 years`."""
        outcome = self.about.get("outcome")
        if not outcome:
            return "the event"
        labels = [value["label"] for value in outcome["values"] if value["meaning"] == "event"]
        event = f"{outcome['column']} = {' or '.join(labels)}" if labels else outcome["column"]
        if self.outcome.time is None:
            return event
        horizon, unit = self.about.get("horizon"), self.about.get("time_unit") or ""
        if self.about.get("follow_up") == "potential" or horizon is None:
            return f"{event} within each patient’s potential follow-up"
        years = horizon * (self.evaluation.cohort.years_per_unit or 0)
        if years >= 1 and math.isclose(years, round(years)):
            horizon, unit = round(years), "years"
        return f"{event} within {horizon:g} {unit.removesuffix('s') if horizon == 1 else unit}".rstrip()

    @property
    def design(self) -> str:
        """How the models were validated, as a noun phrase."""
        splits = self.evaluation.splits
        repeats = len({split.repeat for split in splits})
        match self.evaluation.scheme:
            case "cv":
                again = {1: "", 2: ", repeated twice"}.get(repeats, f", repeated {repeats} times")
                return f"{len(splits) // repeats}-fold cross-validation{again}"
            case "holdout":
                tested = round(100 * len(splits[0].rows) / len(self.outcome))
                return count(len(splits), f"random {100 - tested}/{tested} split")
            case "bootstrap":
                return f"the .632+ bootstrap with {count(len(splits), 'sample')}"
            case "leave-site-out":
                return f"leaving out each of {len(splits)} sites in turn"
            case "external":
                return f"external validation of the models developed on {self.evaluation.developed_on}"
        return "applying fixed models to all patients"

    @cached_property
    def _styles(self) -> dict[ModelKey, Style]:
        others = [key for key in self.featured() if key != self.reference]
        return {key: series_style(index) for index, key in enumerate(others)}

    @cached_property
    def _summary(self) -> dict[tuple[str, ...], Any]:
        return {(*row[:3], row.metric, row.subgroup): row for row in self.rows("summary")}

    @cached_property
    def _on_common_rows(self) -> dict[tuple[str, ...], Any]:
        return {(*row[:3], row.metric): row for row in self.rows("on_common_rows")}

    @cached_property
    def _comparisons(self) -> dict[tuple[str, ...], Any]:
        return {(*row[:3], row.reference, row.metric, row.subgroup): row for row in self.rows("comparisons")}
