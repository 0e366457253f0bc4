"""Tables of numbers with a name for each row and column, read block by block."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import examples, shown
from distnet.formats.labels import Coded, Names, as_arrow, as_names
from distnet.formats.matrices.cells import BLOCK_CELLS, Cells
from distnet.formats.matrices.columns import annotation_columns, best_first, label_columns
from distnet.formats.tables import Rows, Table, as_text, has_labelled_rows, is_missing, is_number

# A column of names may hold a few numbers, as where a spreadsheet has made dates of symbols.
WORDS_PER_NUMBER = 20
TRUTHS = ("false", "true")


@dataclass
class Matrix:
    """Non-zero cells with the names of their rows and columns, as the file has them."""

    cells: Cells
    row_names: list[Names]  # from each column of text
    columns: Names
    corner: str = ""
    unnamed: str = ""  # "rows" or "columns", if those are merely numbered
    titles: list[str] = field(default_factory=list)  # of the columns of text
    places: list[int] = field(default_factory=list)  # of `columns`, in the table


class _WordsError(Exception):
    """The columns in `args` were read as numbers, but are text."""


def is_matrix(table: Table) -> bool:
    """Whether the top of a table has named columns of numbers: two or more, and most of them."""
    text, columns = set(label_columns(table)), {*table.data_columns} - {*annotation_columns(table)}
    for column in columns - text:
        cells = {row[column].lower() for row in table.head if column < len(row)} - {*TRUTHS}
        if sum(map(_is_text, cells)) > sum(map(is_number, cells)):
            text.add(column)
    return table.has_header and len(columns - text) >= max(2, len(text))


def read_matrix(
    table: Table,
    source: Any,
    text: Sequence[int] | None = None,
    n_skipped: int = 0,
    *,
    unread: Collection[int] | None = None,
    truths: bool = True,
) -> Matrix:
    """Read all the numbers of a table.

    Parameters
    ----------
    table, source
        The table, and what it was opened from.
    text
        The columns that label the rows, first the one that names them; by default those with
        listed names. Any other that holds words joins them.
    n_skipped
        How many of the first rows describe the columns.
    unread
        Columns to pass over; by default those with listed names, unless in a DataFrame.
    truths
        Whether TRUE and FALSE are 1 and 0, or words.

    Returns
    -------
    Matrix
    """
    is_indexed = isinstance(source, pd.DataFrame) and has_labelled_rows(source)
    labels = list(text) if text is not None else sorted({*label_columns(table), *[0] * is_indexed})
    if unread is None:
        unread = () if table.is_frame else annotation_columns(table)
    worded: list[int] = []
    while True:  # until no further column turns out to be text
        labels = best_first(table, labels) if text is None else labels
        values = sorted({*table.data_columns} - {*labels, *unread})
        if not values or not (labels or table.has_header):
            raise _no_matrix(table, unread if labels else ())
        cells, names, n_rows = Cells(np.float64), [], 0
        try:
            for own, numbers in _blocks(table, source, labels, values, n_skipped, truths):
                cells.add_block(n_rows, numbers)
                names.append(own)
                n_rows += len(numbers)
            break
        except _WordsError as found:
            labels, worded = [*labels, *found.args], [*worded, *found.args]
    if not n_rows:
        raise InputError(f"{table.name} has a header and no rows of data.")
    row_names = [np.concatenate(parts) for parts in zip(*names, strict=True)]
    for column in worded:
        if not column == labels[0] == table.data_columns[0]:  # which may hold any names
            _require_words(table, column, row_names[labels.index(column)])
    if others := sorted({*labels[1:], *unread} - {*labels[:1]}):
        table.account.note(f"Columns not read as values: {table.listed(others)}.")
    titles = [table.columns[column] for column in labels] or [""]
    columns = as_names(table.columns[column] for column in values)
    if not table.has_header:
        return Matrix(cells, row_names, _numbered(len(values)), "", "columns", titles, values)
    if labels:
        return Matrix(cells, row_names, columns, titles[0], "", titles, values)
    # A DataFrame's index of whole numbers may be Entrez genes.
    is_whole = isinstance(source, pd.DataFrame) and len(source) == n_rows
    rows = as_names(map(as_text, source.index)) if is_whole else _numbered(n_rows)
    is_named = is_whole and not source.index.equals(pd.RangeIndex(n_rows))
    return Matrix(cells, [rows], columns, "", "" if is_named else "rows", titles, values)


def _blocks(
    table: Table, source: Any, text: list[int], values: list[int], n_skipped: int, truths: bool
) -> Iterator[tuple[list[Names], Array]]:
    """Blocks of rows: the names in each of the `text` columns, and the `values` as numbers."""
    if isinstance(source, pd.DataFrame) and table.has_header and not table.options.keep_rows:
        frame = source.reset_index(allow_duplicates=True) if has_labelled_rows(source) else source
        is_whole = list(map(as_text, frame.columns[1:])) == table.columns[1:]
        if is_whole and all(t.kind in "iuf" + "b" * truths for t in frame.dtypes.iloc[values]):
            step = max(1, BLOCK_CELLS // len(values))  # these numbers need no parsing
            for part in (frame.iloc[at : at + step] for at in range(0, len(frame), step)):
                names = [as_names(as_text(name).strip() for name in part.iloc[:, c]) for c in text]
                yield names, part.iloc[:, values].to_numpy(np.float64, na_value=np.nan)
            return
    for batch in table.rows():
        rows, n_skipped = batch.where(slice(n_skipped, None)), max(0, n_skipped - len(batch))
        if len(rows):
            numbers = _numbers(table, rows, np.array(values), truths)
            yield [rows.strings(column, optional=True) for column in text], numbers


def _numbers(table: Table, rows: Rows, columns: Array, truths: bool) -> Array:
    try:
        return rows.matrix(columns)
    except InputError:
        cells = rows.block(columns)
    for digit, truth in enumerate(TRUTHS * truths):
        cells = pc.if_else(pc.equal(pc.utf8_lower(cells), truth), str(digit), cells)
    is_text = Coded.of([cells]).map(_is_text, bool).reshape(len(rows), -1)
    if not (worded := columns[is_text.any(axis=0)].tolist()):
        return rows.parsed(cells, columns)
    for column in worded:  # judged at once, so that a file with words all over is not held as text
        if column != table.data_columns[0] and any(map(is_number, rows.strings(column))):
            _require_words(table, column, table.whole([column])[0])
    raise _WordsError(*worded)


def _require_words(table: Table, column: int, cells: Names) -> None:
    """Refuse a column that mixes words and numbers, at its first word."""
    coded = Coded.of([as_arrow(cells)])
    is_text = coded.map(_is_text, bool)
    if WORDS_PER_NUMBER * coded.map(is_number, bool).sum() > is_text.sum():
        word, name = cells[is_text.argmax()], table.label(column)
        cause = f"'{shown(word)}' in column {shown(name)} is not a number. Correct it, or add "
        for rows in table.rows():
            rows.refuse(rows.strings(column, True) == word, cause + table.flags(drop_columns=name))


def _is_text(cell: str) -> bool:
    return not (is_number(cell) or is_missing(cell))


def _no_matrix(table: Table, unread: Collection[int]) -> InputError:
    if unread:
        cause = f"Its only numbers are annotation or statistics: {table.listed(sorted(unread))}."
        return table.refusal(f"{cause} Name any that are samples with --keep-columns.")
    first = f"Its first row is: {examples(table.head[0])}."
    return InputError(f"{table.name} is not a matrix of numbers with named genes. {first}")


def _numbered(count: int) -> Names:
    return as_names(map(str, range(1, count + 1)))
