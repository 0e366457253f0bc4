"""Columns about the samples: as groups, and as a sparse matrix C of what is regressed out."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from distnet.arrays import Array
from distnet.errors import InputError

DEPTH_COLUMNS = 2
MOST_COLUMNS = 500
MOST_GROUPS = 200
MOST_NUMBERED_BATCHES = 100
SAMPLES_PER_NUMBERED_BATCH = 10

Labels: TypeAlias = str | xr.DataArray | pd.Series


def column_of(labelled: xr.DataArray, name: str) -> xr.DataArray:
    """A coordinate on the samples. The readers put obs_ before a name that is taken."""
    columns = [
        key for key, v in labelled.coords.items() if v.dims == ("sample",) and key != "sample"
    ]
    for key in (name, f"obs_{name}"):
        if key in columns:
            return labelled[key]
    if name == "sample":
        return labelled[name]
    known = f"They have {', '.join(map(str, columns[:20]))}" if columns else "They have none"
    raise InputError(
        f"The samples have no column called {name}. {known}; --sample-table adds columns."
    )


def as_groups(column: Any) -> tuple[Array, list[str]]:
    """Each sample's group, or -1 where it has none, and the groups' names in order."""
    values = pd.Series(np.asarray(column, object))
    codes, levels = pd.factorize(values.mask(values == ""), sort=True)
    return codes, [f"{level:.15g}" if isinstance(level, float) else str(level) for level in levels]


def groups_of(labelled: xr.DataArray, labels: Labels) -> tuple[Array, list[str]]:
    """`as_groups`, of a coordinate or of labels that are indexed by sample."""
    if isinstance(labels, str):
        return as_groups(column_of(labelled, labels))
    series = labels.to_series() if isinstance(labels, xr.DataArray) else labels
    return as_groups(series.astype(object).reindex(labelled["sample"].values))


def compared_groups(labelled: xr.DataArray, labels: Labels) -> tuple[Array, list[str]]:
    """`groups_of`, once they prove to be neither too few nor too many to compare."""
    codes, names = groups_of(labelled, labels)
    if not 2 <= len(names) <= MOST_GROUPS:
        name = labels if isinstance(labels, str) else labels.name or "their labels"
        raise InputError(
            f"The samples must fall into 2 to {MOST_GROUPS} groups, but {name} gives "
            f"{len(names):,}."
        )
    return codes, names


def is_categorical(column: xr.DataArray) -> bool:
    """Text, or a few whole numbers that each recur, as the numbers of batches do."""
    if column.dtype.kind not in "iuf":
        return True
    levels = np.unique(column.values)
    most = min(MOST_NUMBERED_BATCHES, column.size // SAMPLES_PER_NUMBERED_BATCH)
    return len(levels) <= most and bool((levels == np.rint(levels)).all())


def covariate_matrix(matrix: xr.DataArray, names: Sequence[str]) -> sparse.csr_array:
    """C (sample, column): ones, each numeric column, and an indicator of each later level."""
    n_samples = matrix.sizes["sample"]
    columns = [sparse.csr_array(np.ones((n_samples, 1)))]
    for name in dict.fromkeys(names):
        column = column_of(matrix, name)
        if is_categorical(column):
            _, level = np.unique(as_groups(column)[0], return_inverse=True)
            columns.append(
                sparse.csr_array((np.ones(n_samples), (np.arange(n_samples), level)))[:, 1:]
            )
            continue
        values = column.values.astype(np.float64)
        if missing := np.count_nonzero(~np.isfinite(values)):
            raise InputError(
                f"{name} cannot be regressed out: {missing:,} samples have no value in it. "
                "Fill them in, or leave those samples out."
            )
        if np.ptp(values):
            columns.append(sparse.csr_array((values - values.mean())[:, None] / values.std()))
    covariates = sparse.hstack(columns, "csr")
    if covariates.shape[1] > max(1, min(MOST_COLUMNS, n_samples // 2)):
        raise InputError(
            f"Regressing out {', '.join(names)} takes {covariates.shape[1]:,} terms. The limit is "
            f"half the {n_samples:,} samples, and {MOST_COLUMNS}. Choose columns with fewer levels."
        )
    return covariates


def with_depth(covariates: sparse.csr_array, block: Any) -> sparse.csr_array:
    """A block's covariates, and the logarithm of its samples' detected genes with its square.

    Unlike the sum of the counts, that measure of depth survives normalisation.
    """
    if sparse.issparse(block):
        stored_zeros = np.searchsorted(np.flatnonzero(block.data == 0), block.indptr)
        detected = np.diff(block.indptr - stored_zeros)
    else:
        detected = np.count_nonzero(block, axis=1)
    depth = np.log((detected + 1) / (block.shape[1] / 8))  # near 0, for the conditioning
    return sparse.hstack([covariates, sparse.csr_array(np.column_stack([depth, depth**2]))], "csr")


def column_pairs(covariates: sparse.csr_array, depth: bool) -> Array:
    """The pairs of columns (2, pair), the lower first, that any sample has together."""
    pattern = sparse.hstack(
        [abs(covariates), np.ones((covariates.shape[0], depth * DEPTH_COLUMNS))]
    )
    return np.array(np.nonzero(np.triu((pattern.T @ pattern).toarray())))
