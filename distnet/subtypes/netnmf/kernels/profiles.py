"""From mutations to profiles: smoothing over the network, and quantile normalisation."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from distnet.arrays import Array
from distnet.jit import kernel
from distnet.subtypes.netnmf.kernels.tall_products import aligned_rows

_ROWS_SORTED_AT_ONCE = 32


@kernel
def _add_kernel_rows(starts: Array, genes: Array, spread: Array, out: Array) -> None:
    for patient in range(len(out)):
        profile, entry, end = out[patient], starts[patient], starts[patient + 1]
        while entry + 4 <= end:  # four streams from memory arrive faster than one
            a, b = spread[genes[entry]], spread[genes[entry + 1]]
            c, d = spread[genes[entry + 2]], spread[genes[entry + 3]]
            for gene in range(len(a)):
                profile[gene] += (a[gene] + b[gene]) + (c[gene] + d[gene])
            entry += 4
        for remaining in range(entry, end):
            a = spread[genes[remaining]]
            for gene in range(len(a)):
                profile[gene] += a[gene]


def by_band(columns: Any, bands: Sequence[Array]) -> Iterator[tuple[Any, Array]]:
    """Each band of a kernel's rows, with the columns of a matrix that it multiplies."""
    first = 0
    for band in bands:
        yield (columns if len(bands) == 1 else columns[:, first : first + len(band)]), band
        first += len(band)


def smooth(mutated: sparse.csr_array, spread: Sequence[Array], dtype: str) -> Array:
    """M · spread as `aligned_rows`, for M of zeros and ones. With no bands, any M itself."""
    profiles = aligned_rows(mutated.shape[0], mutated.shape[1], dtype)
    if not spread:
        profiles[:, : mutated.shape[1]] = mutated.toarray()
    for part, band in by_band(mutated, spread):
        _add_kernel_rows(
            part.indptr.astype(np.int64), part.indices.astype(np.uint32), band, profiles
        )
    return profiles


@kernel
def _pack(patterns: Array, keys: Array) -> None:
    for row in range(keys.shape[0]):
        for gene in range(keys.shape[1]):
            bits = np.int64(patterns[row, gene])
            keys[row, gene] = (bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | gene


def _sorting_order(profiles: Array, n_genes: int) -> Array:
    """The genes of each row by rising value, in the low 32 bits."""
    if profiles.dtype != np.float32:
        return np.argsort(profiles[:, :n_genes])
    # NumPy sorts faster than it argsorts. Floats sort as their bits do, negative ones in reverse.
    keys = np.empty((len(profiles), n_genes), np.int64)
    _pack(profiles.view(np.int32), keys)
    keys.sort()
    return keys


@kernel
def _replace_by_ranks(profiles: Array, order: Array, sorted_sum: Array) -> None:
    n_genes = order.shape[1]
    for row in range(len(order)):
        profile, genes = profiles[row], order[row]
        first, value = 0, profile[np.uint32(genes[0])]
        for end in range(1, n_genes + 1):
            sorted_sum[end - 1] += value
            following = profile[np.uint32(genes[end])] if end < n_genes else np.nan
            if following != value:
                profile[np.uint32(genes[end - 1])] = rank = (first + end - 1) >> 1
                while first < end - 1:  # ties
                    profile[np.uint32(genes[first])] = rank
                    first += 1
                first, value = end, following


def rank(profiles: Array, n_genes: int) -> Array:
    """Replace each value by its rank in its row, ties by the floor of their average rank.

    Returns the sum of the sorted rows.
    """
    sorted_sum = np.zeros(n_genes)
    for first in range(0, len(profiles), _ROWS_SORTED_AT_ONCE):
        rows = profiles[first : first + _ROWS_SORTED_AT_ONCE]
        _replace_by_ranks(rows, _sorting_order(rows, n_genes), sorted_sum)
    return sorted_sum


@kernel
def look_up(ranks: Array, reference: Array) -> None:
    """Replace each rank by the reference's value at that rank."""
    for row in range(len(ranks)):
        for gene in range(len(reference)):
            ranks[row, gene] = reference[np.uint32(ranks[row, gene])]


def normalise(profiles: Array, n_genes: int, reference: Array | None = None) -> None:
    """Give each row the values of `reference`, by default the mean sorted row, in its own order."""
    sorted_sum = rank(profiles, n_genes)
    look_up(profiles, sorted_sum / len(profiles) if reference is None else reference)
