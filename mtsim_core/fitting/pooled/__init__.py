"""The pooled model as a source of each task's curves."""
