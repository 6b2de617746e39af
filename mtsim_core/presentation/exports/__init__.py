"""A study's results as files of tables."""
