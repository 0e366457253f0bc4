"""The rows of delimited text, a workbook or a DataFrame, before any is known as a header."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from distnet.errors import InputError
from distnet.formats.account import Account
from distnet.formats.files import ZIP_MAGIC, first_bytes, text_blocks
from distnet.formats.limits import MAX_COLUMNS, MAX_LINES_ABOVE_TABLE
from distnet.formats.obeying import flag
from distnet.formats.read_options import TableOptions
from distnet.formats.tables import sheets
from distnet.formats.tables.numbers import NumberStyle
from distnet.formats.tables.pieces import Piece, piece_blocks
from distnet.formats.tables.rows import Rows
from distnet.formats.tables.splitter import (
    SEPARATORS,
    Splitter,
    fitting_separators,
    with_comments_blanked,
)

HEAD_ROWS = 100
HEAD_CELLS = 50_000
# "#12" is a name, "#N/A" a spreadsheet's missing value, and "#1.2" the version of GCT.
_COMMENT = r"#(?!\d|N/A|NAME\?|REF!|VALUE!)|#1\.[23]|!|```"
_MARKUP = rb'(\xef\xbb\xbf)?\s*((\[\s*)?\{\s*"|<\?xml)'


class EmptyTableError(InputError):
    """A file without rows of data."""


class Lines:
    """Rows of any length. `head` holds the first, and `rows` reads them all, as often as asked.

    Lines that begin with #, ! or any of `comments` are passed over. `remarks` has the first cell
    of each among the first rows, and `last_remark` that of the last one read.
    """

    def __init__(
        self,
        source: Any,
        options: TableOptions,
        separator: str | None = None,
        comments: Sequence[str] = (),
    ) -> None:
        self.is_frame = isinstance(source, pd.DataFrame)
        if not self.is_frame and not isinstance(source, str | os.PathLike):
            given = type(source).__name__
            raise InputError(f"Expected a path, a DataFrame or a Dataset, not a {given}.")
        self.source, self.options = source, options
        self.name = "the DataFrame" if self.is_frame else os.fspath(source)
        self.account = Account(self.name)
        self._comment = "|".join([_COMMENT, *map(re.escape, comments)])
        self._marks = ["#", "!", "`", *comments]
        self._sheet: list[str] | None = None
        self.comments: dict[int, str] = {}  # those near the top, by their lines
        self.last_remark, self.first_line = "", 0
        decimal = self.obey("decimal")
        self.dialect = "DataFrame" if self.is_frame else self._open(separator, decimal)
        self.is_spaced = self.dialect == "space-separated"
        self._style = NumberStyle(decimal, self.dialect == "semicolon-separated")
        self.head, self.numbers = self._read_head()
        self.first_line = self.numbers[0]
        self.remarks = [self._first_cell(text) for _, text in sorted(self.comments.items())]

    def obey(self, name: str) -> Any:
        """An option's value for this file, or its default. Ask only where it will be acted on."""
        self.account.obeyed.update(mark for mark, _ in self.options.values_for(name, self.name))
        return self.options.obey(name, self.name)

    def rows(self, piece: Piece | None = None) -> Iterator[Rows]:
        """The rows from `first_line` on, in batches, without blank ones and comments.

        A `piece` that is not the first cannot know the numbers of its lines.
        """
        if self.is_frame:
            batches = sheets.split_frame(self.source)
        else:
            above = self.first_line if piece and piece[0] else 0
            batches = self._splitter.split(self._blocks(piece, above), above)
        for batch in batches:
            rows = Rows(self.name, self._style, *batch)
            if rows.widths.max() > MAX_COLUMNS:
                raise InputError(
                    f"{self.name} has over {MAX_COLUMNS:,} columns, which is the limit."
                )
            if len(rows := rows.where((rows.lines >= self.first_line) & (rows.extents > 0))):
                yield rows

    def commented(self, line: int) -> list[str]:
        """The cells of a line near the top that begins with #, as a header may."""
        if not (text := self.comments.get(line, "")).startswith("#"):
            return []
        ((cells, _, widths, _),) = self._splitter.split([text.lstrip("# ").replace('"', "")])
        return cells[: widths[0]].to_pylist()

    def finish(self, format: str) -> Account:
        """The account of what was passed over, named for the format that a reader found."""
        self.account.format = f"{format}, {self.dialect}"
        return self.account

    def _open(self, separator: str | None, decimal: str | None) -> str:
        if re.match(_MARKUP, start := first_bytes(url := self.name)):
            raise InputError(f"{url} is JSON or XML, where a table should be. Export it as text.")
        self._splitter = Splitter(url, "\t")
        if start.startswith(ZIP_MAGIC):
            self._sheet = sheets.sheet_blocks(url, self.options, self.account)
            return "xlsx"
        block = next((block for block in self._blocks() if not block.isspace()), "")
        fitting = [separator] if separator else fitting_separators(block)
        if len(fitting) > 1 and "space" in fitting and decimal:
            fitting = [name for name in fitting if (name == "space") == (decimal == "comma")]
        if len(fitting) > 1:
            remedy = f", or add {flag('decimal', 'comma', url)} if its commas are decimal marks"
            raise InputError(
                f"{url} could be separated by {' or by '.join(f'{name}s' for name in fitting)}. "
                f"Give it a header or save it with tabs{remedy * ('space' in fitting)}."
            )
        quotes_all = re.match(r'\s*(NA[\t,; ])?"', block) is not None
        self._splitter = Splitter(url, SEPARATORS[fitting[0]], quotes_all)
        return f"{fitting[0]}-separated"

    def _blocks(self, piece: Piece | None = None, done: int = 0) -> Iterator[str]:
        blocks: Iterable[str] = piece_blocks(self.name, piece) if piece else text_blocks(self.name)
        n_rows, is_near_top = 0, not self.first_line
        for block in blocks if self._sheet is None else self._sheet:
            found: list[tuple[int, str]] = []
            if any(block.startswith(m) or (m in block and f"\n{m}" in block) for m in self._marks):
                block = with_comments_blanked(block, self._comment, found)
            for line, text in found:
                self.last_remark = self._first_cell(text)
                if is_near_top:
                    if len(self.comments) <= MAX_LINES_ABOVE_TABLE:
                        self.comments[done + line] = text
                elif done + line > self.first_line and self.last_remark != text.strip("\t ,;"):
                    self.account.left_out["rows that begin as comments"] = (n_rows := n_rows + 1)
            if is_near_top or done <= self.first_line:
                done += block.count("\n")
            yield block

    def _first_cell(self, text: str) -> str:
        return text.partition(self._splitter.separator)[0].strip()

    def _read_head(self) -> tuple[list[list[str]], list[int]]:
        """The first rows, and the line of each."""
        head: list[list[str]] = []
        numbers: list[int] = []
        each = (zip(itertools.repeat(rows), range(len(rows))) for rows in self.rows())
        for rows, index in itertools.chain.from_iterable(each):
            row, line = rows.row(index), int(rows.lines[index])
            # A spreadsheet may have quoted the comments, and cBioPortal's last is "#1".
            if not (self.is_frame or head) and (
                re.match(self._comment, row[0]) or (row[0][:1] == "#" and line - 1 in self.comments)
            ):
                self.comments[line] = self._splitter.separator.join(row)
            else:
                head.append(row)
                numbers.append(line)
            if len(head) == HEAD_ROWS or (len(head) > 10 and len(head) * len(row) > HEAD_CELLS):
                break
        if not head:
            raise EmptyTableError(f"{self.name} is empty: it has no rows of data.")
        if np.less(list(self.comments), numbers[0]).sum() > MAX_LINES_ABOVE_TABLE:
            raise InputError(
                f"{self.name} begins with over {MAX_LINES_ABOVE_TABLE:,} comment lines, which is "
                "the limit."
            )
        return head, numbers
