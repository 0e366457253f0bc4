"""Workbooks and DataFrames, whose cells have types, as rows of text."""

import datetime
import itertools
import warnings
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import pandas as pd

from distnet.errors import InputError
from distnet.formats.account import Account, examples, shown
from distnet.formats.files import opened
from distnet.formats.limits import MAX_WORKBOOK_BYTES
from distnet.formats.tables.delimited import CELLS_PER_BATCH, Batch, batched

EXCEL_ROWS = 2**20
COVER_CELLS = 20


def as_text(value: Any) -> str:
    """A cell as it would be typed. An Entrez number may have become a float."""
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float):
        return "" if value != value else repr(float(value)).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)


def has_labelled_rows(frame: pd.DataFrame) -> bool:
    """Whether the index says more than where each row once stood."""
    return any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index)


def has_labelled_columns(frame: pd.DataFrame) -> bool:
    return list(frame.columns) != list(range(frame.shape[1]))


def split_frame(frame: pd.DataFrame) -> Iterator[Batch]:
    """A DataFrame's rows, below its column names and beside its index where those are labels."""

    def numbered() -> Iterator[tuple[int, list[str]]]:
        with_index = has_labelled_rows(frame)
        if has_labelled_columns(frame):
            yield 1, list(map(as_text, [*frame.index.names * with_index, *frame.columns]))
        step = max(1, CELLS_PER_BATCH // max(1, frame.shape[1]))
        for start in range(0, len(frame), step):
            part = frame.iloc[start : start + step]
            index = part.index.to_frame().to_numpy(object).tolist()
            for offset, row in enumerate(part.to_numpy(object).tolist()):
                yield start + offset + 2, list(map(as_text, index[offset] * with_index + row))

    return batched(numbered())


def split_workbook(url: str, sheet_name: str | None, account: Account) -> Iterator[Batch]:
    """The rows of one sheet: the named one, or else the first that holds a table."""
    with opened(url) as stream:
        if sum(part.file_size for part in zipfile.ZipFile(stream).infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{url} expands to over {MAX_WORKBOOK_BYTES // 2**20} MB, which is the limit for "
                "a workbook. Save it as text."
            )
        try:
            rows = _sheet(stream, sheet_name, account).iter_rows(values_only=True)
            lines = range(1, EXCEL_ROWS + 1)
            yield from batched(zip(lines, (list(map(as_text, row)) for row in rows), strict=False))
        except InputError:
            raise
        except Exception as error:  # openpyxl passes on whatever its XML parser and casts raise
            raise InputError(f"{url} is a damaged workbook: {error}") from None


def _sheet(stream: IO[bytes], name: str | None, account: Account) -> Any:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about styles
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    sheets = {sheet.title: sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"}
    if len(sheets) > 1 and name is not None and name not in sheets:
        raise InputError(f"{account.source} has no sheet {name}, only {examples(sheets, 20)}.")
    for sheet in sheets.values():
        sheet.reset_dimensions()  # some programs state them wrongly
    sheet = sheets.get(name) or max(sheets.values(), key=_first_cells)
    if len(sheets) > 1 and name is None:
        account.note(
            f"Read {shown(sheet.title)} of the sheets {examples(sheets)}; --sheet names another."
        )
    return sheet


def _first_cells(sheet: Any) -> int:
    """How many cells are filled, counted only as far as tells a table from a cover sheet."""
    rows = itertools.islice(sheet.iter_rows(values_only=True), COVER_CELLS)
    return min(COVER_CELLS, sum(cell is not None for row in rows for cell in row))
