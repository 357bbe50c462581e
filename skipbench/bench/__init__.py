"""Training, launching and reporting."""
