"""The cost of the statistics: `python -m perf.metrics`."""

import tempfile
from functools import partial
from pathlib import Path

from sklearn.metrics import roc_auc_score

from perf.timing import cpu_seconds, print_table
from riskbench import metrics
from riskbench.metrics.auc import auc
from riskbench.results.records import StoredCohort, Study
from riskbench.results.tables import build_tables, write_predictions
from tests.results.tables.studies import blurred, make_cohort, make_evaluation, make_model, make_study


def study(cohort: StoredCohort, models: int, repeats: int) -> Study:
    def made(cohort, splits):
        return [make_model(f"m{k}", blurred(cohort.true_risk, 0.5, k), splits) for k in range(models)]

    return make_study(make_evaluation(cohort, "cv", made, folds=10, repeats=repeats))


def against_scikit_learn() -> None:
    cohort = make_cohort(n=1_000_000, subgroups={})
    case, risk = cohort.outcome.case, cohort.true_risk
    theirs = cpu_seconds(partial(roc_auc_score, case, risk))
    ours = {
        "AUC with DeLong's interval": cpu_seconds(partial(metrics.measure, "auc", case, risk)),
        "Bare AUC": cpu_seconds(partial(auc, case, risk)),
    }
    rows = [[name, f"{own:.3f}", f"{theirs:.3f}", f"{theirs / own:.1f}×"] for name, own in ours.items()]
    print_table(["A million rows", "CPU s", "scikit-learn's bare AUC, CPU s", "Speed-up"], rows)


def whole_studies() -> None:
    rows = []
    build_tables(study(make_cohort(timed=True), 1, 1))  # loads the kernel
    for outcome, n, models, repeats in [
        ("binary", 1_200, 14, 20),
        ("censored", 1_200, 14, 20),
        ("binary", 100_000, 1, 1),
        ("binary", 1_000_000, 1, 1),
    ]:
        made = study(make_cohort(n=n, timed=outcome == "censored", subgroups={}), models, repeats)
        with tempfile.TemporaryDirectory() as folder:
            writing = cpu_seconds(partial(write_predictions, made, Path(folder) / "predictions.parquet"), 2)
        tables = cpu_seconds(partial(build_tables, made), 2)
        rows.append(
            [f"{n:,} {outcome}", f"{models} and truth", f"10 × {repeats}", f"{tables:.2f}", f"{writing:.2f}"]
        )
    print_table(["Rows", "Models", "Splits", "All tables, CPU s", "predictions.parquet, CPU s"], rows)


def main() -> None:
    against_scikit_learn()
    print()
    whole_studies()


if __name__ == "__main__":
    main()
