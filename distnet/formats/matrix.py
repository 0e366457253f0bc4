"""Tables of numbers with a name for each row and column, read block by block."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from distnet.errors import InputError
from distnet.formats.account import examples
from distnet.formats.cells import Cells
from distnet.formats.labels import Names, as_names
from distnet.formats.table import Table
from distnet.formats.tables.header import normalised
from distnet.formats.tables.numbers import matches
from distnet.formats.tables.sheets import as_text, has_labelled_rows

BLOCK_CELLS = 1_000_000
# Columns that describe a gene, though they may hold numbers or nothing.
_ANNOTATIONS = frozenset(
    normalised(name)
    for name in (
        *("entrez", "entrez_id", "entrez_gene_id", "gene_id", "gene_name", "gene_symbol", "symbol"),
        *("name", "description", "chr", "chromosome", "start", "end", "strand", "length"),
        *("gene_length", "gweight", "gorder"),
    )
)
_TOTALS = ("total", "totals", "sum", "grand total")


@dataclass
class Matrix:
    """Non-zero cells with the names of their rows and columns, as the file has them."""

    cells: Cells
    columns: Names
    corner: str = ""
    # The first column's names, then those of any other column of text.
    row_names: list[Names] = field(default_factory=list)


def text_columns(table: Table) -> list[int]:
    """The columns that name or describe the rows: the first, and any without numbers."""
    first, *others = table.data_columns
    return [first] + [
        column
        for column in others
        if normalised(table.columns[column]) in _ANNOTATIONS or _holds_text(table, column)
    ]


def is_matrix(table: Table) -> bool:
    """Whether a table has named columns of numbers, and more of them than of text."""
    n_text = len(text_columns(table))
    return table.has_header and len(table.data_columns) - n_text > n_text


def value_blocks(
    table: Table, source: Any, text: list[int], values: list[int], n_skipped: int = 0
) -> Iterator[tuple[list[Names], NDArray[np.float64]]]:
    """Blocks of rows: the names in each of the `text` columns, and the `values` as numbers."""
    if isinstance(source, pd.DataFrame) and (positions := _in_frame(source, values)) is not None:
        yield from _frame_blocks(source, text, positions)
        return
    columns = np.array(values)
    for batch in table.rows():
        rows, n_skipped = batch.where(slice(n_skipped, None)), max(0, n_skipped - len(batch))
        if len(rows):
            numbers = rows.parsed(_truth_as_digits(rows.block(columns)), columns)
            yield [rows.strings(column, optional=True) for column in text], numbers


def read_matrix(
    table: Table, source: Any, text: list[int] | None = None, n_skipped: int = 0
) -> Matrix:
    """Read all the numbers of a table, but for `n_skipped` rows that describe the columns."""
    text = text or text_columns(table)
    values = sorted(set(table.data_columns) - set(text))
    if not values:
        raise InputError(
            f"{table.name} has no column of numbers. Its first row, read as {table.dialect}, is: "
            f"{examples(table.head[0])}."
        )
    if len(text) > 1:
        described = examples(table.columns[column] or column + 1 for column in text[1:])
        table.account.note(f"Columns not read as values: {described}.")
    names = [table.columns[column] if table.has_header else str(column) for column in values]
    matrix = Matrix(Cells(np.float64), _without_totals(as_names(names)), table.columns[text[0]])
    blocks, n_rows = [], 0
    for labels, numbers in value_blocks(table, source, text, values, n_skipped):
        matrix.cells.add_block(n_rows, numbers)
        blocks.append(labels)
        n_rows += len(numbers)
    if not blocks:
        raise InputError(f"{table.name} has a header and no rows of data.")
    matrix.row_names = [_without_totals(np.concatenate(part)) for part in zip(*blocks, strict=True)]
    return matrix


def _holds_text(table: Table, column: int) -> bool:
    cells = table.sample(column)
    is_truth = all(cell.lower() in ("true", "false") for cell in cells)
    return not is_truth and not table.is_numeric(column)


def _without_totals(names: Names) -> Names:
    """A spreadsheet's last row or column of sums loses its name, and so is left out."""
    if names[-1].lower() in _TOTALS:
        names[-1] = ""
    return names


def _truth_as_digits(cells: pa.Array) -> pa.Array:
    if not matches(cells.slice(0, 100), "(?i)^(true|false)$").any():
        return cells
    cells = pc.replace_substring_regex(cells, "(?i)^true$", "1")
    return pc.replace_substring_regex(cells, "(?i)^false$", "0")


def _n_index_columns(frame: pd.DataFrame) -> int:
    return frame.index.nlevels if has_labelled_rows(frame) else 0


def _in_frame(frame: pd.DataFrame, values: list[int]) -> NDArray[np.int64] | None:
    """Where a DataFrame has the table's columns, if they need no parsing."""
    positions = np.array(values) - _n_index_columns(frame)
    dtypes = set(frame.dtypes.iloc[positions])
    is_ready = positions.min() >= 0 and all(map(pd.api.types.is_numeric_dtype, dtypes))
    return positions if is_ready else None


def _frame_blocks(
    frame: pd.DataFrame, text: list[int], positions: NDArray[np.int64]
) -> Iterator[tuple[list[Names], NDArray[np.float64]]]:
    n_index, step = _n_index_columns(frame), max(1, BLOCK_CELLS // len(positions))
    for start in range(0, len(frame), step):
        part = frame.iloc[start : start + step]
        labels = [
            part.index.get_level_values(c) if c < n_index else part.iloc[:, c - n_index]
            for c in text
        ]
        numbers = part.iloc[:, positions].to_numpy(np.float64, na_value=np.nan)
        yield [as_names(as_text(name).strip() for name in names) for names in labels], numbers
