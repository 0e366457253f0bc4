"""The declared layouts and words of `layouts.toml`, and which layout a table has.

A layout belongs to a kind of input. It holds if the table has all of its `marks`, and a column
for each role that it `needs`. Roles that it `may` have are found too. Each role lists its names,
the best first. A format without a header has the pattern of a `row`, whose cells are joined by
tabs, and its roles `at` columns counted from 1. Any other key is a fact for the reader.
"""

import functools
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow.compute as pc

from distnet.arrays import Array
from distnet.formats.labels import as_arrow

if TYPE_CHECKING:
    from distnet.formats.tables import Table


@dataclass(frozen=True)
class Layout:
    """A table's layout: the column of each role, and all that is declared of the format."""

    name: str
    columns: dict[str, int]
    facts: Mapping[str, Any] = field(default_factory=dict)
    by_position: frozenset[str] = frozenset()  # the roles that no name settled


@functools.cache
def declared() -> dict[str, Any]:
    """All layouts and words, by their keys in the TOML."""
    return tomllib.loads(Path(__file__).with_name("layouts.toml").read_text("utf-8"))


@functools.lru_cache(maxsize=2**14)
def normalised(name: str) -> str:
    """A name or a word without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


@functools.cache
def words(key: str) -> frozenset[str]:
    """A list of `[words]`, each `normalised`."""
    return frozenset(map(normalised, declared()["words"][key]))


def is_word(cells: Any, key: str) -> Array:
    """Which cells are in a list of `[words]`, whatever their case and punctuation.

    Signs are punctuation, so this is not for numbers. An empty word lists "", "." and "-".
    """
    distinct = pc.dictionary_encode(as_arrow(cells))
    # The classes of all letters and digits take milliseconds to compile.
    is_ascii = pc.all(pc.string_is_ascii(distinct.dictionary)).as_py()
    marks = "[^a-z0-9]" if is_ascii else r"[^\pL\pN]"
    plain = pc.replace_substring_regex(pc.utf8_lower(distinct.dictionary), marks, "")
    is_listed = pc.is_in(plain, as_arrow(list(words(key)))).to_numpy(zero_copy_only=False)
    return is_listed[distinct.indices.to_numpy()]


def names_of(roles: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """The names of each role, where "@key" stands for a list of `[words]`."""
    lists = declared()["words"]
    return {
        role: [name for item in items for name in (lists[item[1:]] if item[0] == "@" else [item])]
        for role, items in roles.items()
    }


@functools.cache
def listed_names(kind: str) -> frozenset[str]:
    """Every name of a column that a kind's layouts list, `normalised`."""
    names: list[str] = []
    for layout in declared().get(kind, []):
        names += layout.get("marks", [])
        for part in ("needs", "may"):
            names += [name for own in names_of(layout.get(part, {})).values() for name in own]
    return frozenset(map(normalised, names))


def match_layout(table: "Table", kind: str, **given: int | None) -> Layout | None:
    """The first of a kind's layouts that the table has.

    `given` holds the columns that options name for some roles. They win over the listed names.
    """
    chosen = {role: column for role, column in given.items() if column is not None}
    for layout in declared()[kind]:
        if any(table.find(mark, may_repeat=True) is None for mark in layout.get("marks", [])):
            continue
        if "at" in layout:
            rows = [re.fullmatch(layout["row"], "\t".join(row)) for row in table.head]
            if table.has_header or 2 * sum(map(bool, rows)) <= len(rows):
                continue
            placed = {role: n - 1 for role, n in layout["at"].items() if n <= len(table.columns)}
            return Layout(layout["name"], placed | chosen, layout)
        needs, columns = names_of(layout.get("needs", {})), dict(chosen)
        for role, names in (needs | names_of(layout.get("may", {}))).items():
            found = (table.find(name, may_repeat=role not in needs) for name in names)
            free = (column for column in found if column not in (None, *columns.values()))
            if role not in columns and (column := next(free, None)) is not None:
                columns[role] = column
            if role in needs and role not in columns:
                break
        else:
            return Layout(layout["name"], columns, layout)
    return None
