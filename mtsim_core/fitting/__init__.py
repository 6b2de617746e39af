"""Where each task's model comes from, and the cache of fitted ones."""
