"""The stages of a run, from a table to a study. `run` has them in order."""
