"""Alterations as a file lists them, before its samples become patients."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from distnet.arrays import Array
from distnet.data.alterations import Effect
from distnet.formats.account import Account
from distnet.formats.labels import Coded, as_arrow, as_index
from distnet.formats.tables import Piece, Table
from distnet.formats.words import may_need_rewriting, rewritings

ROWS_AT_ONCE = 5_000_000
# Numbered names, since a comma also stands in the names of people.
_SEVERAL_SAMPLES = r"^[^,;\d]*\d[^,;]*([,;][^,;\d]*\d[^,;]*)+$"


@dataclass(frozen=True)
class Calls:
    """Call i is of `kind[i]`, in `genes[gene[i]]` of `samples[sample[i]]`.

    `samples` has all that were assayed, with or without a call. A silent variant is a call of kind
    0, which alters nothing. What a file does not have is None, and costs nothing.
    """

    samples: pa.Array
    genes: pa.Array
    sample: Array
    gene: Array
    kind: Array  # bits of `Alteration`
    unknown_classes: Counter[str] = field(default_factory=Counter)
    effect: Array | None = None  # each call's `Effect`
    codon: Array | None = None  # each call's place in the protein, from 1; or 0
    allele: Coded | None = None  # each call's name within its gene, such as R175H; or empty
    patients: pa.Array | None = None  # each sample's patient by the file's own column; or empty
    unmeasured: Array | None = None  # for each sample, a frozenset of the genes without a value

    @classmethod
    def of(
        cls,
        samples: Coded,
        genes: Coded,
        kind: Array,
        *,
        effect: Array | None = None,
        codon: Array | None = None,
        allele: Coded | None = None,
        patients: Coded | None = None,
    ) -> Self:
        """The rows that have a `kind` or are silent. Every argument has a value for each row.

        A cell that names several samples gives a call for each.
        """
        rows = np.flatnonzero(kind if effect is None else (kind > 0) | (effect == Effect.SILENT))
        calls = cls(samples.words, genes.words, samples.codes, genes.codes, kind)
        calls = replace(calls, effect=effect, codon=codon, allele=allele)
        if patients is not None:
            is_named = ~patients.matches("^$")
            owner = np.full(len(samples.words), len(patients.words))
            owner[samples.codes[is_named]] = patients.codes[is_named]
            names = pa.concat_arrays([patients.words, as_arrow([""])])
            calls = replace(calls, patients=names.take(owner))
        elif _holds(samples.words, b",;"):
            samples, at = samples.take(rows).split(_samples_in)
            return replace(calls.where(rows[at]), samples=samples.words, sample=samples.codes)
        return calls.where(rows)

    @classmethod
    def of_samples(cls, samples: Iterable[str]) -> Self:
        nothing = np.zeros(0, np.uint8)
        return cls(as_arrow(list(samples)), as_arrow([]), nothing, nothing, nothing)

    @classmethod
    def united(cls, parts: Sequence[Self]) -> Self:
        """Only the samples, genes and kinds of several parts."""
        samples, sample_at = shared_codes([part.samples for part in parts])
        genes, gene_at = shared_codes([part.genes for part in parts])
        return cls(
            samples,
            genes,
            np.concatenate([at[part.sample] for at, part in zip(sample_at, parts, strict=True)]),
            np.concatenate([at[part.gene] for at, part in zip(gene_at, parts, strict=True)]),
            np.concatenate([part.kind for part in parts]),
        )

    def where(self, keep: Any) -> Self:
        """Some of the calls, and only the genes that those have."""
        gene = self.gene[keep]
        is_used = np.bincount(gene, minlength=len(self.genes)) > 0
        place: Array = (np.cumsum(is_used) - is_used).astype(np.min_scalar_type(len(self.genes)))
        return replace(
            self,
            genes=self.genes.filter(is_used),
            sample=self.sample[keep],
            gene=place[gene],
            kind=self.kind[keep],
            effect=None if self.effect is None else self.effect[keep],
            codon=None if self.codon is None else self.codon[keep],
            allele=None if self.allele is None else self.allele.take(keep),
        )

    def with_unknown(self, sample: Array, gene: Array) -> Self:
        """With the cells of a matrix that hold no value, as places in `samples` and `genes`."""
        if not len(sample):
            return self
        gaps = np.zeros((len(self.samples), len(self.genes)), bool)
        gaps[sample, gene] = True
        names = self.genes.to_numpy(zero_copy_only=False)
        _, first, pattern = np.unique(np.packbits(gaps, 1), True, True, axis=0)
        sets = np.fromiter((frozenset(names[gaps[row]]) for row in first), object)
        return replace(self, unmeasured=sets[pattern])


def with_single_genes(parts: list[Calls], known: set[str] | None, account: Account) -> list[Calls]:
    """A call for each gene that a cell names. The parts are judged together, as one file."""
    names, gene_at = shared_codes([part.genes for part in parts])
    if not may_need_rewriting(names):
        return parts
    n_calls = np.zeros(len(names), int)
    for part, at in zip(parts, gene_at, strict=True):
        np.add.at(n_calls, at, np.bincount(part.gene, minlength=len(at)))
    words = names.to_numpy(zero_copy_only=False)
    genes_of = rewritings(words, n_calls, account, "alterations", known or ())
    is_rewritten = as_index(words).isin(genes_of)

    def split(part: Calls) -> Calls:
        genes, at = Coded(part.genes, part.gene).split(lambda name: genes_of.get(name, [name]))
        return replace(part.where(at), genes=genes.words, gene=genes.codes)

    return [split(p) if is_rewritten[at].any() else p for p, at in zip(parts, gene_at, strict=True)]


def shared_codes(names: Sequence[pa.Array]) -> tuple[pa.Array, list[Array]]:
    """The distinct names of several lists, and where each list's names are among them."""
    coded = Coded.of(names)
    return coded.words, np.split(coded.codes, np.cumsum([len(part) for part in names])[:-1])


def coded_rows(
    table: Table, required: Sequence[int], optional: Sequence[int] = (), piece: Piece | None = None
) -> Iterator[dict[int, Coded]]:
    """Some columns of a table, millions of rows at a time. A row may end before the `optional`."""
    held: dict[int, list[pa.Array]] = {column: [] for column in (*required, *optional)}
    n_held = 0
    for rows in table.rows(piece):
        for column, parts in held.items():
            parts.append(rows.text(column, optional=column not in required))
        if (n_held := n_held + len(rows)) >= ROWS_AT_ONCE:
            yield {column: Coded.of(parts) for column, parts in held.items()}
            held, n_held = {column: [] for column in held}, 0
    if n_held:
        yield {column: Coded.of(parts) for column, parts in held.items()}


def _samples_in(cell: str) -> list[str]:
    return re.split(" *[,;] *", cell) if re.match(_SEVERAL_SAMPLES, cell) else [cell]


def _holds(words: pa.Array, marks: bytes) -> bool:
    """Whether any word has one of these characters. A million patients are too many for a regex."""
    text = bytes(words.buffers()[2] or b"")
    return any(mark in text for mark in marks)
