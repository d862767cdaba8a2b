"""The whole command, MLflow and report included, against the script that a user would write. All cores."""

import tempfile
from pathlib import Path

import pandas as pd

from perf import yardstick
from perf.cohorts import cohort
from perf.processes import measure, run_suite, warm_up, write_suite
from perf.timing import print_table

SIZES = ((1_200, 20), (2_500, 20), (40_000, 1))
LIKE_FOR_LIKE = {"rebalance": "smote", "calibrate": "none", "permutation": False}


def compare(folder: Path, n_rows: int, repeats: int) -> list[str]:
    suite = write_suite(folder, *cohort(n_rows), yardstick.SETTINGS, repeats=repeats, **LIKE_FOR_LIKE)
    ours, again = run_suite(suite), run_suite(suite)
    theirs = measure(yardstick.__file__, folder / "cohort.csv", repeats)
    areas = pd.read_csv(folder / "out" / "suite" / "leaderboard.csv").set_index("estimator").auc
    gap = max(abs(areas[name] - float(area)) for name, area in map(str.split, theirs.output.splitlines()))
    times = [f"{each.seconds:.1f} s" for each in (theirs, ours, again)]
    return [f"{n_rows:,}", f"10 × {repeats}", *times, f"{theirs.seconds / ours.seconds:.1f}×", f"{gap:.3f}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        warm_up(Path(folder), yardstick.SETTINGS)
        print_table(
            ["Rows", "Splits", "Script", "riskbench", "Run again", "Ratio", "Largest AUC gap"],
            (compare(Path(folder) / str(n_rows), n_rows, repeats) for n_rows, repeats in SIZES),
        )


if __name__ == "__main__":
    main()
