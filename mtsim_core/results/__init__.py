"""What a study stores, its file, and its distances under weights."""
