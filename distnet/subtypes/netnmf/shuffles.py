"""The stability of cohorts with shuffled mutations, by which the cohort's own is judged."""

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from scipy import sparse

from distnet.arrays import Array, Arrays
from distnet.compute.steps import collect, fan_out, share
from distnet.omics.mutations import select_rows
from distnet.store.chunks import rows_per_chunk
from distnet.subtypes.netnmf.kernels.shuffling import shuffle_mutations
from distnet.subtypes.netnmf.kernels.updates import Penalty
from distnet.subtypes.netnmf.labelling import labels_of_block
from distnet.subtypes.netnmf.profiles import in_one_task
from distnet.subtypes.netnmf.sampling import Sampling, Subsampler
from distnet.subtypes.netnmf.schedules import fit_batch
from distnet.subtypes.netnmf.votes import stability
from distnet.subtypes.streams import Stream


def shuffled_stability(
    cohort: da.Array,
    sampling: Sampling,
    kernel: Delayed,
    penalty: Delayed,
    task_bytes: float,
    reference: Array,
    panels: Array,
) -> Array:
    """Stability (k, shuffle), by the cohort's own procedure. Mutations stay within a panel."""
    options = sampling.subsampler.options
    sample = np.searchsorted(sampling.pool, sampling.sample)
    known = share(panels=panels[sampling.pool], sample=sample, reference=reference)
    subsampler = dask.delayed(sampling.subsampler, traverse=False)
    shared = select_rows(cohort, sampling.pool), known, subsampler, kernel, penalty
    items = [(k, shuffle) for k in options.ks for shuffle in range(options.shuffles or 0)]
    parts = fan_out(
        "shuffles", _one_shuffle, items, *shared, label="Shuffles", task_bytes=task_bytes
    )
    return np.reshape(collect(parts, "stability"), (len(options.ks), -1))


def _one_shuffle(
    item: tuple[int, int],
    pool: sparse.csr_array,
    known: Arrays,
    subsampler: Subsampler,
    kernel: list[Array],
    penalty: Penalty,
) -> Arrays:
    (k, shuffle), options, n_genes = item, subsampler.options, subsampler.n_network_genes
    rng, sample = Stream.SHUFFLE.generator(options.seed, shuffle), known["sample"]
    inside = shuffle_mutations(pool[:, :n_genes], known["panels"], rng)
    shuffled = sparse.hstack([inside, pool[:, n_genes:]], format="csr")
    first = options.runs + shuffle * options.shuffle_runs  # draws of its own
    runs = range(first, first + options.shuffle_runs)
    fitted = fit_batch(runs, [k], shuffled, subsampler, kernel, penalty)
    if not options.label_everyone:
        return {"stability": np.array(stability(fitted[f"labels_{k}"][:, sample], k))}
    size, labels = rows_per_chunk(n_genes, 8), []
    for rows in np.split(sample, range(size, len(sample), size)):
        profiles = in_one_task(inside[rows], kernel, options, known["reference"])
        labels.append(labels_of_block(profiles, [fitted[f"basis_{k}"]])[0])
    return {"stability": np.array(stability(np.hstack(labels), k))}
