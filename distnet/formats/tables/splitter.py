"""Delimited text: which separator it has, and its cells."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.limits import MAX_CELL_CHARACTERS

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "space": " "}
SAMPLE_LINES = 60
# Bytes that UTF-8 never has stand for an opening quote, and for what has no effect after one.
_OPENING, _QUOTE, _BREAK, _GAP = b"\xfc", b"\xfd", b"\xfe", b"\xff"

# All cells, untrimmed, with a space for each opening quote; and of each row its first cell's
# position, its number of cells, and its line.
Split = tuple[pa.Array, Array, Array, Array]


def fitting_separators(text: str) -> list[str]:
    """The separators that split a file's first lines most alike. One column counts as tab."""
    top = "\n".join(text.lstrip("\n").split("\n", 1000)[:1000])
    top = re.sub(r'(?<![^\n\t,; ])"(?:[^"]|"")*+"(?![^\n\t,; ])', "x", top)
    lines = [line for line in top.split("\n") if line.strip(' \t,;"')][:SAMPLE_LINES] or [""]
    body = lines[len(lines) // 2 :]  # clear of any title
    are_tabbed = 2 * sum("\t" in line for line in body) >= len(body)
    if are_tabbed and any("\t" in line.strip() for line in lines):
        return ["tab"]
    fitting = [
        name
        for name in ("semicolon", "comma", "space")
        if _agreement(body, name) > 0.5
        or (name != "space" and all(SEPARATORS[name] in line for line in body))
    ]
    may_be_decimal = not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in body)
    if may_be_decimal and "semicolon" in fitting:
        return ["semicolon"]
    if not may_be_decimal and len(fitting) > 1:
        fitting = [name for name in fitting if name != "space"]  # names may hold spaces
    best = max((_agreement(lines, name) for name in fitting), default=0)
    return [name for name in fitting if _agreement(lines, name) == best] or ["tab"]


def _agreement(lines: list[str], name: str) -> float:
    """The share of lines that the separator splits into the commonest number of cells."""
    separator = None if name == "space" else SEPARATORS[name]
    counts = Counter(len(line.split(separator)) for line in lines)
    del counts[0], counts[1]
    return max(counts.values(), default=0) / len(lines)


def trimmed(cells: pa.Array) -> pa.Array:
    """Cells without the spaces around them, or the apostrophe that guards a formula."""
    text = bytes(cells.buffers()[2] or b"")
    if not text.isascii() or b" " in text or b"\t" in text:
        cells = pc.utf8_trim_whitespace(cells)
    if b"'" in text and pc.any(pc.starts_with(cells, "'")).as_py():
        cells = pc.replace_substring_regex(cells, r"^'(['\s]*[=+\-@])", r"\1")
    return cells


@dataclass(frozen=True)
class Splitter:
    """Cuts text into one flat array of cells, so rows may differ in length.

    Arrow's own parser makes an array of each column, and takes 14 times as long for 100,000.
    """

    url: str
    separator: str

    def split(self, blocks: Iterable[str], done: int = 0) -> Iterator[Split]:
        """The cells of blocks of whole lines, of which `done` came before."""
        unclosed = b""
        for block in blocks:
            block = unicodedata.normalize("NFC", block)  # a Mac writes é as two characters
            block = block.replace("\t", " ") if self.separator == " " else block
            data = unclosed + block.encode() + b"\n" * (not block.endswith("\n"))
            data, unclosed = self._masked(data, done) if b'"' in data else (data, b"")
            if data:
                cells, starts, widths, lines = self._cut(data, done)
                yield cells, starts, widths, lines[:-1]
                done = int(lines[-1]) - 1
            if len(unclosed) > MAX_CELL_CHARACTERS:
                break
        if unclosed:
            raise self._unclosed(done + 1)

    def _masked(self, data: bytes, done: int) -> tuple[bytes, bytes]:
        """The whole rows, with stand-ins for what is quoted; and any row that is not yet whole."""
        separator, text = self.separator.encode(), np.frombuffer(data, np.uint8)
        is_quoted, openings = _quoted(text, separator[0])
        hidden = data.translate(bytes.maketrans(b'"\n' + separator, _QUOTE + _BREAK + _GAP))
        text = np.where(is_quoted, np.frombuffer(hidden, np.uint8), text)
        text[openings] = _OPENING[0]
        whole, end, rest = text.tobytes().replace(_QUOTE * 2, b'"').rpartition(b"\n")
        # A cell of several lines must end with its quote. Otherwise that one opens another cell.
        if stray := re.search(rb"\xfe[^\xfd\xfe]*\xfd[^%b\n]" % separator, whole):
            above = whole[: whole.rindex(_OPENING, 0, stray.start())]
            raise self._unclosed(done + 1 + above.count(b"\n") + above.count(_BREAK))
        n_open = rest.count(_BREAK) + 1
        return whole.translate(None, _QUOTE) + end, b"\n".join(data.rsplit(b"\n", n_open)[-n_open:])

    def _cut(self, data: bytes, done: int) -> Split:
        """The text itself serves as the cells. The lines go on to the row after the last."""
        separator, text = self.separator.encode(), np.frombuffer(data, np.uint8)
        ends = np.flatnonzero((text == separator[0]) | (text == ord("\n")))
        starts = np.r_[0, np.flatnonzero(text[ends] == ord("\n")) + 1]
        lines = np.arange(done + 1, done + 1 + len(starts))
        if _BREAK in data:
            firsts = np.r_[0, ends[starts[1:-1] - 1] + 1]
            breaks, gaps = (
                np.add.reduceat(text == x[0], firsts, dtype=int) for x in (_BREAK, _GAP)
            )
            lines[1:] += breaks.cumsum()
            if (holds_rows := (breaks > 0) & (gaps == breaks * (np.diff(starts) - 1))).any():
                raise self._unclosed(lines[holds_rows.argmax()])
        offsets = np.arange(-1, len(ends), dtype=np.int32)
        offsets[0], offsets[1:] = 0, np.subtract(ends, offsets[1:], out=ends)
        if separator == b" " and not (is_cell := np.diff(offsets) > 0).all():
            offsets, starts = offsets[np.r_[True, is_cell]], np.r_[0, is_cell.cumsum()][starts]
        restored = bytes.maketrans(_OPENING + _BREAK + _GAP, b" \n" + separator)
        buffers = pa.py_buffer(offsets), pa.py_buffer(data.translate(restored, separator + b"\n"))
        cells = pa.StringArray.from_buffers(len(offsets) - 1, *buffers)
        return cells, starts[:-1], np.diff(starts), lines

    def _unclosed(self, line: int) -> InputError:
        cause = "a quote opens here and is not closed. Remove it or close it."
        return InputError(f"{self.url}, line {line}: {cause}")


def _quoted(text: Array, separator: int) -> tuple[Array, Array]:
    """Which bytes of whole lines are quoted, with their quotes; and where quotes open.

    An even run of quotes changes nothing. An odd one opens or closes where a cell begins, and
    anywhere else it can only close.
    """
    edges = np.flatnonzero(np.diff(text == ord('"'), prepend=False))
    starts, is_odd = edges[::2], (edges[1::2] - edges[::2]) & 1 == 1
    before = text[starts - 1]
    is_padded = (before == ord(" ")) & (text[starts - 2] == separator)
    begins_cell = (before == separator) | (before == ord("\n")) | is_padded
    n_turns = np.cumsum(is_odd & begins_cell, dtype=np.int32)
    is_open = (n_turns - np.maximum.accumulate(n_turns * (is_odd & ~begins_cell))) & 1 == 1
    was_open = np.r_[False, is_open[:-1]]
    spans = np.r_[False, np.column_stack([was_open | begins_cell, is_open]).ravel()]
    return spans.repeat(np.diff(np.r_[0, edges, len(text)])), starts[begins_cell & ~was_open]
