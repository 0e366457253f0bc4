"""The busiest regulators, and whether they are the known ones."""

import math
from collections.abc import Mapping

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from distnet.arrays import Array
from distnet.compute.steps import compute
from distnet.grn.alignment import own_regulators
from distnet.grn.evaluation.candidates import is_result
from distnet.grn.evaluation.evaluation_options import EvaluationOptions
from distnet.omics.network import pair_positions


def hub_edges(model: xr.Dataset) -> int:
    """How many of a target's edges count by default: ten, or a tenth of under 100 regulators."""
    return min(10, math.ceil(model.sizes["regulator"] / 10))


def best_edges(result: xr.Dataset, edges_per_target: int) -> xr.DataArray:
    """Whether each pair is among its target's best, ties included."""
    score = result["score"].transpose("regulator", "target").chunk(regulator=-1)
    itself = da.from_array(own_regulators(result), score.data.chunks[1:])
    return score.copy(
        data=da.map_blocks(_is_among_best, score.data, itself, edges_per_target, dtype=bool)
    )


def count_targets(model: xr.Dataset, edges_per_target: int) -> pd.Series:
    """For how many targets each regulator is among the best. Busiest first."""
    if is_result(model):
        (counts,) = compute(best_edges(model, edges_per_target).sum("target").data)
    else:
        counts = _count_in_edge_list(model, edges_per_target)
    by_name = pd.Series(counts, model["regulator"].values, name="targets")
    return by_name.rename_axis("regulator").sort_values(ascending=False, kind="stable")


def _is_among_best(score: Array, itself: Array, n: int) -> Array:
    score = np.where((score > 0) & (np.arange(len(score))[:, None] != itself), score, 0)
    position = max(len(score) - n, 0)
    return (score > 0) & (score >= np.partition(score, position, axis=0)[position])


def _count_in_edge_list(edges: xr.Dataset, n: int) -> Array:
    regulator, target = pair_positions(edges)
    weight = abs(edges["weight"].values) if "weight" in edges else np.ones(len(target))
    is_edge = (weight > 0) & (regulator != own_regulators(edges)[target])
    rank = pd.Series(weight[is_edge]).groupby(target[is_edge]).rank("min", ascending=False)
    return np.bincount(regulator[is_edge][rank <= n], minlength=edges.sizes["regulator"])


def overlap_with_known(
    models: Mapping[str, xr.Dataset], known: xr.Dataset, options: EvaluationOptions
) -> xr.Dataset:
    """The hypergeometric test of each model's busiest regulators, among all of its own."""
    from scipy import stats  # slow to import, and a network's report does not need it

    rows = {}
    for name, model in models.items():
        counts = count_targets(model, options.edges_per_target or hub_edges(model))
        wanted = options.busiest or math.ceil(len(counts) / 10)
        # Regulators that tie across the cut all stay out, or their names would decide.
        is_busy = counts > (counts.iloc[wanted] if wanted < len(counts) else 0)
        is_known = counts.index.isin(known["gene"].values)
        n_both, n_known, n_busy = (is_busy & is_known).sum(), is_known.sum(), is_busy.sum()
        rows[name] = {
            "regulators": len(counts),
            "known": n_known,
            "busiest": n_busy,
            "known_busiest": n_both,
            "expected": n_busy * n_known / len(counts),
            "hypergeometric_p": stats.hypergeom.sf(n_both - 1, len(counts), n_known, n_busy),
            "known_busiest_names": ", ".join(counts.index[is_busy & is_known]),
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    return xr.Dataset(
        {name: ("tested_model", column.to_numpy()) for name, column in table.items()},
        {"tested_model": list(rows)},
    )
