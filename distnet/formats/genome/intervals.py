"""What peaks and annotations share: chromosomes and positions on them."""

import re

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from distnet.formats.account import shown
from distnet.formats.labels import Coded, Names, match
from distnet.formats.tables import Rows

BROWSER_LINES = ("track", "browser")
MAX_POSITION = 2**40


def chromosomes(rows: Rows, column: int) -> Names:
    """Names in UCSC's style, so that 1 is chr1 and MT is chrM."""
    names = Coded.of([rows.text(column)])
    rows.refuse(names.matches("^$"), "the chromosome is missing. Complete the row or remove it.")
    return names.map(lambda name: "chr" + re.sub("^(CHR)?(?:(M)T$)?", r"\2", name.upper()), object)


def spans(
    rows: Rows, start_column: int, end_column: int, first_base: int = 0
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Starts and ends, 0-based and half-open, from a format that counts from `first_base`."""
    start = positions(rows, start_column, first_base) - first_base
    end = positions(rows, end_column)
    rows.refuse(end < start, "the end lies before the start. Swap them.")
    return start, end


def positions(rows: Rows, column: int, least: int = 0) -> NDArray[np.int64]:
    """A column of whole numbers of bases."""
    cells = rows.text(column)
    if match(cells[:100], "[.,]").any() and match(cells, r"^\d{1,3}([.,]\d{3})*$").all():
        cells = pc.replace_substring_regex(cells, "[.,]", "")  # in a whole number they only group
    values = rows.parsed(cells, [column])[:, 0]
    is_valid = (values >= least) & (values < MAX_POSITION) & (values == np.trunc(values))
    if not is_valid.all():
        index = int(is_valid.argmin())
        raise rows.error(
            index,
            f"'{shown(cells[index].as_py())}' in column {column + 1} is not a position: "
            f"a whole number of bases from {least}.",
        )
    return values.astype(np.int64)
