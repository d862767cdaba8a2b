"""The methods, written from what ran: each sentence depends on the stored splits and recipes."""

from collections.abc import Callable, Iterable
from itertools import zip_longest
from typing import Any

from riskbench.datasets.build import UNKNOWN_SITE
from riskbench.estimators.registry import ESTIMATORS
from riskbench.results.lookup import ModelKey
from riskbench.results.records import Study
from riskbench.results.report.blocks import Block, Line, Paragraph, Table, table
from riskbench.results.report.dataset import Dataset
from riskbench.results.report.wording import continued, count, known, listed, sentences, shortened

_REBALANCERS = {
    "smote": "SMOTE",
    "borderline": "borderline SMOTE",
    "adasyn": "ADASYN",
    "oversample": "random oversampling",
    "undersample": "random undersampling",
    "tomek": "removing Tomek links",
    "enn": "edited nearest neighbours",
    "race": "a method picked by a race on inner folds",
}
_IMPUTATION = {
    "simple": "Missing values were replaced by the training patients’ mean or commonest category",
    "unknown": "Missing values were filled in, and being missing was itself a predictor",
    "multiple": "Missing values were imputed {} times by chained equations, without the outcome",
    "complete-case": "Patients with a missing predictor were excluded",
}


def methods(study: Study, datasets: list[Dataset]) -> list[Block | None]:
    parts = {
        "Data": sentences(*map(cohort, datasets), censoring(datasets)),
        "Validation": validation(datasets),
        "Preparation": sentences(preparation(datasets), missing_values(datasets), imbalance(datasets)),
        "Tuning and recalibration": sentences(tuning(datasets), recalibration(datasets)),
        "Statistics": sentences(measures(datasets), _intervals(datasets), comparisons(datasets)),
        "Importance": _importance(datasets),
        "Software": software(study),
    }
    return [*(Paragraph(text, lead) for lead, text in parts.items() if text), _models(datasets)]


def cohort(data: Dataset) -> str:
    simulated = " simulated" if data.truth or data.about.get("source", "").startswith("simulator ") else ""
    sites = sum(site != UNKNOWN_SITE for site in data.about.get("sites", ()))
    return (
        f"The{simulated} cohort {data.name} had {count(len(data.outcome), 'patient')}"
        f"{f' at {sites} sites' if sites > 1 else ''}, "
        f"{count(data.outcome.case.sum())} with the event ({data.event})."
    )


def censoring(datasets: list[Dataset]) -> str:
    def describe(data: Dataset) -> list[object]:
        return [
            not data.outcome.known.all()
            and "Censoring before the horizon was allowed for by inverse probability of censoring weights.",
            data.about.get("follow_up") == "complete"
            and "Only patients with complete follow-up were analysed.",
            data.about.get("competing") and "A competing event counted as not having the event.",
            data.about.get("weighting") and f"Measures were {continued(data.about['weighting'])}.",
        ]

    return _by_dataset(datasets, describe)


def validation(datasets: list[Dataset]) -> str:
    def describe(data: Dataset) -> list[object]:
        scheme = data.evaluation.scheme
        return [
            f"Performance was estimated by {data.design}.",
            scheme in ("cv", "holdout")
            and "Splits were stratified by outcome, and the same for every model.",
            scheme in ("cv", "holdout", "bootstrap")
            and data.evaluation.cohort.group is not None
            and "Patients of one group were never parted between training and testing.",
        ]

    return _by_dataset(datasets, describe)


def preparation(datasets: list[Dataset]) -> str:
    recipes = _learners(datasets)
    splines = dict.fromkeys(name for _, recipe in recipes for name in recipe.get("splines") or ())
    return sentences(
        recipes
        and "Categories were coded as indicators and numbers standardised, for learners that need it.",
        recipes and "Every step that learns from data saw training patients alone.",
        splines and f"Restricted cubic splines were used for {listed(splines, 12)} in some models.",
    )


def missing_values(datasets: list[Dataset]) -> str:
    def describe(data: Dataset) -> list[object]:
        rule = data.evaluation.validation.get("impute", "simple")
        if rule != "complete-case" and not data.about.get("missingness"):
            return ["missingness" in data.about and "No predictor had missing values."]
        if rule == "complete-case":
            return [f"{_IMPUTATION[rule]}."]
        imputations = max((data.recipe(key).get("imputations") or 0 for key in data.stored), default=0)
        if imputations > 1:
            return [
                f"{_IMPUTATION['multiple'].format(imputations)}.",
                "Measures were pooled over imputations by Rubin’s rules."
                if data.evaluation.validation.get("scheme") == "fixed"
                else "Each patient’s risks were averaged over imputations.",
            ]
        return [
            _learners([data])
            and rule != "multiple"
            and f"{_IMPUTATION[rule]}, except for learners that take them as they are.",
            any(data.is_score(key) and not data.is_column(key) for key in data.stored)
            and "Published scores applied their own rules for unknown inputs.",
        ]

    return _by_dataset(datasets, describe)


def imbalance(datasets: list[Dataset]) -> str:
    used = dict.fromkeys(key.rebalance for key, _ in _learners(datasets))
    names = [_REBALANCERS.get(method, method) for method in used if method != "none"]
    offset = any(known(row.offset) for data in datasets for row in data.rows("rebalancing"))
    return sentences(
        names
        and f"Training sets were {'also ' if 'none' in used else ''}rebalanced by {listed(names, 9, 'or')}; "
        "test sets never were.",
        offset and "After rebalancing, a log-odds offset restored the mean risk to the training prevalence.",
    )


def tuning(datasets: list[Dataset]) -> str:
    recipes = _learners(datasets)
    if tuned := dict.fromkeys(key.estimator for key, recipe in recipes if recipe.get("tune")):
        return f"A seeded search on inner folds of each training set tuned {listed(tuned, 12)}."
    return "No search was made over the learners’ settings." if recipes else ""


def recalibration(datasets: list[Dataset]) -> str:
    found: dict[str, dict[str, None]] = {}
    for data in datasets:
        for key in data.stored:
            recipe = data.recipe(key)
            if original := recipe.get("recalibrates"):
                found.setdefault(f"in {data.name} by cross-fitting, and shown as separate rows", {})[
                    original
                ] = None
            elif (curve := recipe.get("calibrate")) in ("sigmoid", "isotonic"):
                found.setdefault(f"by {curve} regression within each training set", {})[key.estimator] = None
    return sentences(
        *(f"The risks of {listed(labels, 12)} were recalibrated {how}." for how, labels in found.items())
    )


def measures(datasets: list[Dataset]) -> str:
    timed = any(data.outcome.time is not None for data in datasets)
    return (
        "Discrimination was measured by the area under the ROC curve (AUC)"
        f"{', and for timed outcomes also by Harrell’s and Uno’s c' if timed else ''}; "
        "overall performance by the Brier score; calibration by the ratio of observed to expected events, "
        "the intercept, the slope and a smooth curve; and clinical usefulness by net benefit."
    )


def comparisons(datasets: list[Dataset]) -> str:
    compared = [data for data in datasets if data.rows("comparisons")]
    references = dict.fromkeys(key.label for data in compared for key in data.references)
    return sentences(
        compared
        and f"Models were compared with the reference ({listed(references, joiner='or')}) by two-sided "
        "paired tests on the patients whom both scored. P-values were adjusted by Holm’s method within each "
        "dataset and measure, and a difference is called detectable below 0.05.",
        any(data.subgroups for data in compared)
        and "Comparisons within subgroups and sites were adjusted as a family of their own.",
        any(data.rows("sites") for data in datasets) and "Sites were pooled by random-effects meta-analysis.",
    )


def software(study: Study) -> str:
    versions = [f"{name} {version}" for name, version in study.manifest.get("versions", {}).items()]
    return (
        f"The analysis ran with seed {study.manifest.get('seed')} on {listed(versions, 20) or 'riskbench'}."
    )


def _intervals(datasets: list[Dataset]) -> str:
    def describe(data: Dataset) -> list[object]:
        scheme, outcome = data.evaluation.scheme, data.outcome
        plain = outcome.known.all() and outcome.weight is None and data.evaluation.cohort.group is None
        variance = "DeLong’s variance" + ("" if plain else ", extended to censoring, weights or groups")
        if scheme in ("fixed", "external"):
            return [f"Intervals (95%) and tests of AUC use {variance}."]
        if not data.has_many_splits:
            return [
                f"Intervals (95%) and tests of AUC use {variance}. For fitted models, every variance is "
                "widened for the chance in the training set, as in Nadeau and Bengio’s corrected t."
            ]
        return [
            "Both AUC and the Brier score are means over splits, with 95% intervals and tests from a form "
            "of Nadeau and Bengio’s corrected t in which repeats do not shrink the standard error. "
            "Calibration, net benefit and subgroups use each repeat’s pooled held-out predictions.",
            scheme == "bootstrap"
            and "Out-of-bag means of AUC and the Brier score were corrected by the .632+ rule.",
        ]

    return _by_dataset(datasets, describe)


def _importance(datasets: list[Dataset]) -> str:
    used = dict.fromkeys(row.method for data in datasets for row in data.rows("importance"))
    own = [method for method in used if method != "permutation"]
    return sentences(
        "permutation" in used
        and "Permutation importance is the fall in AUC when a predictor is shuffled among held-out patients, "
        "in the first repeat.",
        own and f"Learners’ own importance was measured by {listed(own)}.",
    )


def _models(datasets: list[Dataset]) -> Table | None:
    lines: dict[tuple[str, ...], Line] = {}
    for data in datasets:
        for key in data.stored:
            recipe = data.recipe(key)
            if not recipe.get("recalibrates") and data.evaluation.scheme != "external":
                cells = (key.estimator, _kind(recipe), _settings(recipe, data.about.get("predictors")))
                lines[cells] = Line(cells)
    note = "Settings not listed have their default values in the version named above."
    return table("The models", ["Label", "Model", "Settings"], list(lines.values()), note, 3)


def _kind(recipe: dict[str, Any]) -> str:
    use = str(recipe.get("use"))
    return recipe.get("describes") or (
        ESTIMATORS.summary(use) if use in ESTIMATORS.built_in else shortened(use)
    )


def _settings(recipe: dict[str, Any], usual: list[str] | None) -> str:
    own = usual is not None and not recipe.get("describes") and list(recipe.get("predictors", usual)) != usual
    parts = [f"{name} = {shortened(str(value), 80)}" for name, value in (recipe.get("params") or {}).items()]
    parts += [f"predictors: {listed(recipe['predictors'], 12)}"] if own else []
    parts += [f"splines for {listed(recipe['splines'], 12)}"] if recipe.get("splines") else []
    parts += [f"tuned in {count(recipe['tune']['trials'], 'trial')}"] if recipe.get("tune") else []
    parts += [f"federated ({recipe['federate']})"] if recipe.get("federate") else []
    return "; ".join(parts)


def _learners(datasets: Iterable[Dataset]) -> list[tuple[ModelKey, dict[str, Any]]]:
    recipes = ((key, data.recipe(key)) for data in datasets for key in data.stored if not data.is_score(key))
    return [(key, recipe) for key, recipe in recipes if not recipe.get("recalibrates")]


def _by_dataset(datasets: list[Dataset], describe: Callable[[Dataset], list[object]]) -> str:
    """Says each of the sentences once, and names the datasets unless it holds for all."""
    names: dict[str, list[str]] = {}
    for texts in zip_longest(*map(describe, datasets)):
        for data, text in zip(datasets, texts, strict=True):
            if text and isinstance(text, str):
                names.setdefault(text, []).append(data.name)
    everywhere = before = [data.name for data in datasets]
    said = []
    for text, which in names.items():
        scope = "all datasets" if which == everywhere else listed(which, len(which))
        said.append(text if which == before else f"In {scope}, {continued(text)}")
        before = which
    return sentences(*said)
