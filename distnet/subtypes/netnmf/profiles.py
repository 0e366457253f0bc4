"""From mutations to the profiles that are factorised: smoothing, and quantile normalisation."""

from functools import reduce

import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from scipy import sparse

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.omics.mutations import altered
from distnet.options import resolve
from distnet.store.chunks import rows_per_chunk
from distnet.store.sparse import regrouped
from distnet.subtypes.netnmf.kernels import profiles as kernels
from distnet.subtypes.netnmf.labelled import by_patient, filled
from distnet.subtypes.netnmf.preparation import kernel_of
from distnet.subtypes.stratify_options import NetnmfOptions

_META = np.empty((0, 0))


def smooth(
    mutations: xr.Dataset | xr.DataArray,
    network: xr.Dataset,
    alpha: float = 0.7,
    *,
    symmetric: bool = False,
    precision: str = "float64",
) -> xr.DataArray:
    """Spread mutations over a network with the adjacency A and the degrees D.

        F = (1 − α) M (I − α D⁻¹A)⁻¹

    Parameters
    ----------
    mutations
        M: a Dataset's `mutated`, or any array (patient, gene), such as weighted mutations.
    network
        As from `read_network`.
    alpha
        How far mutations spread.
    symmetric
        Use D^-½ A D^-½ for D⁻¹A.
    precision
        "float32" or "float64".

    Returns
    -------
    xarray.DataArray
        F, as a lazy array (patient, gene) over the network's genes.

    Examples
    --------
    >>> import distnet
    >>> cohort = distnet.simulate_mutations(patients=20, genes=200)
    >>> profiles = smooth(cohort.mutations, cohort.network)
    >>> bool(np.allclose(profiles.sum("gene"), cohort.mutations["mutated"].sum("gene")))
    True
    """
    given = {"alpha": alpha, "symmetric": symmetric, "precision": precision}
    (options,), genes = resolve(given, NetnmfOptions), network.indexes["gene"]
    rows = altered if isinstance(mutations, xr.Dataset) else by_patient
    values = smoothed(rows(mutations, genes), kernel_of(network, options, None), options.precision)  # type: ignore[arg-type]
    coords = {"patient": mutations["patient"].variable, "gene": genes}
    return xr.DataArray(values, coords, ("patient", "gene"), "profile")


def normalise(profiles: xr.DataArray, reference: xr.DataArray | None = None) -> xr.DataArray:
    """Quantile-normalise profiles: each takes the reference's values, in its own order.

    Ties take the floor of their average rank. A patient with only NaN stays so; other NaN are 0.

    Parameters
    ----------
    profiles
        An array (patient, gene).
    reference
        A sorted profile, such as that of `fit_runs`. By default the mean of these, sorted.

    Returns
    -------
    xarray.DataArray
        A lazy array like `profiles`.

    Examples
    --------
    >>> names = {"patient": ["P1", "P2"], "gene": ["A", "B"]}
    >>> normalise(xr.DataArray([[1.0, 3.0], [7.0, 5.0]], names)).values.tolist()
    [[3.0, 5.0], [5.0, 3.0]]
    """
    blocks = by_patient(profiles)
    blocks = blocks if blocks.dtype == np.float32 else blocks.astype(np.float64)
    values = normalised(blocks, mean_sorted(blocks) if reference is None else reference.data)
    return profiles.transpose("patient", "gene").copy(data=values).transpose(*profiles.dims)


def smoothed(blocks: da.Array, kernel: Delayed, dtype: str) -> da.Array:
    """`smooth` of dense blocks or sparse ones, with a kernel that may be prepared already."""
    if sparse.issparse(blocks._meta):
        blocks = regrouped(blocks, rows_per_chunk(blocks.shape[1], np.dtype(dtype).itemsize))
    return blocks.map_blocks(_smoothed, dtype, kernel=kernel, meta=_META, dtype=dtype)


def mean_sorted(blocks: da.Array) -> da.Array:
    """The mean of the sorted profiles."""
    chunks = (1,) * blocks.numblocks[0], (blocks.shape[1] + 1,)
    totals = blocks.map_blocks(_sorted_sum, chunks=chunks, meta=_META, dtype=np.float64).sum(axis=0)
    return totals[1:] / da.maximum(totals[0], 1)


def normalised(blocks: da.Array, reference: Array | da.Array) -> da.Array:
    """`normalise` of blocks."""
    if len(reference) != blocks.shape[1]:
        raise InputError(f"The reference needs a value for each of {blocks.shape[1]:,} genes.")
    whole = da.asarray(reference).astype(np.float64).rechunk(-1)
    return da.map_blocks(_normalised, blocks, whole, meta=_META, dtype=blocks.dtype)


def in_one_task(
    mutated: sparse.csr_array,
    kernel: list[Array],
    options: NetnmfOptions,
    reference: Array | None = None,
) -> Array:
    """Both steps on one block, with no copy between them, as `aligned_rows`."""
    profiles = kernels.smooth(mutated, kernel, options.precision)
    if options.normalisation:
        kernels.normalise(profiles, mutated.shape[1], reference)
    return profiles


def _smoothed(block: Array | sparse.csr_array, dtype: str, kernel: list[Array]) -> Array:
    if sparse.issparse(block):
        return kernels.smooth(block, kernel, dtype)[:, : block.shape[1]]
    products = (part @ band for part, band in kernels.by_band(filled(block)[0], kernel))
    return reduce(np.add, products).astype(dtype, copy=False)


def _sorted_sum(block: Array) -> Array:
    values, is_present = filled(block)
    values.sort()
    return np.append(is_present.sum(), values.sum(axis=0, dtype=np.float64))[None]


def _normalised(block: Array, reference: Array) -> Array:
    values, is_present = filled(block)
    kernels.normalise(values, values.shape[1], reference)
    values[~is_present] = np.nan
    return values
