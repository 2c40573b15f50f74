"""EDWARD: train one elastic translation model, and put any width of it on a phone."""
