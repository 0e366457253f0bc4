"""What is done to an expression matrix first, by every step and analysis alike."""

import numpy as np
import xarray as xr

from distnet.errors import InputError
from distnet.grn.alignment import MIN_SAMPLES
from distnet.grn.counts import USUAL_TOTAL, normalise_counts
from distnet.grn.covariates import (
    DEPTH_COLUMNS,
    column_of,
    compared_groups,
    covariate_matrix,
    is_categorical,
)
from distnet.grn.findings import Preparation
from distnet.grn.grn_options import ComparisonOptions, GrnOptions
from distnet.grn.samples import Expression, matrix_of, row_blocks, with_blocks
from distnet.omics.scale import survey
from distnet.store.sparse import dense_view, is_sparse, sparse_blocks

# Below this share of non-zeros, the sparse product is the faster.
SPARSE_ENOUGH = 0.3
# Fewer cells cannot spare two terms for their depth.
CELLS_FOR_DEPTH = 100


def prepare(expression: Expression, options: ComparisonOptions) -> tuple[xr.DataArray, Preparation]:
    """The matrix, normalised if need be, and what is done to it. A few blocks are read now."""
    matrix = matrix_of(expression)
    seen, total = survey(matrix), None
    are_changes = getattr(options, "changes", False)
    is_unlogged = seen.scale != "logged" and not are_changes
    if seen.filled < SPARSE_ENOUGH:
        matrix = matrix.copy(data=dense_view(sparse_blocks(matrix.data)))
    if is_sparse(matrix.data):  # once for all passes, since a large matrix takes the client seconds
        matrix = with_blocks(matrix, row_blocks(matrix))
    if _decided(options.normalise, is_unlogged):
        # Bulk samples are far deeper than the usual total, at which most genes would be near 0.
        total = max(USUAL_TOTAL, seen.depth)
        matrix = normalise_counts(matrix, total=total)["expression"]
    shows_depth = seen.is_cells and not seen.is_negative and len(matrix) >= CELLS_FOR_DEPTH
    shows_depth &= seen.filled < 0.5 or seen.scale == "counts"
    return matrix, Preparation(
        looks_like_counts=is_unlogged and seen.scale == "counts",
        looks_unlogged=is_unlogged,
        looks_like_cells=seen.is_cells and not are_changes,
        normalised_to=total,
        depth_regressed=isinstance(options, GrnOptions)
        and _decided(options.regress_depth, shows_depth),
        regressed_out={
            name: "groups" if is_categorical(column_of(matrix, name)) else "numbers"
            for name in options.regress_out
        },
    )


def _decided(choice: str, automatic: bool) -> bool:
    return automatic if choice == "auto" else choice == "yes"


def split(matrix: xr.DataArray, options: GrnOptions, depth: bool) -> dict[str, xr.DataArray]:
    """The samples of each group that has enough for a network, and two for each covariate."""
    codes, names = compared_groups(matrix, str(options.split_by))
    n_terms = covariate_matrix(matrix, options.regress_out).shape[1] - 1 + DEPTH_COLUMNS * depth
    fewest = MIN_SAMPLES + 2 * n_terms
    rows = {name: np.flatnonzero(codes == code) for code, name in enumerate(names)}
    groups = {name: matrix.isel(sample=own) for name, own in rows.items() if len(own) >= fewest}
    if not groups:
        raise InputError(f"No group of {options.split_by} has the {fewest} samples that it needs.")
    return groups
