"""Helpers that know nothing of studies."""
