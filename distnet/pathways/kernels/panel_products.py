"""The three matrix products of the updates, over some `Rows` of the panels.

Each keeps a tile of its result in registers. `x` is any (gene, group) matrix from `by_gene`, and
`h` a (panel, group, set) matrix from `by_panel`.
"""

from typing import Any

import numpy as np

from distnet.arrays import Array
from distnet.jit import inlined, kernel
from distnet.pathways.kernels.panels import GROUPS_AT_ONCE, ROWS_AT_ONCE, Rows, aligned
from distnet.simd import aligned_zeros, fma, lanes, load_half_line, load_line, splat, store

ROWS_IN_CACHE = 64


def project(x: Array, rows: Rows, v: Array) -> Array:
    """XᵀV, as (group, set)."""
    out = aligned_zeros((x.shape[1], len(rows.start) - 1, v.shape[1]), v.dtype)
    _project(x, rows, v, out)
    return out.reshape(len(out), -1)


def reconstruct(rows: Rows, v: Array, h: Array, n_genes: int) -> Array:
    """VHᵀ, in the shape that `by_gene` gives."""
    out = aligned_zeros((n_genes + 1, h.shape[1]), v.dtype)
    _reconstruct(rows, v, aligned(h.swapaxes(1, 2)), out)
    return out


@inlined
def expand(x: Array, h: Array, panel: int, gene: Array, first: int, last: int, out: Array) -> None:
    """XH for these genes and one panel, into the first rows of `out`."""
    for i in range(first, last, ROWS_AT_ONCE):
        j0, j1, j2, j3 = gene[i], gene[i + 1], gene[i + 2], gene[i + 3]
        p0 = p1 = p2 = p3 = splat(load_line(out, (0, 0)), 0)
        for c in range(x.shape[1]):
            hc = load_line(h, (panel, c, 0))
            p0, p1 = _add(p0, x, j0, c, hc), _add(p1, x, j1, c, hc)
            p2, p3 = _add(p2, x, j2, c, hc), _add(p3, x, j3, c, hc)
        store(out, (i - first, 0), p0)
        store(out, (i - first + 1, 0), p1)
        store(out, (i - first + 2, 0), p2)
        store(out, (i - first + 3, 0), p3)


@inlined
def _add(total: Any, x: Array, row: int, column: int, vector: Any) -> Any:
    """total + x[row, column] · vector."""
    return fma(splat(vector, x[row, np.uint64(column)]), vector, total)


@kernel
def _project(x: Array, rows: Rows, v: Array, out: Array) -> None:
    for panel in range(len(rows.start) - 1):
        end = rows.start[panel + 1]
        for first in range(rows.start[panel], end, ROWS_IN_CACHE):
            for c in range(0, x.shape[1], GROUPS_AT_ONCE):
                p0 = p1 = p2 = p3 = splat(load_line(v, (0, 0)), 0)
                for i in range(np.uint64(first), np.uint64(min(first + ROWS_IN_CACHE, end))):
                    j, vj = rows.gene[i], load_line(v, (rows.row[i], 0))
                    p0, p1 = _add(p0, x, j, c, vj), _add(p1, x, j, c + 1, vj)
                    p2, p3 = _add(p2, x, j, c + 2, vj), _add(p3, x, j, c + 3, vj)
                store(out, (c, panel, 0), load_line(out, (c, panel, 0)) + p0)
                store(out, (c + 1, panel, 0), load_line(out, (c + 1, panel, 0)) + p1)
                store(out, (c + 2, panel, 0), load_line(out, (c + 2, panel, 0)) + p2)
                store(out, (c + 3, panel, 0), load_line(out, (c + 3, panel, 0)) + p3)


@kernel
def _reconstruct(rows: Rows, v: Array, ht: Array, out: Array) -> None:
    gene, row, step = rows.gene, rows.row, lanes(load_half_line(out, (0, 0)))
    for panel in range(len(ht)):
        for i in range(rows.start[panel], rows.start[panel + 1], ROWS_AT_ONCE):
            j0, j1, j2, j3 = gene[i], gene[i + 1], gene[i + 2], gene[i + 3]
            r0, r1, r2, r3 = row[i], row[i + 1], row[i + 2], row[i + 3]
            for c in range(0, out.shape[1], step):
                p0, p1 = load_half_line(out, (j0, c)), load_half_line(out, (j1, c))
                p2, p3 = load_half_line(out, (j2, c)), load_half_line(out, (j3, c))
                for s in range(2 * step):
                    hs = load_half_line(ht, (panel, s, c))
                    p0, p1 = _add(p0, v, r0, s, hs), _add(p1, v, r1, s, hs)
                    p2, p3 = _add(p2, v, r2, s, hs), _add(p3, v, r3, s, hs)
                store(out, (j0, c), p0)
                store(out, (j1, c), p1)
                store(out, (j2, c), p2)
                store(out, (j3, c), p3)
