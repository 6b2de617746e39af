"""One task's curves, importances, loss and bootstrap."""
