"""The rows of delimited text, a workbook or a DataFrame, before any is known as a header."""

import functools
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from distnet.errors import InputError
from distnet.formats.account import Account
from distnet.formats.files import ZIP_MAGIC, first_bytes, text_blocks
from distnet.formats.labels import match
from distnet.formats.limits import MAX_LINES_ABOVE_TABLE
from distnet.formats.read_options import TableOptions
from distnet.formats.tables import delimited, sheets
from distnet.formats.tables.numbers import NumberStyle
from distnet.formats.tables.pieces import Piece, piece_blocks
from distnet.formats.tables.rows import Rows
from distnet.formats.tables.splitter import Splitter

HEAD_ROWS = 100
HEAD_CELLS = 50_000
_COMMENT = r"#($|[^0-9])|#1\.[23]|!|```"  # "#12" is a name, and "#1.2" the version of GCT
_MARKUP = rb'(\xef\xbb\xbf)?\s*((\[\s*)?\{\s*"|<\?xml)'
_SPREADSHEET_ERROR = r"^#(N/A|NAME\?|REF!|VALUE!)$"
_ESCAPED_FORMULA = r"^'(['\s]*[=+\-@])"


class EmptyTableError(InputError):
    """A file without rows of data."""


@dataclass(frozen=True)
class TopRow:
    """One of a file's first rows, with the cells of any comment directly above it."""

    line: int
    cells: list[str]
    comment: list[str]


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
        self.name = "the DataFrame" if self.is_frame else os.fspath(source)
        self.account, self.options = Account(self.name), options
        self._comment = f"^({'|'.join([_COMMENT, *map(re.escape, comments)])})"
        self._comment_starts = "#!`" + "".join(comment[0] for comment in comments)
        self._text: Splitter | None = None
        self.dialect, self._split = self._splitter(source, options, separator)
        self._style = NumberStyle(options.decimal, self.dialect == "semicolon-separated")
        self.remarks: list[str] = []
        self.last_remark = ""
        self.top = self._read_top()
        self.head = [row.cells for row in self.top]
        self.first_line = self.top[0].line

    def rows(self, piece: Piece | None = None) -> Iterator[Rows]:
        """The rows from `first_line` on, in batches, without blank ones and comments.

        A `piece` that is not the first cannot know the numbers of its lines.
        """
        n_commented = 0
        for batch in self._batches(piece):
            is_wanted = (batch.lines >= self.first_line) & (batch.extents > 0)
            rows = batch if is_wanted.all() else batch.where(is_wanted)
            if (is_comment := self._is_comment(rows)).any():
                self.last_remark = rows.first_cell(np.flatnonzero(is_comment)[-1])
                if n_commented := n_commented + int((rows.extents[is_comment] > 1).sum()):
                    self.account.left_out["rows that begin as comments"] = n_commented
                rows = rows.where(~is_comment)
            if len(rows):
                yield rows

    def finish(self, format: str) -> Account:
        """The account of what was passed over, named for the format that a reader found."""
        self.account.format = f"{format}, {self.dialect}"
        return self.account

    def _splitter(
        self, source: Any, options: TableOptions, separator: str | None
    ) -> tuple[str, Callable[[], Iterator[delimited.Batch]]]:
        url = self.name
        if self.is_frame:
            return "DataFrame", functools.partial(sheets.split_frame, source)
        if re.match(_MARKUP, start := first_bytes(url)):
            raise InputError(f"{url} is JSON or XML, where a table should be. Export it as text.")
        if start.startswith(ZIP_MAGIC):
            return "xlsx", functools.partial(
                sheets.split_workbook, url, options.sheet, self.account
            )
        name = separator or delimited.find_separator(url, self._comment, options.separator)
        self._text = text = Splitter(url, delimited.SEPARATORS[name])
        return f"{name}-separated", lambda: text.split(text_blocks(url, newline=""))

    def _batches(self, piece: Piece | None = None) -> Iterator[Rows]:
        if piece is None or self._text is None:
            batches = self._split()
        else:
            above = self.first_line if piece[0] else 0
            batches = self._text.split(piece_blocks(self.name, piece), above)
        for lists, lines, exact in batches:
            rows = Rows.of(lists, lines, exact, self.name, self._style)
            if not self.is_frame and pc.any(pc.starts_with(rows.cells, "'")).as_py():
                # distnet's own tables, and other programs', guard formulas with an apostrophe.
                cells = pc.replace_substring_regex(rows.cells, _ESCAPED_FORMULA, r"\1")
                rows = replace(rows, cells=cells)
            yield rows

    def _is_comment(self, rows: Rows) -> NDArray[np.bool_]:
        is_comment = rows.may_begin_with("" if self.is_frame else self._comment_starts)
        if is_comment.any():
            first = rows.where(is_comment).text(0)
            is_comment[is_comment] = match(first, self._comment) & ~match(first, _SPREADSHEET_ERROR)
        return is_comment

    def _first_rows(self) -> Iterator[tuple[Rows, int, bool]]:
        """Each filled row, as its batch and index, and whether it is a comment."""
        for batch in self._batches():
            rows = batch.where(np.flatnonzero(batch.extents)[: MAX_LINES_ABOVE_TABLE + 1])
            yield from zip(itertools.repeat(rows), range(len(rows)), self._is_comment(rows))

    def _read_top(self) -> list[TopRow]:
        top: list[TopRow] = []
        above: tuple[Rows, int] | None = None
        n_cells = 0
        for rows, index, is_comment in self._first_rows():
            first = rows.first_cell(index)
            # cBioPortal ends its comments with a row of numbers.
            if is_comment or (above and len(self.remarks) > 1 and first.startswith("#")):
                self.remarks.append(first)
                above = rows, index
            else:
                comment = above[0].row(above[1]) if above else []
                top.append(TopRow(int(rows.lines[index]), rows.row(index), comment))
                above, n_cells = None, n_cells + rows.widths[index]
            if len(top) == HEAD_ROWS or (len(top) > 5 and n_cells > HEAD_CELLS):
                break
            if len(self.remarks) + len(top) > MAX_LINES_ABOVE_TABLE:
                raise InputError(
                    f"{self.name} begins with over {MAX_LINES_ABOVE_TABLE - HEAD_ROWS:,} comment "
                    "lines, which is the limit."
                )
        if not top:
            raise EmptyTableError(f"{self.name} is empty: it has no rows of data.")
        return top
