"""Who is fitted: the burden threshold, the pool of patients, and each run's subsample."""

from dataclasses import dataclass
from typing import Self

import dask.array as da
import numpy as np
from scipy import sparse, special

from distnet.arrays import Array
from distnet.compute.steps import compute
from distnet.errors import InputError
from distnet.omics.mutations import row_counts
from distnet.store.sparse_rows import take_columns
from distnet.subtypes.stratify_options import NetnmfOptions
from distnet.subtypes.streams import MAX_SAMPLE, Stream, at_most

POOL_PER_CAP = 10  # two capped runs then share a tenth of their patients


@dataclass(frozen=True)
class Subsampler:
    """Draws each run's patients and genes. It is small enough to travel with a task."""

    options: NetnmfOptions
    threshold: int
    pool_size: int
    n_network_genes: int
    is_in_table: Array  # for each column of the cohort

    @property
    def n_drawn(self) -> int:
        return self.options.drawn(self.pool_size)

    def draw(self, run: int) -> tuple[Array, Array]:
        """Positions in the pool, in rising order, and a mask over the cohort's columns."""
        rng = Stream.SUBSAMPLE.generator(self.options.seed, run)
        patients = np.sort(rng.choice(self.pool_size, self.n_drawn, replace=False))
        columns = np.flatnonzero(self.is_in_table)
        genes = np.zeros_like(self.is_in_table)
        genes[rng.permutation(columns)[: round(self.options.gene_share * len(columns))]] = True
        return patients, genes

    def restrict(self, mutated: sparse.csr_array, genes: Array) -> tuple[sparse.csr_array, Array]:
        """The mutations in the drawn genes of the patients who pass, and a mask of those."""
        drawn = mutated.copy()
        drawn.data *= genes[drawn.indices]
        drawn.eliminate_zeros()
        passes = np.diff(drawn.indptr) > self.threshold
        drawn = drawn[:, : self.n_network_genes]
        if self.options.label_everyone:  # as published, a patient with an empty profile is fitted
            passes &= np.diff(drawn.indptr) > 0
        return drawn[passes], passes


@dataclass(frozen=True)
class Sampling:
    """The patients that the stages of a job use, as rising indices into the cohort."""

    subsampler: Subsampler
    is_eligible: Array  # who could pass the threshold
    pool: Array  # whom runs draw from
    sample: Array  # a bounded part of the pool, for the reference profile and the shuffles
    n_mutations: int  # in the pool

    @classmethod
    def plan(
        cls, cohort: da.Array, is_in_table: Array, n_genes: int, options: NetnmfOptions
    ) -> Self:
        """From sparse blocks whose first `n_genes` columns are the network's."""
        inside = take_columns(cohort, np.arange(n_genes))
        burden, has_profile = compute(row_counts(cohort), row_counts(inside) > 0)
        threshold = _threshold(burden[has_profile], options)
        is_eligible = (burden > threshold) & (has_profile | (not options.label_everyone))
        pool = pool_among(is_eligible, options)
        subsampler = Subsampler(options, threshold, len(pool), n_genes, is_in_table)
        _require_enough(subsampler, int((is_eligible & has_profile).sum()))
        rng = Stream.SAMPLE.generator(options.seed)
        sample = at_most(pool[is_eligible[pool]], MAX_SAMPLE, rng)
        return cls(subsampler, is_eligible, pool, sample, int(burden[pool].sum()))


def pool_among(is_eligible: Array, options: NetnmfOptions) -> Array:
    """Whom runs draw from. Runs that label only those whom they fit must be able to draw anyone."""
    if not options.label_everyone:
        return np.arange(len(is_eligible))
    limit = POOL_PER_CAP * (options.max_patients or len(is_eligible))
    return at_most(np.flatnonzero(is_eligible), limit, Stream.POOL.generator(options.seed))


def _threshold(burden: Array, options: NetnmfOptions) -> int:
    """The highest threshold, up to the one asked for, that enough patients pass in a run."""
    burdens, patients = np.unique(burden, return_counts=True)
    if options.min_fitted_share == 0:
        return options.burden_threshold
    for threshold in range(min(options.burden_threshold, burdens.max(initial=0)), 0, -1):
        chance = special.bdtrc(np.minimum(threshold, burdens), burdens, options.gene_share)
        if chance @ patients >= options.min_fitted_share * len(burden):
            return threshold
    return 0


def _require_enough(subsampler: Subsampler, n_eligible: int) -> None:
    k = max(subsampler.options.ks)
    if n_eligible < k:
        raise InputError(
            f"k = {k} needs at least {k} patients to fit, but {n_eligible} have a mutation in the "
            f"network and more than {subsampler.threshold} mutated genes. Lower k or "
            "--burden-threshold."
        )
    if subsampler.n_drawn < k:
        raise InputError(
            f"k = {k} needs at least {k} patients in a run, but a run draws {subsampler.n_drawn}. "
            "Lower k, or raise --patient-share or --max-patients."
        )
