"""What bundles are measured against."""
