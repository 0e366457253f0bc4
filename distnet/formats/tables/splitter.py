"""Delimited text: which separator it has, and its cells."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.limits import MAX_CELL_CHARACTERS

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "space": " "}
SAMPLE_LINES = 60
_QUOTED = r'(?<![^\n\t,; ])"(?:[^"]|"")*+"(?![^\n\t,; ])'
_ROW_END = "\n\0\n"  # a cell of its own. Text that holds a NUL is refused
_ONE_COLUMN = pyarrow.csv.ReadOptions(column_names=["cell"], use_threads=False, block_size=2**30)

# All cells; and of each row its first cell's position, its number of cells, and its line.
Split = tuple[pa.Array, Array, Array, Array]


def fitting_separators(block: str) -> list[str]:
    """The separators that split a file's first lines most alike. One column counts as tab."""
    top = re.sub(_QUOTED, "x", "\n".join(block.lstrip("\n").split("\n", 1000)[:1000]))
    lines = [line for line in top.split("\n") if line.strip(' \t,;"')][:SAMPLE_LINES] or [""]
    body = lines[len(lines) // 2 :]  # clear of any title
    if any("\t" in line.strip() for line in lines) and 2 * sum("\t" in x for x in body) >= len(
        body
    ):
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


def with_comments_blanked(block: str, comment: str, found: list[tuple[int, str]]) -> str:
    """A comment is not quoted text, so a lone quote in it must open nothing."""
    line, position = 1, 0

    def blanked(match: re.Match[str]) -> str:
        nonlocal line, position
        if match["comment"] is None:
            return match[0]
        line, position = line + block.count("\n", position, match.start()), match.start()
        found.append((line, match[0]))
        return ""

    pattern = f"(?P<comment>^ *(?:{comment}).*)" + f"|{_QUOTED}" * ('"' in block)
    return re.sub(pattern, blanked, block, flags=re.MULTILINE)


@dataclass(frozen=True)
class Splitter:
    """Splits blocks of text into one flat array of cells, so rows may differ in length."""

    url: str
    separator: str
    quotes_all: bool = False  # as R does, which leaves only a missing value as a bare NA

    def split(self, blocks: Iterable[str], done: int = 0) -> Iterator[Split]:
        """The cells of blocks of whole lines, of which `done` came before."""
        unclosed = ""
        for block in blocks:
            block = unclosed + block + "\n" * (not block.endswith("\n"))
            block = unicodedata.normalize("NFC", block)  # a Mac writes é as two characters
            split = self._with_quotes if '"' in block else self._without_quotes
            cells, starts, widths, lines = split(block, done)
            unclosed = ""
            if len(cells) > starts[-1]:  # its last row goes on in the next block
                unclosed = block.split("\n", lines[-1] - done - 1)[-1]
            done = int(lines[-1]) - 1
            if len(unclosed) > MAX_CELL_CHARACTERS:
                break
            padding = {" ", "\t"} if '"' in block else {" ", "\t"} - {self.separator}
            if not block.isascii() or any(space in block for space in padding):
                cells = pc.utf8_trim_whitespace(cells)
            if "'" in block and pc.any(pc.starts_with(cells, "'")).as_py():  # a formula's guard
                cells = pc.replace_substring_regex(cells, r"^'(['\s]*[=+\-@])", r"\1")
            if len(widths):
                yield cells, starts[:-1], widths, lines[:-1]
        if unclosed:
            raise self._unclosed(done + 1)

    def _without_quotes(self, block: str, done: int) -> Split:
        """The text itself serves as the cells, at under half the cost of parsing it.

        Here and in `_with_quotes`, starts and lines go on to the row after the last.
        """
        is_spaced, separator = self.separator == " ", self.separator.encode()
        data = (block.replace("\t", " ") if is_spaced else block).encode()
        text = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero((text == separator[0]) | (text == ord("\n")))
        starts = np.r_[0, np.flatnonzero(text[ends] == ord("\n")) + 1]
        offsets = np.arange(-1, len(ends), dtype=np.int32)
        offsets[0], offsets[1:] = 0, np.subtract(ends, offsets[1:], out=ends)
        if is_spaced and not (is_cell := np.diff(offsets) > 0).all():
            offsets, starts = offsets[np.r_[True, is_cell]], np.r_[0, is_cell.cumsum()][starts]
        buffers = pa.py_buffer(offsets), pa.py_buffer(data.translate(None, separator + b"\n"))
        cells = pa.StringArray.from_buffers(len(offsets) - 1, *buffers)
        return cells, starts, np.diff(starts), np.arange(done + 1, done + 1 + len(starts))

    def _with_quotes(self, block: str, done: int) -> Split:
        """Arrow parses a cell on each line. As 100,000 columns, it would take 14 times as long."""
        is_spaced, separator, text = self.separator == " ", self.separator.encode(), block.encode()
        if is_spaced:
            text = text.replace(b"\t", b" ")
        elif separator != b"\t":
            text = text.replace(separator + b' "', separator + b'"')
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text.replace(b"\n", _ROW_END.encode()).replace(separator, b"\n")),
            _ONE_COLUMN,
            pyarrow.csv.ParseOptions(
                delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=is_spaced
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types={"cell": pa.string()},
                null_values=["NA"],
                strings_can_be_null=self.quotes_all,
                quoted_strings_can_be_null=False,
            ),
        )
        cells = table["cell"].chunk(0).fill_null("")
        ends = np.flatnonzero(pc.equal(cells, "\0").to_numpy(zero_copy_only=False))
        starts = np.r_[0, ends + 1]
        lines = np.arange(done + 1, done + 1 + len(starts))
        if b"\n" in (cells.buffers()[2] or pa.py_buffer(b"")).to_pybytes():
            cells, lines = self._restored(cells, starts, lines, block)
        return cells, starts, ends - starts[:-1], lines

    def _restored(
        self, cells: pa.Array, starts: Array, lines: Array, block: str
    ) -> tuple[pa.Array, Array]:
        """Quoted cells with the separators and line breaks that they held, and each row's line."""
        for old, new in [(_ROW_END, "\0\0"), ("\n", self.separator), ("\0\0", "\n")]:
            cells = pc.replace_substring(cells, old, new)
        breaks = pc.count_substring(cells, "\n").to_numpy()
        lines = lines + np.concatenate([[0], np.cumsum(breaks)])[starts]
        for index in np.flatnonzero(breaks[: starts[-1]]):
            row, cell = np.searchsorted(starts, index, "right") - 1, cells[index].as_py()
            n_gaps = starts[row + 1] - starts[row] - 2
            holds_rows = cell.count(self.separator) == n_gaps * breaks[index] > 0
            if holds_rows or '"' + cell.replace('"', '""') + '"' not in block:
                raise self._unclosed(lines[row])
        return cells, lines

    def _unclosed(self, line: int) -> InputError:
        cause = "a quote opens here and is not closed. Remove it or close it."
        return InputError(f"{self.url}, line {line}: {cause}")
