"""Putting counts and other unlogged values on a scale that a linear model can use."""

from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from distnet.errors import InputError
from distnet.grn.samples import Expression, matrix_of, row_blocks, with_blocks

USUAL_TOTAL = 10_000.0


def normalise_counts(expression: Expression, *, total: float = USUAL_TOTAL) -> xr.Dataset:
    """Scale each sample's counts to the same total, and take logarithms. Lazy.

        expression = ln(1 + total × count / the sum of the sample's counts)

    Zeros stay zeros, so a sparse matrix stays sparse.

    Parameters
    ----------
    expression
        Counts (sample, gene), or other unlogged values such as FPKM.
    total
        What each sample adds up to before the logarithm.

    Returns
    -------
    xarray.Dataset
        A Dataset with the logged `expression`.

    Examples
    --------
    >>> counts = xr.DataArray([[1, 3], [10, 30]], {"sample": ["a", "b"], "gene": ["X", "Y"]})
    >>> normalise_counts(counts, total=4)["expression"].values.round(2)
    array([[0.69, 1.39],
           [0.69, 1.39]], dtype=float32)
    """
    if not 0 < total < np.inf:
        raise InputError(f"total must be above 0, not {total}.")
    matrix = matrix_of(expression)
    blocks, dtype = row_blocks(matrix), np.float64 if matrix.dtype == np.float64 else np.float32
    logged = blocks.map_blocks(_normalised, total, dtype, meta=blocks._meta.astype(dtype))
    return with_blocks(matrix, logged).to_dataset(name="expression").assign_attrs(kind="expression")


def _normalised(block: Any, total: float, dtype: Any) -> Any:
    is_csr = sparse.issparse(block)
    if ((block.data if is_csr else block) < 0).any():
        raise InputError(
            "Negative values cannot be normalised and logged. Put the values on a log scale "
            "yourself, or use --normalise no to take them as they are."
        )
    depth = (block if is_csr else np.nan_to_num(block)).sum(axis=1, dtype=np.float64)
    # No real depth is so small, and the factor would overflow.
    factor = np.divide(total, depth, out=np.zeros_like(depth), where=depth > 1e-20).astype(dtype)
    if not is_csr:
        return np.log1p(block * factor[:, None], dtype=dtype)
    values = np.repeat(factor, np.diff(block.indptr))
    values *= block.data
    return sparse.csr_array(
        (np.log1p(values, out=values), block.indices, block.indptr), block.shape
    )
