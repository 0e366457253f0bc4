"""The store format: a Zarr 3 group, with a manifest among its attributes that is written last."""

import hashlib
import json
from typing import Any

from distnet.errors import StoreError
from distnet.store.address import read_json, to_json

FORMAT = 3
MANIFEST = "distnet"
# Each array names the write that made it, so a Dataset cannot read from its store's successor.
WRITE_ID = "distnet_write"
RESULT = "result.zarr"
UNFINISHED_JOB = ".distnet-work"
PREPARED = "prepared"  # where a store keeps what was computed from it


def digest(value: Any) -> str:
    """The fingerprint of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(to_json(value), sort_keys=True).encode()).hexdigest()[:32]


def root_attributes(url: str) -> dict[str, Any]:
    return read_json(f"{url}/zarr.json").get("attributes", {})


def is_store(url: str) -> bool:
    """Whether distnet wrote, or began to write, a store here."""
    root = read_json(f"{url}/zarr.json")
    # xarray carries attributes along, so a copy that it wrote may have the manifest too.
    return MANIFEST in root.get("attributes", {}) and "consolidated_metadata" not in root


def checksum(attributes: dict[str, Any]) -> str:
    """The checksum of a store's attributes, its manifest included."""
    return digest(attributes | {MANIFEST: attributes[MANIFEST] | {"checksum": None}})


def damaged(url: str, cause: str) -> StoreError:
    return StoreError(f"The store {url} is damaged: {cause}. Restore it or make it again.")
