"""Bringing what an earlier format holds up to date as it is opened. The store is not changed."""

import dask.array as da
import xarray as xr

from distnet.store.candidates import with_candidates
from distnet.store.origins import files_behind, is_plain_read, reads
from distnet.store.pathway_migration import with_named_members
from distnet.store.subtype_migration import with_general_model

# Format 1 gave the ends of edges as positions: the variable, its labels, and its name now.
_POSITIONS = {
    "edge": (("source", "gene", "source"), ("target", "gene", "target")),
    "pair": (
        ("regulator_index", "regulator", "pair_regulator"),
        ("target_index", "target", "pair_target"),
    ),
}


def migrated(dataset: xr.Dataset, format: int) -> xr.Dataset:
    if "member_set" in dataset:
        dataset = with_named_members(dataset)
    if format < 2:
        dataset = _with_named_edges(dataset)
    if dataset.attrs.get("kind") == "subtypes":
        dataset = with_candidates(with_general_model(dataset))
    return dataset


def _with_named_edges(dataset: xr.Dataset) -> xr.Dataset:
    for dim in _POSITIONS.keys() & dataset.sizes.keys():
        for old, labels, new in _POSITIONS[str(dim)]:
            names, positions = dataset[labels].to_numpy(), dataset[old].data
            ends = da.asarray(positions).map_blocks(names.take, meta=names[:0])
            if is_plain_read(positions):
                reads(ends, *files_behind(positions))
            dataset = dataset.drop_vars(old).assign({new: (dim, ends)})
    return dataset
