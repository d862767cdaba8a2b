"""Cohorts whose true risk is known."""
