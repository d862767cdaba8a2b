"""Published scores, which fit nothing."""
