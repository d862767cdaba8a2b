"""The report: one self-contained page, put together from a module for each part."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from riskbench.results.records import Study
    from riskbench.results.tables.schema import Tables


def write_report(study: "Study", tables: "Tables", folder: Path | str) -> Path:
    """Writes report.html, whose path it returns, and makes figures/ hold that page's figures as SVG."""
    from riskbench.results.report.page import write_page

    return write_page(study, tables, Path(folder))
