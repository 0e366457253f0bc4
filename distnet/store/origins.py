"""Which files a lazy array reads, and so who can compute it."""

import contextlib
from typing import Any, TypeVar

import dask.array as da
import xarray as xr

from distnet.scheduler import current_client, on_threads
from distnet.store.sparse import is_sparse, sparse_blocks

Lazy = TypeVar("Lazy", bound=da.Array)
# By the name of a graph's layer, which whatever is derived from the array keeps.
_FILES: dict[str, str] = {}


def reads(array: Lazy, url: str) -> Lazy:
    """Note that an array, or the sparse blocks behind it, does nothing but read this address."""
    _FILES[_plain(array).name] = url
    return array


def is_plain_read(array: Any) -> bool:
    """Whether computing an array again costs no more than reading a copy would."""
    return isinstance(array, da.Array) and _plain(array).name in _FILES


def files_behind(lazy: xr.Dataset | xr.DataArray | da.Array) -> set[str]:
    """The addresses that computing this would read."""
    layers = getattr(lazy.__dask_graph__(), "layers", ())
    return {_FILES[name] for name in layers if name in _FILES}


def read_here(dataset: xr.Dataset | xr.DataArray) -> contextlib.AbstractContextManager[None]:
    """Compute from a Dataset's files in this process, since the workers may not see them."""
    is_in_files = "source" in dataset.encoding or bool(files_behind(dataset))
    return on_threads(is_in_files and not is_on_workers(dataset))


def is_on_workers(lazy: xr.Dataset | xr.DataArray) -> bool:
    """Whether any of it was persisted in the memory of a Client's workers."""
    if current_client() is None:
        return False
    from distributed import futures_of

    return bool(futures_of(lazy))


def _plain(array: da.Array) -> da.Array:
    return sparse_blocks(array) if is_sparse(array) else array
