"""What may make a study mislead."""
