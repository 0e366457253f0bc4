"""Which genes are altered in the same patients, and which exclude each other."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from distnet.arrays import Array
from distnet.omics.alterations import Alteration
from distnet.omics.coverage import MIN_PLATFORM
from distnet.omics.kernels.discoveries import false_discovery_rates
from distnet.subtypes.describe.counts import shown_rows
from distnet.subtypes.describe.describe_tables import with_tables

_STRATA_PER_DOUBLING = 2


def with_cooccurrence(result: xr.Dataset, genes: pd.Index) -> xr.Dataset:
    """The result with a test of each pair of these genes, which are among those it shows."""
    if len(genes) < 2:
        return result.drop_dims("cooccurrence", errors="ignore")
    shown = result[["shown_alteration", "shown_assayed"]].sel(shown_gene=genes)
    burden = np.nan_to_num(result["burden"].to_numpy()[shown_rows(result)])
    flags, is_assayed = (array.to_numpy() for array in shown.values())
    table = pair_tests(flags, is_assayed, burden)
    first, second = (genes.to_numpy(object)[ends] for ends in np.triu_indices(len(genes), 1))
    q = false_discovery_rates(table["p"].to_numpy())
    table = pd.DataFrame({"gene": first, "other": second, **table, "q": q})
    return with_tables(result, cooccurrence=table.sort_values("p", kind="stable"))


def pair_tests(flags: Array, is_assayed: Array, burden: Array) -> pd.DataFrame:
    """Cochran, Mantel and Haenszel's test of each pair of columns, in strata of like burden.

    Strata of the whole burden lean to exclusivity, since among equal totals one mutation displaces
    another. Strata of the other genes' burden lean to co-occurrence, since they measure a tumour's
    load with noise. So z must hold in both, and is the smaller. Patients who were assayed
    differently are compared apart, because their burdens are on different scales.
    """
    altered, is_counted = flags.T > 0, flags.T & Alteration.SMALL_VARIANT > 0
    patterns = np.packbits(is_assayed, axis=1)
    _, assay, sizes = np.unique(patterns, axis=0, return_inverse=True, return_counts=True)
    assay = np.where(sizes[assay] >= MIN_PLATFORM, assay + 1, 0)  # stray gaps are pooled
    rows = []
    for first, second in zip(*np.triu_indices(len(altered), 1), strict=True):
        is_known = is_assayed[:, first] & is_assayed[:, second]
        cell = (2 * altered[first] + altered[second])[is_known]
        rest = np.maximum(0, burden - is_counted[first] - is_counted[second])
        tests = [_mantel_haenszel(cell, assay[is_known], b[is_known]) for b in (burden, rest)]
        expected, z = min(tests, key=lambda test: abs(test[1]))
        z = z if tests[0][1] * tests[1][1] > 0 else 0.0
        rows.append((len(cell), np.sum(cell == 3), expected, z, 2 * special.ndtr(-abs(z))))
    return pd.DataFrame(rows, columns=["patients", "both", "expected", "z", "p"])


def _mantel_haenszel(cell: Array, assay: Array, burden: Array) -> tuple[float, float]:
    """The patients expected to have both, and z. `cell` is 0 to 3: neither, second, first, both."""
    level = (_STRATA_PER_DOUBLING * np.log2(1 + burden)).astype(int)
    stratum = assay * (1 + level.max(initial=0)) + level
    counts = np.bincount(4 * stratum + cell, minlength=4 + 4 * stratum.max(initial=0))
    tables = counts.reshape(-1, 4)
    neither, second, first, both = tables[tables.any(axis=1)].T.astype(float)
    n, with_first, with_second = neither + first + second + both, first + both, second + both
    expected = with_first * with_second / n
    variance = np.sum(expected * (n - with_first) * (n - with_second) / n / np.maximum(1, n - 1))
    excess = both.sum() - expected.sum()
    z = np.sign(excess) * max(0, abs(excess) - 0.5) / np.sqrt(variance) if variance else 0.0
    return expected.sum(), z
