"""The numerical kernels of netNMF: arrays in, arrays out."""
