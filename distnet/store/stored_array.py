"""One array of a store, as tasks carry it: an address, with no data and no credentials."""

import contextlib
import functools
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import dask.array as da
import numpy as np
import xarray as xr
import zarr
from scipy import sparse
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.storage import MemoryStore, StorePath

from distnet.arrays import Array
from distnet.errors import StoreError
from distnet.store import address, sparse_codec
from distnet.store.fingerprint import digest
from distnet.store.layout import WRITE_ID, damaged
from distnet.store.lost_chunks import Watched
from distnet.store.origins import reads
from distnet.store.sparse import csr_meta, dense_view


@dataclass(frozen=True)
class StoredArray:
    url: str
    folder: str
    shape: tuple[int, ...]
    chunk_shape: tuple[int, ...]
    dtype: np.dtype[Any]
    metadata: str  # its zarr.json
    is_replaceable: bool = True  # by another write at the same address

    @classmethod
    def described(cls, url: str, folder: str, metadata: dict[str, Any]) -> Self:
        dtype = np.dtype(object if metadata["data_type"] == "string" else metadata["data_type"])
        chunk_shape = tuple(metadata["chunk_grid"]["configuration"]["chunk_shape"])
        return cls(url, folder, tuple(metadata["shape"]), chunk_shape, dtype, json.dumps(metadata))

    @classmethod
    def create(cls, url: str, folder: str, like: Any, is_sparse: bool, **settings: Any) -> Self:
        """Write the description of an array with the shape and type of `like`."""
        codecs: dict[str, Any] = {"compressors": [ZstdCodec(level=1), Crc32cCodec()]}
        if is_sparse:
            codecs = {"serializer": sparse_codec.SparseRows(), "compressors": None}
        files: dict[str, Any] = {}
        zarr.create_array(
            MemoryStore(files),
            shape=like.shape,
            dtype=str if like.dtype == np.dtype(object) else like.dtype,
            # With no folders of chunks, hosts need not agree on which of them exist.
            chunk_key_encoding={"name": "default", "separator": "."},
            **codecs | settings,
        )
        metadata = json.loads(files["zarr.json"].to_bytes())
        address.write_json(f"{url}/{folder}/zarr.json", metadata)
        return replace(cls.described(url, folder, metadata), is_replaceable=False)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def is_sparse(self) -> bool:
        return bool(self._description["codecs"][0]["name"] == sparse_codec.NAME)

    @property
    def checksum(self) -> str:
        return digest(self._description)

    def variable(self, values: Array | None = None) -> xr.Variable:
        """With its dimensions and attributes. It is lazy, unless its values are given."""
        attributes = {k: v for k, v in self._description["attributes"].items() if k != WRITE_ID}
        dims = self._description.get("dimension_names") or ()
        return xr.Variable(dims, self._lazy() if values is None else values, attributes)

    def _lazy(self) -> da.Array:
        name = f"read-{self.folder}-{digest([self.url, self.metadata])}"
        if not self.is_sparse:
            meta = np.empty((0,) * self.ndim, self.dtype)
            settings = {"meta": meta, "fancy": False, "inline_array": True}
            return reads(da.from_array(self, self.chunk_shape, name=name, **settings), self.url)
        chunks = da.core.normalize_chunks(self.chunk_shape, self.shape)
        graph = {(name, row, 0): (self._read_rows, row) for row in range(len(chunks[0]))}
        return reads(dense_view(da.Array(graph, name, chunks, meta=csr_meta(self.dtype))), self.url)

    def require_chunks(self, files_of_store: set[str]) -> None:
        grid = [-(-size // chunk) for size, chunk in zip(self.shape, self.chunk_shape, strict=True)]
        for index in np.ndindex(*grid):
            if (chunk := f"{self.folder}/{self._key(index)}") not in files_of_store:
                raise damaged(self.url, f"the chunk {chunk} is missing")

    def __getitem__(self, region: Any) -> Any:
        with self._reading():
            return np.asarray(self._in(Watched(self.url), self.folder)[region], dtype=self.dtype)

    def __setitem__(self, region: Any, values: Any) -> None:
        """Write whole chunks. Zarr only encodes them: its own stores would make folders."""
        files: dict[str, Any] = {}
        self._in(MemoryStore(files))[region] = values
        for key, chunk in files.items():
            address.write_bytes(f"{self.url}/{self.folder}/{key}", chunk.to_bytes())

    def write_rows(self, block: sparse.csr_array, block_id: tuple[int, int]) -> Array:
        """Write one chunk of a sparse array."""
        chunk = sparse_codec.pack(block.astype(self.dtype, copy=False))
        address.write_bytes(f"{self.url}/{self.folder}/{self._key(block_id)}", chunk)
        return np.empty((0, 0))

    def _read_rows(self, index: int) -> sparse.csr_array:
        """Zarr would fill these out, which takes over twice as long and far more memory."""
        url = f"{self.url}/{self.folder}/{self._key((index, 0))}"
        with self._reading():
            chunk = address.filesystem(url).cat_file(url)
            return sparse_codec.unpack(chunk, self.shape[1], self.dtype)

    @functools.cached_property
    def _description(self) -> dict[str, Any]:
        return json.loads(self.metadata)

    def _key(self, index: tuple[int, ...]) -> str:
        separator = self._description["chunk_key_encoding"]["configuration"]["separator"]
        return separator.join(["c", *map(str, index)])

    def _in(self, store: Any, folder: str = "") -> Any:
        # Without empty chunks, a lost chunk could not be told from one that holds zeros.
        config: Any = {"write_empty_chunks": True}
        return zarr.Array(
            zarr.AsyncArray(json.loads(self.metadata), StorePath(store, folder), config)
        )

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
        if now.get(WRITE_ID) != self._description["attributes"][WRITE_ID]:
            raise StoreError(
                f"The store {self.url} was replaced after it was opened, or removed. Reopen it."
            )
