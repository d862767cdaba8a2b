"""Bayesian logistic regression with random intercepts."""
