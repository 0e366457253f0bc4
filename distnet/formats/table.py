"""The one table reader: delimited text, workbooks and DataFrames, streamed as rows of text."""

import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from distnet.errors import InputError
from distnet.formats.account import Account, examples, shown
from distnet.formats.files import ZIP_MAGIC, first_bytes
from distnet.formats.limits import MAX_LINES_ABOVE_TABLE
from distnet.formats.options import TableOptions
from distnet.formats.tables import delimited, sheets
from distnet.formats.tables.header import (
    count_titles,
    extent,
    is_one_cell_short,
    names_columns,
    normalised,
)
from distnet.formats.tables.numbers import NumberStyle, is_missing, is_number, matches
from distnet.formats.tables.rows import Rows

HEAD_ROWS = 100
HEAD_CELLS = 50_000
_COMMENT = r"#($|[^0-9])|#1\.[23]|!"  # "#12" is a name, and "#1.2" the version of GCT
_SPREADSHEET_ERROR = r"^#(N/A|NAME\?|REF!|VALUE!)$"
_ESCAPED_FORMULA = r"^'(['\s]*[=+\-@])"


class EmptyTableError(InputError):
    """A file without rows of data."""


class Table:
    """A table whose first rows have been looked at. `rows` reads the rest, as often as asked.

    `columns` holds the header's cells, or an empty name for each column. `head` holds the first
    data rows, and `preamble` the comments and titles above the table.
    """

    def __init__(
        self, source: Any, options: TableOptions, comments: Sequence[str], separator: str | None
    ) -> None:
        is_frame = isinstance(source, pd.DataFrame)
        if not is_frame and not isinstance(source, str | os.PathLike):
            given = type(source).__name__
            raise InputError(f"Expected a path, a DataFrame or a Dataset, not a {given}.")
        self.name = "the DataFrame" if is_frame else os.fspath(source)
        self.account = Account(self.name)
        self._is_frame = is_frame
        self._comment = f"^({'|'.join([_COMMENT, *map(re.escape, comments)])})"
        self._split: Callable[[], Iterator[delimited.Batch]]
        if is_frame:
            self.dialect = "DataFrame"
            self._split = functools.partial(sheets.split_frame, source)
        elif first_bytes(self.name).startswith(ZIP_MAGIC):
            self.dialect = "xlsx"
            self._split = functools.partial(
                sheets.split_workbook, self.name, options.sheet, self.account
            )
        else:
            name = separator or delimited.find_separator(
                self.name, self._comment, options.separator
            )
            self.dialect = f"{name}-separated"
            self._split = functools.partial(
                delimited.split_text, self.name, delimited.SEPARATORS[name]
            )
        self._style = NumberStyle(options.decimal, self.dialect == "semicolon-separated")
        self._top, self._top_comments = self._read_top()
        self._first_line = self._top[0][0]
        self.columns: list[str] = []
        self.has_header = False
        self.last_comment = ""  # among the rows read so far
        self.head = [row for _, row in self._top]
        self.preamble = [row for _, row in self._top_comments]

    def find(self, *names: str) -> int | None:
        """The column with the first of these names, whatever its case and punctuation."""
        known = self._normalised_columns
        for name in filter(None, map(normalised, names)):
            if name in known:
                return known.index(name)
        return None

    def require(self, what: str, *names: str, option: str | None = None) -> int:
        """As `find`, for a column that must be there. `option` is the flag that can name it."""
        if (found := self.find(*names)) is not None:
            return found
        present = f"Its columns are {examples(self.columns, 12)}" if self.has_header else ""
        raise InputError(
            f"{self.name} has no column of {what} called {' or '.join(map(shown, names[:3]))}. "
            f"{present or 'It has no header'}." + (f" Name one with {option}." if option else "")
        )

    def sample(self, column: int) -> list[str]:
        """The cells of a column in the first rows, without the missing ones."""
        cells = (row[column] for row in self.head if column < len(row))
        return [cell for cell in cells if not is_missing(cell)]

    def is_numeric(self, column: int) -> bool:
        """Whether most of a column's first cells are numbers."""
        cells = self.sample(column)
        return 2 * sum(map(is_number, cells)) > len(cells)

    @property
    def data_columns(self) -> range:
        """All columns but a first one that merely numbers the rows, as R and pandas write."""
        is_unnamed = normalised(self.columns[0]) in ("", "unnamed0", "index")
        is_counter = self.has_header and is_unnamed and len(self.columns) > 2
        is_counter = is_counter and all(row[0].isdecimal() for row in self.head)
        return range(int(is_counter and not self.is_numeric(1)), len(self.columns))

    def rows(self) -> Iterator[Rows]:
        """The data rows, in batches. Blank rows and comments are passed over."""
        for rows in self._batches():
            if rows.lines[0] < self._first_line:
                rows = rows.where(rows.lines >= self._first_line)
            rows = self._without_comments(rows)
            if self.columns:
                self._require_width(rows)
            if len(rows):
                yield rows

    def finish(self, format: str) -> Account:
        """The table's account, named for the format that a reader found it to be."""
        header = ["no header"] if self.columns and not self.has_header else []
        self.account.format = ", ".join([format, self.dialect, *header])
        return self.account

    @functools.cached_property
    def _normalised_columns(self) -> list[str]:
        return [normalised(name) for name in self.columns]

    def _batches(self) -> Iterator[Rows]:
        for lists, lines in self._split():
            rows = Rows.of(lists, lines, self.name, self._style)
            if not self._is_frame and pc.any(pc.starts_with(rows.cells, "'")).as_py():
                # distnet's own tables, and other programs', guard formulas with an apostrophe.
                cells = pc.replace_substring_regex(rows.cells, _ESCAPED_FORMULA, r"\1")
                rows = replace(rows, cells=cells)
            yield rows

    def _is_comment(self, rows: Rows) -> Any:
        if self._is_frame:
            return np.zeros(len(rows), dtype=bool)
        first = rows.text(0)
        is_comment = matches(first, self._comment)
        return is_comment & ~matches(first, _SPREADSHEET_ERROR) if is_comment.any() else is_comment

    def _without_comments(self, rows: Rows) -> Rows:
        rows = rows if rows.extents.all() else rows.where(rows.extents > 0)
        is_skipped = self._is_comment(rows)
        if is_skipped.any():
            self.last_comment = rows.row(np.flatnonzero(is_skipped)[-1])[0]
        self.account.leave_out("comment lines", (is_skipped & (rows.extents > 1)).sum())
        if self.has_header:  # files that were joined end to end repeat it
            may_repeat = pc.equal(rows.text(0), self.columns[0]).to_numpy(zero_copy_only=False)
            for index in np.flatnonzero(may_repeat):
                is_skipped[index] |= rows.row(index)[: len(self.columns)] == self.columns
        return rows.where(~is_skipped) if is_skipped.any() else rows

    def _require_width(self, rows: Rows) -> None:
        """Cells beyond the last column, or a gap between spaces, mean that others have shifted."""
        is_wrong = rows.extents > len(self.columns)
        if self.dialect == "space-separated":
            is_wrong |= rows.widths < len(self.columns)
        if is_wrong.any():
            index = int(is_wrong.argmax())
            raise rows.error(
                index,
                f"the row has {rows.extents[index]} cells, but this {self.dialect} table has "
                f"{len(self.columns)} columns. Quote any name that holds the separator.",
            )

    def _read_top(self) -> tuple[list[tuple[int, list[str]]], list[tuple[int, list[str]]]]:
        """The first rows and the comments among them, each with its line."""
        top: list[tuple[int, list[str]]] = []
        comments: list[tuple[int, list[str]]] = []
        n_cells = 0
        for batch in self._batches():
            rows = batch.where(batch.extents > 0).where(slice(MAX_LINES_ABOVE_TABLE))
            for index, is_comment in enumerate(self._is_comment(rows)):
                if not top and rows.lines[index] > MAX_LINES_ABOVE_TABLE:
                    break
                if comments and not top:  # cBioPortal's last comment is a row of priorities
                    is_comment |= rows.cells[rows.starts[index]].as_py().startswith("#")
                if is_comment and (top or rows.widths[index] > HEAD_CELLS):
                    continue
                (comments if is_comment else top).append((int(rows.lines[index]), rows.row(index)))
                n_cells += 0 if is_comment else rows.widths[index]
                if len(top) == HEAD_ROWS or (len(top) > 5 and n_cells > HEAD_CELLS):
                    return top, comments
            if not top and batch.lines[-1] > MAX_LINES_ABOVE_TABLE:
                limit = f"{MAX_LINES_ABOVE_TABLE:,} lines, which is the limit"
                raise InputError(f"{self.name} has no table within its first {limit}.")
        if not top:
            raise EmptyTableError(f"{self.name} is empty: it has no rows of data.")
        return top, comments

    def _find_columns(self, header: bool | None, names: Sequence[str]) -> None:
        is_spaced = self.dialect == "space-separated"
        n_titles = 0 if self._is_frame else count_titles(self.head, is_spaced)
        titles, top = self._top[:n_titles], self._top[n_titles:]
        self.preamble += [row for _, row in titles]
        (_, first), below = top[0], [row for _, row in top[1:]]
        wanted = set(map(normalised, names))
        is_named = bool(wanted & set(map(normalised, first))) if wanted else False
        if header is not False and (is_named or names_columns(first, below)):
            self._use_header(first, top[1:])
        elif header is not False and (commented := self._commented_header([first, *below])):
            self._use_header(commented, top)
        elif header:
            self._use_header(first, top[1:])
        else:
            self._first_line, self.head = top[0][0], [first, *below]
            self.columns = [""] * max(map(extent, self.head))
        for _, row in titles[:1]:
            more = f" and {n_titles - 1} more" * (n_titles > 1)
            text = shown(" ".join(filter(None, row)))
            self.account.note(f"Passed over the line '{text}'{more} above the table.")

    def _commented_header(self, rows: list[list[str]]) -> list[str] | None:
        """Xena, STRING and BioGRID begin the header itself with #."""
        if not self._top_comments or not self._top_comments[-1][1][0].startswith("#"):
            return None
        first, *rest = self._top_comments[-1][1]
        is_detached = first == "#" and self.dialect == "space-separated"
        names = rest if is_detached else [first.lstrip("# "), *rest]
        fits = max(map(extent, rows)) <= extent(names) <= max(map(len, rows))
        return names if fits and names_columns(names, rows) else None

    def _use_header(self, names: list[str], below: list[tuple[int, list[str]]]) -> None:
        if not below:
            raise EmptyTableError(f"{self.name} has a header and no rows of data.")
        self.has_header = True
        self._first_line, self.head = below[0][0], [row for _, row in below]
        names = ["", *names] if is_one_cell_short(names, self.head) else names
        self.columns = names[: max(extent(names), *map(extent, self.head))]


def open_table(
    source: Any,
    options: TableOptions,
    header: bool | None = None,
    *,
    names: Sequence[str | None] = (),
    comments: Sequence[str] = (),
) -> Table:
    """Open a file or DataFrame whose rows share their columns.

    Unless `header` says, the first row is a header if it reads like one or holds any of `names`.
    Lines that begin with #, ! or any of `comments` are passed over.
    """
    table = Table(source, options, comments, separator=None)
    if isinstance(source, pd.DataFrame) and sheets.has_labelled_columns(source):
        header = True
    table._find_columns(header, [name for name in names if name])
    return table


def open_lines(source: Any, options: TableOptions, separator: str | None = None) -> Table:
    """Open a file whose rows differ in length and have no header, such as GMT and SIF."""
    return Table(source, options, (), separator)
