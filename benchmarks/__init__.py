"""Measurements of mtsim. Run one as `python -m benchmarks.NAME`."""
