"""Where a table starts below its titles, and whether its first row names the columns."""

import re
import statistics
from collections.abc import Sequence

from distnet.formats.tables.numbers import is_missing, is_number

Row = Sequence[str]

ROWS_SEARCHED = 10
# Words for what a column holds. TF and SET are not among them, since they are also genes.
_SUBJECTS = frozenset(
    re.findall(
        r"\w+",
        """patient sample barcode case subject participant donor individual tumor tumour cell
        gene symbol hugo hgnc entrez ensembl protein probe feature locus orf identifier name
        node source target interactor regulator regulon factor from head tail
        pathway geneset term module signature description group subtype cluster class label cohort
        cancer disease weight score importance confidence interaction effect status time event
        patientid sampleid geneid genename genesymbol""",
    )
)


def normalised(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def extent(row: Row) -> int:
    """A row's length without the empty cells at its end."""
    return next((index + 1 for index in reversed(range(len(row))) if row[index]), 0)


def count_titles(rows: Sequence[Row], is_space_separated: bool) -> int:
    """How many of the first rows stand above the table."""
    usual = statistics.median_high(extent(row) for row in rows[len(rows) // 2 :])

    def is_title(row: Row) -> bool:
        is_lone_cell = extent(row) == 1 < usual and not (usual == 2 and _is_plain_name(row[0]))
        is_prose = is_space_separated and extent(row) not in (usual, usual - 1)
        return is_lone_cell or is_prose or 2 * extent(row) < usual or row[0].endswith(":")

    first = next((index for index, row in enumerate(rows) if not is_title(row)), 0)
    # A title as wide as the table shows only by a row of plain column names below it.
    scores = [
        0 if any(map(is_number, row[:50])) else sum(map(_is_plain_name, row[:50]))
        for row in rows[first : min(first + ROWS_SEARCHED, len(rows) - 1)]
    ]
    best = max(scores, default=0)
    if best >= min(2, usual) and best > 2 * scores[0]:
        return first + scores.index(best)
    return first


def names_columns(row: Row, below: Sequence[Row]) -> bool:
    """Whether a table's first row is a header, judged by its words and by the cells below."""
    below = [other for other in below if other != row]
    if any(map(is_number, row[:50])):  # data, unless the columns of a matrix are named by numbers
        is_from_r = len(row) > 2 and is_one_cell_short(row, below) and is_number(row[0])
        return is_from_r or not row[0] or (_is_plain_name(row[0]) and _is_alone(row, below))
    if len(row) > 2 and is_one_cell_short(row, below):
        return True
    words_below = {word for other in below for cell in other[:5] for word in _words(cell)}
    for index, cell in enumerate(row[:50]):
        column = [other[index] for other in below if index < len(other) and other[index]]
        if cell in column:
            continue
        if _is_plain_name(cell) or _SUBJECTS & set(_words(cell)) - words_below:
            return True
        if (index == 0 and not cell) or (index > 0 and _tops_numbers(cell, column)):
            return True
    return extent(row) == 1 and normalised(row[0]) in ("tf", "tfs", "x", "v1")


def is_one_cell_short(row: Row, below: Sequence[Row]) -> bool:
    """R writes no name above its row names."""
    widths = {len(other) for other in below if other != row}
    return widths == {len(row) + 1} and any(other[-1] for other in below if other != row)


def _is_alone(row: Row, below: Sequence[Row]) -> bool:
    return all(other[0] != row[0] for other in below)


def _tops_numbers(cell: str, column: list[str]) -> bool:
    values = [value for value in column if not is_missing(value)]
    is_text = not is_missing(cell) and not is_number(cell)
    return is_text and bool(values) and all(map(is_number, values))


def _is_plain_name(cell: str) -> bool:
    """As `Sample_ID` or `genes` are, and `sample_7`, `gene_a`, `ID1` and `TF` are not."""
    words = set(_words(cell))
    is_made_of_words = words <= _SUBJECTS | {"id", "type", "set", "ref"} and bool(words - {"set"})
    return is_made_of_words and not re.search(r"\d", cell)


def _words(cell: str) -> list[str]:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", cell[:200])]
    return [word[:-1] if word[-1] == "s" and word[:-1] in _SUBJECTS else word for word in words]
