"""The model, in plain PyTorch and without I/O."""
