"""One run: its LightningModule, its checkpoints and its record."""
