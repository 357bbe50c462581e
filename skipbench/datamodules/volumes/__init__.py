"""3D volumes with masks: generated, the Decathlon's, or a user's own."""
