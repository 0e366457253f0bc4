"""The network that a job uses: as given, or randomised as a control."""

import numpy as np
import xarray as xr

from distnet.arrays import Array
from distnet.omics.network import edge_positions, network_from
from distnet.store.layout import is_store
from distnet.subtypes.kernels.rewiring import rewire
from distnet.subtypes.stratify_options import StratifyOptions
from distnet.subtypes.streams import Stream


def as_used(network: xr.Dataset, options: StratifyOptions) -> tuple[xr.Dataset, str | None]:
    """The network in memory and in order, after any control has randomised it.

    With it comes the store that it was read from, unless it is no longer that network.
    """
    genes = np.unique(network["gene"].to_numpy())
    ends = np.column_stack(edge_positions(network, genes)).astype(np.int64)
    rng = Stream.NETWORK.generator(options.seed)
    if options.rewire:
        ends = _distinct(rewire(len(genes), ends, rng), len(genes))
    if options.shuffle_labels:
        ends = _distinct(rng.permutation(len(genes))[ends], len(genes))
    source = network.encoding.get("source")
    is_kept = source and not (options.rewire or options.shuffle_labels) and is_store(source)
    return network_from(genes, *ends.T), source if is_kept else None


def _distinct(ends: Array, n_genes: int) -> Array:
    first, second = ends.min(axis=1), ends.max(axis=1)
    keys = np.unique((first * n_genes + second)[first != second])
    return np.column_stack(np.divmod(keys, n_genes))
