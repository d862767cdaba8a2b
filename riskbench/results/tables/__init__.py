"""From the store's records to tables of results."""

from riskbench.results.tables.build import build_tables
from riskbench.results.tables.predictions import write_predictions
from riskbench.results.tables.schema import Tables

__all__ = ["Tables", "build_tables", "write_predictions"]
