"""From calls to the variables of a cohort."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from distnet.arrays import Array
from distnet.formats.cohort.calls import Calls, shared_codes
from distnet.formats.labels import Names, as_arrow
from distnet.formats.matrices.cells import from_blocks, waiting_on_disk
from distnet.omics.alterations import EFFECT_WORDS, SMALL_VARIANT, Effect
from distnet.store.chunks import sparse_rows_per_chunk

MAX_DENSE_BYTES = 32 * 2**20
MAX_HELD_VARIANTS = 200_000  # more would weigh on the graphs that carry them
# Where a file gives no more than one of these classes, `alteration` already says all.
_TOLD_BY_KIND = np.isin(
    list(Effect), [Effect.UNKNOWN, Effect.MISSENSE, Effect.SPLICE, Effect.INFRAME]
)


class AlteredCells:
    """The distinct cells of calls, found by sorting one number for each: row, column and kinds."""

    def __init__(self, parts: list[tuple[Calls, Array, Array]], shape: tuple[int, int]) -> None:
        """Each part has the row of each of its samples and the column of each gene, or -1."""
        self.shape, self._bits = shape, shape[1].bit_length()
        self._step = sparse_rows_per_chunk(shape[1])
        keys, n_filled = np.empty(sum(len(calls.kind) for calls, _, _ in parts), np.int64), 0
        while parts:  # which frees each in turn
            calls, row_at, column_at = parts.pop()
            own = (row_at.astype(np.int64) << self._bits + 8)[calls.sample]
            own |= (column_at.astype(np.int64) << 8)[calls.gene]
            own |= calls.kind
            if not (is_kept := (own >= 0) & (calls.kind > 0)).all():
                own = own[is_kept]
            keys[n_filled : n_filled + len(own)] = own
            n_filled += len(own)
        keys[:n_filled].sort()
        self._blocks = list(self._row_blocks(keys[:n_filled]))

    def count(self, kinds: int = 255) -> int:
        return sum(int(np.count_nonzero(block.data & np.uint8(kinds))) for block in self._blocks)

    def matrix(self, as_marks: bool) -> Any:
        """The kinds, or 1 for any."""
        return _matrix((block.sign() if as_marks else block for block in self._blocks), self.shape)

    def _row_blocks(self, ordered: Array) -> Iterator[sparse.csr_array]:
        (n_rows, n_columns), step = self.shape, self._step
        for start in range(0, n_rows, step):
            firsts = np.arange(start, min(start + step, n_rows) + 1) << self._bits
            keys = ordered[slice(*np.searchsorted(ordered, firsts[[0, -1]] << 8))]
            cells = keys >> 8
            distinct = np.flatnonzero(np.diff(cells, prepend=-1))
            kinds, cells = np.bitwise_or.reduceat(keys.astype(np.uint8), distinct), cells[distinct]
            columns = (cells & (2**self._bits - 1)).astype(np.int32)
            starts = np.searchsorted(cells, firsts).astype(np.int32)
            yield sparse.csr_array((kinds, columns, starts), (len(firsts) - 1, n_columns))


def unmeasured_cells(gaps: dict[int, Names], genes: pd.Index) -> Any:
    """The matrix `unmeasured`, from each patient's frozenset of genes without a value, by kinds."""
    parts = []
    for kinds, sets in gaps.items():
        pattern, distinct = pd.factorize(sets)
        columns = [np.sort(genes.get_indexer(list(own))) for own in distinct]
        starts = np.cumsum([0, *map(len, columns)])
        entries = np.full(starts[-1], kinds, np.uint8), np.concatenate(columns), starts
        parts.append((sparse.csr_array(entries, (len(distinct), len(genes))), pattern))
    shape, step = (len(parts[0][1]), len(genes)), sparse_rows_per_chunk(len(genes))
    spans = (slice(start, start + step) for start in range(0, shape[0], step))
    return _matrix((sum(rows[at[span]] for rows, at in parts) for span in spans), shape)


def variant_texts(parts: list[tuple[Calls, Array]], shape: tuple[int, int]) -> Any | None:
    """Each patient's `variants`; None if the files say no more than the kinds.

    Each part has the row of each of its samples, or -1. Even a small cohort's are lazy, since Dask
    cannot join NumPy's text to a large one's.
    """
    step, n_rows = sparse_rows_per_chunk(shape[1]), shape[0]
    starts, told = range(0, n_rows, step), []
    genes, gene_at = shared_codes([calls.genes for calls, _ in parts])
    rank = pc.rank(genes).to_numpy().astype(np.int64)
    for (calls, row_at), at in zip(parts, gene_at, strict=True):
        if len(own := _telling(calls, row_at)):
            block = (row_at // step).astype(np.min_scalar_type(len(starts)))[calls.sample[own]]
            ends = np.cumsum(np.bincount(block, minlength=len(starts)))
            by_block = np.split(own[np.argsort(block, kind="stable")], ends)
            # A quoted name may hold a tab or the end of a line.
            plain = replace(calls, genes=pc.replace_substring_regex(calls.genes, r"[\t\n]", " "))
            told.append((plain, row_at, rank[at], by_block))
    if not told:
        return None
    blocks = (
        _joined(
            [_lines(c, r, g, own[index]) for c, r, g, own in told], start, min(start + step, n_rows)
        )
        for index, start in enumerate(starts)
    )
    if sum(len(own) for *_, by_block in told for own in by_block) <= MAX_HELD_VARIANTS:
        held = [block.to_numpy(zero_copy_only=False) for block in blocks]
        return from_blocks(held, (n_rows,), step, object, sparse=False)
    return waiting_on_disk(blocks, (n_rows,), step, object)


def _matrix(blocks: Iterable[Any], shape: tuple[int, int]) -> Any:
    """A small matrix is plain NumPy, and a large one a dense view."""
    if shape[0] * shape[1] <= MAX_DENSE_BYTES:
        return sparse.vstack(list(blocks)).toarray()
    return waiting_on_disk(blocks, shape, sparse_rows_per_chunk(shape[1]), np.uint8)


def _telling(calls: Calls, row_at: Array) -> Array:
    """The small variants of which more is known than their kind."""
    tells = np.zeros(len(calls.kind), bool)
    if calls.effect is not None:
        tells = ~_TOLD_BY_KIND[calls.effect]
    if calls.codon is not None:
        tells |= calls.codon > 0
    if calls.allele is not None:
        tells |= np.asarray(pc.not_equal(calls.allele.words, ""))[calls.allele.codes]
    is_small = (calls.kind == 0) | (calls.kind & SMALL_VARIANT > 0)
    return np.flatnonzero(tells & is_small & (row_at >= 0)[calls.sample]).astype(np.uint32)


def _lines(calls: Calls, row_at: Array, gene_rank: Array, own: Array) -> tuple[Array, pa.Array]:
    """Some calls as lines, and for each a number that sorts by row and gene."""
    gene = calls.gene[own]
    lines = pc.binary_join_element_wise(
        calls.genes.take(gene),
        as_arrow(EFFECT_WORDS).take(own * 0 if calls.effect is None else calls.effect[own]),
        "0" if calls.codon is None else pa.array(calls.codon[own]).cast(pa.string()),
        "" if calls.allele is None else calls.allele.take(own).cells,
        "\t",
    )
    return row_at[calls.sample[own]].astype(np.int64) << 32 | gene_rank[gene], lines


def _joined(parts: list[tuple[Array, pa.Array]], start: int, stop: int) -> pa.Array:
    """The distinct lines of each of these rows, sorted so that a file's order changes nothing."""
    keys, lines = np.concatenate([p[0] for p in parts]), pa.concat_arrays([p[1] for p in parts])
    keys = keys[order := np.argsort(keys)]
    # Only the few variants that share a cell are compared as text.
    (later,) = np.nonzero(np.diff(keys, prepend=-1) == 0)
    tied = np.union1d(later, later - 1)
    ties = pa.table({"key": keys[tied], "line": lines.take(order[tied])})
    order[tied] = order[tied][pc.sort_indices(ties, [(n, "ascending") for n in ties.column_names])]
    repeats = later[np.asarray(pc.equal(lines.take(order[later]), lines.take(order[later - 1])))]
    firsts = np.searchsorted(np.delete(keys, repeats) >> 32, np.arange(start, stop + 1))
    rows = pa.ListArray.from_arrays(firsts.astype(np.int32), lines.take(np.delete(order, repeats)))
    return pc.binary_join(rows, "\n")
