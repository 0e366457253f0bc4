"""Each variant's class, place in the protein and allele.

A cohort holds them in `variants` (patient), as one text for each patient. That needs no more room
than the variants do, and goes wherever the patient goes. It has a line for each variant that
`alteration` does not tell in full, silent ones included.
"""

from dataclasses import dataclass

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr
from dask.delayed import Delayed
from scipy import sparse

from distnet.arrays import Array
from distnet.compute.lazy import delayed_blocks, spans_of, whole
from distnet.omics.alterations import EFFECT_WORDS, VARIANT_FIELDS, Alteration, Effect
from distnet.omics.mutations import alterations

# What a flag says of a variant that has no line of its own.
_EFFECT_OF = {
    Alteration.MISSENSE: Effect.MISSENSE,
    Alteration.TRUNCATING: Effect.NONSENSE,
    Alteration.SPLICE: Effect.SPLICE,
    Alteration.INFRAME: Effect.INFRAME,
    Alteration.OTHER_MUTATION: Effect.UNKNOWN,
}
_FLAGS = {effect: flag for flag, effect in _EFFECT_OF.items()}
_FLAGS[Effect.FRAMESHIFT] = Alteration.TRUNCATING
_FLAG_OF = np.array([_FLAGS.get(e, Alteration.OTHER_MUTATION) for e in Effect], np.uint8)


@dataclass(frozen=True)
class Variants:
    """The small variants of one block of patients, in no particular order."""

    row: Array  # within the block
    gene: Array
    effect: Array
    codon: Array  # or 0
    allele: pa.Array  # such as R175H; or empty


def variants(mutations: xr.Dataset, genes: pd.Index | None = None) -> list[Delayed]:
    """The `Variants` of each block of `alterations`, as far as the file described them. Lazy.

    Parameters
    ----------
    mutations
        As `read_mutations` returns them.
    genes
        The genes to give, by their places here, instead of the Dataset's. A gene with only silent
        variants is not among the Dataset's.

    Returns
    -------
    One task for each block. Every small variant in `mutated` is there, and the silent ones.
    """
    flags, own = alterations(mutations), mutations.indexes["gene"]
    labels = whole((own, own if genes is None else genes))
    texts: list[Delayed | None] = [None] * flags.npartitions
    if "variants" in mutations:
        text = mutations["variants"].data
        if isinstance(text, da.Array):
            texts = [*delayed_blocks(text.rechunk(flags.chunks[:1], method="tasks"))]
        else:
            texts = [whole(text[rows]) for rows in spans_of(flags, 0)]
    blocks = zip(delayed_blocks(flags), texts, strict=True)
    return [dask.delayed(_variants)(block, text, labels) for block, text in blocks]


def variant_table(mutations: xr.Dataset, genes: pd.Index) -> Delayed:
    """The variants that alter some genes, as a table. Lazy.

    Parameters
    ----------
    mutations
        As `read_mutations` returns them.
    genes
        The genes to list.

    Returns
    -------
    Delayed
        A task that gives a DataFrame of patient, gene, effect (a word), codon (or 0) and allele.
    """
    genes, starts = pd.Index(genes), [rows.start for rows in spans_of(alterations(mutations), 0)]
    patients = mutations.indexes["patient"]
    return dask.delayed(_table)(patients, genes, starts, *variants(mutations, genes))


def _variants(
    flags: sparse.csr_array, text: Array | None, labels: tuple[pd.Index, pd.Index]
) -> Variants:
    """The lines that agree with the flags, since users may cut those, and then the other flags."""
    own, genes = labels
    cells = flags.sorted_indices().tocoo()
    row, (names, name), effect, codon, allele = _parsed([] if text is None else text)
    column = own.get_indexer(names)[name]
    keys = np.append(cells.row.astype(np.int64) * len(own) + cells.col, np.iinfo(np.int64).max)
    at = np.searchsorted(keys, row * len(own) + column)
    is_cell = (column >= 0) & (keys[at] == row * len(own) + column)
    untold = np.append(cells.data, np.uint8(0))
    is_kept = is_cell & (untold[at] & (_FLAG_OF[effect] | Alteration.OTHER_MUTATION.value) > 0)
    np.bitwise_and.at(untold, at[is_kept], ~_FLAG_OF[effect[is_kept]])
    gene, place = genes.get_indexer(names)[name], genes.get_indexer(own)[cells.col]
    is_kept = (is_kept | (effect == Effect.SILENT)) & (gene >= 0)
    parts = [(row[is_kept], gene[is_kept], effect[is_kept], codon[is_kept])]
    for flag, plain in _EFFECT_OF.items():
        (rest,) = np.nonzero((untold[:-1] & flag.value > 0) & (place >= 0))
        filled = np.full(len(rest), plain, np.uint8), np.zeros(len(rest), np.int32)
        parts.append((cells.row[rest], place[rest], *filled))
    row, gene, effect, codon = map(np.concatenate, zip(*parts, strict=True))
    unnamed = pa.repeat("", len(row) - np.count_nonzero(is_kept))
    return Variants(row, gene, effect, codon, pa.concat_arrays([allele.filter(is_kept), unnamed]))


def _parsed(text: Array | list[str]) -> tuple[Array, tuple[Array, Array], Array, Array, pa.Array]:
    """Each line's row, gene (as names and places among them), effect, codon and allele."""
    texts = pa.array([own if isinstance(own, str) else "" for own in text], pa.string())
    lines = pc.split_pattern(texts, "\n")
    is_filled = pc.not_equal(lines.values, "")
    fields = pc.split_pattern(lines.values.filter(is_filled), "\t")
    gene, effect, codon, allele = (pc.list_element(fields, i) for i in range(len(VARIANT_FIELDS)))
    gene = gene.dictionary_encode()
    return (
        lines.value_parent_indices().filter(is_filled).to_numpy().astype(np.int64),
        (gene.dictionary.to_numpy(zero_copy_only=False), gene.indices.to_numpy()),
        pc.index_in(effect, pa.array(EFFECT_WORDS)).to_numpy().astype(np.uint8),
        codon.cast(pa.int32()).to_numpy(),
        allele,
    )


def _table(
    patients: pd.Index, genes: pd.Index, starts: list[int], *blocks: Variants
) -> pd.DataFrame:
    parts = [
        pd.DataFrame(
            {
                "patient": patients[start + block.row],
                "gene": genes[block.gene],
                "effect": np.array(EFFECT_WORDS, object)[block.effect],
                "codon": block.codon,
                "allele": block.allele.to_numpy(zero_copy_only=False),
            }
        )[block.effect != Effect.SILENT]
        for start, block in zip(starts, blocks, strict=True)
    ]
    return pd.concat(parts).sort_values(list(parts[0].columns), ignore_index=True)
