"""Fingerprints: equal for equal content, however it is stored or chunked."""

import hashlib
import json
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr

from distnet.store.address import to_json
from distnet.store.chunks import row_chunks


def digest(value: Any) -> str:
    """The fingerprint of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(to_json(value), sort_keys=True).encode()).hexdigest()[:32]


def fingerprint(dataset: xr.Dataset) -> str:
    """The fingerprint of a Dataset's labels and values, read block by block."""
    described = {
        str(name): [array.dims, array.shape, _block_digests(array.data)]
        for name, array in dataset.variables.items()
    }
    return digest(dask.compute(described))


def _block_digests(data: Any) -> list[Any]:
    is_text = data.dtype.kind in "OUT"
    itemsize = np.dtype(object).itemsize if is_text else data.dtype.itemsize
    chunks = row_chunks(data.shape, itemsize)
    if data.size == 0:
        return []
    if isinstance(data, da.Array):
        blocks = data.rechunk(chunks).to_delayed().ravel()
        return [dask.delayed(_block_digest)(block) for block in blocks]
    slices = da.core.slices_from_chunks(da.core.normalize_chunks(chunks, data.shape))
    return [_block_digest(data[block]) for block in slices]


def _block_digest(values: Any) -> str:
    block = np.ascontiguousarray(values)
    if block.dtype.kind in "OUT":
        return hashlib.sha256(json.dumps(block.tolist()).encode()).hexdigest()
    return block.dtype.str + hashlib.sha256(block.data).hexdigest()
