"""Results of `stratify` in formats 1 and 2, with what placing patients and `at_k` now need.

Format 2's default kept gene weights, from which its own code made profiles. Here they become the
tables that `subtypes.centres` reads. Nothing is taken away, and all stays lazy.
"""

from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from distnet.arrays import Array

_ANY_KIND = 255


def with_general_model(result: xr.Dataset) -> xr.Dataset:
    """The result as format 3 holds it. A copy that xarray wrote states no format."""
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
        edges, joined = (
            np.array([pooled.get_indexer(end) for end in ends]),
            np.zeros((len(pooled),) * 2),
        )
        first, second = edges[:, (edges >= 0).all(axis=0)]
        joined[first, second] = joined[second, first] = 1
        degrees = np.maximum(joined.sum(axis=1), 1)
        rows = np.linalg.inv(np.diag(degrees) - alpha * joined) * degrees ** (
            0.5 if symmetric else 1
        )
        mixing[np.ix_(is_pooled, is_pooled)] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return mixing
