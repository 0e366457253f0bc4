"""The one account of what was assayed in whom.

A patient's gene was assayed for a kind of alteration if the patient was `profiled` for that kind,
the gene is on each of the patient's panels for it, and the cell is not `unmeasured`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from distnet.arrays import Array
from distnet.omics.alterations import ANY_KIND, ASSAYS, FUSED, SMALL_VARIANT, Alteration

WHOLE_EXOME = "whole exome"  # as a panel's name: every gene, also one that no file names
# Variables that name a row of `assayed` for each patient, and the kinds that the row limits.
# Where a kind has no panel of its own, `panel` holds for it. A table's row has the table's genes.
PANELS = {
    "panel": SMALL_VARIANT,
    "copy_number_panel": int(Alteration.COPY_NUMBER),
    "fusion_panel": int(Alteration.FUSION),
}
TABLES = {"mutation_table": SMALL_VARIANT, "copy_number_table": int(Alteration.COPY_NUMBER)}

# Fewer patients with the same missing cells share a platform with others who lack about as many.
MIN_PLATFORM = 10


@dataclass(frozen=True)
class Coverage:
    """What each patient was assayed for. Patients who were assayed alike share a pattern."""

    pattern: Array  # (patient,)
    looked_for: Array  # (pattern, gene) flags
    profiled: Array  # (pattern,) flags
    is_exome: Array  # (pattern,) sequenced, and on no panel
    platform: Array  # (pattern,) within which patients may be compared
    needed: Array | None = None  # (gene,) flags, as `with_events` gives them

    @property
    def on_panel(self) -> Array:
        """Where anything was looked for: (pattern, gene)."""
        return self.looked_for > 0

    def assayed(self, kinds: int | Array | None = None) -> Array:
        """Where any of these kinds, which may differ by gene, would have shown: (pattern, gene).

        By default it is where a gene without an alteration is known to have none: by every assay
        that the gene needs, or else by sequencing, unless nobody was sequenced.
        """
        if kinds is None and self.needed is not None:
            is_met = [(self.needed & a == 0) | (self.looked_for & a > 0) for a in ASSAYS]
            return np.logical_and.reduce(is_met)
        if kinds is None:
            kinds = SMALL_VARIANT if (self.profiled & SMALL_VARIANT).any() else ANY_KIND
        return self.looked_for & np.asarray(kinds, np.uint8) > 0

    def sums(self, membership: sparse.sparray, kinds: int | Array | None = None) -> Array:
        """The product of `membership` (group, patient) and where genes were assayed."""
        by_pattern = membership @ indicator(self.pattern, len(self.profiled)).T
        return by_pattern @ self.assayed(kinds).astype(float)

    def group_sums(
        self,
        group: Array,
        n_groups: int,
        weights: Array | None = None,
        kinds: int | Array | None = None,
    ) -> Array:
        """Each group's assayed patients (group, gene), or their weights (term, group, gene)."""
        totals = self.sums(indicator(group, n_groups, weights), kinds)
        return totals.reshape(*np.asarray(weights).shape[:-1], n_groups, self.looked_for.shape[1])


def indicator(group: Array, n_groups: int, weights: Array | None = None) -> sparse.csr_array:
    """Each patient's weight in the row of its group, or in none for the group -1.

    Weights (term, patient) give one run of groups for each term.
    """
    terms = np.atleast_2d(np.ones(len(group)) if weights is None else weights)
    (members,) = np.nonzero(group >= 0)
    places, shape = (group[members], members), (n_groups, len(group))
    return sparse.vstack([sparse.csr_array((t[members], places), shape) for t in terms], "csr")


def panel_names(about: Mapping[str, Array]) -> dict[str, Array]:
    """Each patient's name in the `PANELS` and `TABLES` that a Dataset has; empty for none."""
    names: dict[str, Any] = {}
    for key in (*PANELS, *TABLES):
        otherwise = names.get("panel", "") if key in PANELS else ""
        if key in about:
            # Joining Datasets leaves NaN or 0 where one of them lacks the variable.
            codes, distinct = pd.factorize(np.asarray(about[key], object))
            text = np.array([n if isinstance(n, str) else "" for n in (*distinct, "")], object)
            names[key] = np.where((text != "")[codes], text[codes], otherwise)
        elif key in PANELS and "panel" in names:
            names[key] = otherwise
    return names


def distinct_rows(block: sparse.csr_array) -> tuple[Array, sparse.csr_array]:
    """Each row's place among the distinct rows of whole numbers, and those."""
    weights = np.random.default_rng(0).integers(2**64, size=block.shape[1], dtype=np.uint64)
    _, first, place = np.unique(block.astype(np.uint64) @ weights, True, True)
    return place, block[first]


def coverage_from(
    n_patients: int,
    own: pd.Index,
    genes: pd.Index,
    panels: list[str],
    *unmeasured: tuple[Array, sparse.csr_array],
    **about: Array,
) -> Coverage:
    """The `Coverage` of `genes`, from the values of a Dataset whose genes are `own`.

    `unmeasured` has the `distinct_rows` of each block. A panel without a row covers every gene.
    """
    profiled = np.broadcast_to(np.nan_to_num(about.get("profiled", 0)).astype(np.uint8), n_patients)
    profiled = np.where(profiled > 0, profiled, SMALL_VARIANT) * about.get("is_listed", True)
    names, columns = panel_names(about), own.get_indexer(genes)
    gap, gaps = _gaps(unmeasured, (n_patients, len(own)))
    declared = _combined(profiled, *names.values())
    pattern = _combined(declared, gap)
    _, first, sizes = np.unique(pattern, return_index=True, return_counts=True)
    n_gaps = np.diff(gaps.indptr)[gap[first]]
    kind_of_gaps = np.where(sizes >= MIN_PLATFORM, -gap[first] - 1, np.frexp(n_gaps)[1])
    platform = _combined(declared[first], kind_of_gaps)

    looked_for = np.repeat(profiled[first, None], len(genes), axis=1)
    is_exome = profiled[first] & SMALL_VARIANT > 0
    defined, listed = _definitions(panels, about.get("assayed", np.zeros((0, len(own)))))
    for key, name in names.items():
        kinds, row = (PANELS | TABLES)[key], defined.get_indexer(name[first])
        is_on = _on_panels(listed, own, genes, kinds)
        looked_for[row >= 0] &= ~(np.uint8(kinds) * ~is_on[row[row >= 0]])
        if kinds == SMALL_VARIANT:
            is_exome &= np.array([not n or WHOLE_EXOME in n for n in name[first]], bool)
    if gaps.nnz:
        looked_for &= ~_at(gaps[gap[first]].toarray(), columns)
    needed = None
    if "needed" in about:
        needed = np.where(columns >= 0, about["needed"][columns], SMALL_VARIANT).astype(np.uint8)
    return Coverage(pattern, looked_for, profiled[first], is_exome, platform, needed)


def _definitions(panels: list[str], assayed: Array) -> tuple[pd.Index, Array]:
    """The panels that limit what is seen, and their genes."""
    limits = np.array([WHOLE_EXOME not in name for name in panels], bool)
    return pd.Index(panels, dtype=object)[limits], assayed[limits] == 1


def _combined(*columns: Array) -> Array:
    """One number for each distinct combination, whatever the order of the patients."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        own, distinct = pd.factorize(column, sort=True)
        if len(distinct) > 1:
            codes = pd.factorize(codes * len(distinct) + own, sort=True)[0]
    return codes.astype(np.int32)


def _gaps(
    blocks: Sequence[tuple[Array, sparse.csr_array]], shape: tuple[int, int]
) -> tuple[Array, sparse.csr_array]:
    if not blocks:
        return np.zeros(shape[0], np.int32), sparse.csr_array((1, shape[1]), dtype=np.uint8)
    place, rows = distinct_rows(sparse.vstack([rows for _, rows in blocks], "csr"))
    starts = np.cumsum([0, *(own.shape[0] for _, own in blocks)])
    return np.concatenate([place[at + s] for (at, _), s in zip(blocks, starts, strict=False)]), rows


def _on_panels(listed: Array, own: pd.Index, genes: pd.Index, kinds: int) -> Array:
    """(panel, gene). A panel finds a fusion by either of its partners."""
    is_on = _at(listed, own.get_indexer(genes))
    if kinds == Alteration.FUSION and len(listed):
        for column in np.flatnonzero(genes.astype(str).str.contains(FUSED)):
            is_on[:, column] |= _at(listed, own.get_indexer(genes[column].split(FUSED))).any(1)
    return is_on


def _at(values: Array, columns: Array) -> Array:
    """These columns, with zeros for the column -1."""
    return np.pad(values, ((0, 0), (0, 1)))[:, columns]
