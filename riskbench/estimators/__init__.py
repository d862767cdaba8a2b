"""Learners, clinical scores, and the preparation that surrounds a fit."""
