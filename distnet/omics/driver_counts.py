"""The one reduction over patients, after which finding drivers costs no more for more of them."""

from typing import Any, NamedTuple, Self

import dask
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from distnet.arrays import Array
from distnet.compute.lazy import delayed_blocks, spans_of, whole
from distnet.compute.steps import compute
from distnet.omics.alterations import ANY_KIND, SMALL_VARIANT, Alteration, Effect
from distnet.omics.coverage import Coverage, indicator
from distnet.omics.kernels import passengers
from distnet.omics.kernels.passengers import Tally
from distnet.omics.kernels.positions import CODONS, Sites
from distnet.omics.mutations import QUIET_BLOCKS, alterations, has_events, lazy_coverage
from distnet.omics.variants import Variants, variants

EVENTS = (int(Alteration.AMPLIFICATION), int(Alteration.DEEP_DELETION), int(Alteration.FUSION))
ASSAYED = (SMALL_VARIANT, *EVENTS)
_CLASS_OF = {
    Effect.MISSENSE: passengers.MISSENSE,
    Effect.NONSENSE: passengers.NONSENSE,
    Effect.SPLICE: passengers.NONSENSE,
    Effect.FRAMESHIFT: passengers.FRAMESHIFT,
    Effect.INFRAME: passengers.INFRAME,
}
_CLASS = np.array([_CLASS_OF.get(effect, passengers.UNKNOWN) for effect in Effect])
_N_CLASSES = len(passengers.CLASSES)
_BINS = 20  # of burden: none, and then octaves
_SLOTS = 251  # for alleles without a codon, such as those of splice sites: few enough to stay small
_SITES = CODONS + _SLOTS + 1  # the last is for a variant of which nothing more is known
_FAN_IN = 8


class Counts(NamedTuple):
    """Sums over patients, which stop growing once every gene, class and site has been seen."""

    patients: sparse.csr_array  # (platform × bin, pattern)
    by_cell: sparse.csr_array  # (gene × class, platform × bin) carriers of small variants
    by_site: sparse.csr_array  # (gene × class, site)
    carriers: Array  # (ASSAYED, gene) among those assayed for that kind
    altered: Array  # (gene,) in any way, among those `assayed`
    assayed: Array  # (gene,) patients who had every assay that the gene needs
    trials: Array  # (EVENTS, gene)

    @classmethod
    def of(cls, mutations: xr.Dataset) -> tuple[Self, Coverage]:
        flags, coverage = alterations(mutations), lazy_coverage(mutations)
        blocks = zip(delayed_blocks(flags), variants(mutations), spans_of(flags, 0), strict=True)
        is_known = dask.delayed(Coverage.assayed)(coverage)
        parts = [dask.delayed(_counted)(*block, coverage, is_known) for block in blocks]
        while len(parts) > 1:
            batches = (parts[i : i + _FAN_IN] for i in range(0, len(parts), _FAN_IN))
            parts = [dask.delayed(_added)(*batch) for batch in batches]
        counted = whole(mutations["counted"].data) if has_events(mutations) else ANY_KIND
        label = "Finding drivers" if flags.npartitions > QUIET_BLOCKS else None
        sums, found, counted = compute(parts[0], coverage, counted, label=label)
        patients = np.bincount(found.pattern, minlength=len(found.profiled))
        # An amplicon is one trial, in the gene that stands for it.
        trials = [patients @ found.assayed(kind) * (counted & kind > 0) for kind in EVENTS]
        return cls._make([*sums, patients @ found.assayed(), np.array(trials)]), found

    def of_variants(self, coverage: Coverage, genes: Array) -> tuple[Tally, Sites]:
        """The small variants of these genes: their tally, and each class's (gene, site)."""
        rows = genes[:, None] * _N_CLASSES + passengers.CLASSES
        (cells,) = np.nonzero(self.patients.sum(1))
        entries, patients = self.by_cell[rows.ravel()][:, cells].tocoo(), self.patients[cells]
        trials = patients.astype(np.float32) @ coverage.assayed(SMALL_VARIANT)[:, genes]
        tally = Tally(
            entries.row // _N_CLASSES,
            entries.row % _N_CLASSES,
            entries.col,
            entries.data.astype(float),
            np.ascontiguousarray(trials.T),
            patients.sum(1),
            cells // _BINS,
        )
        return tally, [self.by_site[own] for own in rows.T]


def _counted(
    flags: sparse.csr_array, found: Variants, rows: slice, coverage: Coverage, is_known: Array
) -> list[Any]:
    pattern, n_genes = coverage.pattern[rows], flags.shape[1]
    pairs = flags.tocoo()
    seen = pairs.data & coverage.looked_for[pattern[pairs.row], pairs.col]
    burden = np.bincount(pairs.row[seen & SMALL_VARIANT > 0], minlength=len(pattern))
    cell = coverage.platform[pattern] * _BINS + np.frexp(burden)[1].clip(max=_BINS - 1)
    n_cells = (coverage.platform.max(initial=0) + 1) * _BINS

    is_kept = coverage.looked_for[pattern[found.row], found.gene] & SMALL_VARIANT > 0
    (kept,) = np.nonzero(is_kept & (found.effect != Effect.SILENT))
    change = found.gene[kept] * _N_CLASSES + _CLASS[found.effect[kept]]
    # A patient counts once for each gene and class, and once for each site.
    keys = np.sort((change * len(pattern) + found.row[kept]) * _SITES + _sites(found)[kept])
    keys, site = np.divmod(keys[np.diff(keys, prepend=-1) > 0], _SITES)
    change, row = np.divmod(keys, max(len(pattern), 1))
    is_first, is_placed = np.diff(keys, prepend=-1) > 0, site < _SITES - 1
    return [
        indicator(cell, n_cells) @ indicator(pattern, len(coverage.profiled)).T,
        _table(change[is_first], cell[row[is_first]], (n_genes * _N_CLASSES, n_cells)),
        _table(change[is_placed], site[is_placed], (n_genes * _N_CLASSES, _SITES)),
        np.array([np.bincount(pairs.col[seen & kind > 0], None, n_genes) for kind in ASSAYED]),
        np.bincount(pairs.col[is_known[pattern[pairs.row], pairs.col]], None, n_genes),
    ]


def _sites(found: Variants) -> Array:
    has_codon = (found.codon > 0) & (found.codon < CODONS)
    site, names = found.codon.astype(np.int64), found.allele.filter(~has_codon).dictionary_encode()
    words = names.dictionary.to_numpy(zero_copy_only=False)
    slot = np.where(words == "", _SLOTS, pd.util.hash_array(words, categorize=False) % _SLOTS)
    site[~has_codon] = CODONS + slot[names.indices.to_numpy()]
    return site


def _table(row: Array, column: Array, shape: tuple[int, int]) -> sparse.csr_array:
    places = row.astype(np.int32), column.astype(np.int32)
    return sparse.csr_array((np.ones(len(row), np.int32), places), shape)


def _added(*parts: list[Any]) -> list[Any]:
    return [sum(rest, first) for first, *rest in zip(*parts, strict=True)]
