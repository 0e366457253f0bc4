"""Opening users' files, compressed or not, within the limits."""

import bz2
import contextlib
import gzip
import http.client
import io
import lzma
import re
import shutil
import urllib.request
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from distnet.errors import InputError
from distnet.formats import limits
from distnet.store import address
from distnet.store.scratch import scratch_path

BLOCK_CHARACTERS = 2**20
BLOCKS_BEFORE_MEASURING = 4
SILENT_SECONDS = 60  # after which a server is given up
HDF5_MAGIC = b"\x89HDF"
ZIP_MAGIC = b"PK\x03\x04"
UNREADABLE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_NOT_DATA: dict[bytes | tuple[bytes, ...], str] = {
    b"version https://git-lfs": (
        "is a Git LFS pointer, not the data. Run `git lfs pull` in its repository, or download "
        "the file itself."
    ),
    b"\xd0\xcf\x11\xe0": "is an old Excel file. Save it as xlsx or as text.",
    (b"<!doctype html", b"<html"): "is a web page, not the data. Download the file itself.",
    b"%%matrixmarket": "is a Matrix Market file, which distnet reads only as 10x expression.",
    (b"##fileformat=vcf", b"#chrom\tpos\tid\tref"): (
        "is a VCF, which does not say which gene each variant changes. Annotate it and convert it "
        "to a MAF (with vcf2maf, or ANNOVAR's table_annovar), and name that file or a folder of "
        "them."
    ),
}
_DOWNLOADS: dict[str, str] = {}


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def download(url: str, file: IO[bytes]) -> None:
    """Copy what a web address holds, from start to end, since a server need not be able to seek."""
    try:
        with urllib.request.urlopen(url, timeout=SILENT_SECONDS) as response:
            shutil.copyfileobj(response, file)
            if response.length:
                raise http.client.IncompleteRead(b"", response.length)
    except (OSError, ValueError, http.client.HTTPException) as error:
        if isinstance(error, urllib.request.HTTPError):
            error.close()
        raise InputError(f"Cannot download {url}: {error}.") from None


def readable(url: str) -> str:
    """An address that can be read many times and in any order: a web file's is that of a copy."""
    if is_web(url) and url not in _DOWNLOADS:
        address.filesystem(url)  # refuses an address that holds a secret
        with open(copy := scratch_path("download"), "wb") as file:
            download(url, file)
        _DOWNLOADS[url] = copy
    return _DOWNLOADS.get(url, url)


def beside(url: str, pattern: str) -> list[str]:
    """The files in this one's folder whose names begin with a pattern. A web folder shows none."""
    folder = address.absolute(url).rpartition("/")[0]
    names = [] if is_web(url) else sorted(address.names_in(folder))
    return [f"{folder}/{name}" for name in names if name[0] != "." and re.match(pattern, name)]


def has_extension(url: str, extension: str) -> bool:
    """Whether a name ends so, perhaps before a second ending such as `.gz` or `.txt`."""
    return re.search(rf"(?i)\.{extension}(\.\w+)?$", url) is not None


def files_in(folder: str) -> list[str]:
    """The files under a folder, relative to it and sorted, but for hidden ones such as `._*`."""
    names = address.files_below(folder)
    return sorted(name for name in names if not re.search(r"(^|/)(\.|__MACOSX/)", name))


def forget_downloads() -> None:
    """Let the next reading see web files as they then are."""
    _DOWNLOADS.clear()


@contextlib.contextmanager
def opened(url: str) -> Iterator[IO[bytes]]:
    """A file's bytes, decompressed whatever its extension says. A workbook stays as it is."""
    path = readable(url)
    try:
        with _open(path, url) as raw, _decompressed(raw, url) as stream:
            yield stream
    except UNREADABLE as error:
        raise InputError(f"{url} cannot be read, or is cut short: {error}") from None
    except UnicodeDecodeError:
        raise _not_text(url) from None


def first_bytes(url: str) -> bytes:
    """The start of a file's content, which tells its format. Refuses what holds no data."""
    with opened(url) as stream:
        start = stream.read(512)
    for magic, problem in _NOT_DATA.items():
        if start.lstrip().lower().startswith(magic):
            raise InputError(f"{url} {problem}")
    if start[257:262] == b"ustar":
        raise InputError(f"{url} is a tar archive. Unpack it and name the folder.")
    return start


def text_blocks(url: str, size: int | None = None) -> Iterator[str]:
    """A file's text in blocks of whole lines, each line ended by a newline but perhaps the last."""
    with opened(url) as stream, io.TextIOWrapper(stream, "utf-8-sig") as text:
        for index, block in enumerate(iter(lambda: text.read(size or BLOCK_CHARACTERS), "")):
            rest = text.readline(limits.MAX_LINE_CHARACTERS)
            if len(rest) == limits.MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{url} has a line of over {limits.MAX_LINE_CHARACTERS:,} characters, "
                    "which is the limit."
                )
            block += rest
            if "\0" in block:
                raise _not_text(url)
            if index == BLOCKS_BEFORE_MEASURING:
                require_modest_expansion(url)
            yield block


def require_modest_expansion(url: str) -> None:
    """Refuse a decompression bomb. Measuring it is far faster than parsing it."""
    stored = address.filesystem(path := readable(url)).size(path)
    allowed = max(limits.EXPANDED_BYTES_ALWAYS_ALLOWED, limits.MAX_EXPANSION * stored)
    with opened(url) as stream:
        stream.seek(allowed)
        if stream.read(1):
            raise InputError(
                f"{url} expands to over {limits.MAX_EXPANSION} times its size, which is the "
                "limit. If it is genuine, decompress it first."
            )


def _open(path: str, url: str) -> Any:
    """Each question to object storage is a request, so none is asked unless the file is empty."""
    files = address.filesystem(path)
    if not address.is_local(path):
        with contextlib.suppress(OSError):
            if (raw := files.open(path, "rb")).size:
                return raw
    if files.isdir(path):
        raise InputError(f"{url} is a folder. Name a file in it.")
    if not files.isfile(path):
        is_pipe = files.exists(path)  # a file is read more than once
        raise InputError(f"{url} {'is not a regular file' if is_pipe else 'does not exist'}.")
    return files.open(path, "rb")


def _decompressed(raw: IO[bytes], url: str) -> IO[bytes]:
    start = raw.read(8)
    raw.seek(0)
    for magic, decompressor in _DECOMPRESSORS.items():
        if start.startswith(magic):
            return decompressor(raw)
    return _only_member(raw, url) if start.startswith(ZIP_MAGIC) else raw


def _only_member(raw: IO[bytes], url: str) -> IO[bytes]:
    try:
        archive = zipfile.ZipFile(raw)
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        if len(names) == 1:
            return archive.open(names[0])
    except (RuntimeError, ValueError) as error:  # a password, or an unknown compression
        raise zipfile.BadZipFile(error) from None
    if "xl/workbook.xml" not in names:
        raise InputError(f"{url} is an archive of several files. Unpack it first.")
    raw.seek(0)
    return raw


def _not_text(url: str) -> InputError:
    return InputError(f"{url} is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8, or xlsx).")
