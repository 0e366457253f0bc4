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
from distnet.formats.layouts import listed_names
from distnet.formats.read_options import TableOptions
from distnet.formats.tables.header import (
    best_header,
    count_further_headers,
    count_titles,
    extent,
    is_one_cell_short,
    margin,
    names_columns,
    normalised,
)
from distnet.formats.tables.lines import EmptyTableError, Lines, TopRow
from distnet.formats.tables.numbers import is_missing, is_number
from distnet.formats.tables.pieces import Piece
from distnet.formats.tables.rows import Rows
from distnet.formats.tables.sheets import has_labelled_columns

TOTALS = ("total", "totals", "total:", "sum", "grand total")


class Table:
    """Rows that share their columns, below any titles and header.

    `columns` holds the header's cells, or an empty name for each column. `head` holds the first
    data rows, and `rows` reads them all, as often as asked.
    """

    def __init__(
        self,
        lines: Lines,
        header: bool | None = None,
        names: Sequence[str] = (),
        n_titles: int | None = None,
    ) -> None:
        self.lines, self.name, self.account = lines, lines.name, lines.account
        self.options, self.is_frame, self.remarks = lines.options, lines.is_frame, lines.remarks
        self._is_spaced = lines.dialect == "space-separated"
        self._margin = 0 if lines.is_frame else margin(lines.head)
        top = [replace(row, cells=row.cells[self._margin :]) for row in lines.top]
        top = [row for row in top if any(row.cells)]
        may_have_several = n_titles is None and header is not False and not lines.is_frame
        if n_titles is None:
            n_titles = self._count_titles(top)
        if not (top := top[n_titles:]):
            raise EmptyTableError(f"{self.name} has no rows of data.")
        cells = [row.cells for row in top]
        n_further = count_further_headers(cells, header is None) if may_have_several else 0
        found, data = self._split_header([top[0], *top[1 + n_further :]], header, names)
        if n_further and found is top[0].cells:
            found = best_header(headers := cells[: 1 + n_further])
            others = examples(row[0] or row[-1] for row in headers if row is not found)
            self.account.note(f"Further header rows were passed over: {others}.")
        elif n_further:
            data = top
        if not data:
            raise EmptyTableError(f"{self.name} has a header and no rows of data.")
        lines.first_line = data[0].line
        self.head = [row.cells for row in data]
        self.has_header = bool(found)
        if found and is_one_cell_short(found, self.head):
            found = ["", *found]
        width = max(map(extent, [found, *self.head]))
        self.columns = (found + [""] * width)[: min(width, len(found) or width)]

    def obey(self, name: str) -> Any:
        """An option's value for this file, or its default. Ask only where it will be acted on."""
        found = obeying.values_for(name, getattr(self.options, name), self.name)
        self.account.obeyed.update(mark for mark, _ in found)
        return self.options.obey(name, self.name)

    def named_by(self, option: str) -> list[int]:
        """The columns that an option names, or numbers from 1. It is obeyed for those found."""
        columns = []
        for mark, name in obeying.values_for(option, getattr(self.options, option), self.name):
            column = self.columns.index(name) if name in self.columns else self.find(name)
            if column is None and name.isdecimal() and 0 < int(name) <= len(self.columns):
                column = int(name) - 1
            if column is None:
                present = self.listed(range(len(self.columns)))
                obeying.mark_passed_over(mark, f"The columns of {self.name} are {present}.")
            else:
                columns.append(column)
                self.account.obeyed.add(mark)
                obeying.mark_obeyed([mark])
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

    def find(self, *names: str) -> int | None:
        """The column with the first of these names, whatever its case and punctuation."""
        for name in filter(None, map(normalised, names)):
            if (column := self._named.get(name)) is not None:
                if self.columns.count(spelling := self.columns[column]) > 1:
                    repeated = f"more than one column called {shown(spelling)}"
                    raise InputError(f"{self.name} has {repeated}. Rename all but one.")
                return column
        return None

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

    def listed(self, columns: Iterable[int]) -> str:
        """Some columns for a message, by name or else by number."""
        return examples((self.columns[column] or column + 1 for column in columns), 8)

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

    @functools.cached_property
    def has_row_numbers(self) -> bool:
        """Whether the first column is unnamed and holds whole numbers, as R and pandas write."""
        is_unnamed = self.titles[0] in ("", "unnamed0", "index")
        is_counter = all(row[0].isdecimal() for row in self.head)
        return self.has_header and len(self.columns) > 2 and is_unnamed and is_counter

    @property
    def data_columns(self) -> range:
        """All columns but row numbers that stand beside names."""
        return range(int(self.has_row_numbers and not self.is_numeric(1)), len(self.columns))

    def rows(self, piece: Piece | None = None) -> Iterator[Rows]:
        """The data rows, or those of a piece of the file, in batches."""
        for batch in self.lines.rows(piece):
            rows = self._without_extras(batch.without_margin(self._margin))
            self._require_width(rows)
            if len(rows):
                yield rows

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

    def _count_titles(self, top: list[TopRow]) -> int:
        if self.lines.is_frame or self._has_plain_header(top):
            return 0
        count = count_titles([row.cells for row in top], self._is_spaced)
        if count:
            first = shown(" ".join(filter(None, top[0].cells)))
            more = f" and {count - 1} more" * (count > 1)
            self.account.note(f"Passed over the line '{first}'{more} above the table.")
        return count

    def _has_plain_header(self, top: list[TopRow]) -> bool:
        """Whether the file starts as distnet's own tables do, whose rows may hold any names."""
        first = top[0].cells
        is_own = first[0] in ("patient", "gene", "regulator", "group", "subtype") and all(first)
        return is_own and all(len(row.cells) == len(first) for row in top)

    def _split_header(
        self, top: list[TopRow], header: bool | None, names: Sequence[str]
    ) -> tuple[list[str], list[TopRow]]:
        """The header's cells, if any, and the rows of data."""
        first, *below = rows = [row.cells for row in top]
        if header is False:
            return [], top
        if set(map(normalised, names)) & set(map(normalised, first)) or names_columns(first, below):
            return first, top[1:]
        if top[0].comment and top[0].comment[0].startswith("#"):  # as in Xena, STRING and BioGRID
            start, *rest = top[0].comment
            cells = rest if start == "#" and self._is_spaced else [start.lstrip("# "), *rest]
            fits = max(map(extent, rows)) <= extent(cells) <= max(map(len, rows))
            if fits and names_columns(cells, rows):
                return cells, top
        return (first, top[1:]) if header else ([], top)

    def _without_extras(self, rows: Rows) -> Rows:
        """Files that were joined repeat their header, and a spreadsheet may end in sums."""
        is_extra = np.zeros(len(rows), dtype=bool)
        if self.has_header:
            name = self.columns[0]
            may_repeat = rows.may_begin_with(name[0]) if name else ~rows.is_exact
            first = rows.where(may_repeat).text(0)
            may_repeat[may_repeat] = pc.equal(first, name).to_numpy(zero_copy_only=False)
            for index in np.flatnonzero(may_repeat).tolist():
                is_extra[index] = rows.row(index)[: len(self.columns)] == self.columns
        if (
            len(self.columns) > 1
            and rows.first_cell(-1).lower() in TOTALS
            and not rows.is_exact[-1]
        ):
            self.account.left_out["row of totals"] = is_extra[-1] = 1
        return rows.where(~is_extra) if is_extra.any() else rows

    def _require_width(self, rows: Rows) -> None:
        """Cells beyond the last column, or a gap between spaces, mean that others have shifted."""
        is_wrong = rows.extents > len(self.columns)
        if self._is_spaced:
            is_wrong |= rows.widths < len(self.columns)
        if is_wrong.any():
            index = int(is_wrong.argmax())
            raise rows.error(
                index,
                f"the row has {rows.extents[index]} cells, but this {self.lines.dialect} table has "
                f"{len(self.columns)} columns. Quote any name that holds the separator.",
            )


def open_table(
    source: Any,
    options: TableOptions,
    header: bool | None = None,
    *,
    kind: str = "",
    names: Sequence[str | None] = (),
    comments: Sequence[str] = (),
) -> Table:
    """Open a file or DataFrame as a table.

    Unless `header` says, the first row is a header if it reads like one or holds any of `names`.
    `comments` are further beginnings of lines to pass over.
    """
    lines = Lines(source, options, comments=comments)
    if lines.is_frame and has_labelled_columns(source):
        header = True
    return Table(lines, header, [*filter(None, names), *listed_names(kind)])
