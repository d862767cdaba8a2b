"""From the store's records to tables of results."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from riskbench.results.records import Study
    from riskbench.results.tables.schema import Tables


def build_tables(study: "Study") -> "Tables":
    """Every table of `schema.Tables`, without a fit."""
    from riskbench.results.tables import build

    return build.build_tables(study)


def write_predictions(study: "Study", path: Path | str) -> None:
    """Every held-out risk, as a Parquet file."""
    from riskbench.results.tables import predictions

    predictions.write_predictions(study, path)
