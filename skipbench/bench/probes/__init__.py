"""Measurements of a run's network. They find its merges by type, and know no architecture."""
