"""`--keep-rows COLUMN=VALUE`, for every table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from distnet.errors import InputError
from distnet.formats.account import examples
from distnet.formats.labels import Coded
from distnet.formats.obeying import Mark, mark_passed_over
from distnet.formats.tables.lines import EmptyTableError
from distnet.formats.tables.rows import Rows

if TYPE_CHECKING:
    from distnet.formats.tables.reader import Table


class Wanted:
    """A row is kept if each of the named `columns` holds one of its values, in any letter case."""

    def __init__(self, table: "Table", margin: int) -> None:
        self._account = table.account
        self._marks: dict[int, dict[str, Mark]] = defaultdict(dict)
        self.columns: set[str] = set()
        name = ""
        for mark, item in table.options.values_for("keep_rows", table.name):
            start, _, value = item.rpartition("=")
            if not (name := start or name):
                raise InputError(f"--keep-rows takes COLUMN=VALUE, not {item}.")
            if (column := table.called(name, mark)) is not None:
                self._marks[margin + column][_plain(value)] = mark
                self.columns.add(table.columns[column])

    def among(self, batches: Iterable[Rows], is_all: bool) -> Iterator[Rows]:
        """The wanted rows. A value is obeyed once a row has it, so a misspelt one is an error."""
        n_rows = n_kept = 0
        seen = ""
        for rows in batches:
            is_kept = np.ones(len(rows), dtype=bool)
            for place, marks in self._marks.items():
                cells = Coded.of([rows.text(place, optional=True)])
                is_kept &= cells.map(lambda cell: _plain(cell) in marks, bool)  # noqa: B023
                present = cells.words.to_pylist()
                seen = f"In {rows.name} the column holds {examples(present, 8)}."
                for value, mark in marks.items():
                    mark_passed_over(mark, seen)
                    if value in map(_plain, present):
                        self._account.obey(mark)
            n_rows, n_kept = n_rows + len(rows), n_kept + int(is_kept.sum())
            if n_kept < n_rows:
                self._account.left_out["rows that --keep-rows does not name"] = n_rows - n_kept
            yield rows.where(is_kept)
        if is_all and not n_kept:
            cause = f"that --keep-rows names. {seen}" if self._marks else "of data."
            raise EmptyTableError(f"{self._account.source} has no rows {cause}")


def _plain(value: str) -> str:
    return value.strip().casefold().removesuffix(".0")
