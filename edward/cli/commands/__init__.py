"""A module for each command, and the tables of the gate and of the scores."""
