"""A study as tables: exact ones to export, and rounded ones to display."""
