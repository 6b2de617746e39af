"""What a study shows, in sentences."""
