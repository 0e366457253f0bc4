"""Each gene's neighbours: the genes of the prior that depend on the regulators as it does.

A gene's profile is its ridge coefficients on the regulators, along their leading principal axes
and scaled to length 1. One task compares a block of profiles with those of the prior's genes, and
keeps only the nearest, so no matrix of all pairs of genes is ever held.
"""

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from scipy import linalg, sparse

from distnet.arrays import Array
from distnet.compute.lazy import spans_of, whole
from distnet.grn.design import Ridge
from distnet.grn.moments import reciprocal

NEIGHBOURS = 100
# The k-th nearest weighs 1 / (k + this).
RANK_OFFSET = 4
# All the axes gain under 1% in accuracy, at many times the cost.
AXES = 128
GENES_PER_SEARCH = 512
_GROUP = 8
_ROUNDING = 1e-5


def find_neighbours(
    correlation: da.Array, gram: Delayed, ridge: Delayed, itself: Array, known: Array
) -> da.Array:
    """Each gene's neighbours (2, gene, k): their places in `known`, and their weights.

    `correlation` is (gene, regulator), `itself` each gene's index among the regulators or -1, and
    `known` the genes of the prior. No gene is its own neighbour.
    """
    dtype, k = correlation.dtype, min(NEIGHBOURS, len(known))
    axes = dask.delayed(_axes)(gram, dtype)
    shared = ridge, axes, whole(itself), spans_of(correlation, 0)
    chunks = correlation.chunks[0], (min(AXES, correlation.shape[1]),)
    profiles = correlation.map_blocks(_profiles, *shared, chunks=chunks, meta=correlation._meta)
    candidates = dask.delayed(np.take)(whole(profiles), whole(known), axis=0)
    place = np.full(len(itself), -1)
    place[known] = np.arange(len(known))
    profiles = profiles.rechunk({0: GENES_PER_SEARCH}, method="tasks")
    shared = candidates, k, whole(place), spans_of(profiles, 0)
    layout = {"chunks": ((2,), profiles.chunks[0], (k,)), "meta": np.empty((0, 0, 0), dtype)}
    return profiles.map_blocks(_nearest, *shared, new_axis=0, **layout)


def _axes(gram: Array, dtype: np.dtype) -> Array:
    leading = max(len(gram) - AXES, 0), len(gram) - 1
    variances, axes = linalg.eigh(gram.astype(dtype), subset_by_index=leading)
    return axes * (variances > _ROUNDING * variances[-1])


def _profiles(
    correlation: Array, ridge: Ridge, axes: Array, itself: Array, spans: Array, block_id: tuple[int]
) -> Array:
    profiles = ridge.coefficients(correlation, itself[spans[block_id[0]]], axes)
    return profiles * reciprocal(np.linalg.norm(profiles, axis=1, keepdims=True))


def _nearest(
    profiles: Array,
    candidates: Array,
    k: int,
    place: Array,
    spans: Array,
    block_id: tuple[int, int],
) -> Array:
    cosines, own = profiles @ candidates.T, place[spans[block_id[1]]]
    cosines[own >= 0, own[own >= 0]] = -1
    nearest = _largest(cosines, k)
    cosines = np.take_along_axis(cosines, nearest, axis=1)
    by_rank = 1 / (np.arange(k) + 1 + RANK_OFFSET)
    weights = (by_rank / by_rank.sum())[np.argsort(np.argsort(-cosines))] * np.maximum(cosines, 0)
    return np.array([nearest, weights], profiles.dtype)


def _largest(values: Array, k: int) -> Array:
    """The columns of each row's k largest. They lie in the k groups with the largest maxima."""
    n_groups = values.shape[1] // _GROUP
    if n_groups <= k:
        return np.argpartition(values, -k)[:, -k:]
    best = values[:, : n_groups * _GROUP].reshape(-1, _GROUP, n_groups).max(axis=1)
    members = np.argpartition(best, -k)[:, -k:, None] + n_groups * np.arange(_GROUP)
    rest = np.tile(np.arange(n_groups * _GROUP, values.shape[1]), (len(values), 1))
    columns = np.hstack([members.reshape(len(values), -1), rest])
    chosen = np.argpartition(np.take_along_axis(values, columns, axis=1), -k)[:, -k:]
    return np.take_along_axis(columns, chosen, axis=1)


def as_matrix(neighbours: Array, n_known: int) -> sparse.csr_array:
    """A block of neighbours as weights (gene, known gene)."""
    places, weights = neighbours
    starts = np.arange(len(places) + 1) * places.shape[1]
    entries = weights.ravel(), places.ravel().astype(np.int32), starts
    return sparse.csr_array(entries, (len(places), n_known))
