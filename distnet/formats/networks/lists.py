"""What lists of edges, members and genes share: the rows that their layout keeps."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.formats.labels import match
from distnet.formats.layouts import Layout, is_word, words
from distnet.formats.tables import Rows, Table

_ZERO = r"(?i)^-?0([.,]0*)?(e[+-]?\d+)?$"
_SYMBOL = r"^[A-Z][A-Za-z\d.-]{1,14}$"


def says_no(cells: pa.Array) -> Array:
    return is_word(cells, "no") | match(cells, _ZERO)


def look_like_genes(cells: Iterable[str]) -> bool:
    """Whether distinct cells are shaped like symbols, and so unlike words, codes or accessions."""
    names = [cell for cell in cells if cell]
    stems = {re.sub(r"\d+$", "", name) for name in names}
    are_symbols = match(names, _SYMBOL).sum() > 0.9 * len(names)
    return bool(are_symbols and len(stems) > 1 and 4 * match(names, r"\d").sum() > len(names))


def role_text(rows: Rows, layout: Layout, role: str, optional: bool = False) -> pa.Array:
    """A role's cells, or the part of each that the layout says to `extract`."""
    cells = rows.text(layout.columns[role], optional)
    if pattern := layout.facts.get("extract", {}).get(role.rstrip("12")):
        return pc.struct_field(pc.extract_regex(cells, pattern), 0).fill_null("")
    return cells


def listed_rows(table: Table, layout: Layout) -> Iterator[Rows]:
    """The rows, but for those that the layout says to `leave_out` and `--keep-rows` does not name.

    An unlisted column removes nothing. But if it is the only one, and seems to say which rows
    hold, the file is refused.
    """
    rules = [
        (column, rule)
        for rule in layout.facts.get("leave_out", [])
        if (column := table.find(*rule["column"])) is not None
        and column not in layout.columns.values()
        and table.label(column) not in table.wanted
    ]
    unread = table.others(*layout.columns.values(), *(column for column, _ in rules))
    unread = [column for column in unread if column or not table.has_row_numbers]
    if unread and not layout.facts.get("marks") and not layout.facts.get("row"):
        table.account.note(f"Columns that were not read: {table.listed(unread)}.")
    if "note" in layout.facts:
        table.account.note(layout.facts["note"])
    doubted = [
        column
        for column in unread * (len(unread) == 1 and not rules and "weight" not in layout.columns)
        if table.titles[column] not in words("describing") | words("smaller_is_better")
        and table.label(column) not in table.wanted
    ]
    n_rows = n_denied = 0
    yes: list[str] = []  # the first two other values
    for rows in _until(table.rows(), layout.facts.get("until")):
        for column, rule in rules:
            cells = rows.text(column, optional=True)
            is_out = says_no(cells) if rule["if"] == "no" else is_word(cells, rule["if"])
            rows = rows.where(table.account.kept_despite({rule["as"]: is_out}))
        for column in doubted:
            is_denied = says_no(cells := rows.text(column, optional=True))
            n_rows, n_denied = n_rows + len(rows), n_denied + int(is_denied.sum())
            yes = sorted({*yes, *cells.filter(~is_denied).unique().to_pylist()} - {""})[:2]
        yield rows
    is_yes_or_no = len(yes) == 1 and bool(is_word(yes, "yes")[0] or match(yes, r"^1[.,]0+$")[0])
    if n_denied and yes and (is_yes_or_no or 2 * n_denied > n_rows):
        name = table.label(doubted[0])
        keeping = [{"keep_rows": f"{name}={yes[0]}"}] * (len(yes) == 1)
        weighing = [{"weight_column": name}] * ("first" in layout.columns)
        cause = f"The column {name} says no, or 0, in {n_denied:,} rows, which may not belong."
        raise table.refusal(cause, *keeping, *weighing, {"drop_columns": name})


def _until(batches: Iterable[Rows], first_cell: str | None) -> Iterator[Rows]:
    for rows in batches:
        if first_cell and (end := pc.index(rows.text(0), first_cell).as_py()) >= 0:
            yield rows.where(slice(end))
            return
        yield rows


def distinct_cells(table: Table, columns: Iterable[int], limit: int = 10_000) -> list[str]:
    """What some columns hold, in the whole file, as far as a veto needs to see."""
    columns, seen = list(columns), set[str]()
    for rows in table.rows():
        for column in columns:
            seen.update(np.asarray(rows.text(column, optional=True).unique()))
        if len(seen) > limit:
            break
    return sorted(seen - {""})
