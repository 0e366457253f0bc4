"""The one table reader: delimited text, workbooks and DataFrames, streamed as rows of text."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from distnet.errors import InputError
from distnet.formats import obeying
from distnet.formats.account import Account, examples, shown
from distnet.formats.labels import Names
from distnet.formats.layouts import listed_names, normalised
from distnet.formats.read_options import TableOptions
from distnet.formats.tables import header as headers
from distnet.formats.tables.header import extent
from distnet.formats.tables.lines import EmptyTableError, Lines
from distnet.formats.tables.numbers import is_missing, is_number
from distnet.formats.tables.pieces import Piece
from distnet.formats.tables.rows import Rows
from distnet.formats.tables.sheets import has_labelled_columns
from distnet.formats.tables.wanted import Wanted

TOTALS = ("total", "totals", "total:", "sum", "grand total")


class Table:
    """Rows that share their columns, below any titles and header.

    `columns` holds the header's cells, or an empty name for each column. `head` holds the first
    data rows, and `rows` reads them all, as often as asked. Columns that `drop_columns` names,
    and rows that `keep_rows` does not, are not there.
    """

    def __init__(
        self,
        lines: Lines,
        header: bool | None = None,
        names: Iterable[str] = (),
        n_titles: int | None = None,
    ) -> None:
        self.lines, self.name, self.account = lines, lines.name, lines.account
        self.options, self.is_frame, self.remarks = lines.options, lines.is_frame, lines.remarks
        self.obey = lines.obey
        self.further_headers: list[list[str]] = []
        self._is_spaced = lines.dialect == "space-separated"
        margin = 0 if self.is_frame else _margin(lines.head)
        top = [row[margin:] or [""] for row in lines.head]
        found, start = self._header(top, header, set(map(normalised, names)), n_titles)
        if start == len(top):
            raise EmptyTableError(f"{self.name} has a header and no rows of data.")
        lines.first_line, self.has_header = lines.numbers[start], bool(found)
        self._header_cells = [""] * margin + found
        if found and headers.is_one_cell_short(found, top[start:]):
            found = ["", *found]
        width = max(map(extent, [found, *top[start:]]))
        self.columns = (found + [""] * width)[: min(width, len(found) or width)]
        self._margin, self._width = margin, margin + len(self.columns)
        self.wanted = Wanted(self, margin)
        kept = self.others_than(self.named_by("drop_columns"))
        if len(kept) < len(self.columns):
            self.account.leave_out(
                "columns that --drop-columns names", len(self.columns) - len(kept)
            )
            self.columns = [self.columns[column] for column in kept]
            for row in (*top[start:], *self.further_headers):
                row[:] = [row[column] for column in kept if column < len(row)]
            vars(self).pop("titles", None), vars(self).pop("_named", None)
        if not kept:
            raise InputError(f"{self.name} has no column but those that --drop-columns names.")
        self.head = top[start:]
        self._places = None if len(kept) == self._width else margin + np.array(kept)

    def others_than(self, columns: Iterable[int]) -> list[int]:
        return sorted(set(range(len(self.columns))) - set(columns))

    def find(self, *names: str, may_repeat: bool = False) -> int | None:
        """The column with the first of these names, whatever its case and punctuation."""
        for name in filter(None, map(normalised, names)):
            if (column := self._named.get(name)) is not None:
                if self.columns.count(spelling := self.columns[column]) > 1 and not may_repeat:
                    repeated = f"more than one column called {shown(spelling)}"
                    raise InputError(f"{self.name} has {repeated}. Rename all but one.")
                return column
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

    def called(self, name: str, mark: obeying.Mark) -> int | None:
        """The column that an option's value names, or numbers from 1."""
        column = self.columns.index(name) if name in self.columns else self.find(name)
        if column is None and name.isdecimal():
            places = getattr(self, "_places", None)
            numbers = range(len(self.columns)) if places is None else places - self._margin
            column = next((c for c, place in enumerate(numbers) if place == int(name) - 1), None)
        if column is None:
            present = self.listed(range(len(self.columns)))
            obeying.mark_passed_over(mark, f"The columns of {self.name} are {present}.")
        return column

    def named_by(self, option: str) -> list[int]:
        """The columns that an option names. It is obeyed for those that the table has."""
        columns = []
        for mark, name in self.options.values_for(option, self.name):
            if (column := self.called(name, mark)) is not None:
                columns.append(column)
                self.account.obey(mark)
        return columns

    def column_of(self, option: str) -> int | None:
        """The one column that an option names, if it is given and the table has it."""
        return next(iter(self.named_by(option)), None)

    def flags(self, **options: Any) -> str:
        """Options for this file, as they are typed."""
        return " ".join(obeying.flag(name, value, self.name) for name, value in options.items())

    def refusal(self, cause: str, *remedies: Mapping[str, Any]) -> InputError:
        """An error that gives the cause, and each set of options that would read the file."""
        typed = ", or ".join(self.flags(**remedy) for remedy in remedies)
        return InputError(f"{self.name}: {cause}" + f" Add {typed}" * bool(typed))

    @functools.cached_property
    def titles(self) -> list[str]:
        """The columns' names in lower case and without punctuation."""
        return list(map(normalised, self.columns))

    def matching(self, pattern: str) -> list[int]:
        """The columns whose `titles` hold this pattern."""
        return [column for column in self.data_columns if re.search(pattern, self.titles[column])]

    def without(self, pattern: str, columns: Iterable[int]) -> list[int]:
        """Those of these columns whose `titles` do not hold this pattern."""
        return [column for column in columns if not re.search(pattern, self.titles[column])]

    def others(self, *used: int | None) -> list[int]:
        return [column for column in self.data_columns if column not in used]

    def label(self, column: int) -> str:
        """A column as an option names it: by its name, or else by its number."""
        place = column if self._places is None else self._places[column] - self._margin
        return self.columns[column] or str(place + 1)

    def listed(self, columns: Iterable[int]) -> str:
        """Some columns for a message, by name or else by number."""
        return examples((self.columns[column] or column + 1 for column in columns), 8)

    def sample(self, column: int) -> list[str]:
        """The cells of a column in the first rows, without the missing ones."""
        cells = (row[column] for row in self.head if column < len(row))
        return [cell for cell in cells if not is_missing(cell)]

    def is_numeric(self, column: int) -> bool:
        """Whether most of a column's first cells are numbers."""
        cells = self.sample(column)
        return 2 * sum(map(is_number, cells)) > len(cells)

    @functools.cached_property
    def has_row_numbers(self) -> bool:
        """Whether the first column is unnamed and holds whole numbers, as R and pandas write."""
        is_unnamed = self.titles[0] in ("", "unnamed0", "index")
        is_counter = all(row[0].isdecimal() for row in self.head if row)
        return self.has_header and len(self.columns) > 2 and is_unnamed and is_counter

    @property
    def data_columns(self) -> range:
        """All columns but row numbers that stand beside names."""
        return range(int(self.has_row_numbers and not self.is_numeric(1)), len(self.columns))

    def rows(self, piece: Piece | None = None) -> Iterator[Rows]:
        """The data rows, or those of a piece of the file, in batches."""
        for rows in self.wanted.among(self._whole_rows(piece), is_all=piece is None):
            if len(rows):
                yield rows if self._places is None else replace(rows, places=self._places)

    def whole(self, columns: Iterable[int] | None = None, needed: int = 0) -> list[Names]:
        """The text of these columns, or of all. Each row must reach the column `needed`."""
        columns = list(range(len(self.columns)) if columns is None else columns)
        blocks = [[rows.strings(c, optional=c != needed) for c in columns] for rows in self.rows()]
        return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]

    def finish(self, format: str) -> Account:
        """The account of what was passed over, named for the format that a reader found."""
        account = self.lines.finish(format)
        account.format += "" if self.has_header else ", no header"
        return account

    @functools.cached_property
    def _named(self) -> dict[str, int]:
        return {title: column for column, title in reversed([*enumerate(self.titles)])}

    def _header(
        self, top: list[list[str]], header: bool | None, listed: set[str], n_titles: int | None
    ) -> tuple[list[str], int]:
        """The header's cells, if any, and how many of the top rows are no data."""
        if self.is_frame:
            return (top[0], 1) if header or has_labelled_columns(self.lines.source) else ([], 0)
        if header is not False and (given := self.obey("header")):
            return self._header_as_given(top, given.lower())
        first = headers.count_titles(top, listed, self._is_spaced) if n_titles is None else n_titles
        if n_titles is None and first:
            title = shown(" ".join(filter(None, top[0])))
            more = f" and {first - 1} more" * (first > 1)
            self.account.note(f"Passed over the line '{title}'{more} above the table.")
        if header is False or first == len(top):
            return [], first
        if not headers.names_columns(top[first], top[first + 1 :], listed):
            cells = self._commented(self.lines.numbers[first] - 1)  # as in Xena, STRING and BioGRID
            fits = max(map(extent, top[first:])) <= extent(cells) <= max(map(len, top[first:]))
            if fits and headers.names_columns(cells, top[first:], listed):
                return cells, first
            if not header:
                return [], first
        count = 0 if n_titles is not None else headers.count_further_headers(top[first:], listed)
        stack = top[first : first + 1 + count]
        found = headers.best_of(stack, listed)
        self.further_headers = [row for row in stack if row is not found]
        if others := examples(row[0] or row[-1] for row in self.further_headers):
            self.account.note(f"Further header rows were passed over: {others}.")
        # A name that spans two rows of a spreadsheet stands in the upper one.
        above = top[first - 1] if first and len(top[first - 1]) == len(found) else found
        found = found[:1] + [own or other for own, other in zip(found[1:], above[1:], strict=True)]
        return found, first + len(stack)

    def _header_as_given(self, top: list[list[str]], given: str) -> tuple[list[str], int]:
        if given == "none":
            return [], 0
        if not (lines := re.fullmatch(r"(\d+)(?:-(\d+))?", given)):
            raise InputError(f"--header takes a line, lines such as 1-3, or none; not {given}.")
        first, last, numbers = int(lines[1]), int(lines[2] or lines[1]), self.lines.numbers
        found = top[numbers.index(first)] if first in numbers else self._commented(first)
        if not found or last < first:
            raise self.refusal(f"--header names line {given}, which is none of its first rows.")
        return found, sum(number <= last for number in numbers)

    def _commented(self, line: int) -> list[str]:
        text = self.lines.comments.get(line, "")
        return self.lines.cells_of(text.lstrip("# ")) if text.startswith("#") else []

    def _whole_rows(self, piece: Piece | None) -> Iterator[Rows]:
        """Files that were joined repeat their header, and a spreadsheet may end in sums."""
        batches = self.lines.rows(piece)
        rows = next(batches, None)
        while rows is not None:
            following, is_data = next(batches, None), np.ones(len(rows), dtype=bool)
            if self.has_header and not self.is_frame:
                cells = self._header_cells[
                    : self._margin + extent(self._header_cells[self._margin :])
                ]
                is_alike = pc.equal(rows.text(len(cells) - 1, optional=True), cells[-1])
                for index in np.flatnonzero(is_alike.to_numpy(zero_copy_only=False)):
                    is_data[index] = rows.row(index)[: len(cells)] != cells
            if following is None and not self.is_frame and _is_total(rows.row(-1)[self._margin :]):
                self.account.left_out["row of totals"], is_data[-1] = 1, False
            yield self._checked(rows.where(is_data))
            rows = following

    def _checked(self, rows: Rows) -> Rows:
        """Cells beyond the last column, or a gap between spaces, mean that others have shifted."""
        for column in range(self._margin):
            rows.refuse(rows.strings(column, True) != "", "a cell stands left of the table.")
        is_wrong = (rows.extents > self._width) | (self._is_spaced & (rows.widths < self._width))
        if is_wrong.any():
            index = int(is_wrong.argmax())
            raise rows.error(
                index,
                f"the row has {rows.extents[index]} cells, but this {self.lines.dialect} table has "
                f"{self._width} columns. Quote any name that holds the separator.",
            )
        return rows


def open_table(
    source: Any,
    options: TableOptions,
    header: bool | None = None,
    *,
    kind: str = "",
    names: Sequence[str | None] = (),
    comments: Sequence[str] = (),
    n_titles: int | None = None,
) -> Table:
    """Open a file or DataFrame as a table.

    Unless `header` says, the top row is a header if it has text above numbers, or a name that is
    among `names`, listed for the `kind`, or given in an option. `comments` are further beginnings
    of lines to pass over. A format that fixes its `n_titles` has none searched for.
    """
    lines = Lines(source, options, comments=comments)
    if lines.is_frame and not has_labelled_columns(source):
        header = None
    if header is not False and not lines.is_frame:
        for mark, _ in options.values_for("header", lines.name):
            obeying.require_one_input(mark, kind, lines.name)
    given = options.column_names(lines.name)
    return Table(lines, header, [*filter(None, names), *listed_names(kind), *given], n_titles)


def _margin(rows: Sequence[Sequence[str]]) -> int:
    """How many empty columns stand to the left of a table."""
    filled = [[column for column, cell in enumerate(row[:50]) if cell] for row in rows]
    beside_others = [columns for columns in filled if len(columns) > 1]  # so, not a title
    return min((columns[0] for columns in beside_others or filled if columns), default=0)


def _is_total(row: list[str]) -> bool:
    is_sums = (is_number(cell) or not cell for cell in row[1:])
    return len(row) > 1 and row[0].lower() in TOTALS and all(is_sums)
