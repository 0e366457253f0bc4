"""Which genes are altered more in one group than in the others, at equal burden and panel.

The groups must owe nothing to these mutations, or the p-values are circular.
"""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse, special

from distnet.arrays import Array, Arrays
from distnet.compute.lazy import reduced, spans_of
from distnet.compute.steps import compute
from distnet.omics import mutations as cohort
from distnet.omics.alterations import SMALL_VARIANT
from distnet.omics.coverage import Coverage, indicator
from distnet.omics.events import observed
from distnet.omics.kernels.discoveries import false_discovery_rates
from distnet.omics.strata import Strata
from distnet.omics.stratum_limits import STRATUM_SIZE, STRATUM_WIDTH
from distnet.subtypes.describe.describe_tables import with_tables
from distnet.subtypes.describe.hazards import MIN_CARRIERS
from distnet.subtypes.describe.labels import labels_of
from distnet.subtypes.describe.life_table import Z_95

_EXACT_UP_TO = 100  # carriers from either end of what is possible; beyond, the normal tail is good
_MOST_STRATA = 100  # of burden, if their width allows


def with_comparison(result: xr.Dataset, mutations: xr.Dataset) -> xr.Dataset:
    """The result with each gene's odds ratio, p and q in each group against the others."""
    labels, genes = labels_of(result), mutations.indexes["gene"]
    rows = result.indexes["patient"].get_indexer(mutations.indexes["patient"])
    group = np.append(labels.cat.codes.to_numpy(np.int64), -1)[rows]
    if len(np.unique(group[group >= 0])) < 2:
        return result
    coverage = cohort.coverage(mutations)
    strata, is_compared = _strata(mutations, group, coverage)
    n_groups, n_strata = strata.table.shape
    cell = np.where(group >= 0, group * n_strata + strata.stratum, -1)
    membership = indicator(cell, n_groups * n_strata)
    carriers = _sparse_sums(observed(mutations, genes), membership)
    (tested,) = np.nonzero((carriers.sum(axis=0) >= MIN_CARRIERS) & is_compared)

    def counts(cells: sparse.csr_array) -> Array:
        """The assayed and the carriers in unions of cells: (2, gene, stratum)."""
        both = coverage.sums(cells @ membership), (cells @ carriers).toarray()
        return np.array([part[:, tested].T for part in both], np.int64)

    cells = sparse.eye_array(n_groups * n_strata, format="csr")
    everyone = counts(sparse.hstack([sparse.eye_array(n_strata)] * n_groups, "csr"))
    tables = []
    for code in np.flatnonzero(strata.table.any(axis=1)):
        own = counts(cells[code * n_strata : (code + 1) * n_strata])
        names = {"subtype": labels.cat.categories[code], "gene": genes[tested].to_numpy(object)}
        tables.append(pd.DataFrame(names | odds_ratios(*own, *(everyone - own))).dropna(subset="p"))
    table = pd.concat([own.sort_values(["p", "gene"]) for own in tables])
    p, is_driver = table["p"].to_numpy(), result["counted_driver"].to_series()[table["gene"]]
    # Which genes are drivers is judged without the groups, so they may be tested as a family.
    table["q"] = false_discovery_rates(p)
    table["q_among_drivers"] = false_discovery_rates(np.where(is_driver, p, np.nan))
    return with_tables(result, comparison=table)


def odds_ratios(members: Array, altered: Array, others: Array, altered_others: Array) -> Arrays:
    """Mantel and Haenszel's odds ratio of each gene, over strata.

    Parameters
    ----------
    members, altered, others, altered_others
        Counts (gene, stratum): the group's assayed patients and its carriers, and the others'.

    Returns
    -------
    Columns by gene. The limits are Robins, Breslow and Greenland's. `p` is twice the smaller tail
    of the group's carriers given all margins, and NaN if the margins leave them no freedom.
    """
    from distnet.subtypes.kernels.exact_test import exact_tails  # numba is slow to import

    a, b, c, d = altered, members - altered, altered_others, others - altered_others
    n, carriers = np.maximum(1.0, members + others), a + c
    favouring, opposing, diagonal = a * d / n, b * c / n, (a + d) / n
    r, s = favouring.sum(axis=1), opposing.sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):  # a ratio may be 0 or infinite
        mixed = diagonal * opposing + (1 - diagonal) * favouring
        spread = (diagonal * favouring).sum(axis=1) / r**2 + mixed.sum(axis=1) / (r * s)
        margin = np.exp(Z_95 * np.sqrt((spread + ((1 - diagonal) * opposing).sum(1) / s**2) / 2))
        columns = {
            "altered": a.sum(axis=1),
            "assayed": members.sum(axis=1),
            "altered_elsewhere": c.sum(axis=1),
            "assayed_elsewhere": others.sum(axis=1),
            "odds_ratio": r / s,
            "lower": r / s / margin,
            "upper": r / s * margin,
        }
        variance = (members / n * others / n * carriers * (b + d) / np.maximum(1, n - 1)).sum(1)
        p = 2 * special.ndtr(-(abs(r - s) - 0.5) / np.sqrt(variance))
    above, below = np.minimum(a, d).sum(axis=1), np.minimum(b, c).sum(axis=1)
    excess = np.minimum(above, below)
    is_exact, is_turned = excess <= _EXACT_UP_TO, (below < above)[:, None]
    counts = np.where(is_turned, [others, members, carriers], [members, others, carriers])
    log_factorial = special.gammaln(np.arange(1, n.max(initial=0) + 2))
    work, tails = np.empty((2, _EXACT_UP_TO + 1)), np.empty((is_exact.sum(), 2))
    exact_tails(np.compress(is_exact, counts, 1), excess[is_exact], log_factorial, work, tails)
    p[is_exact] = 2 * tails.min(axis=1)
    return columns | {"p": np.where(variance > 0, np.minimum(1, p), np.nan)}


def _strata(mutations: xr.Dataset, group: Array, coverage: Coverage) -> tuple[Strata, Array | bool]:
    """Strata of burden and panel, and the genes that can be compared within them.

    Two cohorts on two panels share no stratum. They are compared on the genes that both assayed.
    """
    panel, size = coverage.platform[coverage.pattern], max(STRATUM_SIZE, len(group) // _MOST_STRATA)
    on_panel = pd.crosstab(group[group >= 0], panel[group >= 0]).to_numpy()
    has_company = on_panel * (on_panel < on_panel.sum(axis=0))
    genes, is_shared = mutations.indexes["gene"], True
    if 2 * has_company.sum() < on_panel.sum():
        is_shared = coverage.assayed()[np.unique(coverage.pattern[group >= 0])].all(axis=0)
        genes, panel = genes[is_shared], np.zeros_like(panel)
    burden = np.zeros(len(group), int)  # a curated cohort has no passengers to allow for
    if not cohort.is_curated(mutations):
        (burden,) = compute(cohort.row_counts(cohort.altered(mutations, genes, SMALL_VARIANT)))
    return Strata.within(group, burden, panel, size, STRATUM_WIDTH), is_shared


def _sparse_sums(blocks: da.Array, membership: sparse.csr_array) -> sparse.csr_array:
    """As `sums` gives them, for so many rows that each block's would not fit if dense."""
    columns, multiply = membership.tocsc(), dask.delayed(sparse.csr_array.dot)
    each = zip(spans_of(blocks, 0), blocks.to_delayed().ravel(), strict=True)
    return compute(reduced(_added, [multiply(columns[:, rows].tocsr(), b) for rows, b in each]))[0]


def _added(first: sparse.csr_array, *others: sparse.csr_array) -> sparse.csr_array:
    return sum(others, first)
