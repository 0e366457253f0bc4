"""What lists of edges, members and genes share: their columns, and the rows that are kept."""

import re
from collections.abc import Iterable, Iterator

import pyarrow as pa

from distnet.arrays import Array
from distnet.formats.labels import match
from distnet.formats.layouts import Layout, is_word, words
from distnet.formats.tables import Rows, Table

_SYMBOL = r"^[A-Z][A-Za-z\d.-]{1,14}$"


def says_no(cells: pa.Array) -> Array:
    return is_word(cells, "no") | match(cells, r"(?i)^-?0([.,]0*)?(e[+-]?\d+)?$")


def look_like_genes(cells: Iterable[str]) -> bool:
    """Whether distinct cells are shaped like symbols, and so unlike words, codes or accessions."""
    names = [cell for cell in cells if cell]
    stems = {re.sub(r"\d+$", "", name) for name in names}
    are_symbols = match(names, _SYMBOL).sum() > 0.9 * len(names)
    return bool(are_symbols and len(stems) > 1 and 4 * match(names, r"\d").sum() > len(names))


def distinct_cells(table: Table, column: int, limit: int = 10_000) -> list[str]:
    """What a column holds, in the whole file, as far as a veto needs to see."""
    seen = set[str]()
    for rows in table.rows():
        seen.update(rows.text(column, optional=True).unique().to_pylist())
        if len(seen) > limit:
            break
    return sorted(seen - {""})


def listed_rows(table: Table, layout: Layout) -> Iterator[Rows]:
    """The rows, but for those that the layout says to `leave_out` and `--keep-rows` does not name.

    An unlisted column removes nothing. But if it is the only one, and seems to say which rows
    hold, the file is refused.
    """
    unread = [c for c in table.unread(layout) if table.label(c) not in table.wanted]
    found = {table.find(*rule["column"]): rule for rule in layout.facts.get("leave_out", [])}
    rules = {column: found[column] for column in unread if column in found}
    if (others := [c for c in unread if c not in rules]) and "marks" not in layout.facts:
        table.account.note(f"Columns that were not read: {table.listed(others)}.")
    if "note" in layout.facts:
        table.account.note(layout.facts["note"])
    harmless = words("describing") | words("smaller_is_better")
    is_sole = len(table.unread(layout)) == len(others) == 1 and "weight" not in layout.columns
    is_doubted = is_sole and table.titles[others[0]] not in harmless
    n_rows, n_denied, yes = 0, 0, list[str]()
    for rows in table.rows():
        for column, rule in rules.items():
            cells = rows.text(column, optional=True)
            is_out = match(cells, rule["if"]) if "if" in rule else says_no(cells)
            rows = rows.where(table.account.kept_despite({rule["as"]: is_out}))
        if is_doubted:
            is_denied = says_no(cells := rows.text(others[0], optional=True))
            n_rows, n_denied = n_rows + len(rows), n_denied + int(is_denied.sum())
            yes = sorted({*yes, *cells.filter(~is_denied).unique()[:3].to_pylist()} - {""})[:2]
        yield rows
    is_yes_or_no = len(yes) == 1 and is_word([re.sub(r"[.,]0+$", "", yes[0])], "yes")[0]
    if n_denied and yes and (is_yes_or_no or 2 * n_denied > n_rows):
        name = table.label(others[0])
        keeping = [{"keep_rows": f"{name}={yes[0]}"}] * (len(yes) == 1)
        weighing = [{"weight_column": name}] * ("first" in layout.columns)
        cause = f"The column {name} says no, or 0, in {n_denied:,} rows, which may not belong."
        raise table.refusal(cause, *keeping, *weighing, {"drop_columns": name})
