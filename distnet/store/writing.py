"""Writing Datasets as stores."""

import re
import uuid
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
import zarr
from zarr.codecs import Crc32cCodec, ZstdCodec

from distnet.errors import InputError
from distnet.store import address
from distnet.store.chunks import row_chunks
from distnet.store.fingerprint import digest
from distnet.store.layout import FORMAT, MANIFEST, WRITE_ID, StoredArray, checksum, is_store
from distnet.store.variables import validated


def check_destination(url: address.Address, overwrite: bool = False) -> None:
    """Refuse an address where writing a store would destroy something."""
    url = address.absolute(url)
    if not address.exists(url):
        return
    if not is_store(url):
        raise InputError(f"{url} exists and is not a distnet store. Choose another name.")
    if not overwrite:
        raise InputError(f"{url} already exists. Choose another name, or use --overwrite.")


def write_store(dataset: xr.Dataset, url: address.Address, overwrite: bool = False) -> None:
    """Write a Dataset of the kind `attrs["kind"]`. An old store stays until the new is whole."""
    url = address.absolute(url)
    check_destination(url, overwrite)
    temporary = address.unfinished_name(url)
    try:
        create_store(dataset, temporary)
        check_destination(url, overwrite)
        address.move_over(temporary, url)
    finally:
        address.remove(temporary)


def create_store(dataset: xr.Dataset, url: str) -> None:
    """Write a store where there is nothing yet. Lazy variables are written by Dask."""
    dataset = validated(dataset, dataset.attrs["kind"])
    manifest: dict[str, Any] = {"format": FORMAT}
    _write_root(url, {MANIFEST: manifest})
    write_id = uuid.uuid4().hex
    arrays, sources, targets = [], [], []
    for name, variable in dataset.variables.items():
        data = _storable(variable)
        target = StoredArray(url, _folder_name(str(name)), data.shape, data.dtype, write_id)
        if isinstance(data, da.Array):
            chunks = tuple(max(1, int(length)) for length in data.chunksize)
            _create_array(target, variable, chunks)
            sources.append(data.rechunk(chunks))  # one writer for each chunk
            targets.append(target)
        else:
            _create_array(target, variable, row_chunks(data.shape, data.dtype.itemsize))
            target[...] = data
        metadata = address.read_json(f"{url}/{target.folder}/zarr.json")
        arrays.append(
            {
                "name": name,
                "folder": target.folder,
                "is_coordinate": name in dataset.coords,
                "checksum": digest(metadata),
            }
        )
    if sources:
        da.store(sources, targets, lock=False)  # type: ignore[arg-type]
    attributes = address.to_json(dataset.attrs | {MANIFEST: manifest | {"arrays": arrays}})
    attributes[MANIFEST]["checksum"] = checksum(attributes)
    _write_root(url, attributes)


def _write_root(url: str, attributes: dict[str, Any]) -> None:
    group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    address.write_json(f"{url}/zarr.json", group)


def _storable(variable: xr.Variable) -> Any:
    data = variable.data if variable.chunks and variable.size else variable.to_numpy()
    return data.astype(object) if data.dtype.kind in "UT" else data


def _folder_name(name: str) -> str:
    """A clinical column may be called anything, and some file systems ignore letter case."""
    return name if re.fullmatch(r"[a-z][a-z0-9_]{0,99}", name) else f"column-{digest(name)}"


def _create_array(target: StoredArray, variable: xr.Variable, chunks: tuple[int, ...]) -> None:
    zarr.create_array(
        f"{target.url}/{target.folder}",
        shape=target.shape,
        chunks=chunks,
        dtype=str if target.dtype == np.dtype(object) else target.dtype,
        compressors=[ZstdCodec(level=1), Crc32cCodec()],
        dimension_names=[str(dim) for dim in variable.dims],
        attributes=address.to_json(variable.attrs | {WRITE_ID: target.write_id}),
    )
