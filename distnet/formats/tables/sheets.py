"""Workbooks and DataFrames, whose cells have types, as rows of text."""

import csv
import datetime
import io
import itertools
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pandas as pd

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples, shown
from distnet.formats.files import BLOCK_CHARACTERS, opened
from distnet.formats.labels import as_arrow, as_names
from distnet.formats.limits import MAX_WORKBOOK_BYTES
from distnet.formats.read_options import TableOptions
from distnet.formats.tables.splitter import Split

CELLS_PER_BATCH = 100_000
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


def split_frame(frame: pd.DataFrame) -> Iterator[Split]:
    """A DataFrame's rows, below its column names and beside its index where those are labels."""

    def split(cells: Array, line: int) -> Split:
        text = as_arrow(list(map(as_text, cells.ravel().tolist())))
        rows, width = np.arange(len(cells)), cells.shape[1]
        return text, rows * width, np.full(len(cells), width), rows + line

    with_index = has_labelled_rows(frame)
    if has_labelled_columns(frame):
        yield split(as_names([*frame.index.names * with_index, *frame.columns])[None], 1)
    step = max(1, CELLS_PER_BATCH // max(1, frame.shape[1]))
    for start in range(0, len(frame) if with_index or frame.shape[1] else 0, step):
        part = frame.iloc[start : start + step]
        sides = [part.index.to_frame()] * with_index + [part]
        yield split(np.hstack([side.to_numpy(object) for side in sides]), start + 2)


def sheet_blocks(url: str, options: TableOptions, account: Account) -> list[str]:
    """As tab-separated text, the sheet that is named, or else the first that holds a table."""
    blocks = [io.StringIO()]
    with opened(url) as stream:
        if sum(part.file_size for part in zipfile.ZipFile(stream).infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{url} expands to over {MAX_WORKBOOK_BYTES // 2**20} MB, which is the limit for "
                "a workbook. Save it as text."
            )
        try:
            rows = _sheet(stream, options, account).iter_rows(values_only=True)
            for row in itertools.islice(rows, EXCEL_ROWS):
                cells = (" ".join(as_text(cell).splitlines()) for cell in row)
                csv.writer(blocks[-1], delimiter="\t", lineterminator="\n").writerow(cells)
                if blocks[-1].tell() > BLOCK_CHARACTERS:
                    blocks.append(io.StringIO())
        except InputError:
            raise
        except Exception as error:  # openpyxl passes on whatever its XML parser and casts raise
            raise InputError(f"{url} is a damaged workbook: {error}") from None
    return [block.getvalue() for block in blocks]


def _sheet(stream: IO[bytes], options: TableOptions, account: Account) -> Any:
    import openpyxl

    workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    sheets = {sheet.title: sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # some programs state them wrongly
    for mark, name in options.values_for("sheet", account.source):
        if name in sheets:
            account.obey(mark)
            return sheets[name]
        if len(sheets) > 1:
            raise InputError(f"{account.source} has no sheet {name}, only {examples(sheets, 20)}.")
    sheet = max(sheets.values(), key=_first_cells)
    if len(sheets) > 1:
        account.note(
            f"Read {shown(sheet.title)} of the sheets {examples(sheets)}; --sheet names another."
        )
    return sheet


def _first_cells(sheet: Any) -> int:
    """How many cells are filled, counted only as far as tells a table from a cover sheet."""
    rows = itertools.islice(sheet.iter_rows(values_only=True), COVER_CELLS)
    return min(COVER_CELLS, sum(cell is not None for row in rows for cell in row))
