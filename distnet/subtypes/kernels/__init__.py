"""The numerical kernels of stratification: arrays in, arrays out."""
