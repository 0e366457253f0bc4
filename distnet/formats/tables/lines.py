"""The rows of delimited text, a workbook or a DataFrame, before any is known as a header."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from distnet.errors import InputError
from distnet.formats.account import Account
from distnet.formats.files import ZIP_MAGIC, first_bytes, text_blocks
from distnet.formats.labels import match
from distnet.formats.limits import MAX_COLUMNS, MAX_LINES_ABOVE_TABLE
from distnet.formats.obeying import flag
from distnet.formats.read_options import TableOptions
from distnet.formats.tables import sheets
from distnet.formats.tables.numbers import NumberStyle
from distnet.formats.tables.pieces import Piece, piece_blocks
from distnet.formats.tables.rows import Rows
from distnet.formats.tables.splitter import SEPARATORS, Splitter, fitting_separators, trimmed

HEAD_ROWS = 100
HEAD_CELLS = 50_000
_HEAD_BLOCK = 2**16  # characters
# "#12" is a name, "#N/A" a spreadsheet's missing value, and "#1.2" the version of GCT.
_NO_COMMENT = r"#(?!1\.[23])(\d|N/A|NAME\?|REF!|VALUE!)"
_MARKUP = rb'(\xef\xbb\xbf)?\s*((\[\s*)?\{\s*"|<\?xml)'


class EmptyTableError(InputError):
    """A file without rows of data."""


class Lines:
    """Rows of any length. `head` holds the first, and `rows` reads them all, as often as asked.

    Lines that begin with #, ! or any of `comments` are passed over. Those near the top are kept
    in `comments` by their lines, and their first cells in `remarks`. `last_remark` is the first
    cell of the last one read.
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
        self._marks = [] if self.is_frame else ["#", "!", "```", *comments]
        self._comment = f"(?!{_NO_COMMENT})({'|'.join(self._marks)})"
        self._sheet: list[str] = []
        self.separator, self._quotes_all = "\t", False
        self.last_remark, self.first_line = "", 0
        self.dialect = "DataFrame" if self.is_frame else self._open(separator)
        self._style = NumberStyle(self.obey("decimal"), self.separator == ";")
        self.comments: dict[int, str] = {}
        self.head: list[list[str]] = []
        self.numbers: list[int] = []  # the line of each row of the head
        self._read_head()
        self.first_line = self.numbers[0]
        self.remarks = [text.partition(self.separator)[0] for text in self.comments.values()]

    def obey(self, name: str) -> Any:
        """An option's value for this file, or its default. Ask only where it will be acted on."""
        self.account.obeyed.update(mark for mark, _ in self.options.values_for(name, self.name))
        return self.options.obey(name, self.name)

    def rows(self, piece: Piece | None = None) -> Iterator[Rows]:
        """The rows from `first_line` on, in batches, without blank ones and comments.

        A `piece` that is not the first cannot know the numbers of its lines.
        """
        n_like_rows = 0
        for rows, remarks in self._batches(piece):
            is_data = (rows.lines >= self.first_line) & (rows.extents > 0)
            if remarks:
                self.last_remark = rows.row(remarks[-1])[0]
                n_like_rows += int((is_data & (rows.extents > 1))[remarks].sum())
                is_data[remarks] = False
            if n_like_rows:
                self.account.left_out["rows that begin as comments"] = n_like_rows
            if is_data.any():
                yield rows.where(is_data)

    def finish(self, format: str) -> Account:
        """The account of what was passed over, named for the format that a reader found."""
        self.account.format = f"{format}, {self.dialect}"
        return self.account

    def _open(self, separator: str | None) -> str:
        if re.match(_MARKUP, start := first_bytes(url := self.name)):
            raise InputError(f"{url} is JSON or XML, where a table should be. Export it as text.")
        if start.startswith(ZIP_MAGIC):
            self._sheet = sheets.sheet_blocks(url, self.options, self.account)
            return "xlsx"
        texts = (re.sub(f"(?m)^{self._comment}.*", "", block) for block in text_blocks(url))
        text = next((text for text in texts if not text.isspace()), "")
        fitting = [separator] if separator else fitting_separators(text)
        if len(fitting) > 1 and "space" in fitting and (decimal := self.obey("decimal")):
            fitting = [name for name in fitting if (name == "space") == (decimal == "comma")]
        if len(fitting) > 1:
            remedy = f", or add {flag('decimal', 'comma', url)} if its commas are decimal marks"
            raise InputError(
                f"{url} could be separated by {' or by '.join(f'{name}s' for name in fitting)}. "
                f"Give it a header or save it with tabs{remedy * ('space' in fitting)}."
            )
        self.separator = SEPARATORS[fitting[0]]
        self._quotes_all = re.match(r'\s*(NA[\t,; ])?"', text) is not None
        return f"{fitting[0]}-separated"

    def _batches(
        self, piece: Piece | None = None, size: int | None = None
    ) -> Iterator[tuple[Rows, list[int]]]:
        """All rows, and which of them are comments. A quoted cell begins none."""
        blocks: Iterable[str] = (
            piece_blocks(self.name, piece) if piece else text_blocks(self.name, size)
        )
        above = self.first_line if piece and piece[0] else 0
        blocks = map(self._with_plain_comments, self._sheet or blocks)
        split = Splitter(self.name, self.separator).split(blocks, above)
        splits = sheets.split_frame(self.source) if self.is_frame else split
        for cells, starts, widths, lines in splits:
            if widths.max() > MAX_COLUMNS:
                limit = f"over {MAX_COLUMNS:,} columns, which is the limit"
                raise InputError(f"{self.name} has {limit}.")
            remarks, text = [], bytes(cells.buffers()[2] or b"")
            if any(mark[0].encode() in text for mark in self._marks):
                (filled,) = widths.nonzero()
                marked = filled[match(cells.take(starts[filled]), f"^({'|'.join(self._marks)})")]
                remarks = [i for i in marked if re.match(self._comment, cells[starts[i]].as_py())]
            if self._quotes_all and b"NA" in text:  # R leaves only a missing value bare
                cells = pc.if_else(pc.equal(cells, "NA"), "", cells)
            yield Rows(self.name, self._style, trimmed(cells), starts, widths, lines), remarks

    def _with_plain_comments(self, block: str) -> str:
        """A lone quote in the comments above a table must open nothing."""
        top = re.match(f"(?:(?:{self._comment}.*)?\n)+", block)
        return top[0].replace('"', "") + block[top.end() :] if top else block

    def _read_head(self) -> None:
        for rows, remarks in self._batches(size=_HEAD_BLOCK):
            are_remarks = set(remarks)
            for index in map(int, rows.extents.nonzero()[0]):
                row, line = rows.row(index), int(rows.lines[index])
                # A spreadsheet may have quoted the comments, and cBioPortal's last is "#1".
                is_marked = re.match(self._comment + "|#" * (line - 1 in self.comments), row[0])
                if index in are_remarks or (is_marked and not self.head and not self.is_frame):
                    self.comments[line] = self.separator.join(row)
                else:
                    self.head.append(row)
                    self.numbers.append(line)
                n_rows = len(self.head)
                if len(self.comments) > MAX_LINES_ABOVE_TABLE and not n_rows:
                    limit = f"over {MAX_LINES_ABOVE_TABLE:,} comment lines, which is the limit"
                    raise InputError(f"{self.name} begins with {limit}.")
                is_full = n_rows == HEAD_ROWS or len(self.comments) > MAX_LINES_ABOVE_TABLE
                if is_full or (n_rows > 10 and n_rows * len(row) > HEAD_CELLS):
                    return
        if not self.head:
            raise EmptyTableError(f"{self.name} is empty: it has no rows of data.")
