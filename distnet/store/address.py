"""Addresses of files and folders: local paths or any fsspec URL."""

import contextlib
import json
import os
import re
import uuid
from collections.abc import Iterator
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from distnet.errors import InputError

Address = str | os.PathLike[str]
# user:password@host, or the query of a signed link.
_CREDENTIALS = re.compile(
    r"(?<=://)[^/@]*:(?!\d+/)[^@]*(?=@)|(?<=\?)(.*&)?[\w-]*(signature|sig|token|key)=.*",
    re.IGNORECASE,
)


def filesystem(url: str) -> Any:
    """The file system of an address. Listings are not cached, because other processes write."""
    if _CREDENTIALS.search(url):
        raise InputError(
            f"The address {_CREDENTIALS.sub('***', url)} holds a secret, which tasks and results "
            "would record. Put credentials in the environment, or download the file first."
        )
    try:
        return fsspec.core.url_to_fs(url, use_listings_cache=False)[0]
    except (ImportError, ValueError) as error:
        raise InputError(f"Cannot use the address {url}: {error}") from None


def is_local(url: str) -> bool:
    return isinstance(filesystem(url), LocalFileSystem)


def absolute(address: Address) -> str:
    """The address in a form that means the same in any working directory."""
    url = os.fspath(address)
    return fsspec.core.strip_protocol(url) if is_local(url) else url.rstrip("/")


@contextlib.contextmanager
def reaching(url: str) -> Iterator[Any]:
    """The file system of an address, explaining a remote one's refusal. Each has its own errors."""
    files = filesystem(url)
    try:
        yield files
    except Exception as error:
        if is_local(url):
            raise
        raise InputError(
            f"Cannot reach {url}: {str(error).rstrip('.')}. Check the address, and the "
            "credentials and endpoint in the environment."
        ) from error


def exists(url: str) -> bool:
    with reaching(url) as files:
        return files.exists(url)


def names_in(url: str) -> set[str]:
    """The names directly inside a folder; none if there is no such folder."""
    with reaching(url) as files:
        paths = files.ls(url, detail=False) if files.isdir(url) else []
    return {path.rstrip("/").rpartition("/")[2] for path in paths}


def files_below(url: str) -> list[str]:
    """Every file under a folder, relative to it."""
    root = fsspec.core.strip_protocol(url)
    return [path.removeprefix(root).lstrip("/") for path in filesystem(url).find(url)]


def remove(url: str) -> None:
    """Remove a file or a whole folder, if it is there."""
    if exists(url):
        filesystem(url).rm(url, recursive=True)


def make_folder(url: str) -> None:
    if is_local(url):  # object storage has no folders
        os.makedirs(url, exist_ok=True)


def unfinished_name(url: str) -> str:
    """A name beside `url` under which to write what will become `url`."""
    return f"{url}.unfinished-{uuid.uuid4().hex[:8]}"


@contextlib.contextmanager
def writing(url: str) -> Iterator[IO[bytes]]:
    """Open a file for writing, so that readers see all of it or none."""
    make_folder(url.rpartition("/")[0])
    temporary = unfinished_name(url)
    try:
        with filesystem(url).open(temporary, "wb") as file:
            yield file
        move_over(temporary, url)
    except BaseException:
        remove(temporary)
        raise


def to_json(value: Any) -> Any:
    """A value in plain JSON types: NumPy's become Python's, and NaN and infinity become None."""
    text = json.dumps(value, default=lambda numpy_value: numpy_value.tolist())
    return json.loads(text, parse_constant=lambda _: None)


def write_json(url: str, value: Any) -> None:
    with writing(url) as file:
        file.write(json.dumps(to_json(value), indent=2, ensure_ascii=False).encode() + b"\n")


def read_json(url: str) -> dict[str, Any]:
    """The JSON object in a file; empty if the file is absent or holds something else."""
    try:
        value = json.loads(filesystem(url).cat_file(url))
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def move_over(source: str, destination: str) -> None:
    """Put a finished file or store in the place of another."""
    files = filesystem(source)
    if not is_local(source):
        if files.isfile(source):
            files.cp_file(source, destination)
        else:
            remove(destination)
            # The shallowest file is the store's mark, which must arrive last.
            for name in sorted(files_below(source), key=lambda name: -name.count("/")):
                files.cp_file(f"{source}/{name}", f"{destination}/{name}")
        remove(source)
        return
    superseded = unfinished_name(source)
    if os.path.isdir(destination):
        os.rename(destination, superseded)
    os.replace(source, destination)
    remove(superseded)
