"""Tab-separated tables that are safe to open in a spreadsheet."""

from collections.abc import Iterable
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from distnet.errors import InputError
from distnet.formats.tables.reader import TOTALS
from distnet.store import address

Table: TypeAlias = pd.DataFrame | Iterable[pd.DataFrame]

_SPACE = r"[\s\p{Z}\v\x1c-\x1f\x85]"
# Apostrophes already in front count too, so that removing one always gives the text back.
_FORMULA = r"^['\s]*[=+\-@]"
_HARMLESS = r"^[+-](?:\d+\.?\d*(?:[eE][+-]?\d+)?)?$"
# Unless quoted, these would be split, trimmed, or passed over as a comment or a row of totals.
_FRAGILE = rf'(?i)["\t\r\n]|^[#!`]|^{_SPACE}|{_SPACE}$|^({"|".join(TOTALS)})$'


def write_table(table: Table, url: str) -> None:
    """Write a table, or its pieces in turn. Text that begins like a formula gains an apostrophe."""
    pieces = [table] if isinstance(table, pd.DataFrame) else table
    with address.writing(url) as file:
        for index, piece in enumerate(pieces):
            if index == 0:
                file.write(header_line(piece.columns))
            file.write(rows_text(piece))


def header_line(columns: Iterable[object]) -> bytes:
    return _joined(_guarded(pa.array(map(str, columns), pa.string()), _FRAGILE), "\t")


def rows_text(piece: pd.DataFrame) -> bytes:
    """The lines of a piece of a table, which any process can format."""
    if not len(piece):
        return b""
    # A table of one column has no tab to show that nothing else separates its cells.
    fragile = _FRAGILE + f"|[,;]|{_SPACE}" * (piece.shape[1] == 1)
    columns = [_cells(column, fragile) for _, column in piece.items()]
    return _joined(pc.binary_join_element_wise(*columns, "\t"), "\n")


def gmt_text(sets: Iterable[Iterable[str]]) -> str:
    """Lines of a name, a description and genes. The format has no way to quote."""
    lines = (pa.array(list(cells), pa.string()) for cells in sets)
    spaced = (pc.replace_substring_regex(cells, r"[\t\r\n]", " ") for cells in lines)
    return b"".join(_joined(_without_formulas(cells), "\t") for cells in spaced).decode()


def check_table_destination(url: str, columns: Iterable[str], overwrite: bool) -> None:
    """Refuse to replace any file but a table with these first columns, and that only if asked."""
    if not address.exists(url):
        return
    if not overwrite:
        raise InputError(f"{url} already exists. Choose another name, or use --overwrite.")
    header, files = "\t".join(columns).encode(), address.filesystem(url)
    if not files.isfile(url) or files.cat_file(url, 0, len(header)) != header:
        raise InputError(f"{url} was not written by distnet, so it stays. Choose another name.")


def _cells(column: pd.Series, fragile: str) -> pa.Array:
    """A column as written. Arrow formats numbers several times faster than `to_csv`."""
    is_number = column.dtype.kind in "iuf"
    values = pa.array(column if is_number else column.astype("string[pyarrow]"), from_pandas=True)
    text = values.cast(pa.string()).fill_null("")
    if is_number:
        return text
    distinct = pc.unique(text)
    written = _guarded(distinct, fragile)
    # A row that begins as the header does could be taken for a repeat of it.
    name = str(column.name)
    written = pc.if_else(pc.equal(written, name), f'"{name}"', written)
    return text if written.equals(distinct) else written.take(pc.index_in(text, distinct))


def _without_formulas(text: pa.Array) -> pa.Array:
    is_harmless = pc.match_substring_regex(text, _HARMLESS)
    return pc.if_else(is_harmless, text, pc.replace_substring_regex(text, _FORMULA, r"'\0"))


def _guarded(text: pa.Array, fragile: str) -> pa.Array:
    text = _without_formulas(text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, fragile), quoted, text)


def _joined(cells: pa.Array, separator: str) -> bytes:
    return (separator.join(cells.to_pylist()) + "\n").encode()
