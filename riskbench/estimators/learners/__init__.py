"""Learners that fit in one module each."""
