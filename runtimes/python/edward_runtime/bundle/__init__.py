"""Opening and checking a bundle."""
