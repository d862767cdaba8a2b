"""Cohorts: reading a table, giving its columns roles, and auditing it."""
