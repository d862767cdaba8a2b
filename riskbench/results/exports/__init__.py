"""Models to take away: what they hold, and their folder on disk."""
