"""Timing bundles, alone or beside a peer."""
