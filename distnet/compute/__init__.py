"""Clusters, fan-out, memory plans and checkpoints."""
