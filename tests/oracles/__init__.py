"""Slow, plain transcriptions of the equations, against which the kernels are checked."""
