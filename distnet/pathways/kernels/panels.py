"""How the membership matrix V (genes × sets) is laid out for the kernels.

Sets lie side by side in panels, each one cache line across. A panel has a row only for the genes
that may enter one of its sets: all of them as published, about a tenth by default. A zero in V
marks a gene that may not enter that set, and stays zero.

As published, most of V falls by a hundred orders of magnitude within a dozen iterations. Rows that
have faded so add nothing to any sum, and the kernels go through a list of the others.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from distnet import simd
from distnet.arrays import Array
from distnet.jit import kernel

ROWS_AT_ONCE = 4
GROUPS_AT_ONCE = 4


class Panels(NamedTuple):
    """The rows of all panels, end to end. Each ends with a zero row for one gene too many."""

    start: Array  # (panel + 1,) first row of each panel
    gene: Array  # (row,)
    prior_row: Array  # (row,) its row of `prior`, whose first row is zero
    prior: Array  # (row with a member + 1, width) V0


class Rows(NamedTuple):
    """Some rows of each panel, in order, padded with its zero row to whole `ROWS_AT_ONCE`."""

    start: Array  # (panel + 1,)
    row: Array
    gene: Array


def width(dtype: DTypeLike) -> int:
    """How many sets a panel holds."""
    return simd.LINE_BYTES // np.dtype(dtype).itemsize


def aligned(array: Array) -> Array:
    """A copy in C order that begins on a cache line."""
    copy = simd.aligned_zeros(array.shape, array.dtype)
    copy[...] = array
    return copy


def lay_out(
    prior: sparse.csr_array, allowed: sparse.csr_array | None, floor: float, dtype: DTypeLike
) -> tuple[Panels, Array]:
    """The panels of V0 (set, gene), and V = max(V0, floor) where `allowed` (None: anywhere)."""
    (n_sets, n_genes), n_columns = prior.shape, width(dtype)
    spans = [slice(first, first + n_columns) for first in range(0, n_sets, n_columns)]
    genes = [
        np.arange(n_genes) if allowed is None else np.unique(allowed[span].indices)
        for span in spans
    ]
    start = np.cumsum([0, *(len(rows) + 1 for rows in genes)])
    gene, values = (
        np.full(start[-1], n_genes, np.uint32),
        simd.aligned_zeros((start[-1], n_columns), dtype),
    )
    for span, first, rows in zip(spans, start, genes, strict=False):
        panel = values[first : first + len(rows), : len(range(n_sets)[span])]
        panel[:] = floor if allowed is None else floor * allowed[span].toarray().T[rows]
        gene[first : first + len(rows)] = rows

    members = prior.tocoo()
    panel_of_row = np.repeat(np.arange(len(spans)), np.diff(start))
    row = np.searchsorted(
        panel_of_row * (n_genes + 1) + gene,
        members.row.astype(np.int64) // n_columns * (n_genes + 1) + members.col,
    )
    values[row, members.row % n_columns] = np.maximum(members.data, floor)
    member_rows, position = np.unique(row, return_inverse=True)
    prior_row = np.zeros(len(gene), np.uint32)
    prior_row[member_rows] = np.arange(1, len(member_rows) + 1)
    packed = np.zeros((len(member_rows) + 1, n_columns), dtype)
    packed[position + 1, members.row % n_columns] = members.data
    return Panels(start, gene, prior_row, packed), values


def peaks(v: Array) -> Array:
    """The largest entry of each row."""
    out = np.empty(len(v), v.dtype)
    _find_peaks(v, out)
    return out


@kernel
def _find_peaks(v: Array, out: Array) -> None:
    for row in range(len(v)):
        out[row] = simd.largest(simd.load_line(v, (row, 0)))


def rows_above(floor: float, panels: Panels, peak: Array) -> Rows:
    """The rows that hold a member, or whose `peak` is above `floor`."""
    most = len(peak) + ROWS_AT_ONCE * len(panels.start)
    rows = Rows(np.zeros(len(panels.start), np.int64), *np.empty((2, most), np.uint32))
    _list_rows(panels, (peak > floor) | (panels.prior_row > 0), rows)
    return Rows(rows.start, rows.row[: rows.start[-1]], rows.gene[: rows.start[-1]])


@kernel
def _list_rows(panels: Panels, is_wanted: Array, out: Rows) -> None:
    n = 0
    for panel in range(len(panels.start) - 1):
        last = panels.start[panel + 1] - 1
        for row in range(np.uint64(panels.start[panel]), np.uint64(last)):
            out.row[np.uint64(n)], out.gene[np.uint64(n)] = row, panels.gene[row]
            n += is_wanted[row]
        while n % ROWS_AT_ONCE:
            out.row[n], out.gene[n] = last, panels.gene[last]
            n += 1
        out.start[panel + 1] = n


def unpack(start: Array, gene: Array, values: Array, n_genes: int, n_sets: int) -> Array:
    """Rows of the panels as an ordinary (gene, set) matrix."""
    n_panels = len(start) - 1
    dense = np.zeros((n_genes + 1, n_panels, values.shape[1]), values.dtype)
    dense[gene, np.repeat(np.arange(n_panels), np.diff(start))] = values
    return dense.reshape(n_genes + 1, -1)[:n_genes, :n_sets]


def by_gene(matrix: Array, dtype: DTypeLike) -> Array:
    """A (group, gene) matrix as the kernels read it: transposed, and padded both ways."""
    n_groups, n_genes = matrix.shape
    padded = np.zeros((n_genes + 1, simd.padded(n_groups, width(dtype) // 2)), dtype)
    padded[:n_genes, :n_groups] = matrix.T
    return padded


def by_panel(matrix: Array, dtype: DTypeLike) -> Array:
    """A (group, set) matrix as (panel, group, set in the panel), padded."""
    (n_groups, n_sets), n_columns = matrix.shape, width(dtype)
    shape = simd.padded(n_groups, n_columns // 2), simd.padded(n_sets, n_columns)
    padded = np.zeros(shape, dtype)
    padded[:n_groups, :n_sets] = matrix
    return aligned(padded.reshape(shape[0], -1, n_columns).swapaxes(0, 1))
