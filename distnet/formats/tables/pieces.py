"""Pieces of a large file of plain text, which tasks can read apart."""

import io
import itertools
from collections.abc import Iterator

from distnet.errors import InputError
from distnet.formats.files import BLOCK_CHARACTERS, first_bytes
from distnet.store import address

PIECE_BYTES = 96 * 2**20

Piece = tuple[int, int]  # its first byte, and the one after its last


def pieces_of(url: str, size: int) -> list[Piece]:
    """Pieces of whole lines; none if the file is small, compressed, or has no line feeds."""
    if size <= PIECE_BYTES:
        return []
    with address.filesystem(url).open(url, "rb") as file:
        if not first_bytes(url).startswith(start := file.read(8)) or start.startswith(b"PK"):
            return []
        ends = [0]
        while ends[-1] + PIECE_BYTES < size:
            file.seek(ends[-1] + PIECE_BYTES)
            if not file.readline(BLOCK_CHARACTERS).endswith(b"\n"):
                break
            ends.append(file.tell())
    return list(itertools.pairwise(sorted({*ends, size}))) if len(ends) > 1 else []


def piece_blocks(url: str, piece: Piece) -> Iterator[str]:
    """A piece's text, in blocks of whole lines."""
    start, stop = piece
    with address.filesystem(url).open(url, "rb") as file:
        file.seek(start)
        while (position := file.tell()) < stop:
            block = file.read(min(BLOCK_CHARACTERS, stop - position) - 1)
            block += file.readline(BLOCK_CHARACTERS)
            if b"\0" in block or not (block.endswith(b"\n") or file.tell() == stop):
                raise InputError(f"{url} cannot be read in pieces.")
            text = block.decode("utf-8" if position else "utf-8-sig")
            yield io.StringIO(text, newline=None).read() if "\r" in text else text
