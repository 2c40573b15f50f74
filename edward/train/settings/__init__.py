"""A run's settings, and the presets that they start from."""
