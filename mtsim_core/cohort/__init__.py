"""A table to tasks."""
