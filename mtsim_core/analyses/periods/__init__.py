"""Whether each task has changed since its period before."""
