"""One array of a store, as tasks carry it: an address, with no data and no credentials."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import dask.array as da
import numpy as np
import xarray as xr
from dask.array.core import normalize_chunks

from distnet.arrays import Array
from distnet.errors import StoreError
from distnet.store import address
from distnet.store.blocks import from_calls
from distnet.store.chunk_files import SPARSE_CODEC, dense_codecs, pack_dense, pack_rows, unpack_rows
from distnet.store.layout import WRITE_ID, damaged, digest
from distnet.store.origins import reads
from distnet.store.sparse import csr_meta, dense_view

Index = tuple[int, ...]


@dataclass(frozen=True)
class StoredArray:
    url: str
    folder: str
    metadata: dict[str, Any]  # its zarr.json
    is_replaceable: bool = True  # by another write at the same address

    @classmethod
    def create(
        cls, url: str, folder: str, like: xr.Variable, chunk_shape: Index, is_sparse: bool
    ) -> Self:
        """Write the description of an array with the shape, type and attributes of `like`."""
        is_text = like.dtype.kind == "O"
        metadata = {
            "zarr_format": 3,
            "node_type": "array",
            "shape": like.shape,
            "data_type": "string" if is_text else like.dtype.name,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunk_shape}},
            # With no folders of chunks, hosts need not agree on which of them exist.
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
            "fill_value": "" if is_text else like.dtype.type(0),
            "codecs": [{"name": SPARSE_CODEC}] if is_sparse else dense_codecs(like.dtype),
            "attributes": like.attrs,
            "dimension_names": like.dims,
        }
        address.write_json(f"{url}/{folder}/zarr.json", metadata)
        return cls(url, folder, address.to_json(metadata), is_replaceable=False)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(object if (name := self.metadata["data_type"]) == "string" else name)

    @property
    def chunk_shape(self) -> Index:
        return tuple(self.metadata["chunk_grid"]["configuration"]["chunk_shape"])

    @property
    def is_sparse(self) -> bool:
        return bool(self.metadata["codecs"][0]["name"] == SPARSE_CODEC)

    def indices(self) -> Iterator[Index]:
        """The place of each chunk in the grid."""
        sizes = zip(self.metadata["shape"], self.chunk_shape, strict=True)
        return iter(np.ndindex(*(-(-size // step) for size, step in sizes)))

    def region(self, index: Index) -> tuple[slice, ...]:
        steps = zip(index, self.chunk_shape, strict=True)
        return tuple(slice(at * step, (at + 1) * step) for at, step in steps)

    def file(self, index: Index) -> str:
        """A chunk's name within the store."""
        separator = self.metadata["chunk_key_encoding"]["configuration"]["separator"]
        return f"{self.folder}/{separator.join(['c', *map(str, index)])}"

    def variable(self, values: Array | None = None) -> xr.Variable:
        """With its dimensions and attributes. It is lazy, unless its values are given."""
        attributes = {k: v for k, v in self.metadata["attributes"].items() if k != WRITE_ID}
        dims = self.metadata.get("dimension_names") or ()
        data = self._lazy() if values is None else values
        # Without the fast path, pandas would look through all text for dates.
        return xr.Variable(dims, data, attributes, fastpath=True)

    def _lazy(self) -> da.Array:
        shape = self.metadata["shape"]
        name = f"read-{digest([self.url, self.folder, self.metadata])}"
        if 0 in shape:
            return reads(da.empty(shape, dtype=self.dtype, chunks=-1, name=name), self.url)
        meta = csr_meta(self.dtype) if self.is_sparse else np.empty((0,) * len(shape), self.dtype)
        calls = (functools.partial(self._read_chunk, index) for index in self.indices())
        array = from_calls(name, calls, normalize_chunks(self.chunk_shape, shape), meta)
        return reads(dense_view(array) if self.is_sparse else array, self.url)

    def read(self, region: Any = ...) -> Array:
        import zarr  # slow to import, and a job that reads only users' files does without

        from distnet.store.lost_chunks import Watched

        with self._reading():
            place = zarr.storage.StorePath(Watched(self.url), self.folder)
            array = zarr.Array(zarr.AsyncArray(self.metadata, place))  # type: ignore[call-overload]
            return np.asarray(array[region], dtype=self.dtype)

    def _read_chunk(self, index: Index) -> Any:
        if not self.is_sparse:
            return self.read(self.region(index))
        # Zarr would fill the rows out, which takes over twice as long and far more memory.
        with self._reading():
            chunk = address.filesystem(self.url).cat_file(f"{self.url}/{self.file(index)}")
            return unpack_rows(chunk, self.metadata["shape"][1], self.dtype)

    def write_chunk(self, block: Any, index: Index) -> None:
        """Chunks of zeros are written too, or a lost one could not be told from them."""
        if self.is_sparse:
            chunk = pack_rows(block.astype(self.dtype, copy=False))
        else:
            chunk = pack_dense(np.asarray(block, self.dtype), self.chunk_shape)
        address.write_bytes(f"{self.url}/{self.file(index)}", chunk)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, RuntimeError, FileNotFoundError) as error:
            self._require_same_write()
            if isinstance(error, StoreError):
                raise
            raise damaged(self.url, f"{self.folder} cannot be read ({error})") from error
        if self.is_replaceable:
            self._require_same_write()

    def _require_same_write(self) -> None:
        now = address.read_json(f"{self.url}/{self.folder}/zarr.json").get("attributes", {})
        if now.get(WRITE_ID) != self.metadata["attributes"][WRITE_ID]:
            raise StoreError(
                f"The store {self.url} was replaced after it was opened, or removed. Reopen it."
            )
