"""Suites: their schema, their splits, and the runner."""
