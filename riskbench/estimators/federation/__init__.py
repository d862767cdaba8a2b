"""Learning from sums that each site computes on its own rows."""
