"""Regulons: each regulator's significant targets."""

from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from distnet.arrays import Array
from distnet.compute.lazy import delayed_blocks
from distnet.compute.steps import compute
from distnet.errors import InputError
from distnet.grn.alignment import PAIR
from distnet.omics.network import pairs_from


def find_regulons(
    network: xr.Dataset, *, q: float = 0.05, best: int = 0, min_correlation: float = 0
) -> xr.Dataset:
    """The pairs whose q is at most `q`, each with its correlation as its `weight`.

    Parameters
    ----------
    network
        A result of `infer_grn`, or any Dataset with `q` and `correlation`. If it has a network for
        each group, a pair counts where any group has it, with those groups' mean correlation.
    q
        The false discovery rate.
    best, min_correlation
        Whatever their q, each regulator also keeps those of its `best` targets by score whose
        |correlation| is at least `min_correlation`.

    Returns
    -------
    xarray.Dataset
        `pair_regulator`, `pair_target` and `weight` (pair).

    Examples
    --------
    >>> import distnet
    >>> planted = distnet.simulate_expression(samples=500, genes=60, regulators=10)
    >>> network = distnet.infer_grn(planted.expression, planted.regulators, quiet=True)
    >>> regulons = find_regulons(network, q=0.01)
    >>> sorted(regulons.data_vars)
    ['pair_regulator', 'pair_target', 'weight']
    """
    if "q" not in network or "correlation" not in network:
        raise InputError("Regulons need each pair's q and correlation. Run infer_grn again.")
    passes = network["q"] <= q
    if best > 0:
        is_clear = abs(network["correlation"]) >= min_correlation
        passes = passes | (is_clear & _is_among_best(network["score"], best))
    weight = network["correlation"].where(passes, 0)
    if "group" in weight.dims:
        weight = weight.sum("group") / np.maximum(passes.sum("group"), 1)
    lazy = da.asarray(weight.transpose(*PAIR).data).rechunk({0: -1}, method="tasks")
    starts = np.cumsum((0, *lazy.chunks[1])).tolist()
    blocks = zip(delayed_blocks(lazy), starts, strict=False)
    found = compute(*(dask.delayed(_non_zero)(*block) for block in blocks))
    regulator, target, values = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((target, -np.abs(values), regulator))
    labels = network["regulator"].values, network["target"].values
    return pairs_from(*labels, regulator[order], target[order], weight=values[order])


def _is_among_best(score: xr.DataArray, n: int) -> xr.DataArray:
    """Ties across the cut all stay out, or a prior's flat scores would all come in."""
    score = score.transpose(..., "target")
    if n >= score.sizes["target"]:
        return score > 0
    following = da.topk(da.asarray(score.data), n + 1)[..., -1]
    return score > xr.Variable(score.dims[:-1], following)


def _non_zero(weight: Array, first_target: int) -> tuple[Any, ...]:
    regulator, target = np.nonzero(weight)
    return regulator, first_target + target, weight[regulator, target].astype(np.float32)


def regulon_table(regulons: xr.Dataset) -> pd.DataFrame:
    """The pairs as decoupler takes a network.

    Parameters
    ----------
    regulons
        From `find_regulons` or `read_edges`.

    Returns
    -------
    pandas.DataFrame
        `source`, `target` and `weight`.
    """
    columns = {"source": "pair_regulator", "target": "pair_target", "weight": "weight"}
    return pd.DataFrame({name: regulons[own].values for name, own in columns.items()})
