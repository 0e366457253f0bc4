"""The numerical kernels of netNMF: arrays in, arrays out.

Kernels marked `_nrt=False` allocate nothing, which frees their calls of reference counting.
"""
