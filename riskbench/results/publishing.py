"""Rebuilding every view of a store: the tables, the report and the MLflow runs."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from riskbench.results.files import replacing, write_csv, write_json
from riskbench.results.reading import read_study
from riskbench.results.records import Study
from riskbench.results.store import Store
from riskbench.results.tables import build_tables, write_predictions
from riskbench.results.tables.schema import Tables
from riskbench.results.tracking.tracker import Tracker, TrackingError

_ALWAYS_WRITTEN = ("summary", "comparisons", "importance", "coefficients", "leaderboard")
_WRITTEN_IF_ANY = (
    "observed_expected",
    "deciles",
    "log_rank",
    "sites",
    "sample_size",
    "tuning",
    "trials",
    "failures",
)


@dataclass(repr=False, eq=False)
class Results:
    """A run's tables, as DataFrames. `tables` has further ones, such as the curves."""

    folder: Path
    tracking_error: str | None = None
    """Why MLflow could not be written to. The results are safe, and `riskbench report` logs them later."""

    @cached_property
    def study(self) -> Study:
        return read_study(Store(self.folder))

    @cached_property
    def tables(self) -> Tables:
        return build_tables(self.study)

    @property
    def summary(self) -> pd.DataFrame:
        """Every measure of every model, with its interval."""
        return self.tables.summary

    @property
    def comparisons(self) -> pd.DataFrame:
        """Each model minus the reference."""
        return self.tables.comparisons

    @property
    def importance(self) -> pd.DataFrame:
        return self.tables.importance

    @property
    def coefficients(self) -> pd.DataFrame:
        return self.tables.coefficients

    @property
    def leaderboard(self) -> pd.DataFrame:
        return self.tables.leaderboard

    @property
    def failures(self) -> pd.DataFrame:
        return self.tables.failures

    @property
    def manifest(self) -> dict[str, Any]:
        return self.study.manifest

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every held-out risk."""
        if not (path := self.folder / "predictions.parquet").is_file():
            self._write_predictions()
        predictions = pd.read_parquet(path)
        return predictions.astype(dict.fromkeys(predictions.select_dtypes("category"), "str"))

    def publish(self, tracker: Tracker) -> None:
        """Writes the result files, and then logs to MLflow. Hold the store's lock meanwhile."""
        from riskbench.results.report import write_report

        for name in (*_ALWAYS_WRITTEN, *_WRITTEN_IF_ANY):
            table, path = getattr(self.tables, name), self.folder / f"{name}.csv"
            if len(table) or name in _ALWAYS_WRITTEN:
                write_csv(table, path)
            else:
                path.unlink(missing_ok=True)
        write_json(self.manifest, self.folder / "manifest.json")
        self._write_predictions()
        write_report(self.study, self.tables, self.folder)
        try:
            tracker.log(self.study, self.tables, self.folder)
        except TrackingError as error:
            self.tracking_error = (
                f"{error} The results are safe; `riskbench report {self.folder}` logs them later."
            )

    def _write_predictions(self) -> None:
        with replacing(self.folder / "predictions.parquet") as temporary:
            write_predictions(self.study, temporary)

    def __repr__(self) -> str:
        from riskbench.results.terminal import as_text

        return as_text(self.study, self.tables)

    def _repr_html_(self) -> str:
        from riskbench.results.terminal import as_html

        return as_html(self.study, self.tables)
