"""`distnet.open`."""

import xarray as xr

from distnet.store.address import Address
from distnet.store.reading import open_store


def open(path: Address) -> xr.Dataset:
    """Open a store, or the result in an output folder.

    A store that is unfinished, short of a chunk or from a newer distnet raises `StoreError`
    here. A chunk with a wrong checksum raises it when it is read.

    Parameters
    ----------
    path
        A folder, or an fsspec address. A store that xarray wrote opens too, but there a chunk that
        was lost beforehand may pass for one that was left out as empty.

    Returns
    -------
    xarray.Dataset
        A lazy Dataset.
    """
    return open_store(path)
