"""Records and everything computed from them. Nothing here imports torch."""
