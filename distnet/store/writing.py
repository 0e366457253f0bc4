"""Writing Datasets as stores, and replacing a store without touching what else is in its folder."""

import contextlib
import os
import re
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.scheduler import compute
from distnet.store import address
from distnet.store.blocks import block_of, from_calls, unique
from distnet.store.chunks import row_chunks
from distnet.store.layout import (
    FORMAT,
    MANIFEST,
    PREPARED,
    UNFINISHED_JOB,
    WRITE_ID,
    checksum,
    digest,
    is_store,
    root_attributes,
)
from distnet.store.origins import files_behind
from distnet.store.scratch import unwinding_on_signals
from distnet.store.sparse import is_sparse, is_view, regrouped, sparse_blocks
from distnet.store.stored_array import StoredArray
from distnet.store.variables import validated

# Holds a folder, and gives a function that raises if another job has since taken it.
Holding = contextlib.AbstractContextManager[Callable[[], None]]
Lock = Callable[[str], Holding]
# A smaller matrix is stored plainly, so that any program can read it.
SPARSE_ABOVE_BYTES = 2**28
SMALL_BYTES = 2**20


def check_destination(url: address.Address, kind: str, overwrite: bool = False) -> None:
    """Refuse an address where writing a store of this kind would destroy something."""
    url = address.absolute(url)
    attributes = root_attributes(url)
    if not (is_store(url) and isinstance(attributes[MANIFEST], dict)):
        is_used = any(not name.startswith(".distnet") for name in address.names_in(url))
        if is_used or address.filesystem(url).isfile(url):
            raise InputError(f"{url} exists and is not a distnet store. Choose another name.")
    elif (old_kind := attributes.get("kind", kind)) != kind:
        raise InputError(f"{url} holds {old_kind}, which {kind} would replace. Choose another.")
    elif "checksum" in attributes[MANIFEST] and not overwrite:
        raise InputError(f"{url} already exists. Choose another name, or use --overwrite.")


def _unlocked(url: str) -> Holding:
    return contextlib.nullcontext(lambda: None)


def write_store(
    dataset: xr.Dataset,
    url: address.Address,
    overwrite: bool = False,
    lock: Lock = _unlocked,
) -> None:
    """Write a Dataset of the kind `attrs["kind"]`. An old store stays until the new is whole."""
    url, kind = address.absolute(url), dataset.attrs["kind"]
    check_destination(url, kind, overwrite)
    if url in files_behind(dataset):
        raise InputError(f"{url} is also the input. Choose another name for the new store.")
    work = f"{url}/{UNFINISHED_JOB}"
    with unwinding_on_signals(), working_in(url, lock) as confirm:
        check_destination(url, kind, overwrite)  # another job may have finished meanwhile
        address.remove(work)
        address.make_folder(work, private=True)
        try:
            create_store(dataset, draft := f"{work}/{address.fresh_name('draft')}")
            confirm()
            _replace_arrays(draft, url, work)
        finally:
            address.remove(work)


@contextlib.contextmanager
def working_in(url: str, lock: Lock) -> Iterator[Callable[[], None]]:
    """Make a folder and hold it. If it is new and stays empty, it goes again."""
    is_new = address.is_local(url) and not address.exists(url)
    address.make_folder(url)
    try:
        with lock(url) as confirm:
            address.remove_leftovers(f"{url}/{UNFINISHED_JOB}")
            yield confirm
    finally:
        if is_new:
            with contextlib.suppress(OSError):
                os.rmdir(url)


def discard(url: str, bin_url: str) -> None:
    """Take a file or store out of sight in one step. It may lie in `bin_url` until that goes."""
    if address.is_local(url):
        address.move(url, f"{bin_url}/{address.fresh_name('old')}")
    else:
        address.remove(f"{url}/zarr.json")
        address.remove(url)


def _replace_arrays(draft: str, url: str, work: str) -> None:
    """While arrays are exchanged the store is marked unfinished, and names those of both."""
    attributes, present = root_attributes(draft), address.names_in(url)
    old, new = _folders(root_attributes(url)) | {PREPARED}, _folders(attributes)
    for name in (new & present) - old:
        raise InputError(f"{url}/{name} was not written by distnet, so it stays. Move it away.")
    manifest = {"format": FORMAT, "arrays": [{"folder": name} for name in sorted(old | new)]}
    _write_root(url, {"kind": attributes["kind"], MANIFEST: manifest})
    for name in old & present:
        discard(f"{url}/{name}", work)
    address.each(url, lambda name: address.move(f"{draft}/{name}", f"{url}/{name}"), new)
    _write_root(url, attributes)


def _folders(attributes: dict[str, Any]) -> set[str]:
    return {entry["folder"] for entry in attributes.get(MANIFEST, {}).get("arrays", ())}


def create_store(dataset: xr.Dataset, url: str) -> xr.Dataset:
    """Write a store at an address that is never used again, and give it as a Dataset.

    Its large variables are read from the store. Those that were in memory, or are small, are not.
    """
    return write_variables(validated(dataset, dataset.attrs["kind"]), url, is_copy=False)


def write_variables(dataset: xr.Dataset, url: str, is_copy: bool = True) -> xr.Dataset:
    """The same for a Dataset of no particular kind. A job's own copy is lazy, and stays sparse."""
    write_id = {WRITE_ID: uuid.uuid4().hex}
    contents = {name: _storable(variable) for name, variable in dataset.variables.items()}

    def create(name: Any) -> StoredArray:
        data, given = contents[name], dataset.variables[name]
        like = xr.Variable(given.dims, data, given.attrs | write_id, fastpath=True)
        stays_sparse = is_sparse(data) and (is_copy or data.nbytes > SPARSE_ABOVE_BYTES)
        folder = _folder_name(str(name))
        return StoredArray.create(url, folder, like, _chunk_shape(data), stays_sparse)

    def write_whole(name: Any) -> None:
        for index in targets[name].indices():
            targets[name].write_chunk(at_hand[name][(*targets[name].region(index), ...)], index)

    targets = dict(zip(contents, address.each(url, create, contents), strict=True))
    lazy = {name: data for name, data in contents.items() if isinstance(data, da.Array)}
    wanted = [n for n in lazy if n in dataset.coords or (is_small(lazy[n]) and not is_copy)]
    small = {name: lazy.pop(name) for name in wanted}
    computed, _ = compute(small, [_writing(data, targets[name]) for name, data in lazy.items()])
    at_hand = {name: data for name, data in contents.items() if name not in lazy}
    at_hand |= {name: np.asarray(data, targets[name].dtype) for name, data in computed.items()}
    address.each(url, write_whole, at_hand)
    arrays = [
        {
            "name": name,
            "folder": target.folder,
            "is_coordinate": name in dataset.coords,
            "checksum": digest(target.metadata),
        }
        for name, target in targets.items()
    ]
    attributes = address.to_json(dataset.attrs | {MANIFEST: {"format": FORMAT, "arrays": arrays}})
    attributes[MANIFEST]["checksum"] = checksum(attributes)
    _write_root(url, attributes)
    del attributes[MANIFEST]
    kept = {} if is_copy else at_hand
    variables = {name: targets[name].variable(kept.get(name)) for name in dataset.data_vars}
    coords = {name: targets[name].variable(at_hand[name]) for name in dataset.coords}
    return xr.Dataset(variables, coords, attributes)


def is_small(data: Any) -> bool:
    """Whether a lazy array costs less to hold, and to hand to tasks, than to read at each use."""
    is_one_block = isinstance(data, da.Array) and data.npartitions == 1
    return is_one_block and data.nbytes <= SMALL_BYTES and not is_view(data)


def _writing(data: da.Array, target: StoredArray) -> da.Array:
    """An array that is computed by writing another. Each chunk has one writer."""
    if target.is_sparse:
        blocks = regrouped(sparse_blocks(data), target.chunk_shape[0])
    else:
        blocks = data.rechunk(target.chunk_shape, method="tasks")
    calls = [partial(_written, target, block_of(blocks, *at), at) for at in target.indices()]
    return from_calls(unique("write"), calls, ((1,) * len(calls),), np.empty(0, bool), [blocks])


def _written(target: StoredArray, block: Any, index: tuple[int, ...]) -> Array:
    target.write_chunk(block, index)
    return np.ones(1, bool)


def _write_root(url: str, attributes: dict[str, Any]) -> None:
    group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    address.remove_leftovers(f"{url}/zarr.json")
    address.write_json(f"{url}/zarr.json", group)


def _storable(variable: xr.Variable) -> Any:
    data = variable.data if variable.chunks else variable.to_numpy()
    data = data if data.size else np.empty(data.shape, data.dtype)
    return data.astype(object) if data.dtype.kind in "UT" else data


def _chunk_shape(data: Any) -> tuple[int, ...]:
    if is_sparse(data):
        return max(1, int(sparse_blocks(data).chunksize[0])), data.shape[1]
    if isinstance(data, da.Array):
        return tuple(max(1, int(length)) for length in data.chunksize)
    return row_chunks(data.shape, data.dtype.itemsize)


def _folder_name(name: str) -> str:
    """A clinical column may be called anything, and some file systems ignore letter case."""
    is_plain = re.fullmatch(r"[a-z][a-z0-9_]{0,99}", name) and name != PREPARED
    return name if is_plain else f"column-{digest(name)}"
