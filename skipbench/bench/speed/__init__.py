"""Timing skipbench beside the scripts that it replaces."""
