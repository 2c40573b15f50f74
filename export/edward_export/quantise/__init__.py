"""Rounding a variant's weights to int8 or int4."""
