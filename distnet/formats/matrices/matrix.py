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
from distnet.formats.matrices.columns import (
    TRUTHS,
    annotation_columns,
    best_first,
    is_matrix,
    is_text,
    label_columns,
)
from distnet.formats.tables import (
    Rows,
    Table,
    as_text,
    has_labelled_columns,
    has_labelled_rows,
    is_number,
)

__all__ = ["Matrix", "is_matrix", "read_matrix"]
# A column of names may hold a few numbers, as where a spreadsheet has made dates of symbols.
WORDS_PER_NUMBER = 20
Blocks = Iterator[tuple[list[Names], Array]]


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


class _HoldWordsError(Exception):
    """Some columns that were read as numbers are text, or else a fault of the file."""

    def __init__(self, faults: dict[int, InputError]) -> None:
        self.faults = faults


def read_matrix(
    table: Table,
    source: Any,
    text: Sequence[int] | None = None,
    n_skipped: int = 0,
    *,
    unread: Collection[int] | None = None,
    numbers: Collection[int] = (),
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
    numbers
        Columns that are values, whatever they are called or hold.
    truths
        Whether TRUE and FALSE are 1 and 0, or words.

    Returns
    -------
    Matrix
    """
    if text is None and isinstance(source, pd.DataFrame) and has_labelled_rows(source):
        text = sorted({0, *label_columns(table)})
    labels = [c for c in (label_columns(table) if text is None else text) if c not in numbers]
    if unread is None:
        unread = () if table.is_frame else annotation_columns(table)
    unread = set(unread) - {*numbers, *labels}
    faults: dict[int, InputError] = {}
    while True:
        labels += sorted(faults.keys() - set(labels))
        labels = best_first(table, labels) if text is None else labels
        values = sorted(set(table.data_columns) - set(labels) - unread)
        if not values or not (labels or table.has_header):
            raise _no_matrix(table, labels, unread)
        try:
            blocks = _blocks(table, source, labels, values, n_skipped, truths)
            cells, row_names, n_rows = _collected(table, blocks)
            break
        except _HoldWordsError as words:
            for column in words.faults.keys() & set(numbers):
                raise words.faults[column] from None
            faults |= words.faults
    for column in faults.keys() - ({table.data_columns[0]} & {*labels[:1]}):
        _require_words(row_names[labels.index(column)], faults[column])
    if others := sorted({*labels[1:], *unread}):
        table.account.note(f"Columns not read as values: {table.listed(others)}.")
    titles = [table.columns[column] for column in labels]
    if not table.has_header:
        return Matrix(cells, row_names, _numbered(len(values)), unnamed="columns", titles=titles)
    columns = as_names(table.columns[column] for column in values)
    if labels:
        return Matrix(cells, row_names, columns, corner=titles[0], titles=titles, places=values)
    # A DataFrame's index of whole numbers may be Entrez genes.
    is_indexed = isinstance(source, pd.DataFrame) and len(source) == n_rows
    rows = as_names(map(as_text, source.index)) if is_indexed else _numbered(n_rows)
    is_named = is_indexed and not source.index.equals(pd.RangeIndex(n_rows))
    return Matrix(cells, [rows], columns, unnamed="" if is_named else "rows", titles=[""])


def _collected(table: Table, blocks: Blocks) -> tuple[Cells, list[Names], int]:
    cells, names, n_rows = Cells(np.float64), [], 0
    for labels, numbers in blocks:
        cells.add_block(n_rows, numbers)
        names.append(labels)
        n_rows += len(numbers)
    if not n_rows:
        raise InputError(f"{table.name} has a header and no rows of data.")
    return cells, [np.concatenate(part) for part in zip(*names, strict=True)], n_rows


def _blocks(
    table: Table, source: Any, text: list[int], values: list[int], n_skipped: int, truths: bool
) -> Blocks:
    """Blocks of rows: the names in each of the `text` columns, and the `values` as numbers."""
    if isinstance(source, pd.DataFrame) and has_labelled_columns(source):
        frame = source.reset_index(allow_duplicates=True) if has_labelled_rows(source) else source
        is_whole = frame.shape[1] == len(table.columns) and not table.options.keep_rows
        kinds = {dtype.kind for dtype in set(frame.dtypes.iloc[values])} if is_whole else {"O"}
        if kinds <= set("iuf" + "b" * truths):
            yield from _frame_blocks(frame, text, values)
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
    for digit, truth in enumerate(TRUTHS[::-1] if truths else ()):
        cells = pc.if_else(pc.equal(pc.utf8_lower(cells), truth), str(digit), cells)
    coded = Coded.of([cells])
    is_word = coded.map(is_text, bool).reshape(len(rows), -1)
    if not is_word.any():
        return rows.parsed(cells, columns)
    are_numbers = coded.map(is_number, bool).reshape(len(rows), -1)
    faults = {}
    for at in np.flatnonzero(is_word.any(axis=0)).tolist():
        row, column = int(is_word[:, at].argmax()), int(columns[at])
        word = shown(cells[row * len(columns) + at].as_py())
        remedy = table.flags(drop_columns=(name := table.label(column)))
        cause = f"'{word}' in column {shown(name)} is not a number. Correct it, or add {remedy}"
        faults[column] = rows.error(row, cause)
        if are_numbers[:, at].any() and column != table.data_columns[0]:
            # Judged at once, so that a file with words all over is not held as text.
            _require_words(table.whole([column])[0], faults[column])
    raise _HoldWordsError(faults)


def _require_words(cells: Names, fault: InputError) -> None:
    coded = Coded.of([as_arrow(cells)])
    if WORDS_PER_NUMBER * coded.map(is_number, bool).sum() > coded.map(is_text, bool).sum():
        raise fault from None


def _frame_blocks(frame: pd.DataFrame, text: list[int], values: list[int]) -> Blocks:
    """Numbers that need no parsing."""
    step = max(1, BLOCK_CELLS // len(values))
    for start in range(0, len(frame), step):
        part = frame.iloc[start : start + step]
        labels = [as_names(as_text(name).strip() for name in part.iloc[:, c]) for c in text]
        yield labels, part.iloc[:, values].to_numpy(np.float64, na_value=np.nan)


def _no_matrix(table: Table, labels: list[int], unread: Collection[int]) -> InputError:
    if labels and unread:
        cause = f"Its only numbers are annotation or statistics: {table.listed(sorted(unread))}."
        return InputError(f"{table.name}: {cause} Name any that are samples with --keep-columns.")
    return InputError(
        f"{table.name} is not a matrix of numbers with named genes. Its first row is: "
        f"{examples(table.head[0])}."
    )


def _numbered(count: int) -> Names:
    return as_names(map(str, range(1, count + 1)))
