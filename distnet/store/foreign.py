"""Opening a store that xarray wrote."""

import functools
from typing import Any

import numpy as np
import xarray as xr
import zarr

from distnet.errors import StoreError
from distnet.store.layout import FORMAT, MANIFEST, WRITE_ID, damaged
from distnet.store.lost_chunks import Watched, unwritten_chunks
from distnet.store.migrations import migrated
from distnet.store.origins import reads
from distnet.store.variables import variables_of


def open_foreign(url: str) -> xr.Dataset:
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
