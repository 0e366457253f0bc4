"""The tables of an inferred network. Tasks choose the edges, so the client holds no matrix."""

from collections.abc import Iterator, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed

from distnet.arrays import Array, Arrays
from distnet.compute.lazy import as_dict, delayed_blocks
from distnet.compute.steps import compute
from distnet.grn.activity.analysis import activity_tables
from distnet.grn.alignment import PAIR
from distnet.grn.regulons import find_regulons, regulon_table
from distnet.scheduler import loaded

ROWS_PER_PIECE = 50_000
_EDGE_COLUMNS = "coefficient", "sign", "correlation", "in_prior", "frequency", "q", "prior_sign"


def tables(result: xr.Dataset) -> dict[str, Any]:
    """Every table of the output folder, by file name."""
    used, networks = result.attrs["parameters"], list(each_network(result))
    regulons = pd.concat(
        regulon_table(find_regulons(network, q=used["regulon_q"])).assign(**label)
        for label, network in networks
    )
    written = {
        "edges.tsv": [piece for own in networks for piece in _edge_pieces(*own, used["top"])],
        "regulons.tsv": regulons,
        "fit_error.tsv": loaded(result["error"]).astype(np.float32).to_dataframe().reset_index(),
    }
    if "coefficient_at_k" in result:
        written["coefficients.tsv"] = [piece for own in networks for piece in _coefficients(*own)]
    return written | activity_tables(result)


def each_network(result: xr.Dataset) -> Iterator[tuple[dict[str, str], xr.Dataset]]:
    """The one network or each group's, with the column that tells them apart in a table."""
    if "group" not in result.dims:
        yield {}, result
        return
    for name in result["group"].values:
        yield {"group": name}, result.sel(group=name)


def top_edges(network: xr.Dataset, top: int) -> pd.DataFrame:
    """Each target's `top` regulators with a score above zero, and the best edge first."""
    return pd.concat(compute(*_edge_pieces({}, network, top)), ignore_index=True)


def _edge_pieces(label: dict[str, str], network: xr.Dataset, top: int) -> list[Delayed]:
    names = ["score", *(name for name in _EDGE_COLUMNS if name in network)]
    best = [dask.delayed(_best_of)(*block, top) for block in _target_blocks(network, names)]
    edges, labels = dask.delayed(_best_first)(*best), _labels(network)
    most = network.sizes["target"] * min(top, network.sizes["regulator"])
    pieces = (slice(first, first + ROWS_PER_PIECE) for first in range(0, most, ROWS_PER_PIECE))
    return [dask.delayed(_named)(edges, labels, label, rows) for rows in pieces]


def _best_of(block: Arrays, first: int, top: int) -> Arrays:
    score = np.ascontiguousarray(block["score"].T)
    cut = max(score.shape[1] - top, 0)
    target, regulator = np.nonzero((score > 0) & (score >= np.partition(score, cut)[:, [cut]]))
    # Published scores are full of ties, which the coefficient's size breaks.
    size = np.abs(block["coefficient"][regulator, target])
    order = np.lexsort((-size, -score[target, regulator], target))
    order = order[np.arange(len(order)) - np.searchsorted(target, target) < top]
    pair = regulator[order], target[order]
    values = {"importance" if name == "score" else name: block[name][pair] for name in block}
    return {"TF": pair[0].astype(np.int32), "target": (first + pair[1]).astype(np.int32)} | values


def _best_first(*blocks: Arrays) -> Arrays:
    edges = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    order = np.lexsort((-np.abs(edges["coefficient"]), -edges["importance"]))
    return {name: values[order] for name, values in edges.items()}


def _coefficients(label: dict[str, str], network: xr.Dataset) -> list[Delayed]:
    blocks, labels = _target_blocks(network, ["coefficient_at_k"]), _labels(network)
    return [dask.delayed(_named)(dask.delayed(_kept)(*block), labels, label) for block in blocks]


def _kept(block: Arrays, first: int) -> Arrays:
    values = block["coefficient_at_k"]
    target, regulator = np.nonzero(values.T)
    return {"TF": regulator, "target": first + target, "coefficient": values[regulator, target]}


def _target_blocks(network: xr.Dataset, names: Sequence[str]) -> Iterator[tuple[Any, int]]:
    """Each chunk of targets as lazy arrays by name, and the index of its first target."""
    arrays = [da.asarray(network[name].transpose(*PAIR).data) for name in names]
    widths = arrays[0].chunks[1]
    blocks = [delayed_blocks(array.rechunk((-1, widths), method="tasks")) for array in arrays]
    for first, *own in zip(np.cumsum((0, *widths)).tolist(), *blocks, strict=False):
        yield as_dict(dict(zip(names, own, strict=True))), first


def _labels(network: xr.Dataset) -> Delayed:
    labels = {"TF": network["regulator"].values, "target": network["target"].values}
    return dask.delayed(labels, traverse=False)


def _named(
    edges: Arrays, labels: dict[str, Array], label: dict[str, str], rows: slice = slice(None)
) -> pd.DataFrame:
    edges = {name: values[rows] for name, values in edges.items()}
    ends = {end: pd.Categorical.from_codes(edges[end], names) for end, names in labels.items()}
    return pd.DataFrame(edges | ends).assign(**label)
