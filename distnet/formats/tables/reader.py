"""The one table reader: delimited text, workbooks and DataFrames, streamed as rows of text."""

import functools
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from distnet.errors import InputError
from distnet.formats import obeying
from distnet.formats.account import Account, examples, shown
from distnet.formats.labels import Coded, Names
from distnet.formats.layouts import Layout, listed_names, match_layout, normalised
from distnet.formats.read_options import TableOptions
from distnet.formats.tables.header import (
    best_of,
    extent,
    found_top,
    given_top,
    is_one_cell_short,
    margin_of,
)
from distnet.formats.tables.lines import EmptyTableError, Lines
from distnet.formats.tables.numbers import is_missing, is_number
from distnet.formats.tables.pieces import Piece
from distnet.formats.tables.rows import Rows
from distnet.formats.tables.sheets import has_labelled_columns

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
        self._margin = 0 if self.is_frame else margin_of(lines.head)
        rows = [row[self._margin :] or [""] for row in lines.head]
        if self.is_frame:
            stack = rows[: (start := int(has_labelled_columns(lines.source)))]
        elif header is not False and (given := lines.obey("header")):
            stack, start = given_top(lines, rows, given.lower())
        else:
            stack, start = found_top(lines, rows, header, set(map(normalised, names)), n_titles)
        if not rows[start:]:
            raise EmptyTableError(f"{self.name} has a header and no rows of data.")
        self.head, lines.first_line = rows[start:], lines.numbers[start]
        self._header, self.has_header = best_of(stack), bool(stack)
        self.further_headers = [row for row in stack if row is not self._header]
        if others := examples(row[0] or row[-1] for row in self.further_headers):
            self.account.note(f"Further header rows were passed over: {others}.")
        named = [""] * (self.has_header and is_one_cell_short(self._header, self.head))
        width = max(map(extent, [named := named + self._header, *self.head]))
        self._show(named[:width] or [""] * width)
        self._width = len(self.columns)
        self.wanted = self._wanted()
        if dropped := set(self.named_by("drop_columns")):
            if len(dropped) == len(self.columns):
                raise self.refusal("It has no column but those that --drop-columns names.")
            self.account.leave_out("columns that --drop-columns names", len(dropped))
            for row in (*self.head, *self.further_headers):
                row[:] = [cell for column, cell in enumerate(row) if column not in dropped]
            self._show(self.columns, dropped)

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
        if column is None and name.isdecimal() and int(name) - 1 in self._places:
            return self._places.index(int(name) - 1)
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

    def layout(self, kind: str, *roles: str, **given: int | None) -> Layout:
        """As `match_layout`. Any of `roles` that no name settles take the free columns in turn."""
        layout = match_layout(self, kind, **given) or Layout(kind, {})
        missing = [] if "at" in layout.facts else [r for r in roles if r not in layout.columns]
        placed = dict(zip(missing, self.unread(layout), strict=False))
        return replace(layout, columns=layout.columns | placed, by_position=frozenset(placed))

    def unread(self, layout: Layout) -> list[int]:
        """The columns that have no role, and do not number the rows."""
        return self.others(*layout.columns.values(), 0 if self.has_row_numbers else None)

    def others(self, *used: int | None) -> list[int]:
        return [column for column in self.data_columns if column not in used]

    def label(self, column: int) -> str:
        """A column as an option names it: by its name, or else by its number."""
        return self.columns[column] or str(self._places[column] + 1)

    def listed(self, columns: Iterable[int]) -> str:
        """Some columns for a message."""
        return examples(map(self.label, columns), 8)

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
        places, n_rows, n_kept, seen = np.array(self._places) + self._margin, 0, 0, ""
        for rows in self._whole_rows(piece):
            is_kept = np.ones(len(rows), dtype=bool)
            for place, marks in self.wanted.values():
                cells = Coded.of([rows.text(place, optional=True)])
                is_kept &= np.isin(cells.map(_plain, object), list(marks))
                present = cells.words.to_pylist()
                seen = f"In {self.name} the column holds {examples(present, 8)}."
                for value, mark in marks.items():  # a value that no row has is not obeyed
                    obeying.mark_passed_over(mark, seen)
                    if value in map(_plain, present):
                        self.account.obey(mark)
            n_rows, n_kept = n_rows + len(rows), n_kept + int(is_kept.sum())
            if n_kept < n_rows:
                self.account.left_out["rows that --keep-rows does not name"] = n_rows - n_kept
            if is_kept.any():
                yield replace(rows.where(is_kept), places=places)
        if piece is None and not n_kept:
            cause = f"that --keep-rows names. {seen}" if self.wanted else "of data."
            raise EmptyTableError(f"{self.name} has no rows {cause}")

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

    def _show(self, columns: list[str], dropped: Collection[int] = ()) -> None:
        self._places = [column for column in range(len(columns)) if column not in dropped]
        self.columns = [columns[place] for place in self._places]
        self.titles = list(map(normalised, self.columns))
        self._named = {title: column for column, title in reversed([*enumerate(self.titles)])}

    def _wanted(self) -> dict[str, tuple[int, dict[str, obeying.Mark]]]:
        """For each column that `--keep-rows` names, its place in the file and its values."""
        wanted: dict[str, tuple[int, dict[str, obeying.Mark]]] = {}
        name = ""
        for mark, item in self.options.values_for("keep_rows", self.name):
            start, _, value = item.rpartition("=")
            if not (name := start or name):
                raise InputError(f"--keep-rows takes COLUMN=VALUE, not {item}.")
            if (column := self.called(name, mark)) is not None:
                _, marks = wanted.setdefault(self.label(column), (self._margin + column, {}))
                marks[_plain(value)] = mark
        return wanted

    def _whole_rows(self, piece: Piece | None) -> Iterator[Rows]:
        """Files that were joined repeat their header, and a spreadsheet may end in sums."""
        margin, header = self._margin, self._header[: extent(self._header)]
        for rows, following in itertools.pairwise(itertools.chain(self.lines.rows(piece), [None])):
            assert rows is not None
            is_data = np.ones(len(rows), dtype=bool)
            if header and not self.is_frame:
                is_alike = pc.equal(rows.text(margin + len(header) - 1, True), header[-1])
                for index in np.flatnonzero(is_alike.to_numpy(zero_copy_only=False)).tolist():
                    is_data[index] = rows.row(index)[margin:][: len(header)] != header
            if following is None and not self.is_frame and _is_total(rows.row(-1)[margin:]):
                self.account.left_out["row of totals"], is_data[-1] = 1, False
            yield self._checked(rows.where(is_data))

    def _checked(self, rows: Rows) -> Rows:
        """Cells outside the columns, or a gap between spaces, mean that others have shifted."""
        for column in range(self._margin):
            rows.refuse(rows.strings(column, True) != "", "a cell stands left of the table.")
        width, is_spaced = self._margin + self._width, self.lines.separator == " "
        if (is_wrong := (rows.extents > width) | (is_spaced & (rows.widths < width))).any():
            raise rows.error(
                index := int(is_wrong.argmax()),
                f"the row has {rows.extents[index]} cells, but this {self.lines.dialect} table has "
                f"{width} columns. Quote any name that holds the separator.",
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
    if header is not False and not lines.is_frame:
        for mark, _ in options.values_for("header", lines.name):
            obeying.require_one_input(mark, kind, lines.name)
    given = options.column_names(lines.name)
    return Table(lines, header, [*filter(None, names), *listed_names(kind), *given], n_titles)


def _is_total(row: list[str]) -> bool:
    is_sums = (is_number(cell) or not cell for cell in row[1:])
    return len(row) > 1 and row[0].lower() in TOTALS and all(is_sums)


def _plain(value: str) -> str:
    return value.strip().casefold().removesuffix(".0")
