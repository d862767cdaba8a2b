"""The tables that every view reads, and their columns. docs/statistics.md defines the measures.

Every table has all its columns even when it has no rows. A number that can't be estimated is NaN, and
`note` says why. Empty text is "", never NaN. `subgroup` is "" for all rows, else `column=level`; a
site's is `site=NAME`. Intervals are 95%. No table holds a patient's row.
"""

# Each `_table(...)` below is a `field` with a factory, which the linter cannot see.
# ruff: noqa: RUF009

from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

TRUTH = "truth"
"""The estimator that stands for a simulated cohort's true risks."""
MODEL = "dataset estimator rebalance"


def _table(columns: str) -> Any:
    names = columns.split()
    return field(default_factory=lambda: pd.DataFrame(columns=names), metadata={"columns": names})


@dataclass
class Tables:
    summary: pd.DataFrame = _table(f"{MODEL} evaluation subgroup metric value lower upper sd n events note")
    """Each model on all the rows that it scores. `sd` is over splits, repeats or imputations.

    All rows: `auc`, `average_precision`, `brier`, `scaled_brier`, `log_loss`, `accuracy` (at 0.5),
    `oe_ratio`, `calibration_intercept`, `calibration_slope`, `ici`, `e50`, `e90`, `emax`,
    `calibration_r2`, `hosmer_lemeshow`, `hosmer_lemeshow_p`. Timed outcomes add `harrell_c` and `uno_c`.
    Each threshold T adds `accuracy_at_T`, `sensitivity_at_T`, `specificity_at_T`, `ppv_at_T`, `npv_at_T`
    and `net_benefit_at_T`. Simulated cohorts add `true_risk_mae` and `true_risk_rmse`. Under the
    bootstrap, regression models add `auc_`, `brier_` and `calibration_slope_optimism_corrected`.
    Subgroups: `auc`, `brier`, `oe_ratio`, `calibration_intercept`, `calibration_slope`, `harrell_c`
    and the threshold measures."""

    comparisons: pd.DataFrame = _table(
        f"{MODEL} evaluation subgroup reference metric difference lower upper p p_adjusted n events note"
    )
    """Estimator minus reference, on the rows that both score; `truth` is not compared.

    All rows: `auc`, `average_precision`, `brier`, `log_loss`, `accuracy`, `harrell_c`, `uno_c`, `idi`,
    `nri` (continuous), `nri_events`, `nri_nonevents`; with thresholds, `nri_categorical` and
    `net_benefit_at_T`. Subgroups: `auc` and `brier`."""

    importance: pd.DataFrame = _table(f"{MODEL} method predictor value rank sd top_five_share fits")
    """The mean over `fits` fits, its SD, and the share of fits with the predictor among their first five."""

    coefficients: pd.DataFrame = _table(f"{MODEL} term value")
    """From the fit on all development rows."""

    leaderboard: pd.DataFrame = _table(
        f"{MODEL} evaluation rank auc auc_lower auc_upper auc_sd brier oe_ratio calibration_slope "
        "n events n_scored complete fixed is_reference worse_than_prevalence seconds note"
    )
    """A row for each dataset × model, best first, on the `n` rows that all complete models score
    (`n_scored`: those that this one scores). `rank` is NaN for `truth` and where not `complete`.
    `fixed`: it fits nothing. `worse_than_prevalence`: by Brier score. `seconds`: in all its cells."""

    on_common_rows: pd.DataFrame = _table(f"{MODEL} metric value lower upper sd n events note")
    """`summary` again, without subgroups, for each model that scores more than the leaderboard's rows."""

    references: pd.DataFrame = _table(MODEL)
    """The models that each dataset's others are compared with; the first is the main one."""

    folds: pd.DataFrame = _table(f"{MODEL} repeat fold n events auc brier log_loss accuracy seconds")
    """Each split that finished; under the bootstrap, its out-of-bag rows."""

    roc: pd.DataFrame = _table(f"{MODEL} false_positive_rate sensitivity")
    """On the leaderboard's rows, as is `decision`, since models share these figures."""
    calibration: pd.DataFrame = _table(f"{MODEL} risk observed lower upper")
    """The smooth curve at 100 evenly spaced quantiles of risk, which thus also show the distribution."""
    deciles: pd.DataFrame = _table(f"{MODEL} decile n events risk observed lower upper")
    """`risk` is the mean prediction and `observed` the observed risk. Ties can leave fewer than ten."""
    decision: pd.DataFrame = _table(f"{MODEL} threshold net_benefit treat_all")
    """Treating nobody has a net benefit of 0."""

    risk_groups: pd.DataFrame = _table(f"{MODEL} group time survival lower upper at_risk")
    """Timed outcomes: Kaplan-Meier steps for the groups `low` and `high`, in the cohort's unit of time.
    With competing events, `survival` is one minus Aalen-Johansen's incidence."""
    log_rank: pd.DataFrame = _table(f"{MODEL} cut n_low n_high events_low events_high chi_square p")
    """`cut` parts the two groups: the model's mean risk in the development cohort."""

    observed_expected: pd.DataFrame = _table(
        f"{MODEL} subgroup n person_years events observed expected difference_percent "
        "oe_ratio lower upper note"
    )
    """`events` were seen by the horizon; `observed` allows for censoring and weights; `expected` is the
    sum of risks; `difference_percent` is 100 (expected − observed) / observed."""

    sites: pd.DataFrame = _table(
        f"{MODEL} metric sites value lower upper prediction_lower prediction_upper tau2 i2 note"
    )
    """Random-effects summaries of the sites' `auc`, `oe_ratio` and `calibration_slope` (which are in
    `summary`). `tau2` is on the logit, log and plain scale in turn; `i2` is a percentage."""

    friedman: pd.DataFrame = _table("estimator rebalance mean_rank datasets chi_square p critical_difference")
    """Ranks by AUC of the models that are ranked on every dataset (three at least); 1 is best.
    The last four columns are the same in every row."""
    nemenyi: pd.DataFrame = _table("estimator rebalance other other_rebalance rank_difference p")

    rebalancing: pd.DataFrame = _table(
        f"{MODEL} cases_before controls_before cases_after controls_after neighbours offset"
    )
    """Means over splits, for rebalanced models."""
    diagnostics: pd.DataFrame = _table(f"{MODEL} name mean min max")
    """The learners' own, over splits."""
    tuning: pd.DataFrame = _table(f"{MODEL} repeat fold parameter value")
    """What each split chose, as text. The fit on all rows has `repeat` and `fold` −1, here and below."""
    trials: pd.DataFrame = _table(f"{MODEL} repeat fold number state value params")
    """`params` is JSON."""
    failures: pd.DataFrame = _table(f"{MODEL} repeat fold error")
    warnings: pd.DataFrame = _table(f"{MODEL} warning fits")
    """What learners warned of, and in how many fits."""
    row_notes: pd.DataFrame = _table(f"{MODEL} note rows")
    """Reasons for giving no risk, and remarks, with the rows that they concern in one repeat."""

    sample_size: pd.DataFrame = _table(
        "dataset n events parameters events_per_parameter prevalence auc cox_snell_r2 required enough note"
    )
    """Riley's minimum (`required`) for developing a regression model, for each development cohort."""


COLUMNS: dict[str, list[str]] = {table.name: table.metadata["columns"] for table in fields(Tables)}
