"""Networks and priors, whose edges name their genes.

An edge counts when both its ends are among the Dataset's labels. So a network may be reordered,
aligned or cut with xarray like any other Dataset. Positions exist only inside one step.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from distnet.arrays import Array
from distnet.errors import InputError

if TYPE_CHECKING:
    from scipy import sparse


def network_from(genes: ArrayLike, source: Array, target: Array) -> xr.Dataset:
    """A network, from the positions of its edges' ends among `genes`."""
    names = np.asarray(genes, object)
    return xr.Dataset(
        {"source": _named("edge", names[source]), "target": _named("edge", names[target])},
        {"gene": pd.Index(names, dtype=object)},
        {"kind": "network"},
    )


def pairs_from(
    regulators: ArrayLike, targets: ArrayLike, regulator: Array, target: Array, **values: Array
) -> xr.Dataset:
    """Directed pairs, from positions among `regulators` and `targets`, with values for each."""
    regulators, targets = np.asarray(regulators, object), np.asarray(targets, object)
    return xr.Dataset(
        {
            "pair_regulator": _named("pair", regulators[regulator]),
            "pair_target": _named("pair", targets[target]),
            **{name: ("pair", column) for name, column in values.items()},
        },
        {
            "regulator": pd.Index(regulators, dtype=object),
            "target": pd.Index(targets, dtype=object),
        },
        {"kind": "edges"},
    )


def edge_positions(network: xr.Dataset, genes: ArrayLike | None = None) -> tuple[Array, Array]:
    """The distinct edges among `genes` (by default the network's own), as rising positions.

    The first end of each is the lower. Loops are left out.
    """
    if not {"source", "target", "gene"} <= network.variables.keys():
        raise InputError("A network needs source, target and gene, as read_network returns them.")
    first, second = (_positions(network[end], network["gene"], genes) for end in _ENDS)
    low, high = np.minimum(first, second).astype(np.int64), np.maximum(first, second)
    size = int(high.max(initial=0)) + 1
    keys = np.sort((low * size + high)[(low >= 0) & (low != high)])
    source, target = np.divmod(keys[np.diff(keys, prepend=-1) > 0], size)
    return source.astype(np.int32), target.astype(np.int32)


def adjacency(network: xr.Dataset, genes: ArrayLike | None = None) -> "sparse.csr_array":
    """The symmetric matrix of ones over `genes`, by default the network's own."""
    from scipy import sparse  # slow to import, and the readers do not need it

    source, target = edge_positions(network, genes)
    size = network.sizes["gene"] if genes is None else np.size(genes)
    upper = sparse.csr_array((np.ones(len(source)), (source, target)), (size, size))
    return (upper + upper.T).tocsr().sorted_indices()


def pair_positions(
    pairs: xr.Dataset, regulators: ArrayLike | None = None, targets: ArrayLike | None = None
) -> tuple[Array, Array]:
    """Each pair's place among `regulators` and `targets`, by default the Dataset's own.

    An end that is not among them, or that was cut from the Dataset's labels, is -1.
    """
    return (
        _positions(pairs["pair_regulator"], pairs["regulator"], regulators),
        _positions(pairs["pair_target"], pairs["target"], targets),
    )


_ENDS = ("source", "target")


def _named(dim: str, names: Array) -> xr.Variable:
    # Without the fast path, pandas would copy every name to find out whether it is a date.
    return xr.Variable(dim, names, fastpath=True)


def _positions(ends: xr.DataArray, own: xr.DataArray, wanted: Any) -> Array:
    if ends.dtype.kind not in "OUT":
        raise InputError(f"{ends.name} must hold the names of genes, not their positions.")
    if ends.chunks:
        from distnet.scheduler import loaded  # Dask is slow to import

        ends = loaded(ends)
    codes, names = pd.factorize(ends.to_numpy())
    position = _index(own).get_indexer(names)
    if wanted is not None:
        position = np.where(position >= 0, _index(wanted).get_indexer(names), -1)
    return np.append(position, -1).astype(np.int32)[codes]  # a missing name has the code -1


def _index(names: Any) -> pd.Index:
    index = pd.Index(np.atleast_1d(np.asarray(names, object)), dtype=object)
    if index.has_duplicates:
        raise InputError(f"The gene {index[index.duplicated()][0]} is named twice.")
    return index
