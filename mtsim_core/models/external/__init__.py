"""Models that other libraries fitted."""
