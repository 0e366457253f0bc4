"""A cohort as every analysis reads it: sparse blocks of patients, burden, and what was assayed.

Rows follow the Dataset's patients. The blocks have only alterations: `Coverage` says where their
absence is known. A patient with only NaN was not assayed.
"""

from dataclasses import dataclass
from typing import Self

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed
from scipy import sparse

from distnet.arrays import Array
from distnet.compute.lazy import delayed_blocks, spans_of, whole
from distnet.compute.steps import compute, persist
from distnet.errors import InputError
from distnet.omics.alterations import ANY_KIND, SMALL_VARIANT, Alteration
from distnet.omics.coverage import (
    PANELS,
    TABLES,
    WHOLE_EXOME,
    Coverage,
    coverage_from,
    distinct_rows,
    panel_names,
)
from distnet.omics.coverage import indicator as indicator
from distnet.store.chunks import rows_per_chunk
from distnet.store.sparse import csr_meta, regrouped, sparse_blocks, without_gaps
from distnet.store.sparse_rows import take_rows

MAX_BLOCK_PATIENTS = 2048
QUIET_BLOCKS = 16  # are read too quickly to show progress


def alterations(mutations: xr.Dataset) -> da.Array:
    """The flags of each alteration in `mutated`, as CSR blocks of patients. Lazy.

    After `with_events`, an amplicon or a long deletion has them in only one of its genes.
    """
    mutated = _blocks(_matrix(mutations, "mutated"))
    kinds = [_blocks(_matrix(mutations, "alteration"))] if "alteration" in mutations else []
    counted = whole(mutations["counted"].data) if has_events(mutations) else None
    meta = csr_meta(np.uint8)
    return da.map_blocks(_flagged, mutated, *kinds, counted=counted, meta=meta, dtype=np.uint8)


def is_curated(mutations: xr.Dataset) -> bool:
    """Whether every alteration is a driver event, so that there are no passengers."""
    return "curated" in mutations


def has_events(mutations: xr.Dataset) -> bool:
    """Whether `with_events` has been applied. Joining cohorts undoes it."""
    return "counted" in mutations and mutations["counted"].dims == ("gene",)


def altered(
    mutations: xr.Dataset, genes: pd.Index | None = None, kinds: int | None = None
) -> da.Array:
    """Ones for the alterations of these kinds, as CSR blocks of patients over `genes`. Lazy."""
    return _ones(alterations(mutations), mutations.indexes["gene"], genes, kinds)


def burden(mutations: xr.Dataset) -> xr.DataArray:
    """How many of each patient's genes hold a small variant. Lazy.

    Parameters
    ----------
    mutations
        As `read_mutations` returns them.

    Returns
    -------
    xarray.DataArray
        The count (patient).

    Examples
    --------
    >>> cohort = xr.Dataset({"mutated": (("patient", "gene"), [[1, 1], [0, 1]])})
    >>> burden(cohort.assign_coords(patient=["P1", "P2"], gene=["A", "B"])).values.tolist()
    [2, 1]
    """
    counts = row_counts(altered(mutations, kinds=SMALL_VARIANT))
    return xr.DataArray(counts, {"patient": mutations["patient"].variable}, "patient", "burden")


def of_kinds(flags: sparse.csr_array, kinds: int) -> sparse.csr_array:
    """Floating ones for the alterations of these kinds, in one block of flags."""
    entries = (flags.data & kinds != 0).astype(float), flags.indices, flags.indptr
    ones = sparse.csr_array(entries, flags.shape, copy=True)
    ones.eliminate_zeros()
    return ones


def row_counts(blocks: da.Array) -> da.Array:
    """The number of entries in each row of CSR blocks."""
    return blocks.map_blocks(_row_counts, drop_axis=1, meta=np.empty(0, np.int32), dtype=np.int32)


def select_rows(blocks: da.Array, rows: slice | Array) -> Delayed:
    """These rows of CSR blocks, as one matrix."""
    rows = np.arange(len(blocks))[rows]
    return delayed_blocks(take_rows(blocks, rows, max(1, len(rows))))[0]


def sums(blocks: da.Array, membership: sparse.sparray) -> da.Array:
    """The product of `membership` (group, patient) and CSR blocks. Groups may overlap. Lazy."""
    columns, shape = sparse.csc_array(membership), (membership.shape[0], blocks.shape[1])
    products = [
        da.from_delayed(dask.delayed(_product)(columns[:, span], block), shape, float)
        for block, span in zip(delayed_blocks(blocks), spans_of(blocks, 0), strict=True)
    ]
    return da.stack(products).sum(0)


def lazy_coverage(mutations: xr.Dataset, genes: pd.Index | None = None) -> Delayed:
    """The `Coverage` of `genes`, which the Dataset need not have."""
    mutated = _matrix(mutations, "mutated")
    about = {name: mutations[name] for name in ("profiled", *PANELS, *TABLES) if name in mutations}
    panels, gaps = [], []
    if "assayed" in mutations:
        about["assayed"] = panel_rows(mutations, "assayed")
        panels = mutations["panel_name"].to_numpy().tolist()
    if has_events(mutations):
        about["needed"] = mutations["needed"]
    if mutated.dtype.kind == "f":
        about["is_listed"] = mutated.notnull().any("gene")
    if "unmeasured" in (mutations := with_hidden_cells(mutations)):
        blocks = delayed_blocks(_blocks(_matrix(mutations, "unmeasured")))
        gaps = [dask.delayed(distinct_rows)(block) for block in blocks]
    own = mutations.indexes["gene"]
    arrays = {name: whole(array.data) for name, array in about.items()}
    labels = own, own if genes is None else genes, whole(panels)
    return dask.delayed(coverage_from)(len(mutated), *labels, *gaps, **arrays)


def is_joined(mutations: xr.Dataset) -> bool:
    """Whether the cohort is larger than its reader left it."""
    kept = mutations.attrs.get("account", {}).get("kept", {})
    return any(size > kept.get(f"{dim}s", size) for dim, size in mutations.sizes.items())


def with_hidden_cells(mutations: xr.Dataset) -> xr.Dataset:
    """The cohort with each NaN that a user has put in `mutated` as `unmeasured`.

    `xr.concat` also leaves NaN, for the genes that one file never names. Those are not unknown.
    """
    if mutations["mutated"].dtype.kind != "f" or is_joined(mutations):
        return mutations
    known = mutations["unmeasured"].fillna(0) if "unmeasured" in mutations else 0
    hidden = xr.where(mutations["mutated"].isnull(), np.uint8(ANY_KIND), known)
    return mutations.assign(unmeasured=hidden.astype(np.uint8))


def panel_rows(mutations: xr.Dataset, name: str) -> xr.DataArray:
    """A variable of (panel_name, gene), also after `xr.concat` has repeated it for each patient."""
    rows = mutations[name].transpose(..., "panel_name", "gene")
    if "patient" not in rows.dims:
        return rows == 1
    copies = da.asarray(rows.data) if rows.chunks else da.from_array(rows.data, -1, name=False)
    # A cohort without panels has only a filling there, which may be vast.
    names = panel_names({key: mutations[key].values for key in PANELS | TABLES if key in mutations})
    has_row = np.any([(own != "") & (own != WHOLE_EXOME) for own in names.values()], axis=0)
    if np.any(has_row):
        copies = copies.blocks[[i for i, s in enumerate(spans_of(copies, 0)) if has_row[s].any()]]
    chunks = (1,) * copies.numblocks[0], *copies.chunks[1:]
    marked = copies.map_blocks(_in_any_copy, chunks=chunks, meta=np.empty((0, 0, 0), bool))
    return rows.isel(patient=0, drop=True).copy(data=marked.any(axis=0))


def coverage(mutations: xr.Dataset, genes: pd.Index | None = None) -> Coverage:
    """`lazy_coverage`, computed."""
    return compute(lazy_coverage(mutations, genes))[0]


@dataclass(frozen=True)
class Cohort:
    """Mutations that were read once, and are kept where every task can have them."""

    matrix: da.Array  # as `altered` gives it
    burden: Array  # over all the Dataset's genes
    coverage: Coverage

    @classmethod
    def read(
        cls, mutations: xr.Dataset, genes: pd.Index | None = None, kinds: int | None = None
    ) -> Self:
        flags, own = alterations(mutations), mutations.indexes["gene"]
        matrix, counts = persist(
            "mutations",
            _ones(flags, own, genes, kinds),
            row_counts(_ones(flags, own, None, SMALL_VARIANT)),
            label="Reading mutations" if flags.npartitions > QUIET_BLOCKS else None,
        )
        found = compute(counts, lazy_coverage(mutations, genes))
        return cls(matrix, *found)

    def __len__(self) -> int:
        return len(self.burden)

    def blocks(self) -> list[Delayed]:
        """Every block, as a sparse matrix."""
        return delayed_blocks(self.matrix)


def _matrix(mutations: xr.Dataset, name: str) -> xr.DataArray:
    dims = {"patient", "gene"}
    is_there = isinstance(mutations, xr.Dataset) and name in mutations
    if not is_there or {*mutations[name].dims} != dims or dims - mutations.indexes.keys():
        raise InputError(
            f"Mutations need {name} (patient, gene) with the names of both, "
            "as read_mutations returns them."
        )
    if (genes := mutations.indexes["gene"]).has_duplicates:
        raise InputError(f"The gene {genes[genes.duplicated()][0]} is named twice.")
    return mutations[name].transpose("patient", "gene")


def _blocks(matrix: xr.DataArray) -> da.Array:
    """CSR blocks that depend only on the shape."""
    values = without_gaps(matrix.data, np.uint8) if matrix.dtype.kind == "f" else matrix.data
    rows = min(rows_per_chunk(matrix.shape[1], 1), MAX_BLOCK_PATIENTS)
    return regrouped(sparse_blocks(values), rows)


def _flagged(
    mutated: sparse.csr_array, kinds: sparse.csr_array | None = None, counted: Array | None = None
) -> sparse.csr_array:
    ones = (mutated != 0).astype(np.uint8)
    if kinds is None:
        return ones * np.uint8(Alteration.OTHER_MUTATION)
    known = ones.multiply(kinds.astype(np.uint8))
    flags = known + (ones - (known != 0)) * np.uint8(Alteration.OTHER_MUTATION)
    if counted is not None:
        flags.data &= counted[flags.indices]
        flags.eliminate_zeros()
    return flags


def _ones(flags: da.Array, own: pd.Index, genes: pd.Index | None, kinds: int | None) -> da.Array:
    genes = own if genes is None else genes
    columns = None if genes.equals(own) else genes.get_indexer(own).astype(np.int32)
    return flags.map_blocks(
        _ones_of_block,
        ANY_KIND if kinds is None else int(kinds),
        len(genes),
        columns=None if columns is None else dask.delayed(columns, pure=True),
        chunks=(flags.chunks[0], (len(genes),)),
        meta=csr_meta(np.int8),
        dtype=np.int8,
    )


def _ones_of_block(
    flags: sparse.csr_array, kinds: int, n_genes: int, columns: Array | None
) -> sparse.csr_array:
    """`columns` gives each gene its place, or -1."""
    column = flags.indices if columns is None else columns[flags.indices]
    is_kept = (flags.data & kinds != 0) & (column >= 0)
    starts = np.cumulative_sum(is_kept, include_initial=True, dtype=np.int32)[flags.indptr]
    entries = np.ones(starts[-1], np.int8), column[is_kept].astype(np.int32), starts
    block = sparse.csr_array(entries, (flags.shape[0], n_genes))
    block.sort_indices()
    return block


def _row_counts(block: sparse.csr_array) -> Array:
    return np.diff(block.indptr).astype(np.int32)


def _product(membership: sparse.csc_array, block: sparse.csr_array) -> Array:
    return (membership.tocsr().astype(float) @ block).toarray()


def _in_any_copy(copies: Array) -> Array:
    """Repeats that share their memory are not gone through."""
    return (copies[: 1 if copies.strides[0] == 0 else None] == 1).any(axis=0, keepdims=True)
