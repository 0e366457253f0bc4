"""The first pass over the samples: each gene's regression on the covariates, and what is left.

B = (CᵀC)⁺ CᵀX        length² = Σ (X - CB)² = ΣX² - Σ B ∘ CᵀX
"""

from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from scipy import linalg, sparse

from distnet.arrays import Array
from distnet.compute.lazy import delayed_blocks, spans_of, whole
from distnet.errors import InputError
from distnet.grn.covariates import with_depth
from distnet.omics.scale import LARGEST_LOGARITHM
from distnet.store.sparse import compressed

# Squares of anything larger overflow single precision, and those of anything smaller lose digits.
LARGEST_VALUE, SMALLEST_LENGTH = 1e18, 1e-100
# Residual squares this small, beside those about the origin, are only rounding.
_ROUNDING = 1e-10
# So many samples, evenly spread, show well enough what depth does to each gene.
SAMPLES_FOR_DEPTH = 20_000
_LEAST_READ = 1e-8


class Moments(NamedTuple):
    """The rows of one array (row, gene)."""

    samples: Array  # how many have values, the same for all genes
    mean: Array
    length: Array  # of the residuals: 0 if the gene is constant
    detected: Array  # the share of the samples in which it is not zero
    spread: Array  # the standard deviation, before anything is regressed out
    losses: Array  # see `_depth_losses`
    coefficients: Array  # B (covariate, gene)

    @classmethod
    def of(cls, rows: Any) -> "Moments":
        return cls._make([*(rows[row] for row in range(_OF_EACH_GENE)), rows[_OF_EACH_GENE:]])


_OF_EACH_GENE = len(Moments._fields) - 1


def complete(block: Any, covariates: Any, depth: bool) -> tuple[Any, sparse.csr_array]:
    """A block without NaN, and its C. A sample with no values is zero in both, and so is absent."""
    if sparse.issparse(block) or not (is_missing := np.isnan(block)).any():
        return block, with_depth(covariates, block) if depth else covariates
    block, covariates = complete(np.where(is_missing, 0, block), covariates, depth)
    return block, sparse.csr_array(covariates * ~is_missing.all(axis=1)[:, None])


def measure_genes(
    blocks: da.Array, covariates: Delayed, n_columns: int, depth: bool, must_vary: Delayed | None
) -> da.Array:
    """`Moments` as one array. It is an error if all the genes of `must_vary` are constant."""
    n_genes, origin = blocks.shape[1], dask.delayed(_origin)(delayed_blocks(blocks)[0])
    chunks = (1,) * blocks.numblocks[0], (4 + n_columns,), (n_genes + n_columns,)
    shared = covariates, origin, depth, spans_of(blocks, 0), -(-len(blocks) // SAMPLES_FOR_DEPTH)
    sums = blocks.map_blocks(_sums, *shared, chunks=chunks, new_axis=2, meta=np.empty((0, 0, 0)))
    solved = dask.delayed(_solved)(whole(sums.sum(axis=0)), origin, must_vary)
    return da.from_delayed(solved, (_OF_EACH_GENE + n_columns, n_genes), np.float64)


def _origin(first_block: Any) -> Array:
    """Sums about one of the samples lose nothing to a large mean."""
    if sparse.issparse(first_block):
        return np.zeros(first_block.shape[1])
    return np.nan_to_num(first_block[0].astype(np.float64))


@np.errstate(over="ignore", invalid="ignore")
def _sums(
    block: Any,
    covariates: Any,
    origin: Array,
    depth: bool,
    spans: Array,
    stride: int,
    block_id: Any,
) -> Array:
    """Rows of squares, of detections, of missing values and of losses, and then Cᵀ[X C]."""
    values, covariates = complete(block, covariates[spans[block_id[0]]], depth)
    n_genes, n_columns = len(origin), covariates.shape[1]
    sums = np.zeros((4 + n_columns, n_genes + n_columns))
    sums[4:, n_genes:] = (covariates.T @ covariates).toarray()
    sums[3, :n_genes] = _depth_losses(values[::stride])
    if sparse.issparse(block):
        from distnet.grn.kernels.sparse_products import column_sums  # numba is slow to import

        sums[0, :n_genes], sums[1, :n_genes], sums[4:, :n_genes] = column_sums(values, covariates)
        return sums[None]
    is_present = covariates[:, [0]].toarray() > 0
    shifted = np.subtract(values, origin, out=np.zeros(values.shape), where=is_present)
    sums[0, :n_genes] = np.einsum("ij,ij->j", shifted, shifted)
    sums[1, :n_genes] = np.count_nonzero(values, axis=0)
    sums[2, :n_genes] = np.count_nonzero(np.isnan(block) & is_present, axis=0)
    sums[4:, :n_genes] = covariates.T @ shifted
    return sums[None]


def _depth_losses(block: Any) -> Array:
    """How fast each gene's logged values fall as reads are lost, summed over the samples.

    A sample's least value stands for one read, f. A value ln(1 + x) then has x / f reads. Losing
    one makes it ln(1 + x - f), and normalising to the same total gives x / (1 + x) back. Values
    that cannot be such logarithms give NaN.
    """
    if block.min() < 0 or block.max() > LARGEST_LOGARITHM:
        return np.full(block.shape[1], np.nan)
    rows = block.copy() if sparse.issparse(block) else compressed(block)
    rows.eliminate_zeros()
    x = np.expm1(rows.data, dtype=np.result_type(rows.data, np.float32)) + _LEAST_READ
    lengths = np.diff(rows.indptr)
    f = np.repeat(np.minimum.reduceat(x, rows.indptr[:-1][lengths > 0]), lengths[lengths > 0])
    losses = x / f * np.log1p(f / (1 + (x - f))) - x / (1 + x)
    return np.bincount(rows.indices, losses, block.shape[1])


def _solved(sums: Array, origin: Array, must_vary: Array | None) -> Array:
    n_genes = len(origin)
    squares, detected, missing, losses = sums[:4, :n_genes]
    cross, gram, count = sums[4:, :n_genes], sums[4:, n_genes:], sums[4, n_genes]
    if not count or ((missing > 0) & (missing < count)).any():
        raise InputError("The expression has missing values. read_expression fills them in.")
    if not (np.abs(origin) + np.sqrt(squares) < LARGEST_VALUE).all():
        raise InputError(
            "The expression matrix has values that are far too large. Put it on a log scale."
        )
    unit = reciprocal(np.sqrt(gram.diagonal()))[:, None]
    coefficients = unit * (linalg.pinvh(unit * gram * unit.T, rtol=_ROUNDING) @ (unit * cross))
    left = squares - (coefficients * cross).sum(axis=0)
    left = np.array([left, squares - cross[0] ** 2 / count])
    least = np.maximum(_ROUNDING * squares, SMALLEST_LENGTH**2)
    length, as_given = np.sqrt(np.where(left > least, left, 0))
    if must_vary is not None and not length[must_vary].any():
        raise InputError("No regulator's expression varies between the samples.")
    coefficients[0] += origin
    mean = origin + cross[0] / count
    spread, samples = as_given / np.sqrt(count), np.full(n_genes, count)
    return np.vstack([samples, mean, length, detected / count, spread, losses, coefficients])


def reciprocal(lengths: Array) -> Array:
    """1 / length, and 0 for what is constant."""
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
