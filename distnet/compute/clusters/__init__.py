"""Starting, supervising and checking clusters: local, SLURM and Kubernetes."""
