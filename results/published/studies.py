"""Each study's tables: ours from a run, and the paper's from papers.toml."""

import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from columns import RATIO, by_dataset, contest, labelled, measure, p_values, select, text

from riskbench.results.publishing import Results
from riskbench.simulate.questionnaire import TRUE_FACTORS

Tables = dict[str, pd.DataFrame]

PAPERS = tomllib.loads(Path(__file__).with_name("papers.toml").read_text(encoding="utf-8"))
VARIANTS = ["no_signal", "signal", "missing", "imputed"]


def published(study: str, figure: str) -> pd.Series:
    cells = PAPERS[study][figure]
    column = pd.Series(
        {(dataset, label): cell for dataset in cells for label, cell in cells[dataset].items()}
    )
    return column.rename_axis(["dataset", "estimator"])


def learners_against(score: str, fair: str, results: Results) -> Tables:
    auc = measure(results, "auc", "{value:.3f} ({sd:.3f})")
    paper = pd.DataFrame.from_dict(PAPERS[results.study.name]["table"], orient="index", columns=VARIANTS)
    # For the learners of the BCRAT study, the paper's cells are accuracies.
    ours = by_dataset(measure(results, "accuracy" if score == "bcrat" else "auc", "{value:.3f}"), VARIANTS)
    ours.loc[score] = by_dataset(measure(results, "auc", "{value:.3f}"), VARIANTS).loc[score]
    beside = ours.loc[paper.index] + " / " + paper.map("{:.3f}".format)
    rebalancing = {
        method: measure(results, "auc", "{value:.3f}", rebalance=method).loc["rebalanced"]
        + measure(results, "oe_ratio", ", {value:.2f}", rebalance=method).loc["rebalanced"]
        for method in ("none", "smote", "race")
    }
    leading = select(results.importance, dataset="nonlinear", method="permutation").query("rank <= 5")
    top = leading.groupby("estimator", sort=False).predictor.agg(", ".join).to_frame("Ours, on nonlinear")
    top["The paper's first, on its real cohort"] = pd.Series(PAPERS[results.study.name]["first_predictor"])
    return {
        "auc": labelled(by_dataset(auc, VARIANTS)),
        "paper": labelled(beside.rename_axis("estimator")),
        "clinical": labelled(contest(results, score, fair)),
        "nonlinear": labelled(contest(results, score, "nonlinear")),
        "rebalancing": labelled(pd.DataFrame(rebalancing).dropna()),
        "predictors": labelled(top.dropna()),
    }


def ml_vs_boadicea(results: Results) -> Tables:
    sisters = labelled(contest(results, "pedigree", "sisters"))
    return learners_against("pedigree", "signal", results) | {"sisters": sisters}


def deaths(results: Results) -> pd.DataFrame:
    """A score's observed and expected deaths in each dataset."""
    counts = select(results.tables.observed_expected).drop("truth", level="estimator", errors="ignore")
    forms = {
        "Patients": "{n:,.0f}",
        "Person-years": "{person_years:,.0f}",
        "Observed": "{observed:,.0f}",
        "Expected": "{expected:,.0f}",
        "O/E": "{oe_ratio:.2f} ({lower:.2f} to {upper:.2f})",
    }
    table = pd.DataFrame({title: text(counts, form) for title, form in forms.items()})
    return table.assign(**{"H–L p": p_values(select(results.summary, metric="hosmer_lemeshow_p").value)})


def excess(results: Results, datasets: list[str], subgroups: list[str]) -> pd.DataFrame:
    """Expected minus observed deaths, as a percentage of the observed."""
    counts = results.tables.observed_expected.query("estimator != 'truth'").set_index(["dataset", "subgroup"])
    cells = text(counts, "{difference_percent:+.1f}")
    return pd.DataFrame({name: cells[name] for name in datasets}).reindex(subgroups).rename_axis("subgroup")


def by_receptor(results: Results, positive: str, negative: str) -> pd.DataFrame:
    table = measure(results, "auc").to_frame("AUC")
    for status, name in (("positive", positive), ("negative", negative)):
        for metric, title in (("auc", "AUC"), ("harrell_c", "c")):
            table[f"ER {status}: {title}"] = measure(results, metric, "{value:.3f}", subgroup=name)
    return table.drop("truth", level="estimator", errors="ignore").droplevel("estimator")


def predict_validation(results: Results) -> Tables:
    paper = PAPERS["predict-validation"]
    horizons, real = ["five_years", "ten_years"], ["rotterdam", "rotterdam_ten_years"]
    breast = [f"breast_{name}" for name in horizons]
    discrimination = by_receptor(results, "er_status=positive", "er_status=negative")
    discrimination = discrimination.loc[[*horizons, *breast, *real]]
    discrimination["Paper: c, ER positive and negative"] = pd.Series(paper["c"])
    subgroups = excess(results, horizons + real, list(paper["subgroups"])).rename(index={"": "all"})
    subgroups[["Paper: five years", "Paper: ten years"]] = list(paper["subgroups"].values())
    drift = excess(results, ["five_years", "drift"], list(paper["periods"]))
    return {
        "discrimination": labelled(discrimination),
        "deaths": labelled(deaths(results).assign(**{"Paper: O/E": published("predict-validation", "oe")})),
        "subgroups": labelled(subgroups),
        "drift": labelled(drift.assign(Paper=pd.Series(paper["periods"]))),
    }


def metabric(results: Results) -> Tables:
    return {
        "discrimination": labelled(by_receptor(results, "er=Positive", "er=Negative")),
        "deaths": labelled(deaths(results).droplevel("estimator")),
    }


def rare_cancer(results: Results) -> Tables:
    ratio = select(results.summary, metric="oe_ratio")
    inverse = ratio.assign(value=1 / ratio.value, lower=1 / ratio.upper, upper=1 / ratio.lower)
    columns = {
        "Cases": text(ratio, "{events:.0f}"),
        "Paper: AUC": published("rare-cancer", "auc"),
        "E/O": text(inverse, RATIO),
        "Paper: E/O": published("rare-cancer", "eo"),
    }
    performance = measure(results, "auc").to_frame("AUC").assign(**columns).iloc[:, [1, 0, 2, 3, 4]]
    family = performance.index.get_level_values("dataset").str.split("_").str[0]
    gains = results.comparisons.query("estimator in ('bagged_enet', 'eplt')")
    nri = select(gains, metric="nri_categorical").droplevel("estimator").set_index("reference", append=True)
    nri = text(nri, "{difference:.2f} ({lower:.2f} to {upper:.2f})").to_frame("NRI")
    ranking = select(results.importance, method="selection frequency").query("rank <= 20").reset_index()
    ranking = ranking.assign(true=ranking.predictor.isin(TRUE_FACTORS)).query(
        "dataset in ('baseline', 'ten_years')"
    )
    ranking["name"] = ranking.predictor.mask(~ranking.true, "*" + ranking.predictor + "*")
    top = ranking.groupby("dataset", sort=False).agg({"true": "sum", "name": ", ".join})
    return {
        "baseline": labelled(performance[family == "baseline"].drop(columns="Paper: E/O")),
        "long-term": labelled(performance[family.isin(["ten", "five", "later"])]),
        "nri": labelled(
            nri.assign(Paper=published("rare-cancer", "nri").rename_axis(nri.index.names)).dropna()
        ),
        "ranking": labelled(top.set_axis(["True factors", "The top 20, in order"], axis=1)),
        "real": labelled(contest(results, "logistic", "flchain_cancer", "nafld")),
    }


def lung_survival(results: Results) -> Tables:
    models = contest(results, "distributed", "two_hospitals", "christie")
    models.insert(1, "Paper: AUC", published("lung-survival", "auc"))
    christie = {
        f"AUC, age {band}": measure(results, "auc", subgroup=f"age_group={band}") for band in ("<67", "≥67")
    }
    alive = select(results.tables.risk_groups).query("time <= 24").set_index("group", append=True).survival
    for group, survival in alive.groupby(level=[0, 1, 2]).last().unstack().items():
        christie[f"Alive at two years, {group} risk"] = survival.dropna().map("{:.0%}".format)
    christie["Log-rank p"] = p_values(select(results.tables.log_rank).p)
    groups = (
        pd.DataFrame(christie).loc["christie"].loc[["distributed", "svm", "t_and_n", "logistic", "truth"]]
    )
    networks = {
        model.estimator: model.final.details.get("network") for model in results.study.evaluations[0].models
    }
    central = networks["central"]
    gaps = {
        label: {
            node: 100 * np.abs(np.subtract(networks[label][node]["table"], central[node]["table"])).mean()
            for node in central
        }
        for label in ("distributed", "distributed_exact")
    }
    apart = pd.DataFrame(gaps).T.assign(Mean=lambda table: table.mean(axis=1)).map("{:.2f}".format)
    return {
        "internal": labelled(models.loc[["two_hospitals"]]),
        "external": labelled(models.loc[["christie"]]),
        "groups": labelled(groups),
        "federation": labelled(apart.rename_axis("estimator")),
        "ncctg": labelled(contest(results, "logistic", "ncctg")),
    }


def cohorts(results: Results) -> Tables:
    datasets = [each.cohort.name for each in results.study.evaluations]
    fitted = results.summary.estimator[~results.summary.estimator.str.endswith("(recalibrated)")].unique()
    auc = by_dataset(measure(results, "auc", "{value:.3f}"), datasets).loc[fitted]
    ratios = by_dataset(measure(results, "oe_ratio", "{value:.2f}"), datasets).loc[fitted]
    gains = select(results.comparisons, metric="auc").query("difference > 0 and p_adjusted < 0.05")
    better = gains.reset_index().groupby("dataset").estimator.agg(", ".join)
    sizes = select(results.leaderboard, estimator="logistic")
    forms = {"Patients": "{n:,.0f}", "Events": "{events:,.0f}"}
    overview = pd.DataFrame({title: text(sizes, form) for title, form in forms.items()})
    overview = overview.assign(**{"AUC of logistic": measure(results, "auc")}).droplevel("estimator")
    overview["Detectably better"] = better.reindex(overview.index).fillna("none")
    ranks = results.tables.friedman.sort_values("mean_rank").set_index("estimator")
    ranks = {"Mean rank": ranks.mean_rank, "Critical difference": ranks.critical_difference}
    return {
        "overview": labelled(overview),
        "auc": labelled(auc),
        "calibration": labelled(ratios),
        "ranks": labelled(pd.DataFrame(ranks).map("{:.1f}".format)),
    }


def example(reference: str, results: Results) -> Tables:
    return {"models": labelled(contest(results, reference, results.study.name))}


STUDIES: dict[str, Callable[[Results], Tables]] = {
    "ml-vs-bcrat": partial(learners_against, "bcrat", "clinical"),
    "ml-vs-boadicea": ml_vs_boadicea,
    "predict-validation": predict_validation,
    "rare-cancer": rare_cancer,
    "lung-survival": lung_survival,
    "cohorts": cohorts,
    "metabric": metabric,
    "minnesota": partial(example, "pedigree"),
    "maastro": partial(example, "t_and_n"),
    "heart": partial(example, "logistic"),
}
