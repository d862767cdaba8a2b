"""What happens to a training fold before a learner sees it: impute, rebalance, encode."""
