"""New tasks, placed in a finished study that does not move. Start at `place.py`."""
