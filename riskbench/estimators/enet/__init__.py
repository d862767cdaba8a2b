"""Elastic nets on balanced bags, for rare outcomes: Liu et al. 2024."""
