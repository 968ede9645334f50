"""Cues to sentences, tokens and a searchable index of them. No SQL and no models."""
