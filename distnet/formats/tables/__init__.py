"""The one table reader: delimited text, workbooks and DataFrames, streamed as rows of text."""

from distnet.formats.tables.header import extent, is_name
from distnet.formats.tables.lines import EmptyTableError, Lines
from distnet.formats.tables.numbers import MISSING, is_missing, is_number, typed
from distnet.formats.tables.pieces import Piece
from distnet.formats.tables.reader import Table, open_table
from distnet.formats.tables.rows import Rows
from distnet.formats.tables.sheets import as_text, has_labelled_rows

__all__ = [
    "MISSING",
    "EmptyTableError",
    "Lines",
    "Piece",
    "Rows",
    "Table",
    "as_text",
    "extent",
    "has_labelled_rows",
    "is_missing",
    "is_name",
    "is_number",
    "open_table",
    "typed",
]
