"""Opening stores as lazy Datasets."""

import functools
from typing import Any

import numpy as np
import xarray as xr
import zarr

from distnet.errors import InputError, StoreError
from distnet.store import address
from distnet.store.fingerprint import digest
from distnet.store.layout import (
    FORMAT,
    MANIFEST,
    RESULT,
    UNFINISHED_JOB,
    WRITE_ID,
    checksum,
    damaged,
    is_store,
    root_attributes,
)
from distnet.store.lost_chunks import Watched, unwritten_chunks
from distnet.store.migrations import migrated
from distnet.store.origins import reads
from distnet.store.stored_array import StoredArray
from distnet.store.variables import variables_of


def find_store(path: address.Address) -> str | None:
    """The store at this address or in this output folder, if there is one."""
    url = address.absolute(path)
    candidates = (url, f"{url}/{RESULT}")
    marks = ("zarr.json", ".zgroup")
    return next((at for at in candidates if address.names_in(at) & {*marks}), None)


def open_store(path: address.Address) -> xr.Dataset:
    """Open a store, or the result in an output folder, as a lazy Dataset.

    One that is unfinished, short of a chunk or from a newer distnet raises `StoreError` here. A
    chunk with a wrong checksum raises it when it is read. A store that xarray wrote opens too, but
    there a chunk that was lost beforehand may pass for one that was left out as empty.
    """
    url = find_store(path)
    if url is None:
        raise _no_store(address.absolute(path))
    dataset = _open_own(url, root_attributes(url)) if is_store(url) else _open_foreign(url)
    dataset.encoding["source"] = url
    return dataset


def _open_own(url: str, attributes: dict[str, Any]) -> xr.Dataset:
    _check_attributes(url, attributes)
    manifest = attributes.pop(MANIFEST)
    arrays = manifest["arrays"]
    files = set(address.files_below(url))
    opened = address.each(url, functools.partial(_open_variable, url, files), arrays)
    variables = {entry["name"]: array for entry, array in zip(arrays, opened, strict=True)}
    coords = {e["name"]: variables.pop(e["name"]) for e in arrays if e["is_coordinate"]}
    return migrated(xr.Dataset(variables, coords, attributes), manifest["format"])


def _open_foreign(url: str) -> xr.Dataset:
    try:
        store = Watched.as_it_stands(url)
        reading = {"getitem": functools.partial(_read_foreign, url)}
        dataset = xr.open_zarr(store, consolidated=False, from_array_kwargs=reading)
        group = zarr.open_group(store, mode="r", use_consolidated=False)
        matrices = [name for name, array in dataset.items() if array.ndim > 1]
        specs = variables_of(dataset.attrs.get("kind", "")).values()
        full = {*dataset.dims, *matrices * (len(matrices) == 1)}
        full |= {spec.name for spec in specs if spec.required and spec.dtype == "O"}
        absent = {n: unwritten_chunks(group[str(n)], n in full) for n in dataset.variables}
    except StoreError:
        raise
    except (ValueError, KeyError, TypeError, RuntimeError, FileNotFoundError) as error:
        raise StoreError(
            f"{url} was not written by distnet or by xarray, or it is damaged: {error}"
        ) from error
    manifest = dataset.attrs.pop(MANIFEST, None)
    for array in dataset.variables.values():
        if array.attrs.pop(WRITE_ID, None) and manifest is None:
            raise damaged(url, "its zarr.json has lost the manifest")
        if array.chunks:
            reads(array.data, url)
    dataset = migrated(dataset.drop_encoding(), manifest["format"] if manifest else FORMAT)
    dataset.encoding["unwritten"] = [key for name in matrices for key in absent[name]]
    return dataset


def _read_foreign(url: str, array: Any, region: Any, *_: Any) -> Any:
    try:
        return np.asarray(array[region])
    except StoreError:
        raise
    except (ValueError, RuntimeError) as error:
        raise damaged(url, f"a chunk cannot be read ({error})") from error


def _no_store(url: str) -> InputError:
    if not address.exists(url):
        return InputError(f"{url} does not exist.")
    if UNFINISHED_JOB in address.names_in(url):
        return StoreError(f"The job in {url} is unfinished. Run its command again to resume it.")
    return StoreError(f"{url} is not a distnet store or result: it has no zarr.json.")


def _check_attributes(url: str, attributes: dict[str, Any]) -> None:
    manifest = attributes[MANIFEST]
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format"), int):
        raise damaged(url, "it states no format")
    if manifest["format"] > FORMAT:
        raise StoreError(
            f"The store {url} has format {manifest['format']}, and this distnet reads up to "
            f"format {FORMAT}. Upgrade distnet."
        )
    if "checksum" not in manifest:
        raise StoreError(f"The store {url} is unfinished: run its command again.")
    if manifest["checksum"] != checksum(attributes):
        raise damaged(url, "its attributes do not match their checksum")


def _open_variable(url: str, files: set[str], entry: dict[str, Any]) -> xr.Variable:
    folder = entry["folder"]
    metadata = address.read_json(f"{url}/{folder}/zarr.json")
    if digest(metadata) != entry["checksum"]:
        raise damaged(url, f"the description of {entry['name']} is missing or changed")
    array = StoredArray.described(url, folder, metadata)
    array.require_chunks(files)
    return array.variable(array[...] if entry["is_coordinate"] else None)
