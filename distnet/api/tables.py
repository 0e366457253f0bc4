"""Tab-separated tables that are safe to open in a spreadsheet."""

from collections.abc import Iterable
from typing import TypeAlias

import pandas as pd

from distnet.errors import InputError
from distnet.store import address

Table: TypeAlias = pd.DataFrame | Iterable[pd.DataFrame]

# Apostrophes already in front count too, so that removing one always gives the text back.
_FORMULA = r"['\s]*[=+\-@]"
_HARMLESS = r"[+-](?:\d+\.?\d*(?:[eE][+-]?\d+)?)?"


def write_table(table: Table, url: str) -> None:
    """Write a table, or its pieces in turn. Text that begins like a formula gains an apostrophe."""
    pieces = [table] if isinstance(table, pd.DataFrame) else table
    with address.writing(url) as file:
        for index, piece in enumerate(pieces):
            safe = pd.DataFrame({name: _as_text(piece[name]) for name in piece.columns})
            header = list(_as_text(pd.Series(piece.columns.astype(str)))) if index == 0 else False
            text = safe.to_csv(sep="\t", index=False, header=header, lineterminator="\n")
            file.write(text.encode())


def check_table_destination(url: str, columns: Iterable[str], overwrite: bool) -> None:
    """Refuse to replace any file but a table with these first columns, and that only if asked."""
    if not address.exists(url):
        return
    if not overwrite:
        raise InputError(f"{url} already exists. Choose another name, or use --overwrite.")
    header, files = "\t".join(columns).encode(), address.filesystem(url)
    if not files.isfile(url) or files.cat_file(url, 0, len(header)) != header:
        raise InputError(f"{url} was not written by distnet, so it stays. Choose another name.")


def _as_text(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = column.astype("string[pyarrow]")
    is_formula = (text.str.match(_FORMULA) & ~text.str.fullmatch(_HARMLESS)).fillna(False)
    return text.mask(is_formula, "'" + text) if is_formula.any() else text
