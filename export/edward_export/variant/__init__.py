"""Cutting a checkpoint to one width, depth and set of directions."""
