"""What stands in for a table's own features: descriptors, pooled attention, concepts and latent features."""
