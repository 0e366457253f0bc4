"""The numerical kernels of stratification: arrays in, arrays out.

Kernels marked `_nrt=False` allocate nothing, which frees their calls of reference counting.
"""
