"""Delimited text: which separator it has, and its lines as lists of cells."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distnet.errors import InputError
from distnet.formats.files import text_blocks
from distnet.formats.limits import MAX_LINE_CHARACTERS, MAX_LINES_ABOVE_TABLE
from distnet.formats.tables.numbers import matches

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "space": " "}
SAMPLE_LINES = 60
CELLS_PER_BATCH = 100_000

Batch = tuple[pa.ListArray, Iterable[int]]  # the cells of each row, and the rows' lines


def find_separator(url: str, comment: str, preferred: str | None) -> str:
    """The name of the separator that splits the first lines alike. One column counts as tab."""
    lines = [re.sub(r'"[^"]*"', "x", line) for line in _first_lines(url, comment)]
    body = lines[len(lines) // 2 :]  # clear of any title
    if any("\t" in line.strip() for line in lines) and 2 * _lines_with("\t", body) >= len(body):
        return "tab"
    fitting = [name for name in ("semicolon", "comma", "space") if _fits(body, name)]
    if len(fitting) < 2:
        return fitting[0] if fitting else "tab"
    may_be_decimal = not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in body)
    if may_be_decimal and "semicolon" in fitting:
        return "semicolon"
    if not may_be_decimal:
        fitting = [name for name in fitting if name != "space"]  # names may hold spaces
    best = max(_agreement(lines, name) for name in fitting)
    fitting = [name for name in fitting if _agreement(lines, name) == best]
    if len(fitting) > 1 and preferred not in fitting:
        raise InputError(
            f"{url} could be separated by {' or by '.join(f'{name}s' for name in fitting)}. "
            f"Use --separator {' or --separator '.join(fitting)}."
        )
    return preferred if preferred in fitting else fitting[0]


def split_text(url: str, separator: str) -> Iterator[Batch]:
    """Arrow splits plain text. From the first quoted cell on, `csv` must."""
    blocks, done = text_blocks(url), 0
    for block in blocks:
        if '"' in block and _has_quoted_cell(block, separator):
            yield from _split_quoted(itertools.chain([block], blocks), separator, done, url)
            return
        lines = pc.split_pattern(pa.array([block.removesuffix("\n")]), "\n").values
        if separator == " ":
            cells = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
        else:
            cells = pc.split_pattern(lines, separator)
        yield cells, np.arange(done + 1, done + 1 + len(lines))
        done += len(lines)


def batched(rows: Iterable[tuple[int, list[str]]]) -> Iterator[Batch]:
    """Batches of numbered rows."""
    lines: list[int] = []
    cells: list[str] = []
    offsets = [0]
    for line, row in rows:
        lines.append(line)
        cells += row or [""]
        offsets.append(len(cells))
        if len(cells) >= CELLS_PER_BATCH:
            yield pa.ListArray.from_arrays(offsets, pa.array(cells, pa.string())), lines
            lines, cells, offsets = [], [], [0]
    if lines:
        yield pa.ListArray.from_arrays(offsets, pa.array(cells, pa.string())), lines


def _has_quoted_cell(block: str, separator: str) -> bool:
    """A quote within a cell, as in GTF, is an ordinary character."""
    before = "\n \t" if separator == " " else f"\n{separator}"
    return matches(pa.array([block]), f'(^|[{before}]) *"')[0]


def _split_quoted(blocks: Iterable[str], separator: str, done: int, url: str) -> Iterator[Batch]:
    lines: Iterable[str] = itertools.chain.from_iterable(map(io.StringIO, blocks))
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    # A comment is not quoted text, so a lone quote in it opens nothing.
    lines = (line.replace('"', "") if line.startswith(("#", "!")) else line for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)

    def numbered() -> Iterator[tuple[int, list[str]]]:
        line = done + 1
        unclosed = "a quote opens here and is not closed. Remove it or close it."
        try:
            for row in reader:
                if done + reader.line_num > line and _has_swallowed_rows(row, separator):
                    raise InputError(f"{url}, line {line}: {unclosed}")
                yield line, row
                line = done + reader.line_num + 1
        except csv.Error:  # a cell past the parser's limit
            raise InputError(
                f"{url}, line {line}: a cell has over {csv.field_size_limit():,} characters, "
                f"which is the limit. Perhaps {unclosed}"
            ) from None

    return batched(numbered())


def _has_swallowed_rows(row: list[str], separator: str) -> bool:
    return any("\n" in cell and cell.count(separator) >= len(row) - 1 for cell in row)


def _first_lines(url: str, comment: str) -> list[str]:
    lines = itertools.chain.from_iterable(map(io.StringIO, text_blocks(url)))
    sample: list[str] = []
    size = 0
    for line in itertools.islice(lines, MAX_LINES_ABOVE_TABLE):
        if line.strip(' \t\n,;"') and not re.match(comment, line.lstrip(' "')):
            sample.append(line.rstrip("\n"))
            size += len(line)
        if len(sample) == SAMPLE_LINES or size > MAX_LINE_CHARACTERS // 16:
            break
    return sample


def _lines_with(separator: str, lines: list[str]) -> int:
    return sum(separator in line for line in lines)


def _fits(lines: list[str], name: str) -> bool:
    """Rows may differ in length, as long as all have the separator."""
    is_in_all = name != "space" and 0 < _lines_with(SEPARATORS[name], lines) == len(lines)
    return is_in_all or _agreement(lines, name) > 0.5


def _agreement(lines: list[str], name: str) -> float:
    """The share of lines that the separator splits into the commonest number of cells."""
    if name == "space":
        counts = Counter(len(line.split()) - 1 for line in lines)
    else:
        counts = Counter(line.count(SEPARATORS[name]) for line in lines)
    del counts[0]
    return max(counts.values()) / len(lines) if counts else 0.0
