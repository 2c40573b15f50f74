"""Finding corpora, and reading their formats."""
