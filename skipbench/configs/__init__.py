"""Specs, their identities, and the YAML they are read from. Nothing here imports torch."""
