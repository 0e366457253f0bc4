"""Known networks, gene sets and regulators, which are downloaded once when they are named."""

import functools
import hashlib
import io
import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distnet.errors import InputError
from distnet.formats.files import download
from distnet.store import address


@dataclass(frozen=True)
class Reference:
    name: str
    kind: str
    what: str
    citation: str
    terms: str
    url: str
    sha256: str

    @property
    def path(self) -> Path | None:
        """Where it is kept, if anywhere. The file has the name that a browser would give it."""
        if not (folder := os.environ.get("DISTNET_REFERENCES")):
            cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
            if cache.startswith("~"):  # there is no home folder
                return None
            folder = f"{cache}/distnet/references"
        return Path(folder, self.url.rpartition("/")[2]).absolute()

    @property
    def is_cached(self) -> bool:
        return bool(self.path and self.path.is_file() and self._is_genuine(self.path.read_bytes()))

    def fetched(self) -> str:
        """The path of the file, which is downloaded unless the cache holds it whole."""
        if self.path is None:
            raise InputError(
                f"There is no home folder in which to keep the reference {self.name}. Name another "
                "folder in DISTNET_REFERENCES."
            )
        if self.is_cached:
            return str(self.path)
        mirror = os.environ.get("DISTNET_MIRROR")
        url = f"{mirror.rstrip('/')}/{self.path.name}" if mirror else self.url
        try:
            address.filesystem(url)  # refuses an address that holds a secret
            download(url, content := io.BytesIO())
            if not self._is_genuine(content.getvalue()):
                raise InputError(f"What came from {url} does not have the expected checksum.")
            self.path.parent.mkdir(parents=True, exist_ok=True)
            address.write_bytes(str(self.path), content.getvalue())
        except (InputError, OSError) as error:
            state = "has a wrong checksum in" if self.path.exists() else "is not yet in"
            raise InputError(
                f"The reference {self.name} {state} the cache. {error}\nTo place it by hand, "
                f"download\n  {self.url}\non any machine, and save it unchanged as\n  {self.path}\n"
                f"Its SHA-256 is {self.sha256}. DISTNET_REFERENCES can name another folder."
            ) from None
        return str(self.path)

    def _is_genuine(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


@functools.cache
def catalogue() -> dict[str, Reference]:
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {name: Reference(name, **entry) for name, entry in entries.items()}


def resolved(source: Any, kind: str) -> Any:
    """The file of the reference that a source names; else the source. A file of that name wins."""
    is_bare_word = isinstance(source, str) and not any(mark in source for mark in "./\\:")
    if not is_bare_word or os.path.exists(source):
        return source
    reference = catalogue().get(source.lower())
    if reference is None or reference.kind != kind:
        names = ", ".join(name for name, known in catalogue().items() if known.kind == kind)
        raise InputError(
            f"{os.path.abspath(source)} does not exist, and {source} is none of the references of "
            f"this kind: {names}. `distnet fetch` describes them."
        )
    return reference.fetched()
