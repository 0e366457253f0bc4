"""Telling a lost chunk of a Zarr array from one that was never written.

Zarr reads either as the array's fill value, and most writers leave out a chunk that holds nothing
else. distnet writes them all. In another program's store a chunk is known to be lost if it goes
after the store was opened, if its array cannot hold only the fill value, or if its writer kept
other such chunks.
"""

import contextlib
import re
from collections.abc import Collection
from typing import Any, Self

import numpy as np
import zarr
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from distnet.store import address
from distnet.store.layout import damaged

_DESCRIPTION = r"(.+)/(zarr\.json|\.zarray)"
_CHUNK = r"(.+?)/(c[./])?\d+([./]\d+)*"


class Watched(WrapperStore[Any]):
    """A store to read, in which any chunk is an error to lack but the `unwritten` ones."""

    _supports_sync_io = False  # or later versions of Zarr could pass `get` by

    def __init__(self, url: str, unwritten: Collection[str] = ()) -> None:
        self.url, self.unwritten = url, frozenset(unwritten)
        if address.is_local(url):
            super().__init__(LocalStore(url, read_only=True))
        else:
            super().__init__(FsspecStore.from_url(url, address.storage_options(url), True))

    @classmethod
    def as_it_stands(cls, url: str) -> Self:
        """Another program's store, in which the chunks that are absent now may be unwritten."""
        files, chunks = set(address.files_below(url)), set[str]()
        group = zarr.open_group(cls(url), mode="r", use_consolidated=False)
        arrays = {found[1] for file in files if (found := re.fullmatch(_DESCRIPTION, file))}
        for path in sorted(arrays):
            # One that Zarr cannot open matters only if it is read, and fails then.
            with contextlib.suppress(ValueError, KeyError, TypeError):
                if isinstance(array := group[path], zarr.Array):
                    chunks.update(_regions(array))
                else:
                    arrays.remove(path)
        folders = tuple(f"{path}/" for path in arrays)
        for file in sorted(files - chunks):
            if (found := re.fullmatch(_CHUNK, file)) and not file.startswith(folders):
                raise damaged(url, f"the description of {found[1]} is missing")
        return cls(url, chunks - files)

    def __reduce__(self) -> Any:
        return type(self), (self.url, self.unwritten)

    def with_read_only(self, read_only: bool = False) -> Self:
        return self

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        value = await super().get(key, prototype, byte_range)
        is_chunk = not re.search(r"(^|/)(zarr\.json|\.z\w+)$", key)
        if value is None and is_chunk and key not in self.unwritten:
            raise damaged(self.url, f"the chunk {key} is missing, or the store was removed")
        return value


def unwritten_chunks(array: Any, is_full: bool = False) -> list[str]:
    """The chunks that an array of a `Watched` store lacks. Refuses any that must have been lost.

    A list `is_full` if no two values in a row can be its fill value, as with names. A matrix is if
    they cannot all be.
    """
    store, regions = array.store, _regions(array)
    if not (absent := [key for key in regions if key in store.unwritten]):
        return []
    present, is_text = regions.keys() - absent, array.dtype.kind in "OSTU"
    is_full &= array.ndim == 1 or not present
    lost = [key for key in absent if is_full and (is_text or _size(regions[key]) > 1)]
    if present and not lost:
        sizes = address.filesystem(store.url).size
        smallest = min(sorted(present), key=lambda key: sizes(f"{store.url}/{key}"))
        values = array[regions[smallest]]
        is_nan = array.dtype.kind == "f" and np.isnan(array.fill_value or 0)
        lost = absent if np.all(np.isnan(values) if is_nan else values == array.fill_value) else []
    if lost:
        raise damaged(store.url, f"the chunk {lost[0]} is missing")
    return absent


def _regions(array: Any) -> dict[str, tuple[slice, ...]]:
    """The part of an array that each of its files holds."""
    steps = array.shards or array.chunks
    grid = [-(-size // max(1, step)) for size, step in zip(array.shape, steps, strict=True)]
    return {
        f"{array.path}/{array.metadata.encode_chunk_key(index)}": tuple(
            slice(at * step, min(size, (at + 1) * step))
            for at, step, size in zip(index, steps, array.shape, strict=True)
        )
        for index in np.ndindex(*grid)
    }


def _size(region: tuple[slice, ...]) -> int:
    return int(np.prod([part.stop - part.start for part in region]))
