"""Named arrays in one file, which is whole or absent. The zip format checksums each."""

import contextlib
import functools
import io
import math
import threading
import tokenize
import zipfile
from collections.abc import Iterator, Mapping
from typing import IO, Any, Self

import numpy as np
from scipy import sparse

from distnet.errors import StoreError
from distnet.store import address

_PIECES = ("data", "indices", "indptr", "shape")  # of a CSR matrix
_SMALL_BYTES, _READ_BYTES = 2**18, 2**22
# NumPy parses a header with ast, which before Python 3.11.8 can fail in two threads at once.
_parsing = threading.Lock()
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    ValueError,
    EOFError,
    RuntimeError,
    OSError,
    tokenize.TokenError,
)


class DamagedPartError(StoreError):
    def __init__(self, url: str, cause: object) -> None:
        super().__init__(url, str(cause))

    def __str__(self) -> str:
        return (
            f"The saved work in {self.args[0]} is damaged or lost ({self.args[1]}). Run the same "
            "command again, and only that part is redone."
        )


class Part(Mapping[str, Any]):
    """A mapping that reads a key from its file on each access."""

    def __init__(self, url: str, keeper: object = None) -> None:
        self.url = url
        self._keeper = keeper  # a temporary folder lasts as long as something refers to it

    @classmethod
    def saved(cls, stem: str, arrays: Mapping[str, Any]) -> Self:
        """Save arrays in a folder that exists, under a name that begins with `stem`."""
        members: dict[str, Any] = {}
        for name, value in arrays.items():
            if sparse.issparse(value):
                rows = value.tocsr()
                members |= {f"{name}:{piece}": getattr(rows, piece) for piece in _PIECES}
            else:
                members[name] = value
        url = f"{address.fresh_name(stem)}.npz"
        with address.writing_in_place(url) as file:
            np.savez(file, allow_pickle=False, **members)
        return cls(url)

    def __reduce__(self) -> tuple[Any, ...]:
        return Part, (self.url,)

    def __iter__(self) -> Iterator[str]:
        with self._opened() as archive:
            return iter(_keys(archive))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __contains__(self, key: object) -> bool:
        return key in list(iter(self))

    def __getitem__(self, key: str) -> Any:
        with self._opened() as archive:
            return _read(archive, key)

    def load(self) -> dict[str, Any]:
        with self._opened() as archive:
            return {key: _read(archive, key) for key in _keys(archive)}

    def is_whole(self) -> bool:
        """False only for damage. Storage that does not answer raises its own error."""
        try:
            with self._opened() as archive:
                return archive.testzip() is None and not any(m.comment for m in archive.infolist())
        except DamagedPartError:
            return False

    @contextlib.contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile]:
        try:
            file = _open(self.url)
        except FileNotFoundError as error:
            raise DamagedPartError(self.url, "there is no such file") from error
        watched: Any = _Watched(file)
        try:
            with file, zipfile.ZipFile(watched) as archive:
                yield archive
        except _SIGNS_OF_DAMAGE as error:
            if watched.failure is not None:
                raise watched.failure from None
            raise DamagedPartError(self.url, error) from error


def _open(url: str) -> IO[bytes]:
    if not address.is_local(url):
        with contextlib.suppress(OSError):  # an empty object has no such range
            if len(start := _start_of(url)) < _SMALL_BYTES:
                return io.BytesIO(start)
    # zipfile seeks to and fro, and on object storage each step would be a request.
    return address.filesystem(url).open(url, cache_type="blockcache", block_size=2**22)


@functools.lru_cache(maxsize=128)
def _start_of(url: str) -> bytes:
    """A part never changes, and its name is never used again."""
    return address.filesystem(url).cat_file(url, start=0, end=_SMALL_BYTES)


class _Watched:
    """Remembers a failure of the storage itself, which zipfile would report as a bad file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable
        self.failure: OSError | None = None

    def read(self, size: int = -1) -> bytes:
        try:
            return self._file.read(size)
        except OSError as error:
            self.failure = error
            raise


def _keys(archive: zipfile.ZipFile) -> list[str]:
    names = (name.removesuffix(".npy") for name in archive.namelist())
    pieces = tuple(f":{piece}" for piece in _PIECES)
    return list({name.rpartition(":")[0] if name.endswith(pieces) else name: 0 for name in names})


def _read(archive: zipfile.ZipFile, key: str) -> Any:
    if f"{key}:shape.npy" not in archive.namelist():
        return _read_array(archive, key)
    *cells, shape = (_read_array(archive, f"{key}:{piece}") for piece in _PIECES)
    return sparse.csr_array(tuple(cells), tuple(shape))


def _read_array(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(f"{name}.npy") as member:
        np.lib.format.read_magic(member)
        with _parsing:
            shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(member)
        content = np.empty(math.prod(shape) * dtype.itemsize, np.uint8)
        for start in range(0, len(content), _READ_BYTES):
            content[start : start + _READ_BYTES] = np.frombuffer(
                member.read(min(_READ_BYTES, len(content) - start)), np.uint8
            )
        # The checksum is compared only at the end, which a damaged shape would not reach.
        member.read()
    return np.frombuffer(content, dtype).reshape(shape, order="F" if is_fortran else "C")
