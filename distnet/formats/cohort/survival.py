"""Which columns of a clinical table hold survival: those that options name, or a layout's."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from distnet.errors import InputError
from distnet.formats.account import examples
from distnet.formats.layouts import declared, names_of, normalised, words
from distnet.formats.obeying import flag
from distnet.formats.tables import Table

OF_PATIENT = ("start", "entry")  # roles that may lie in another of a study's tables
_UNITS = {"days": "day", "weeks": "week", "months": "month|mos?$", "years": "year|yrs?$"}
Place = tuple[Table, int]


class SurvivalError(InputError):
    """A table that gives no true survival curve as it is."""

    def __init__(self, source: str, cause: str, *remedies: Mapping[str, Any]) -> None:
        typed = (" ".join(flag(*option) for option in own.items()) for own in remedies)
        super().__init__(f"{source}: {cause}" + f" Add {', or '.join(typed)}" * bool(remedies))

    def __reduce__(self) -> Any:
        return InputError, self.args


@dataclass(frozen=True)
class Survival:
    """A layout of `layouts.toml` as a table has it. Only `last` uses more than its first column."""

    table: Table
    endpoint: str
    roles: dict[str, list[Place]]
    facts: Mapping[str, Any]

    def column(self, role: str) -> int | None:
        return self.roles[role][0][1] if role in self.roles else None

    def name(self, role: str) -> str:
        table, column = self.roles[role][0]
        return table.columns[column]

    def unit(self, role: str) -> str:
        """As the column's name says."""
        title = normalised(self.name(role))
        return next((unit for unit, word in _UNITS.items() if re.search(word, title)), "")


def survival_layouts(table: Table, others: Sequence[Table] = ()) -> list[Survival]:
    """The layouts that a table has, in the order of their endpoints."""
    found = []
    for endpoint, layout, names in _layouts():
        places = {
            role: _places([table, *others * (role in OF_PATIENT)], own)
            for role, own in names.items()
        }
        roles = {role: own for role, own in places.items() if own}
        is_marked = all(table.find(mark) is not None for mark in layout.get("marks", ()))
        is_alone = not layout.get("alone") or len(_listed(table, "time", "event")) == 2
        if is_marked and is_alone and layout["needs"].keys() <= roles.keys():
            found.append(Survival(table, endpoint, roles, layout))
    return found


def chosen_survival(tables: Sequence[Table]) -> list[Survival]:
    """What the options ask for, or else every layout that the tables have, the best first."""
    options = tables[0].options
    endpoint = (options.obey("endpoint", tables[0].name) or "").upper()
    if endpoint == "NONE":
        return []
    found = [own for table in tables for own in survival_layouts(table, tables)]
    if options.time_column or options.event_column:
        found = [_named(tables, found, endpoint)]
    elif endpoint:
        offered = dict.fromkeys(own.endpoint for own in found if own.endpoint)
        if not (found := [own for own in found if own.endpoint == endpoint]):
            cause = f"No columns are known to hold {endpoint}."
            remedies = [{"endpoint": name} for name in offered] or [_ANY_COLUMNS]
            raise SurvivalError(tables[0].name, cause, *remedies)
    order = [*declared()["endpoints"], "", endpoint]
    return [_obeying(own, tables) for own in sorted(found, key=lambda s: order.index(s.endpoint))]


def hinted(table: Table, role: str) -> list[int]:
    """The columns that are listed as a "time" or an "event", and then those named like one."""
    hints, titles = words(f"{role}_hints"), enumerate(table.titles)
    alike = [column for column, title in titles if any(hint in title for hint in hints)]
    return list(dict.fromkeys([*_listed(table, role), *alike]))


@functools.cache
def endpoint_events() -> frozenset[str]:
    """Names, such as OS_STATUS, under which 1 is the event whatever else they hold."""
    names = [name for own in declared()["endpoints"].values() for name in own]
    return frozenset(map(normalised, _filled(declared()["words"]["endpoint_events"], names)))


_ANY_COLUMNS = {"time_column": "COLUMN", "event_column": "COLUMN"}


@functools.cache
def _layouts() -> list[tuple[str, dict[str, Any], dict[str, list[str]]]]:
    """Each layout for each endpoint that it can hold, with the names of its roles."""
    return [
        (endpoint, layout, {role: _filled(own, names) for role, own in roles.items()})
        for endpoint, names in (declared()["endpoints"] | {"": []}).items()
        for layout in declared()["clinical"]
        if layout.get("endpoint", endpoint or None) == endpoint
        for roles in [names_of(layout["needs"] | layout.get("may", {}))]
    ]


def _filled(forms: Sequence[str], names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(form.replace("{}", name) for form in forms for name in names or [""]))


def _places(tables: Sequence[Table], names: Sequence[str]) -> list[Place]:
    found = ((table, table.find(name)) for table in tables for name in names)
    return list(dict.fromkeys((table, column) for table, column in found if column is not None))


def _listed(table: Table, *roles: str) -> list[int]:
    names = {name for *_, own in _layouts() for role in roles for name in own.get(role, ())}
    titles = set(map(normalised, names))
    return [column for column, title in enumerate(table.titles) if title in titles]


def _by_option(tables: Sequence[Table], role: str) -> Iterator[Place]:
    return ((t, c) for t in tables if (c := t.column_of(f"{role}_column")) is not None)


def _named(tables: Sequence[Table], layouts: list[Survival], endpoint: str) -> Survival:
    """The columns that options name. What a layout knows of those very columns still holds."""
    for table in tables:
        roles = {role: list(_by_option([table], role)) for role in ("time", "event")}
        if all(roles.values()):
            same = (s for s in layouts if all(s.roles.get(r, [])[:1] == roles[r] for r in roles))
            found = next(same, Survival(table, "", roles, {}))
            return replace(found, endpoint=endpoint or found.endpoint)
    present = examples((name for table in tables for name in table.columns), 40)
    cause = f"--time-column and --event-column must both name one of its columns: {present}."
    raise InputError(f"{tables[0].name}: {cause}")


def _obeying(survival: Survival, tables: Sequence[Table]) -> Survival:
    """With the start and the entry that options name."""
    roles, facts, table = dict(survival.roles), dict(survival.facts), survival.table
    if start := list(_by_option(tables, "start")):
        roles["start"], facts["dated"] = start, True
    if (table.options.entry_column or "").lower().rpartition("=")[2] == "none":
        table.obey("entry_column")
        roles.pop("entry", None)
        facts["delayed"] = False
    elif entry := list(_by_option(tables, "entry")):
        roles["entry"] = entry
    return replace(survival, roles=roles, facts=facts)
