"""Checkpoints on disk: where they are found, and writing them safely."""
