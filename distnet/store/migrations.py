"""Bringing what an earlier format holds up to date as it is opened. The store is not changed."""

from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from distnet.arrays import Array
from distnet.store.candidates import with_candidates
from distnet.store.origins import files_behind, is_plain_read, reads
from distnet.store.sparse import csr_meta, dense_view

_ANY_KIND = 255
_ADDED = {"added_set": "gene_set", "added_gene": "gene", "added_group": "group"}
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
        dataset = _with_named_members(dataset)
    if format < 2:
        dataset = _with_named_edges(dataset)
    if dataset.attrs.get("kind") == "subtypes":
        dataset = with_candidates(_with_general_model(dataset))
    return dataset


def _with_named_edges(dataset: xr.Dataset) -> xr.Dataset:
    for dim in _POSITIONS.keys() & dataset.sizes.keys():
        for old, labels, new in _POSITIONS[str(dim)]:
            ends = _named(positions := dataset[old].data, dataset[labels].to_numpy())
            if is_plain_read(positions):
                reads(ends, *files_behind(positions))
            dataset = dataset.drop_vars(old).assign({new: (dim, ends)})
    return dataset


def _named(positions: Any, names: Array) -> da.Array:
    return da.asarray(positions).map_blocks(names.take, meta=names[:0])


def _with_named_members(result: xr.Dataset) -> xr.Dataset:
    """Format 1's pathways named members, main genes and additions by their positions."""
    shape, genes = (result.sizes["gene_set"], result.sizes["gene"]), result["gene"].to_numpy()
    member = dask.delayed(_member)(result["member_set"].data, result["member_gene"].data, shape)
    text = dask.delayed(_as_text)(result["driver"].data, result["frequency"].data, genes)
    blocks = da.from_delayed(member, shape, meta=csr_meta(np.uint8))
    named = result.drop_vars(["member_set", "member_gene", "driver"]).assign(
        score=result["association"],
        member=(("gene_set", "gene"), dense_view(blocks)),
        genes=("gene_set", da.bincount(result["member_set"].data, minlength=shape[0])),
        driving_genes=(("group", "gene_set"), da.from_delayed(text, result["rank"].shape, object)),
    )
    for name, dim in _ADDED.items():
        named[name] = "addition", _named(result[name].data, result[dim].to_numpy())
    return named


def _member(gene_set: Array, gene: Array, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(gene), np.uint8), (gene_set, gene)), shape)


def _as_text(driver: Array, frequency: Array, genes: Array) -> Array:
    rows = [
        [", ".join(f"{genes[j]} ({100 * shares[j]:.3g}%)" for j in row if j >= 0) for row in sets]
        for sets, shares in zip(driver.tolist(), frequency, strict=True)
    ]
    return np.array(rows, object)


def _with_general_model(result: xr.Dataset) -> xr.Dataset:
    """Add what placing patients and `at_k` need. A copy that xarray wrote states no format."""
    if "p" in result and "supported" not in result:
        p = result["p"]
        passes = (p < 0.01) & (result["gap"] > 0.005) if "gap" in result else p < 0.05
        result = result.assign(supported=passes)
    if "driver_kind" in result and "rule_gene" not in result.dims:
        kind = result["driver_kind"].data
        result = result.assign_coords(rule_gene=result["driver"].to_numpy()).assign(
            rule_needed=("rule_gene", kind),
            rule_counted=("rule_gene", np.full(len(kind), _ANY_KIND, np.uint8)),
        )
    if "centre" in result and "mixing" not in result:
        result = result.assign(_centre_tables(result))
    return result


def _centre_tables(result: xr.Dataset) -> dict[str, Any]:
    """Format 2's weights of genes, as the tables that `subtypes.centres` reads."""
    genes, given = result.indexes["feature"], result.attrs["parameters"]
    own = result.sel(driver=xr.DataArray(genes.to_numpy(), dims="feature")).drop_vars("driver")
    is_pooled, theta = own["driver_pooled"], own["profile_driver_frequency"]
    ends = [
        result[end].data for end in ("source", "target") if end in result and given["smoothing"]
    ]
    mixing = dask.delayed(_mixing)(genes, is_pooled.data, given["alpha"], given["symmetric"], *ends)
    square = da.from_delayed(mixing, (len(genes),) * 2, np.float32)
    return {
        "feature_value": own["profile_weight"],
        "feature_prior": theta.where((theta > 0) & ~is_pooled, 1),
        "feature_noise": own["passenger_rate"] * own["typical_passengers"],
        "feature_unknown": own["profile_frequency"].where(is_pooled, theta) * own["profile_weight"],
        "feature_mixed": is_pooled,
        "mixing": (("feature", "other_feature"), square),
        "mixed_length": 2.0,
        "burden_step": 1.5,
    }


def _mixing(
    genes: pd.Index, is_pooled: Array, alpha: float, symmetric: bool, *ends: Array
) -> Array:
    """The smoothing kernel of the network among the pooled genes, with rows of length 1."""
    pooled, mixing = genes[is_pooled], np.eye(len(genes), dtype=np.float32)
    if ends:
        edges = np.array([pooled.get_indexer(end) for end in ends])
        joined = np.zeros((len(pooled),) * 2)
        first, second = edges[:, (edges >= 0).all(axis=0)]
        joined[first, second] = joined[second, first] = 1
        degrees = np.maximum(joined.sum(axis=1), 1)
        scale = degrees ** (0.5 if symmetric else 1)
        rows = np.linalg.inv(np.diag(degrees) - alpha * joined) * scale
        mixing[np.ix_(is_pooled, is_pooled)] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return mixing
