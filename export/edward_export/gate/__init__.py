"""Proving that a bundle translates like its reference."""
