"""Files to one table."""
