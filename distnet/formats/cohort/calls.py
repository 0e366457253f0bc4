"""Alterations as a file lists them, before its samples become patients."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from distnet.arrays import Array
from distnet.formats.labels import Coded, as_arrow
from distnet.omics.alterations import Effect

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
        elif holds(samples.words, b",;"):
            samples, at = samples.take(rows).split(_samples_in)
            return replace(calls.where(rows[at]), samples=samples.words, sample=samples.codes)
        return calls.where(rows)

    @classmethod
    def of_samples(cls, samples: Iterable[str]) -> Self:
        nothing = np.zeros(0, np.uint8)
        return cls(as_arrow(list(samples)), as_arrow([]), nothing, nothing, nothing)

    def owners(self) -> list[tuple[str, str]]:
        """Each sample whose patient the file names, with that patient."""
        if self.patients is None:
            return []
        pairs = zip(self.samples.to_pylist(), self.patients.to_pylist(), strict=True)
        return [pair for pair in pairs if all(pair)]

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


def shared_codes(names: Sequence[pa.Array]) -> tuple[pa.Array, list[Array]]:
    """The distinct names of several lists, and where each list's names are among them."""
    coded = Coded.of(names)
    return coded.words, np.split(coded.codes, np.cumsum(list(map(len, names)), dtype=int))[:-1]


def _samples_in(cell: str) -> list[str]:
    return re.split(" *[,;] *", cell) if re.match(_SEVERAL_SAMPLES, cell) else [cell]


def holds(words: pa.Array, marks: bytes) -> bool:
    """Whether any word has one of these characters. A million patients are too many for a regex."""
    text = bytes(words.buffers()[2] or b"")
    return any(mark in text for mark in marks)
