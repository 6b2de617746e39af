"""How groups of tasks fare on an outcome."""
