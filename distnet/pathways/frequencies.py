"""How often each gene is altered in each group: the sums through which patients enter the model."""

import itertools

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy import sparse, special

from distnet.arrays import Array, Arrays
from distnet.compute.lazy import whole
from distnet.omics.alterations import Alteration
from distnet.omics.events import with_events
from distnet.omics.groups import Grouping
from distnet.omics.mutations import ANY_KIND, Coverage, altered, burden, indicator, lazy_coverage
from distnet.omics.strata import Strata
from distnet.pathways.pathway_options import PathwayOptions

# An alteration counts under the first of these assays that saw it.
_ASSAYS = (Alteration.SMALL_VARIANT, Alteration.COPY_NUMBER, Alteration.FUSION)
_OUTPUTS = {
    "altered": int,
    "assayed": int,
    "frequency": float,
    "excess": float,
    "specificity": float,
}
# At equal burden, signatures and coverage make a passenger up to twice as frequent in one group.
PASSENGER_RATIO = 2


def group_frequencies(
    mutations: xr.Dataset,
    groups: xr.Dataset | xr.DataArray,
    *,
    genes: ArrayLike | None = None,
    stratum_size: int = PathwayOptions.stratum_size,
    stratum_width: float = PathwayOptions.stratum_width,
) -> xr.Dataset:
    """Count each gene's alterations in each group, and compare them at equal burden. Lazy.

    With n_ch patients of group c among the n_h of stratum h, of whom x_ch and x_h are altered,

        excess_c = Σ_h (x_ch - x_h n_ch / n_h) / Σ_h n_ch (1 - n_ch / n_h)

    which is Mantel and Haenszel's difference in frequency between the group and the others.
    `specificity` is the log of a Bayes factor for their ratio being above 2, or else 0.

    Parameters
    ----------
    mutations
        As `read_mutations` returns them.
    groups
        Labels by patient, as from `read_groups` or `stratify`. Patients without one are left out.
    genes
        The genes to count, instead of all. Burden always counts all.
    stratum_size, stratum_width
        Patients who were assayed alike are pooled over neighbouring burdens until they are so
        many, but not beyond this ratio of burdens.

    Returns
    -------
    xarray.Dataset
        `altered`, `assayed`, `frequency`, `excess` and `specificity` (group, gene), and `patients`.
        Where only some patients were assayed for copy number or fusions, `frequency` adds up the
        shares of those who were assayed for each kind. It is 0 where nobody was assayed.

    Examples
    --------
    >>> import distnet
    >>> cohort = distnet.simulate_mutations(patients=200, subtypes=2, genes=300)
    >>> counted = group_frequencies(cohort.mutations, cohort.groups).compute()
    >>> bool(abs(counted["excess"].sum("group")).max() < 1e-9)  # one's excess is the other's lack
    True
    """
    mutations = with_events(mutations)
    grouping = Grouping.of(groups, mutations.indexes["patient"])
    names = pd.Index(mutations["gene"] if genes is None else np.asarray(genes), dtype=object)
    coverage = lazy_coverage(mutations, names)
    strata = dask.delayed(Strata.within)(
        grouping.position,
        whole(burden(mutations).data),
        coverage.platform[coverage.pattern],
        stratum_size,
        stratum_width,
    )
    is_mixed = "alteration" in mutations and "profiled" in mutations
    kinds = list(itertools.accumulate(map(int, _ASSAYS))) if is_mixed else [ANY_KIND]
    matrices = [altered(mutations, names, upto) for upto in kinds]
    shape = len(grouping.names), len(names)
    starts = np.cumsum([0, *matrices[0].chunks[0]])
    blocks = zip(*(m.to_delayed(optimize_graph=False).ravel() for m in matrices), strict=True)
    sums = [
        da.from_delayed(
            dask.delayed(_sum_block)(int(start), strata, coverage, *block),
            (len(kinds) + 2, *shape),
            float,
        )
        for block, start in zip(blocks, starts, strict=False)
    ]
    found = dask.delayed(_frequencies)(whole(da.stack(sums).sum(0)), strata, coverage)
    return xr.Dataset(
        {
            name: (("group", "gene"), da.from_delayed(found[name], shape, dtype))
            for name, dtype in _OUTPUTS.items()
        },
        {"group": grouping.names, "gene": names},
    ).assign(patients=("group", grouping.sizes))


def _sum_block(
    start: int, strata: Strata, coverage: Coverage, *cumulative: sparse.csr_array
) -> Array:
    """Each group's alterations under each assay, then both sides of Mantel and Haenszel's ratio."""
    rows = slice(start, start + cumulative[0].shape[0])
    by_assay = [cumulative[0].copy(), *(b - a for a, b in itertools.pairwise(cumulative))]
    for kind, block in zip(_kinds(len(by_assay)), by_assay, strict=True):
        patient, gene = block.tocoo().coords  # what was not looked for has no denominator
        block.data *= coverage.looked_for[coverage.pattern[rows][patient], gene] & kind > 0
    group, shares = strata.group[rows], strata.shares[:, strata.stratum[rows]]
    members, is_member = indicator(group, len(shares)), group == np.arange(len(shares))[:, None]
    sides = np.vstack([is_member * (1 - shares), ~is_member * shares]) @ sum(
        by_assay[1:], by_assay[0]
    )
    return np.stack([*((members @ block).toarray() for block in by_assay), *np.split(sides, 2)])


def _frequencies(sums: Array, strata: Strata, coverage: Coverage) -> Arrays:
    by_assay, (inside, outside), n_groups = sums[:-2], sums[-2:], len(strata.table)
    assayed = [
        np.maximum(coverage.group_sums(strata.group, n_groups, kinds=kind), counts)
        for kind, counts in zip(_kinds(len(by_assay)), by_assay, strict=True)
    ]
    own = strata.shares[strata.group, strata.stratum]
    weights = (1 - own) * [own**0, own]
    compared, weighted = coverage.group_sums(strata.group, n_groups, weights, ANY_KIND)
    observed = by_assay.sum(0)
    return {
        "altered": observed.astype(int),
        "assayed": np.maximum(np.max(assayed, 0), observed).astype(int),
        "frequency": np.minimum((by_assay / np.maximum(assayed, 1)).sum(0), 1),
        "excess": np.round(inside - outside, 9) / np.maximum(compared, 1),
        "specificity": _specificity(inside, outside, weighted / np.maximum(compared, 1e-9)),
    }


def _kinds(n_assays: int) -> list[int]:
    return [*map(int, _ASSAYS)] if n_assays > 1 else [ANY_KIND]


def _specificity(inside: Array, outside: Array, share: Array) -> Array:
    """From a binomial test of the ratio, as if all strata gave the group its usual `share`."""
    p, is_above = np.ones(inside.shape), (inside > PASSENGER_RATIO * outside) & (share > 0)
    inside, outside, share = inside[is_above], outside[is_above], share[is_above]
    chance = PASSENGER_RATIO * share / (PASSENGER_RATIO * share + 1 - share)
    p[is_above] = special.betainc(inside / (1 - share), outside / share + 1, chance)
    surprise = -np.log(np.clip(p, 1e-300, np.exp(-1)))
    return surprise - np.log(surprise) - 1  # the factor 1 / (-e p log p)
