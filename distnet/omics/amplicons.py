"""Which genes stand for amplicons and long deletions, each of which is one event.

Tables of copy number seldom give positions, and their rows may come in any order. So a segment is
known by its genes going together from patient to patient.
"""

import numpy as np
import pandas as pd
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from distnet.arrays import Array
from distnet.omics.alterations import Alteration
from distnet.omics.coverage import distinct_rows, indicator

# Shares of one gene's carriers who carry another too.
NESTED = 0.9  # it is on the other's flank
ADJACENT = 0.8  # if that holds both ways, they are neighbours, and chains of those make a region
OVERLAPPING = 0.5  # within one region, it is a lesser peak of the same event
MAX_CHANCE = 0.001
_GENES_AT_ONCE = 512

# The textbook targets, which stand for their segment even where a neighbour is the peak.
TARGETS = {
    Alteration.AMPLIFICATION: """
        AKT2 AR CCND1 CCND2 CCND3 CCNE1 CDK4 CDK6 E2F3 EGFR ERBB2 FGFR1 FGFR2 FGFR3 IGF1R KRAS MCL1
        MDM2 MDM4 MET MITF MYC MYCL MYCN NKX2-1 PDGFRA PIK3CA SOX2 TERT YAP1""",
    Alteration.DEEP_DELETION: """
        APC ARID1A ATM BAP1 BRCA1 BRCA2 CDKN1B CDKN2A CHD1 FAT1 KDM6A KEAP1 MAP2K4 NF1 NF2 NKX3-1
        PTEN RB1 SMAD4 SMARCB1 STK11 TP53 VHL""",
}


def flanking(
    ones: sparse.csr_array,
    genes: pd.Index,
    kind: Alteration,
    n_mutations: Array,
    pattern: Array,
    is_measured: Array,
) -> Array:
    """Which genes only go along with a gene that comes before them.

    Targets come first, then the genes with most carriers, then those with most mutations. `ones` is
    (patient, gene) for one kind, and `is_measured` (pattern, gene).
    """
    n_carriers, is_target = ones.sum(axis=0), genes.isin(TARGETS[kind].split())
    order = np.lexsort((genes.argsort().argsort(), -n_mutations, -n_carriers, ~is_target))
    order = order[n_carriers[order] > 0]
    by_gene = ones.T.tocsr()
    # Most genes of a genome-wide table have exactly the carriers of their neighbour.
    is_repeat = pd.Index(distinct_rows(by_gene[order])[0]).duplicated() & ~is_target[order]
    is_flank = np.zeros(len(genes), bool)
    is_flank[order[is_repeat]], order = True, order[~is_repeat]
    if not len(order):
        return is_flank
    gene, other, share = _going_with(by_gene[order], pattern, is_measured[:, order])
    near = sparse.csr_array((share >= ADJACENT, (gene, other)), (len(order),) * 2)
    region = connected_components(near.multiply(near.T) > 0, directed=False)[1]
    is_lesser_peak = (region[gene] == region[other]) & ~is_target[order][gene]
    is_flank[order[gene[(other < gene) & (is_lesser_peak | (share >= NESTED))]]] = True
    return is_flank


def _going_with(ones: sparse.csr_array, pattern: Array, is_measured: Array) -> tuple[Array, ...]:
    """Pairs of rows of (gene, patient) that overlap beyond chance, and the first's share."""
    patterns = indicator(pattern, len(is_measured))
    n_carriers, gaps = ones.sum(axis=1), sparse.csr_array(~is_measured, dtype=float)
    frequency = np.minimum(1, n_carriers / np.maximum(1, patterns.sum(axis=1) @ is_measured))
    by_patient, found = ones.T.tocsr(), []
    for start in range(0, ones.shape[0], _GENES_AT_ONCE):
        part = ones[start : start + _GENES_AT_ONCE]
        both = (part @ by_patient).tocoo()
        gene, other, shared = start + both.row, both.col, both.data
        # Carriers in whom the other gene was not measured say nothing about the pair.
        among = n_carriers[gene] - (part @ patterns.T @ gaps).toarray()[both.row, other]
        pairs = np.stack([gene, other, shared, np.maximum(shared, among)])
        gene, other, shared, among = pairs[:, shared >= OVERLAPPING * among].astype(np.int32)
        is_unlikely = special.bdtrc(shared - 1, among, frequency[other]) < MAX_CHANCE
        found.append((gene[is_unlikely], other[is_unlikely], (shared / among)[is_unlikely]))
    return tuple(map(np.concatenate, zip(*found, strict=True)))
