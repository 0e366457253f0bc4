"""Each regulator's activity in each sample, read from its targets."""

from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed
from scipy import linalg, sparse

from distnet.arrays import Array
from distnet.compute.lazy import as_graph, whole
from distnet.compute.steps import persist, share
from distnet.errors import InputError
from distnet.grn.covariates import covariate_matrix
from distnet.grn.grn_options import ActivityOptions
from distnet.grn.moments import Moments, measure_genes, reciprocal
from distnet.grn.preparation import prepare
from distnet.grn.samples import Expression, row_blocks
from distnet.omics.network import pair_positions

EACH = "sample", "regulator"
OF_CELLS = "of_cells"  # an attribute of the activities, for the comparison
# A few targets can stand out together by chance, as the markers of one cell type do.
HALF_TRUST = 10
_ROUNDING = 1e-8


def regulator_activities(
    expression: Expression,
    regulons: xr.Dataset,
    *,
    normalise: str = "auto",
    min_targets: int = 5,
    changes: bool = False,
    eager: bool = False,
) -> xr.DataArray:
    """Each regulator's activity in each sample: how high its targets are, beside genes like them.

        z = (expression - the gene's mean) / (its standard deviation + the median gene's)
        activity = √(n / (n + 10)) Σ w z over the genes, for a regulator with n targets

    w is the regulator's signed weights, less their regression on what a shift of all genes and a
    loss of depth do to z, scaled to length 1. The regulator's own gene is no target. Lazy, but for
    a look at the scale of the values.

    Parameters
    ----------
    expression
        Raw counts, unlogged or logged values (sample, gene). A sparse matrix stays sparse.
    regulons
        Pairs, as from `read_edges` or `find_regulons`, with any `weight` and `sign`.
    normalise, min_targets, changes
        As for `find_activities`.
    eager
        Compute now. The matrix is then read twice, where one lazy graph has to hold it.

    Returns
    -------
    xarray.DataArray
        Activities (sample, regulator), NaN for a regulator with too few targets. Its coordinates
        have the `measured_targets`, and z of the regulator's own gene as `regulator_expression`.

    Examples
    --------
    >>> import distnet
    >>> planted = distnet.simulate_expression(genes=60, regulators=10)
    >>> regulator_activities(planted.expression, planted.truth).shape
    (200, 10)
    """
    options = ActivityOptions(normalise=normalise, min_targets=min_targets, changes=changes)
    matrix, prepared = prepare(expression, options)
    regulators = regulons.indexes["regulator"]
    activity, _ = score_samples(matrix, regulons, regulators, min_targets, changes, eager)
    if eager:
        activity.data = persist("activities", activity.data, label="Scoring the samples")[0]
    return activity.assign_attrs({OF_CELLS: prepared.looks_like_cells})


def combine_evidence(
    activity: xr.DataArray, expression: xr.DataArray | None = None
) -> xr.DataArray:
    """One ranking of the regulators, from their targets and from their own mRNA. Lazy.

    Each kind of evidence is divided by its root mean square over the regulators, to give a and e.
    The result is the signed root of a |a| + e |e|, so the stronger decides where they disagree.
    A kind that a regulator lacks counts as 0.

    Parameters
    ----------
    activity, expression
        Activities and the regulators' own expression, or differences of both. By default the
        second is the `regulator_expression` that comes with `regulator_activities`.

    Returns
    -------
    xarray.DataArray
        The combined evidence, in the shape of `activity`.

    Examples
    --------
    >>> targets, own = xr.DataArray([[2.0, -2.0], [1.0, 1.0]], dims=("kind", "regulator"))
    >>> combine_evidence(targets, own).values.round(2).tolist()
    [1.41, 0.0]
    """
    own = activity["regulator_expression"] if expression is None else expression
    kinds = [kind.reset_coords(drop=True) for kind in (activity, own)]
    total = sum(
        (kind * abs(kind) / (kind**2).mean("regulator").clip(min=_ROUNDING**2)).fillna(0)
        for kind in kinds
    )
    is_known = kinds[0].notnull() | kinds[1].notnull()
    return (np.sign(total) * np.sqrt(np.abs(total))).where(is_known).rename("combined")  # type: ignore[attr-defined]


class Signatures(NamedTuple):
    """activity = (x - mean) @ weights - (x - mean) @ trends @ overlap, for one sample's x."""

    mean: Array  # (gene)
    unit: Array  # (gene) which turns x - mean into z
    weights: sparse.csr_array  # (gene, regulator)
    trends: Array  # (gene, trend)
    overlap: Array  # (trend, regulator) NaN for a regulator that has no activity
    itself: Array  # (regulator) its own gene, or -1
    n_targets: Array  # (regulator)


def score_samples(
    matrix: xr.DataArray,
    regulons: xr.Dataset,
    regulators: pd.Index,
    min_targets: int,
    changes: bool = False,
    eager: bool = False,
    moments: da.Array | None = None,
) -> tuple[xr.DataArray, Delayed]:
    """The lazy activities of these regulators in a prepared matrix, and their `Signatures`.

    Unless their `moments` are known already, the genes are measured: now, with `eager`.
    """
    if len(matrix) < 2 and not changes:
        raise InputError(
            "An activity sets a sample against the others, and there is only one. If its values "
            "are changes, such as log fold changes, use --changes."
        )
    blocks, hold = row_blocks(matrix), persist if eager else as_graph
    genes, dtype = matrix.indexes["gene"], np.float64 if matrix.dtype == np.float64 else np.float32
    weights, itself = _weights(regulons, regulators, genes), genes.get_indexer(regulators)
    shared = share(weights=weights, itself=itself, ones=covariate_matrix(matrix, ()))
    if moments is None:
        lazy = measure_genes(blocks, shared["ones"], 1, False, None)
        (moments,) = hold("moments", lazy, label="Measuring the genes")
    signatures = dask.delayed(_signatures)(shared, whole(moments), min_targets, changes)
    layout = {
        "chunks": (blocks.chunks[0], (len(regulators),)),
        "meta": np.empty((0, 0), np.float32),
    }
    scores, own = (blocks.map_blocks(f, signatures, dtype, **layout) for f in (_activity, _own))
    coords = dict(matrix["sample"].coords) | {
        "regulator": regulators.to_numpy(object),
        "regulator_expression": (EACH, own),
        "measured_targets": (
            "regulator",
            da.from_delayed(signatures.n_targets, own.shape[1:], int),
        ),
    }
    return xr.DataArray(scores, coords, EACH, "activity"), signatures


def _weights(regulons: xr.Dataset, regulators: pd.Index, genes: pd.Index) -> sparse.csr_array:
    """(gene, regulator)"""
    regulator, gene = pair_positions(regulons, regulators, genes)
    weight = regulons["weight"].fillna(0).values if "weight" in regulons else np.ones(len(gene))
    if "sign" in regulons:
        weight = np.abs(weight) * np.where(regulons["sign"] < 0, -1, 1)
    is_kept = (regulator >= 0) & (gene >= 0)
    is_kept[is_kept] = gene[is_kept] != genes.get_indexer(regulators)[regulator[is_kept]]
    pairs = gene[is_kept], regulator[is_kept]
    return sparse.csr_array((weight[is_kept].astype(float), pairs), (len(genes), len(regulators)))


def _signatures(shared: dict[str, Any], rows: Array, min_targets: int, changes: bool) -> Signatures:
    moments = Moments.of(rows)
    mean, spread, losses = moments.mean, moments.spread, moments.losses
    if changes:
        mean, unit, losses = 0 * mean, np.ones(len(mean)), 0 * mean
    else:
        # The median gene's spread keeps genes that hardly vary from counting as much as others.
        floor = np.median(spread[spread > 0]) if spread.any() else 0
        unit = reciprocal((spread + floor) * (spread > 0))
    trends = np.column_stack([unit > 0, unit, unit * np.nan_to_num(losses)])
    trends = linalg.orth(trends * reciprocal(linalg.norm(trends, axis=0)), _ROUNDING**0.5)
    weights = sparse.csr_array(shared["weights"] * (unit > 0)[:, None])
    n_targets, squares = (weights != 0).sum(axis=0), (weights * weights).sum(axis=0)
    overlap = trends.T @ weights
    left = squares - (overlap**2).sum(axis=0)
    has_activity = (n_targets >= min_targets) & (left > _ROUNDING * squares)
    scale = reciprocal(
        np.sqrt(np.where(has_activity, left * (1 + HALF_TRUST / np.maximum(n_targets, 1)), 0))
    )
    weights = sparse.csr_array(weights * unit[:, None] * scale)
    weights.eliminate_zeros()
    overlap = np.where(has_activity, overlap * scale, np.nan)
    return Signatures(
        mean, unit, weights, trends * unit[:, None], overlap, shared["itself"], n_targets
    )


def _activity(block: Any, signatures: Signatures, dtype: Any) -> Array:
    mean, weights, overlap = signatures.mean, signatures.weights, signatures.overlap
    trends = signatures.trends
    if sparse.issparse(block):
        from distnet.grn.kernels.sparse_products import cells_by_weights  # numba is slow to import

        block = block.astype(dtype, copy=False)
        sums = cells_by_weights(block, weights.astype(dtype))
        sums -= (mean @ weights).astype(dtype)
        along = block @ trends.astype(dtype) - mean @ trends
    else:
        is_missing = np.isnan(block)
        centred = np.where(is_missing, 0, block - mean)
        centred[is_missing.all(axis=1)] = np.nan  # a sample that alignment added
        sums, along = centred @ weights, centred @ trends
    sums -= along.astype(sums.dtype) @ overlap.astype(sums.dtype)
    return sums.astype(np.float32, "C", copy=False)


def _own(block: Any, signatures: Signatures, dtype: Any) -> Array:
    itself = signatures.itself
    own = block[:, itself].toarray() if sparse.issparse(block) else block[:, itself]
    unit = np.where(itself >= 0, signatures.unit[itself], np.nan)
    return ((own - signatures.mean[itself].astype(dtype)) * unit.astype(dtype)).astype(np.float32)
