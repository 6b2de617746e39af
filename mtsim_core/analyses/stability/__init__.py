"""How far a study holds when its rows are resampled."""
