"""Chunk sizes, which depend on an array's shape alone."""

import math

CHUNK_BYTES = 16 * 2**20


def rows_per_chunk(n_columns: int, itemsize: int) -> int:
    """How many whole rows make a chunk."""
    return max(1, CHUNK_BYTES // max(1, n_columns * itemsize))


def row_chunks(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    """The shape of a chunk that splits only the first dimension."""
    rows = rows_per_chunk(math.prod(shape[1:]), itemsize)
    return tuple(max(1, min(n, rows) if axis == 0 else n) for axis, n in enumerate(shape))
