"""The small-scale study behind docs/research.md. It is not part of the installed package."""
