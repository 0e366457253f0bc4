"""Where a table's rows begin, and which row above them names the columns."""

import re
import statistics
from collections.abc import Collection, Sequence

from distnet.errors import InputError
from distnet.formats.account import shown
from distnet.formats.layouts import declared, normalised, words
from distnet.formats.tables.lines import Lines
from distnet.formats.tables.numbers import is_missing, is_number

Row = list[str]
Top = tuple[list[Row], int]  # the rows that describe the columns, and how many rows are no data

ROWS_SEARCHED = 10
CELLS_JUDGED = 50
_COUNTER = r"(?<=TCGA).+|(?<=\D)\d.*|(?<=[a-z_ ])[A-Z]$|(?<=_)[a-z]$"
_WORD = r"[A-Za-z][a-z _.]+|[a-z]"


def margin_of(rows: list[Row]) -> int:
    """How many empty columns a spreadsheet has to the left of its table."""
    filled = [[column for column, cell in enumerate(row[:CELLS_JUDGED]) if cell] for row in rows]
    beside_others = [columns for columns in filled if len(columns) > 1]  # so, not a title
    return min((columns[0] for columns in beside_others or filled if columns), default=0)


def given_top(lines: Lines, rows: list[Row], given: str) -> Top:
    """The header that `--header` names."""
    if given == "none":
        return [], 0
    if not (span := re.fullmatch(r"(\d+)(?:-(\d+))?", given)):
        raise InputError(f"--header takes a line, lines such as 1-3, or none; not {given}.")
    first, last = int(span[1]), int(span[2] or span[1])
    found = rows[lines.numbers.index(first)] if first in lines.numbers else _commented(lines, first)
    if not found or last < first:
        raise InputError(f"{lines.name}: --header names line {given}, none of its first rows.")
    return [found], sum(number <= last for number in lines.numbers)


def found_top(
    lines: Lines, rows: list[Row], header: bool | None, listed: set[str], n_titles: int | None
) -> Top:
    """The header that stands below any titles, or in a comment, as in STRING and BioGRID."""
    first = _count_titles(rows, listed, lines.separator) if n_titles is None else n_titles
    if n_titles is None and first:
        title, more = shown(" ".join(filter(None, rows[0]))), f" and {first - 1} more" * (first > 1)
        lines.account.note(f"Passed over the line '{title}'{more} above the table.")
    if header is False or not (table := rows[first:]):
        return [], first
    is_headed = _is_header(table[0], table[1:], listed)
    cells = _commented(lines, lines.numbers[first] - 1)
    fits = max(map(extent, table)) <= extent(cells) <= max(map(len, table))
    n_above, n_own = (len(_names_in(row, table[1:], listed)) for row in (cells, table[0]))
    if fits and (n_above > n_own if is_headed else _is_header(cells, table, listed)):
        table, first = [cells, *table], first - 1
    elif not (is_headed or header):
        return [], first
    count = 1 + (_count_further_headers(table, listed) if n_titles is None else 0)
    return table[:count], first + count


def best_of(headers: list[Row]) -> Row:
    """cBioPortal's own row; else the first that tells the columns apart, and begins with a name."""

    def merit(row: Row) -> tuple[bool, ...]:
        is_distinct = len(set(row[1:]) - {""}) == max(map(extent, headers)) - 1
        is_named = " " not in row[0] or is_name(row[0])
        return bool({"PATIENT_ID", "SAMPLE_ID"} & set(row)), is_distinct, is_named

    return max(headers, key=merit, default=[])


def extent(row: Sequence[str]) -> int:
    """A row's length without the empty cells at its end."""
    return next((index + 1 for index in reversed(range(len(row))) if row[index]), 0)


def is_one_cell_short(row: Row, below: list[Row]) -> bool:
    """R writes no name above its row names."""
    others = [other for other in below if other != row]
    is_shorter = {len(other) for other in others} == {len(row) + 1}
    return is_shorter and max(map(extent, others)) == extent(row) + 1


def is_name(cell: str, listed: Collection[str] = ()) -> bool:
    """Whether a cell is listed, or is made of words for what columns hold, as `Gene A` is."""
    if normalised(cell) in words("also_data"):
        return False
    parts = {part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", cell[:200])}
    nouns = {part for part in parts if {part, part.removesuffix("s")} & words("header")}
    return normalised(cell) in listed or (bool(nouns) and parts - nouns <= words("header_joints"))


def _commented(lines: Lines, line: int) -> Row:
    text = lines.comments.get(line, "")
    return text.lstrip("# ").split(lines.separator) if text[:1] == "#" else []


def _count_titles(rows: list[Row], listed: set[str], separator: str) -> int:
    """How many rows stand above the table: narrow ones, and any above a row of names."""
    usual = statistics.median_high(map(extent, body := rows[len(rows) // 2 :]))

    def is_title(row: Row) -> bool:
        is_lone = extent(row) == 1 < usual and not (usual == 2 and _is_header(row[:1], [], listed))
        is_prose = separator == " " and extent(row) not in (usual, usual - 1)
        is_narrow = is_lone or is_prose or 2 * extent(row) < usual or row[0].endswith(":")
        return is_narrow and not _recurs(row, 0, body)

    first = next((index for index, row in enumerate(rows) if not is_title(row)), 0)
    if (n_own := len(_names_in(rows[first], rows[first + 1 :], listed))) <= 2:
        for index, row in enumerate(rows[:-1][: first + ROWS_SEARCHED][first:], first):
            n_names = len(_names_in(row, rows[index + 1 :], listed))
            if n_names >= min(2, usual) and n_names > 2 * n_own and not any(map(is_number, row)):
                return index
    return first


def _is_header(row: Row, below: list[Row], listed: set[str]) -> bool:
    """Whether a row is a header: by a name, by its corner, or by being unlike what is below."""
    if len(row) > 2 and is_one_cell_short(row, below):
        return all(map(is_number, row)) or not any(map(is_number, row))
    row, below = row[:CELLS_JUDGED], [other for other in below if other != row]
    has_numbers, cells = any(map(is_number, row)), list(filter(None, row))
    # Beside numbers only the corner counts, since rows of GTF say `gene` too.
    if _names_in(row[:1] if has_numbers else row, below, listed):
        return True
    if not row[0] and all(other[0] for other in below):
        return True
    if cells == [f"V{index + 1}" for index in range(len(cells))]:  # R's default names
        return True
    if cells == [str(index) for index in range(len(cells))]:  # and those of pandas
        return bool(below) and not any(all(map(is_number, other)) for other in below)
    if extent(row) == 1 or has_numbers:
        return extent(row) == 1 and normalised(row[0]) in words("lone_header")
    under = [cell for other in below for cell in other[:2] if not is_number(cell)]
    are_capitals = sum(map(str.isupper, under)) >= max(4, 0.8 * len(under))
    if are_capitals and all(re.fullmatch(_WORD, cell) for cell in cells):
        return not any(re.fullmatch(_WORD, cell) for cell in under)
    return bool(_above_numbers(row, below) - {0})  # a symbol may lead Entrez numbers


def _count_further_headers(rows: list[Row], listed: set[str]) -> int:
    """How many rows below a header describe the columns too: as declared, or by names or units."""
    count, marks = 0, declared()["further_headers"]
    filled = [list(filter(None, row[:CELLS_JUDGED])) for row in rows[: ROWS_SEARCHED + 2]]
    for index, cells in enumerate(filled[1:-1], 1):
        row, below = rows[index], rows[index + 1 :]
        if re.match(marks["row"], " ".join([*cells, ""])):
            count = index + bool(re.fullmatch(marks["then"], " ".join([*filled[index + 1], ""])))
        elif count == index - 1 and not any(map(is_number, cells)):
            are_units = len(row) > 1 and len(_above_numbers(row, below)) == len(cells)
            count += are_units or row[0] in _names_in(row, below, listed)
    return count


def _names_in(row: Row, below: list[Row], listed: set[str]) -> set[str]:
    """A row's names of columns. `Sample 1` is none if it stands alone, or above `Sample 2`."""
    others = [other for other in below if len(row) == 1 or other[: len(row)] != row]
    cells = enumerate(row[:CELLS_JUDGED])
    names = {cell for at, cell in cells if is_name(cell, listed) and not _recurs(row, at, others)}
    if len(names) == 1 and re.search(_COUNTER, min(names)):
        return {name for name in names if normalised(name) in listed}
    return names


def _recurs(row: Row, column: int, others: list[Row]) -> bool:
    """Whether another row has this cell in this column, but for a counter at its end."""

    def stem(name: str) -> str:
        return re.sub(_COUNTER, lambda found: "0" if re.search(r"\d", found[0]) else "A", name)

    cells = {other[column] for other in others if other is not row and column < len(other)}
    return stem(row[column]) in {stem(cell) for cell in cells if cell[:1] == row[column][:1]}


def _above_numbers(row: Row, below: list[Row]) -> set[int]:
    """The columns in which a row has text, and those below only numbers or truths."""

    def is_value(cell: str) -> bool:
        return is_number(cell) or normalised(cell) in ("true", "false", "yes", "no")

    found = set()
    for column, cell in enumerate(row[:CELLS_JUDGED]):
        if re.search(r"[^\W\d]|%", cell) and not is_missing(cell) and not is_value(cell):
            under = [x for other in below for x in other[column : column + 1] if not is_missing(x)]
            if under and all(map(is_value, under)):
                found.add(column)
    return found
