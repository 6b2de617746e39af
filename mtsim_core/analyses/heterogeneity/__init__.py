"""Whether tasks differ at all, and on which features."""
