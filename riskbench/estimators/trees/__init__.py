"""Random forest and AdaBoost, on one binning and one split search."""
