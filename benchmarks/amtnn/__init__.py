"""The second paper's six methods on Amazon reviews and on digits."""
