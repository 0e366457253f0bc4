"""Codons that many patients share: hotspots, or else artefacts of calling."""

import numpy as np
from scipy import sparse
from scipy.special import betaln, expit

from distnet.arrays import Array
from distnet.omics.kernels.passengers import INFRAME, MISSENSE, log_sum

# Each class's carriers (gene, site). A site is a codon, or from `CODONS` on an allele without one.
Sites = list[sparse.csr_array]
CODONS = 2**16

# A codon's mutability is gamma, with one of these variances. Passengers then share a codon four
# times as often as by chance, as they do in exomes.
CODON_VARIANCES, CODON_WEIGHTS = np.array([2.0, 22.0]), np.array([0.95, 0.05])
HOT_SHARE = (0.7, 1.5)  # a hotspot's share of its gene's carriers is beta with these shapes
HOTSPOTS = 3  # in a driver


def hot_codons(sites: Sites) -> sparse.csr_array:
    """The carriers (gene, codon) of the classes that make hotspots."""
    return (sites[MISSENSE] + sites[INFRAME])[:, :CODONS]


def log_clustering(sites: sparse.csr_array, codons: Array) -> Array:
    """Each gene's log Bayes factor for one hotspot, from its carriers (gene, codon)."""
    n, is_shared = sites.sum(1), sites.data > 1
    gene, (tested,) = sites.tocoo().row[is_shared], np.nonzero(n > 1)
    ratio = _log_ratio(sites.data[is_shared], n[gene], codons[gene])
    total = np.bincount(gene, np.exp(np.minimum(ratio, 500)), len(n))[tested]
    # A gene's codons without a carrier are all alike, and so are those with one.
    hit = np.diff(sites.indptr)
    for k, alike in enumerate([np.maximum(codons - hit, 0), hit - np.bincount(gene, None, len(n))]):
        total = total + alike[tested] * np.exp(_log_ratio(k, n[tested], codons[tested]))
    log_factor = np.zeros(len(n))
    log_factor[tested] = np.log(total / codons[tested])
    return log_factor


def hotspot_chances(sites: sparse.csr_array, codons: Array) -> tuple[Array, ...]:
    """Each shared codon's gene, place, carriers and chance of being a hotspot if the gene drives.

    It is judged without the gene's commoner codons, beside which any other would seem rare.
    """
    entries = sites.tocoo()
    gene, count = entries.row, entries.data
    keys = gene.astype(np.int64) * (count.max(initial=0) + 1) + count
    order = np.argsort(keys)
    before = np.append(0, np.cumsum(count[order]))
    n = before[np.searchsorted(keys[order], keys, "right")] - before[sites.indptr[gene]]
    gene, codon, count, n = (x[count > 1] for x in (gene, entries.col, count, n))
    log_odds = _log_ratio(count, n, codons[gene]) + np.log(HOTSPOTS / codons[gene])
    return gene, codon, count, expit(log_odds)


def _log_ratio(k: Array | int, n: Array, codons: Array) -> Array:
    """Of the chances that a hotspot and an ordinary codon hold k of a gene's n carriers."""
    shape = 1 / CODON_VARIANCES[:, None]
    ordinary = _log_share(k, n, shape, shape * np.maximum(codons - 1, 1))
    return _log_share(k, n, *HOT_SHARE) - log_sum(ordinary + np.log(CODON_WEIGHTS)[:, None], 0)


def _log_share(k: Array | int, n: Array, a: Array | float, b: Array | float) -> Array:
    return betaln(a + k, b + n - k) - betaln(a, b)
