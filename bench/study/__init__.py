"""The small-scale study that README.md reports. It is not part of the installed package."""
