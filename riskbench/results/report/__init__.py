"""The report: one self-contained page, put together from a module for each part."""

from riskbench.results.report.page import write_report

__all__ = ["write_report"]
