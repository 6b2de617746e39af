"""Models that are fitted to all tasks at once, and the choice of a kind of model."""
