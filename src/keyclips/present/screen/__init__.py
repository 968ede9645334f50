"""Stored lines of screen text as something to read: laid out, and without repeats or clutter."""
