"""What netNMF needs of a network. A network store keeps it for any later cohort."""

import hashlib
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed
from scipy import sparse

from distnet.arrays import Array, Arrays
from distnet.compute.lazy import as_list
from distnet.compute.memory import require_memory
from distnet.compute.steps import kept_in, share
from distnet.omics.network import edge_positions
from distnet.options import resolve
from distnet.store import address
from distnet.store.layout import PREPARED, digest
from distnet.store.sparse import csr_meta, dense_view
from distnet.subtypes.netnmf.influence import influence_graph, preparation_bytes, smoothing_kernel
from distnet.subtypes.netnmf.kernels.network import laplacian
from distnet.subtypes.stratify_options import NetnmfOptions

Make = Callable[..., list[Delayed]]


def regulariser(
    network: xr.Dataset,
    *,
    neighbours: int = 11,
    influence_offset: float = 0.01,
    store: str | None = None,
) -> xr.DataArray:
    """The Laplacian that `mixed_netNMF` and `fit_runs` take.

    Each gene is joined to the genes with most influence, (D − A + γI)⁻¹, on it. Ties go by name.

    Parameters
    ----------
    network
        As from `read_network`.
    neighbours
        How many genes each is joined to, itself among them.
    influence_offset
        γ.
    store
        A network store that keeps the result. It is then computed now, unless it is there.

    Returns
    -------
    xarray.DataArray
        Dₖ − Aₖ of that graph, as a lazy array (gene, other_gene) in the network's order of genes.
        It looks dense, but is kept sparse.

    Examples
    --------
    >>> import distnet
    >>> network = distnet.simulate_mutations(patients=20, genes=200).network
    >>> float(abs(regulariser(network).sum("other_gene")).max())
    0.0
    """
    resolve({"neighbours": neighbours, "influence_offset": influence_offset}, NetnmfOptions)
    genes, settings = network.indexes["gene"], [neighbours, influence_offset]
    by_name = genes.argsort()
    (joined,) = _pieces(_regulariser, network, genes[by_name], settings, store, False)
    graph = dask.delayed(_laplacian, pure=True)(by_name, joined)
    values = dense_view(da.from_delayed(graph, (len(genes),) * 2, meta=csr_meta(np.float64)))
    coords = {"gene": genes.to_numpy(), "other_gene": genes.to_numpy()}
    return xr.DataArray(values, coords, ("gene", "other_gene"), "laplacian")


def kernel_of(
    network: xr.Dataset, options: NetnmfOptions, store: str | None, is_reused: bool = False
) -> Delayed:
    """The smoothing kernel as a list of bands of rows, which is empty without `smoothing`.

    It is computed now if it `is_reused` by several graphs, or if a store is to keep it.
    """
    bands, settings = [], [options.alpha, options.symmetric, options.precision]
    if options.smoothing:
        genes = network.indexes["gene"]
        require_memory(kernel_bytes(len(genes), options), f"smoothing over {len(genes):,} genes")
        bands = _pieces(smoothing_kernel, network, genes, settings, store, is_reused)
    return as_list(bands)


def kernel_bytes(n_genes: int, options: NetnmfOptions) -> int:
    """What each worker holds of the kernel."""
    return n_genes**2 * np.dtype(options.precision).itemsize if options.smoothing else 0


def _pieces(
    make: Make,
    network: xr.Dataset,
    genes: pd.Index,
    settings: list[Any],
    store: str | None,
    is_reused: bool,
) -> list[Delayed]:
    room = preparation_bytes(len(genes)), f"preparing a network of {len(genes):,} genes"
    if store is None and not is_reused:
        require_memory(*room)
        if dask.is_dask_collection(network):  # it is left for a task to read
            ends = dask.delayed(edge_positions, pure=True)(network, genes)
        else:
            ends = dask.delayed(edge_positions(network, genes), pure=True, traverse=False)
        return make(len(genes), ends[0], ends[1], *settings)
    source, target = edge_positions(network, genes)
    edges = share(source=source, target=target)
    pieces = make(len(genes), edges["source"], edges["target"], *settings)
    fingerprint = hashlib.sha256(source.tobytes() + target.tobytes()).hexdigest()
    identity = digest([len(genes), fingerprint, settings, len(pieces)])
    name = f"{make.__name__.lstrip('_')}-{identity}"
    kept = [] if store is None else address.names_in(f"{store}/{PREPARED}")
    if not any(file.startswith(name) for file in kept):
        require_memory(*room)
    parts = kept_in(store, name, _named, pieces, label="Preparing the network")
    return [part["values"] for part in parts]


def _regulariser(*arguments: Any) -> list[Delayed]:
    return [influence_graph(*arguments)]


def _laplacian(by_name: Array, edges: Array) -> sparse.csr_array:
    return laplacian(len(by_name), *by_name[edges])


def _named(values: Array) -> Arrays:
    return {"values": values}
