"""Figures as SVG text. Each takes plain labels and numbers, and knows nothing of the result tables."""
