"""Diagnostics. Each returns results, which `ui` then shows."""
