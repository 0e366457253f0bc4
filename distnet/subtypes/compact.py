"""Mutations that several steps will pass over, read once and kept sparse."""

import numpy as np
import xarray as xr
from scipy import sparse

from distnet.compute.steps import persist
from distnet.omics.mutations import alterations
from distnet.store.sparse import csr_meta, dense_view


def compact(mutations: xr.Dataset) -> xr.Dataset:
    """The same Dataset, with `mutated` and `alteration` where every task can have them."""
    flags = alterations(mutations)
    label = "Reading mutations" if flags.npartitions > 1 else None
    (flags,) = persist("mutations", flags, label=label)
    matrices = {"mutated": flags.map_blocks(_ones, meta=csr_meta(np.uint8), dtype=np.uint8)}
    if "alteration" in mutations:
        matrices["alteration"] = flags
    return mutations.assign({n: (("patient", "gene"), dense_view(m)) for n, m in matrices.items()})


def _ones(flags: sparse.csr_array) -> sparse.csr_array:
    return flags.sign()
