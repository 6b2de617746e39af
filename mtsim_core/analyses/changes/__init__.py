"""A study beside the earlier one that it updates."""
