"""Measurements, each a ratio to a baseline from the same run. See docs/performance.md."""
