"""Where a table's rows begin, and which row above them names the columns."""

import re
import statistics
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from distnet.errors import InputError
from distnet.formats.account import examples, shown
from distnet.formats.layouts import declared, normalised, words
from distnet.formats.tables.lines import EmptyTableError, Lines
from distnet.formats.tables.numbers import is_missing, is_number
from distnet.formats.tables.sheets import has_labelled_columns

Row = Sequence[str]

ROWS_SEARCHED = 10
CELLS_JUDGED = 50
_COUNTER = r"(?<=TCGA).+|(?<=\D)\d.*|(?<=[a-z_ ])[A-Z]$|(?<=_)[a-z]$"


@dataclass(frozen=True)
class Top:
    """The top of a table, without the `margin` of empty columns to its left."""

    margin: int
    header: list[str]  # as the file has it, if it has one
    further: list[list[str]]  # other rows that describe the columns
    columns: list[str]  # a name for each, if only an empty one
    head: list[list[str]]  # the first rows of data


def find_top(lines: Lines, header: bool | None, listed: set[str], n_titles: int | None) -> Top:
    """Tell titles, header and data apart, and have the lines begin at the data."""
    margin = 0 if lines.is_frame else _margin(lines.head)
    rows = [row[margin:] or [""] for row in lines.head]
    if lines.is_frame:
        stack = rows[: (start := int(has_labelled_columns(lines.source)))]
    elif header is not False and (given := lines.obey("header")):
        stack, start = _as_given(lines, rows, given.lower())
    else:
        stack, start = _as_found(lines, rows, header, listed, n_titles)
    if not (head := rows[start:]):
        raise EmptyTableError(f"{lines.name} has a header and no rows of data.")
    lines.first_line = lines.numbers[start]
    found = _best_of(stack, listed) if stack else []
    further = [row for row in stack if row is not found]
    if others := examples(row[0] or row[-1] for row in further):
        lines.account.note(f"Further header rows were passed over: {others}.")
    names = [""] * bool(found and _is_one_cell_short(found, head)) + found
    width = max(map(extent, [names, *head]))
    return Top(margin, found, further, names[:width] or [""] * width, head)


def _as_given(lines: Lines, rows: list[list[str]], given: str) -> tuple[list[list[str]], int]:
    """The header that `--header` names, and how many of the rows are no data."""
    if given == "none":
        return [], 0
    if not (span := re.fullmatch(r"(\d+)(?:-(\d+))?", given)):
        raise InputError(f"--header takes a line, lines such as 1-3, or none; not {given}.")
    first, last = int(span[1]), int(span[2] or span[1])
    found = rows[lines.numbers.index(first)] if first in lines.numbers else lines.commented(first)
    if not found or last < first:
        raise InputError(f"{lines.name}: --header names line {given}, none of its first rows.")
    return [found], sum(number <= last for number in lines.numbers)


def _as_found(
    lines: Lines, rows: list[list[str]], header: bool | None, listed: set[str], n_titles: int | None
) -> tuple[list[list[str]], int]:
    """The header rows, and how many of the rows are no data."""
    first = _count_titles(rows, listed, lines.is_spaced) if n_titles is None else n_titles
    if n_titles is None and first:
        title, more = shown(" ".join(filter(None, rows[0]))), f" and {first - 1} more" * (first > 1)
        lines.account.note(f"Passed over the line '{title}'{more} above the table.")
    if header is False or not (table := rows[first:]):
        return [], first
    is_headed = _is_header(table[0], table[1:], listed)
    cells = lines.commented(lines.numbers[first] - 1)  # as in Xena, STRING and BioGRID
    fits = max(map(extent, table)) <= extent(cells) <= max(map(len, table))
    n_above, n_own = (len(_names_in(row, table[1:], listed)) for row in (cells, table[0]))
    if fits and (n_above > n_own if is_headed else _is_header(cells, table, listed)):
        table, first = [cells, *table], first - 1
    elif not (is_headed or header):
        return [], first
    elif first and len(above := rows[first - 1]) == len(table[0]):
        # A name that spans two rows of a spreadsheet stands in the upper one.
        table[0][1:] = [own or other for own, other in zip(table[0][1:], above[1:], strict=True)]
    count = 1 + (_count_further_headers(table, listed) if n_titles is None else 0)
    return table[:count], first + count


def _margin(rows: Sequence[Row]) -> int:
    filled = [[column for column, cell in enumerate(row[:CELLS_JUDGED]) if cell] for row in rows]
    beside_others = [columns for columns in filled if len(columns) > 1]  # so, not a title
    return min((columns[0] for columns in beside_others or filled if columns), default=0)


def extent(row: Row) -> int:
    """A row's length without the empty cells at its end."""
    return next((index + 1 for index in reversed(range(len(row))) if row[index]), 0)


def _is_one_cell_short(row: Row, below: Sequence[Row]) -> bool:
    """R writes no name above its row names."""
    others = [other for other in below if other != row]
    is_shorter = {len(other) for other in others} == {len(row) + 1}
    return is_shorter and max(map(extent, others)) == extent(row) + 1


def _count_titles(rows: Sequence[Row], listed: Collection[str], is_spaced: bool) -> int:
    """How many rows stand above the table: narrow ones, and any above a row of listed names."""
    usual = statistics.median_high(map(extent, rows[len(rows) // 2 :]))

    def is_title(row: Row) -> bool:
        is_header = is_name(row[0], listed) or normalised(row[0]) in words("lone_header")
        is_lone = extent(row) == 1 < usual and not (usual == 2 and is_header)
        is_prose = is_spaced and extent(row) not in (usual, usual - 1)
        is_narrow = is_lone or is_prose or 2 * extent(row) < usual or row[0].endswith(":")
        return is_narrow and not _is_of_series(
            row[0], [other for other in rows if other is not row]
        )

    first = next((index for index, row in enumerate(rows) if not is_title(row)), 0)
    if len(_names_in(rows[first], rows[first + 1 :], listed)) > 2:
        return first
    counts = [
        len(_names_in(row, rows[index + 1 :], listed)) if _could_be_header(row) else 0
        for index, row in enumerate(rows[:-1][first : first + ROWS_SEARCHED], first)
    ]
    best = max(counts, default=0)
    return first + counts.index(best) if best >= min(2, usual) and best > 2 * counts[0] else first


def _is_header(row: Row, below: Sequence[Row], listed: Collection[str] = ()) -> bool:
    """Whether a row is a header, by a listed name, an empty corner or text above numbers."""
    below = [other for other in below if other != row]
    if len(row) > 2 and _is_one_cell_short(row, below):
        return all(map(is_number, row)) or not any(map(is_number, row))
    row = row[:CELLS_JUDGED]
    # Beside numbers only the corner counts, since rows of GTF say `gene` too.
    named = row[:1] if any(map(is_number, row)) else row
    if _names_in(named, below, listed) or (not row[0] and all(other[0] for other in below)):
        return True
    cells = [cell for cell in row if cell]
    if cells == [f"V{index + 1}" for index in range(len(cells))]:  # R's default names
        return True
    if cells == [str(index) for index in range(len(cells))]:  # and those of pandas
        return bool(below) and not any(all(map(is_number, other)) for other in below)
    if extent(row) == 1 or any(map(is_number, row)):
        return extent(row) == 1 and normalised(row[0]) in words("lone_header")
    # Ordinary words, above identifiers in capitals.
    is_wordy = re.compile(r"[A-Za-z][a-z _.]+|[a-z]").fullmatch
    under = [cell for other in below for cell in other[:2] if not is_number(cell)]
    if all(map(is_wordy, cells)) and sum(map(str.isupper, under)) >= max(4, 0.8 * len(under)):
        return not any(map(is_wordy, under))
    return bool(_above_numbers(row, below) - {0})  # a symbol may lead Entrez numbers


def _count_further_headers(rows: Sequence[Row], listed: Collection[str]) -> int:
    """How many rows below a header describe the columns too: by other names, or as declared."""
    count, marks = 0, declared()["further_headers"]
    filled = [[cell for cell in row[:CELLS_JUDGED] if cell] for row in rows[: ROWS_SEARCHED + 2]]
    for index, cells in enumerate(filled[1:-1], 1):
        row, below = rows[index], rows[index + 1 :]
        if re.match(marks["row"], " ".join([*cells, ""])):
            count = index + bool(re.fullmatch(marks["then"], " ".join([*filled[index + 1], ""])))
        elif count == index - 1 and not any(map(is_number, cells)):
            names, units = _names_in(row, below, listed), _above_numbers(row, below)
            is_plain = len(names) >= min(2, len(cells)) or " " in row[0] or bool(units)
            count += (row[0] in names and is_plain) or (len(row) > 1 and len(units) == len(cells))
    return count


def _best_of(headers: Sequence[list[str]], listed: Collection[str]) -> list[str]:
    """cBioPortal's own row; else the first that tells the columns apart, and begins with a name."""

    def merit(row: list[str]) -> tuple[bool, ...]:
        is_distinct = len(set(row[1:]) - {""}) == max(map(extent, headers)) - 1
        is_named = " " not in row[0] or is_name(row[0], listed)
        return bool({"PATIENT_ID", "SAMPLE_ID"} & set(row)), is_distinct, is_named

    return max(headers, key=merit)


def is_name(cell: str, listed: Collection[str] = ()) -> bool:
    """Whether a cell is listed, or is made of words for what columns hold, as `Gene A` is."""
    if normalised(cell) in words("also_data"):
        return False
    parts = {part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", cell[:200])}
    nouns = {part for part in parts if {part, part.removesuffix("s")} & words("header")}
    is_phrase = bool(nouns) and parts - nouns <= words("header_joints")
    return is_phrase or normalised(cell) in listed


def _names_in(row: Row, below: Sequence[Row], listed: Collection[str]) -> set[str]:
    """A row's names of columns. `Sample 1` is none if it stands alone, or above `Sample 2`."""
    below = [other for other in below if len(row) == 1 or other[: len(row)] != row]
    names = {
        cell
        for cell in set(row[:CELLS_JUDGED])
        if is_name(cell, listed) and not _is_of_series(cell, below, row.index(cell), share=0)
    }
    if len(names) == 1 and re.search(_COUNTER, min(names)):
        return {name for name in names if normalised(name) in listed}
    return names


def _is_of_series(cell: str, rows: Sequence[Row], column: int = 0, share: float = 0.5) -> bool:
    """Whether more than a share of a column's cells differ from this one only in their counters."""
    cells = Counter(row[column] for row in rows if column < len(row))
    alike = (
        n for other, n in cells.items() if other[:1] == cell[:1] and _stem(other) == _stem(cell)
    )
    return sum(alike) > share * len(rows)


def _stem(name: str) -> str:
    return re.sub(_COUNTER, lambda found: "0" if re.search(r"\d", found[0]) else "A", name)


def _could_be_header(row: Row) -> bool:
    cells = [cell for cell in row[:CELLS_JUDGED] if cell]
    return len(set(cells)) == len(cells) and not any(map(is_number, cells))


def _above_numbers(row: Row, below: Sequence[Row]) -> set[int]:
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
