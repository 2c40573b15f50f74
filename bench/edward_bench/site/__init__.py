"""The translator page: its files, and a server that gives out nothing else."""
