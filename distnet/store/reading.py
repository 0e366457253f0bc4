"""Opening stores as lazy Datasets."""

import functools
from collections.abc import Mapping
from typing import Any

import xarray as xr

from distnet.errors import InputError, StoreError
from distnet.store import address
from distnet.store.layout import (
    FORMAT,
    MANIFEST,
    RESULT,
    UNFINISHED_JOB,
    checksum,
    damaged,
    digest,
    is_store,
    root_attributes,
)
from distnet.store.migrations import migrated
from distnet.store.stored_array import StoredArray


def find_store(path: address.Address) -> str | None:
    """The store at this address or in this output folder, if there is one."""
    url = address.absolute(path)
    candidates = (url, f"{url}/{RESULT}")
    marks = ("zarr.json", ".zgroup")
    return next((at for at in candidates if address.names_in(at) & {*marks}), None)


def open_store(path: address.Address, labels: Mapping[Any, Any] | None = None) -> xr.Dataset:
    """Open a store, or the result in an output folder, as a lazy Dataset.

    Whoever has just written it can give its `labels`, the coordinates, which then are not read.
    """
    url = find_store(path)
    if url is None:
        raise _no_store(address.absolute(path))
    if is_store(url):
        dataset = _open_own(url, root_attributes(url), labels or {})
    else:
        from distnet.store.foreign import open_foreign  # Zarr is slow to import

        dataset = open_foreign(url)
    dataset.encoding["source"] = url
    return dataset


def _open_own(url: str, attributes: dict[str, Any], labels: Mapping[Any, Any]) -> xr.Dataset:
    _check_attributes(url, attributes)
    manifest = attributes.pop(MANIFEST)
    arrays = manifest["arrays"]
    files = set(address.files_below(url))
    opened = address.each(url, functools.partial(_open_variable, url, files, labels), arrays)
    variables = {entry["name"]: array for entry, array in zip(arrays, opened, strict=True)}
    coords = {e["name"]: variables.pop(e["name"]) for e in arrays if e["is_coordinate"]}
    return migrated(xr.Dataset(variables, coords, attributes), manifest["format"])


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


def _open_variable(
    url: str, files: set[str], labels: Mapping[Any, Any], entry: dict[str, Any]
) -> xr.Variable:
    folder = entry["folder"]
    metadata = address.read_json(f"{url}/{folder}/zarr.json")
    if digest(metadata) != entry["checksum"]:
        raise damaged(url, f"the description of {entry['name']} is missing or changed")
    array = StoredArray(url, folder, metadata)
    for file in map(array.file, array.indices()):
        if file not in files:
            raise damaged(url, f"the chunk {file} is missing")
    if entry["name"] in labels:
        return array.variable(labels[entry["name"]].to_numpy().astype(array.dtype))
    return array.variable(array.read() if entry["is_coordinate"] else None)
