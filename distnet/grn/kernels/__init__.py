"""Compiled kernels of the regulatory network solver."""
