"""What a matrix of expression holds: the scale of its values, and whether they are of cells."""

from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import xarray as xr
from scipy import sparse

from distnet.arrays import Array
from distnet.compute.lazy import delayed_blocks
from distnet.compute.steps import compute
from distnet.store.chunks import rows_per_chunk
from distnet.store.sparse import is_sparse, sparse_blocks

BLOCKS_SURVEYED = 4
# Not all, since a few values may have been filled in.
WHOLE_SHARE = 0.95
# No level of expression reaches 2⁴⁰, so no logarithm of one is larger than this.
LARGEST_LOGARITHM = 40
# Dropout is 0.1 to 0.4 in single cells, and about 0.01 in bulk. A few samples cannot show it.
CELLS_DROPOUT, FEWEST_CELLS = 0.1, 40
_ROUNDING = 2e-7  # of single precision


class Survey(NamedTuple):
    """What a few blocks, spread over the matrix, hold."""

    scale: str  # "counts", "unlogged" or "logged", which includes scaled values and ratios
    is_negative: bool  # anywhere
    is_cells: bool
    filled: float  # the share of values that are not zero
    depth: float  # the median of the samples' sums


def survey(matrix: xr.DataArray) -> Survey:
    """Look at a few blocks of a matrix.

    Values are counts if they are whole and not negative. Others are unlogged if they are too large
    to be logarithms, or if they are shares, with one sum in every sample. Samples are cells if they
    have dropout: a gene that two of them detect is often at its floor in a third.

    Parameters
    ----------
    matrix
        Expression (sample, gene), sparse or dense.

    Returns
    -------
    Survey
    """
    values = matrix.transpose("sample", "gene").data
    chunks = rows_per_chunk(values.shape[1], values.dtype.itemsize), -1
    if is_sparse(values):
        blocks = delayed_blocks(sparse_blocks(values))
    elif isinstance(values, da.Array):
        blocks = delayed_blocks(values.rechunk(chunks, method="tasks"))
    else:
        blocks = np.split(values, range(chunks[0], len(values), chunks[0]))
    chosen = np.unique(np.linspace(0, len(blocks) - 1, BLOCKS_SURVEYED).astype(int))
    tally = dask.delayed(_tally) if matrix.chunks else _tally
    tallies, sums = zip(*compute(*(tally(blocks[i]) for i in chosen)), strict=True)
    non_zero, whole, negative, above_one, large, dropped, detected = np.sum(tallies, axis=0)
    totals = np.concatenate(sums)
    depth = float(np.median(totals))
    if negative:  # a rare gene's scaled values can be large, but their mean cannot
        is_unlogged = depth > LARGEST_LOGARITHM * values.shape[1]
    else:
        is_unlogged = large or (len(totals) > 2 and np.ptp(totals) < 1e-4 * depth and not above_one)
    is_counts = not negative and above_one and whole >= WHOLE_SHARE * non_zero
    return Survey(
        scale="counts" if is_counts else "unlogged" if is_unlogged else "logged",
        is_negative=bool(negative),
        is_cells=bool(len(values) >= FEWEST_CELLS and dropped > CELLS_DROPOUT * detected),
        filled=float(non_zero / (len(totals) * values.shape[1])),
        depth=depth,
    )


def _tally(block: Any) -> tuple[list[Any], Array]:
    n_samples, n_genes = block.shape
    if sparse.issparse(block) and (block.data < 0).any():
        block = block.toarray()
    if sparse.issparse(block):
        values, totals = block.data, block.sum(axis=1, dtype=np.float64)
        at_floor = n_samples - np.bincount(block.indices[values > 0], minlength=n_genes)
    else:
        values = np.nan_to_num(block) if np.isnan(block).any() else block
        totals = values.sum(axis=1, dtype=np.float64)
        # Scaling a gene moves its zeros, but leaves them tied.
        at_floor = np.count_nonzero(block == np.fmin.reduce(block), axis=0)
    values = values[values != 0]
    # The mean of up to four counts, as of a gene that was listed again, is a number of twelfths.
    twelfths = 12 * values
    is_whole = np.abs(twelfths - np.rint(twelfths)) <= np.minimum(_ROUNDING * twelfths, 0.1)
    kinds = values, is_whole, values < 0, values > 1, values > LARGEST_LOGARITHM
    dropped = np.where(at_floor > 1, at_floor / n_samples, 0)
    detected = n_samples * (1 - dropped) ** 2
    return [*map(np.count_nonzero, kinds), detected @ dropped, detected.sum()], totals
