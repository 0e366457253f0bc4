"""Is a set altered more in one group than in the others, at equal burden?"""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import dask
import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed
from scipy import sparse

from distnet.arrays import Array, Arrays
from distnet.compute.steps import collect, compute, fan_out, share
from distnet.omics.events import with_events
from distnet.omics.groups import Grouping
from distnet.omics.kernels.discoveries import false_discovery_rates
from distnet.omics.mutations import Cohort, row_counts
from distnet.omics.strata import Strata
from distnet.pathways.gene_sets import member_matrix
from distnet.pathways.kernels.permutation import null_distribution, tally
from distnet.pathways.pathway_options import PathwayOptions

PAIR = ("group", "gene_set")
STATISTICS = ("observed", "expected", "z", "p")
# The most that one task takes on.
HISTOGRAM_CELLS = 2**22
PATIENTS_AT_ONCE = 2**17
MEMBERS_TIMES_PATIENTS = 2**29


def compare_gene_sets(
    mutations: xr.Dataset,
    groups: xr.Dataset | xr.DataArray,
    gene_sets: xr.Dataset,
    *,
    leading_gene: xr.DataArray | None = None,
    single_genes: Iterable[str] = (),
    independent_groups: bool = False,
    alpha: float = PathwayOptions.alpha,
    stratum_size: int = PathwayOptions.stratum_size,
    stratum_width: float = PathwayOptions.stratum_width,
) -> xr.Dataset:
    """Test whether each set is altered more in each group than in the others, at equal burden.

    The statistic is T = Σ_i y_i over the group's patients, where y_i counts a patient's altered
    members. Its null distribution is that of permuting the groups within strata. With a group's
    share π_h of the n_h patients of stratum h, in which y has the mean m_h and variance s²_h,

        E(T) = Σ_h π_h n_h m_h      Var(T) = Σ_h π_h (1 - π_h) n_h s²_h

    and the tail is a saddlepoint approximation.

    Parameters
    ----------
    mutations, gene_sets
        As the readers return them.
    groups, stratum_size, stratum_width
        As for `group_frequencies`.
    leading_gene
        The name of a gene for each (group, gene_set), or "". A pair that passes at the false
        discovery rate `alpha` is tested again without it.
    single_genes
        Genes to test each alone as well, for `gene_p` (group, single_gene).
    independent_groups
        States that groups which are named or numbered like clusters owe nothing to these mutations.
    alpha
        The false discovery rate at which a pair passes.

    Returns
    -------
    xarray.Dataset
        `observed`, `expected`, `z`, `p` and `q` (group, gene_set), and `comparable_patients`
        (group). With `leading_gene`, also `holds_without_leading_gene`. `p` and `q` are NaN for
        groups that were, or may have been, learned from the mutations, and `z` too for a single
        group. `attrs["why_untested"]` then says which.

    Examples
    --------
    >>> import distnet
    >>> cohort = distnet.simulate_mutations(patients=200, subtypes=2, genes=300, pathways=1)
    >>> tested = compare_gene_sets(cohort.mutations, cohort.groups, cohort.gene_sets)
    >>> list(tested["q"].idxmin("gene_set").values) == list(cohort.pathways["pathway"])
    True
    """
    grouping = Grouping.of(groups, mutations.indexes["patient"])
    singles = pd.Index(np.array([*single_genes], object), dtype=object)
    genes = gene_sets.indexes["gene"].union(singles, sort=False)
    cohort, member = Cohort.read(with_events(mutations), genes), member_matrix(gene_sets, genes)
    (most_hits,) = compute(row_counts(cohort.matrix).max())
    platform = cohort.coverage.platform[cohort.coverage.pattern]
    strata = Strata.within(grouping.position, cohort.burden, platform, stratum_size, stratum_width)
    test = _Test(cohort, share(**vars(strata)), strata.table.shape[1], int(most_hits))

    alone = sparse.eye_array(len(genes), format="csr")[genes.get_indexer(singles)]
    both, n_sets = test.run(sparse.vstack([member, alone], "csr")), member.shape[0]
    found = {name: values[:, :n_sets] for name, values in both.items()}
    found["q"] = false_discovery_rates(found["p"].ravel()).reshape(found["p"].shape)
    result = xr.Dataset(
        {name: (PAIR, values) for name, values in found.items()},
        {
            "group": grouping.names,
            "gene_set": gene_sets.indexes["gene_set"],
            "single_gene": singles,
        },
    ).assign(
        comparable_patients=("group", strata.comparable),
        gene_p=(("group", "single_gene"), both["p"][:, n_sets:]),
    )
    if leading_gene is not None:
        names = leading_gene.reindex_like(result, fill_value="").transpose(*PAIR).to_numpy()
        leader = genes.get_indexer(names.ravel()).reshape(names.shape)
        holds = _holds_without(leader, found["q"] < alpha, member, test, alpha)
        result["holds_without_leading_gene"] = PAIR, holds

    why = _why_untested(grouping, independent_groups)
    withheld = ["p", "q", "gene_p"] * bool(why) + ["z"] * (why == "one group")
    blank = {name: xr.full_like(result[name], np.nan) for name in withheld}
    return result.assign(blank).assign_attrs(why_untested=why)


def _why_untested(grouping: Grouping, is_stated_independent: bool) -> str | None:
    if len(grouping.names) == 1:
        return "one group"
    if grouping.origin == "learned":
        return "learned groups"
    is_unknown = grouping.origin == "unknown" and not is_stated_independent
    return "unknown origin" if is_unknown else None


@dataclass(frozen=True)
class _Test:
    """The test, for one cohort and any gene sets."""

    cohort: Cohort
    strata: Delayed
    n_strata: int
    most_hits: int

    def run(self, member: sparse.csr_array) -> Arrays:
        """The `STATISTICS`, as (group, set). A task takes some sets through some patients."""
        sizes, n_patients = np.diff(member.indptr), len(self.cohort)
        columns = np.minimum(sizes, self.most_hits)
        load = np.maximum(
            columns * (self.n_strata / HISTOGRAM_CELLS),
            sizes * (min(n_patients, PATIENTS_AT_ONCE) / MEMBERS_TIMES_PATIENTS),
        )
        bounds = [*np.unique(np.cumsum(load).astype(int), return_index=True)[1], len(sizes)]
        sets, blocks = share(member=member.astype(bool), columns=columns), self.cohort.blocks()
        starts = np.cumsum([0, *self.cohort.matrix.chunks[0]])[:-1]
        batches = [
            (int(starts[indices[0]]), [blocks[index] for index in indices])
            for batch in np.unique(starts // PATIENTS_AT_ONCE)
            for indices in np.nonzero(starts // PATIENTS_AT_ONCE == batch)
        ]
        count = dask.delayed(_tally)
        tallies = [
            [count(slice(*span), sets, self.strata, start, *some) for start, some in batches]
            for span in itertools.pairwise(map(int, bounds))
        ]
        label = "Testing" if len(tallies) * len(batches) > 1 else None
        results = fan_out("test", _statistics, tallies, self.strata, label=label)
        return {name: np.hstack(collect(results, name)) for name in STATISTICS}


def _tally(
    span: slice, sets: Arrays, strata: Arrays, start: int, *blocks: sparse.csr_array
) -> tuple[Array, Array, Array]:
    by_gene = sparse.csc_array(sets["member"][span])
    index = by_gene.indptr.astype(np.int64), by_gene.indices.astype(np.int32)
    first_column = np.concatenate([[0], np.cumsum(sets["columns"][span])])
    n_groups, n_strata = strata["table"].shape
    histogram = np.zeros((n_strata, first_column[-1]), np.int32)
    observed = np.zeros((n_groups, by_gene.shape[0]), np.int64)
    work = np.zeros((2, by_gene.shape[0] + 1), np.int64)
    for block in blocks:
        rows = slice(start, start := start + block.shape[0])
        genes = block.indptr.astype(np.int64), block.indices.astype(np.int32, copy=False)
        patients = *genes, strata["group"][rows], strata["stratum"][rows]
        tally(*patients, *index, first_column, histogram, observed, *work)
    return first_column, histogram, observed


def _statistics(tallies: list[tuple[Array, Array, Array]], strata: Arrays) -> Arrays:
    first_columns, histograms, counts = zip(*tallies, strict=True)
    histogram, observed = (sum(terms[1:], terms[0]) for terms in (histograms, counts))
    expected, variance, p = null_distribution(
        histogram, first_columns[0], observed, strata["table"]
    )
    z = np.divide(observed - expected, np.sqrt(variance), np.zeros_like(p), where=variance > 0)
    return {"observed": observed, "expected": expected, "z": z, "p": p}


def _holds_without(
    leader: Array, passes: Array, member: sparse.csr_array, test: _Test, alpha: float
) -> Array:
    """Whether each pair passes, and still has p < alpha once its leader is taken out."""
    holds = passes.copy()
    group, gene_set = np.nonzero(passes & (leader >= 0))
    if len(group):
        pairs = np.c_[gene_set, leader[group, gene_set]]
        distinct, row = np.unique(pairs, axis=0, return_inverse=True)
        whole = member[distinct[:, 0]]
        entries = np.ones(len(distinct)), (np.arange(len(distinct)), distinct[:, 1])
        rest = (whole - sparse.csr_array(entries, whole.shape)) > 0
        holds[group, gene_set] = test.run(rest)["p"][group, row] < alpha
    return holds
