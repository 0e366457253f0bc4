"""Numerical kernels that both methods of stratification use: arrays in, arrays out."""
