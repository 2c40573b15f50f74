"""Packaging a target's graphs with all else that an app needs."""
