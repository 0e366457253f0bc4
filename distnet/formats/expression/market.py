"""Cell Ranger's folders: a Matrix Market file, with its barcodes and features beside it."""

import os
import re

import numpy as np
import pyarrow as pa
import pyarrow.csv

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.expression.naming import Annotated
from distnet.formats.files import beside, opened, require_modest_expansion
from distnet.formats.matrices.cells import Cells
from distnet.formats.read_options import ReadOptions
from distnet.formats.source import Source, is_folder, is_path
from distnet.formats.tables import Lines, Table
from distnet.store import address

_MATRIX = r"(?i)(.*?)(matrix)?\.mtx(\.\w+)?"
_START = b"%%MatrixMarket"
_BANNER = rb"(?i)%%MatrixMarket\s+matrix\s+coordinate\s+(integer|real)\s+general"
_LINE_BYTES = 2**16


def market_file(source: Source) -> str | None:
    """The Matrix Market file that a source is, or that it holds as a folder."""
    if not is_path(source):
        return None
    if not is_folder(source):
        with opened(url := os.fspath(source)) as stream:
            return url if stream.read(len(_START)) == _START else None
    folder = address.absolute(source)
    if len(found := beside(f"{folder}/matrix.mtx", f"{_MATRIX}$")) > 1:
        names = examples(map(os.path.basename, found), 3)
        raise InputError(f"{folder} holds several matrices ({names}). Name the files.")
    return found[0] if found else None


def read_market(url: str, options: ReadOptions) -> Annotated:
    features, barcodes = (_beside(url, stem, options) for stem in ("features|genes", "barcodes"))
    # A lone column names the genes, whatever it holds.
    var = {"": features[0]} | dict(zip(["id", "", "feature_types"], features, strict=False))
    (cells, shape), named = _entries(url), (len(features[0]), len(barcodes[0]))
    if shape not in (named, named[::-1]):
        raise InputError(
            f"{url} has {shape[0]:,} rows and {shape[1]:,} columns, but the files beside it name "
            f"{named[0]:,} genes and {named[1]:,} cells."
        )
    account, genome = Account(url, "10x Matrix Market"), options.obey("layer", url)
    return Annotated(account, cells, {"": barcodes[0]}, var, shape == named, genome)


def _beside(url: str, stem: str, options: ReadOptions) -> list[Array]:
    """The columns of a file of names. GEO begins the names of all three files with the sample's."""
    prefix = match[1] if (match := re.fullmatch(_MATRIX, os.path.basename(url))) else ""
    if not (found := beside(url, rf"({re.escape(prefix)}[._-]?)?({stem})\.(tsv|txt|csv)(\.\w+)?$")):
        raise InputError(
            f"{url} is a Matrix Market file, which has no names. Put {prefix}features.tsv (or "
            f"{prefix}genes.tsv) and {prefix}barcodes.tsv beside it, as Cell Ranger does."
        )
    file = max(found, key=lambda file: os.path.basename(file).startswith(prefix))
    lines = Lines(file, options, "comma" if re.search(r"\.csv(\.\w+)?$", file) else "tab")
    return Table(lines, header=False, n_titles=0).whole()


def _entries(url: str) -> tuple[Cells, tuple[int, int]]:
    """SciPy reads the format too, but only whole."""
    require_modest_expansion(url)
    cells, n_read = Cells(np.float32, sparse=True), 0
    types = {"row": pa.int32(), "column": pa.int32(), "value": pa.float32()}
    with opened(url) as stream:
        if not re.match(_BANNER, line := stream.readline(_LINE_BYTES)):
            raise InputError(f"{url} is not the kind of Matrix Market file that lists counts.")
        while line.startswith(b"%") or line.isspace():
            line = stream.readline(_LINE_BYTES)
        try:
            n_rows, n_columns, n_entries = map(int, line.split())
            for batch in pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(column_names=list(types), use_threads=False),
                pyarrow.csv.ParseOptions(delimiter="\t" if b"\t" in line else " "),
                pyarrow.csv.ConvertOptions(column_types=types, null_values=[]),
            ):
                row, column, value = (array.to_numpy() for array in batch.columns)
                if ((row < 1) | (row > n_rows) | (column < 1) | (column > n_columns)).any():
                    raise ValueError("an entry lies outside the matrix")
                cells.add(row - 1, column - 1, value)
                n_read += len(row)
        except ValueError as error:
            raise InputError(f"{url} is damaged as a Matrix Market file: {error}") from None
    if n_read != n_entries:
        raise InputError(f"{url} is cut short: it has {n_read:,} of its {n_entries:,} entries.")
    return cells, (n_rows, n_columns)
