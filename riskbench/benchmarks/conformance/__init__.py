"""The checks behind `riskbench.conformance`."""
