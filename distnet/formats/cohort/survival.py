"""Which columns of a clinical table hold survival: those that options name, or a layout's."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from distnet.errors import InputError
from distnet.formats.account import examples
from distnet.formats.layouts import declared, names_of, normalised, words
from distnet.formats.obeying import flag
from distnet.formats.tables import Table

_UNITS = {"days": "day", "weeks": "week", "months": "month|mos?$", "years": "year|yrs?$"}
_plain = functools.cache(normalised)  # the layouts list some two thousand names


class SurvivalError(InputError):
    """A table that gives no true survival curve as it is."""


def refusal(source: str, cause: str, *remedies: Mapping[str, Any]) -> SurvivalError:
    """As `Table.refusal`, but these options serve no other file, so they need not name this one."""
    typed = ", or ".join(" ".join(flag(*option) for option in own.items()) for own in remedies)
    return SurvivalError(f"{source}: {cause}" + f" Add {typed}" * bool(typed))


@dataclass(frozen=True)
class Survival:
    """A layout as a table has it. Of each role's columns the first counts, but all of `last`."""

    table: Table
    endpoint: str
    roles: dict[str, list[int]]
    facts: Mapping[str, Any]

    def name(self, role: str) -> str:
        return self.table.columns[self.roles[role][0]] if role in self.roles else ""

    def unit(self, role: str) -> str:
        """As the column's name says, unless it has several, as `months_from_day0` does."""
        title = normalised(self.name(role))
        units = [unit for unit, word in _UNITS.items() if re.search(word, title)]
        return units[0] if len(units) == 1 else ""


def chosen_survival(table: Table) -> list[Survival]:
    """What the options ask for, or else every layout that the table has, the best first."""
    if (endpoint := (table.obey("endpoint") or "").upper()) == "NONE":
        return []
    found, is_alone = [], len(_listed(table, "time", "event")) == 2
    for own, layout, names in _layouts():
        roles = {role: found_ for role in names if (found_ := columns_named(table, names[role]))}
        is_marked = all(table.find(mark) is not None for mark in layout.get("marks", ()))
        if is_marked and layout["needs"].keys() <= roles.keys() and is_alone >= ("alone" in layout):
            found.append(Survival(table, own, roles, layout))
    if given(table, "time_column") or given(table, "event_column"):
        roles = {role: table.named_by(f"{role}_column") for role in ("time", "event")}
        if not all(roles.values()):
            cause = "--time-column and --event-column must both name one of its columns"
            raise refusal(table.name, f"{cause}: {examples(table.columns, 40)}.")
        # What a layout knows of these very columns still holds.
        same = (s for s in found if all(s.roles.get(r, [])[:1] == roles[r] for r in roles))
        named = next(same, Survival(table, "", roles, {}))
        found = [replace(named, endpoint=endpoint or named.endpoint)]
    if not (wanted := [own for own in found if endpoint in ("", own.endpoint)]) and endpoint:
        remedies = [{"endpoint": e} for e in dict.fromkeys(s.endpoint for s in found) if e]
        remedies = remedies or [{"time_column": "COLUMN", "event_column": "COLUMN"}]
        raise refusal(table.name, f"No columns are known to hold {endpoint}.", *remedies)
    return list(map(_with_start_and_entry, wanted))


def given(table: Table, option: str) -> str:
    """What an option says for this table, before it is known to be obeyed."""
    return next((str(value) for _, value in table.options.values_for(option, table.name)), "")


def columns_named(table: Table, names: Sequence[str]) -> list[int]:
    """The columns that have any of these names, in their order."""
    present = (name for name in map(_plain, names) if name in table.titles)
    return [column for column in dict.fromkeys(map(table.find, present)) if column is not None]


def hinted(table: Table, role: str) -> list[int]:
    """The columns that are listed as a "time" or an "event", and then those named like one."""
    hints, titles = words(f"{role}_hints"), enumerate(table.titles)
    alike = [column for column, title in titles if any(hint in title for hint in hints)]
    return list(dict.fromkeys([*_listed(table, role), *alike]))


def filled(forms: Sequence[str], endpoint: str) -> list[str]:
    """Names of columns, with each of an endpoint's own in place of "{}"."""
    names = declared()["endpoints"].get(endpoint, [""])
    return list(dict.fromkeys(form.replace("{}", name) for form in forms for name in names))


@functools.cache
def _layouts() -> list[tuple[str, dict[str, Any], dict[str, list[str]]]]:
    """Each endpoint in turn with each layout that can hold it, and the names of its roles."""
    return [
        (endpoint, layout, {role: filled(forms, endpoint) for role, forms in roles.items()})
        for endpoint in [*declared()["endpoints"], ""]
        for layout in declared()["clinical"]
        if layout.get("endpoint", endpoint or None) == endpoint
        for roles in [names_of(layout["needs"] | layout.get("may", {}))]
    ]


def _listed(table: Table, *roles: str) -> list[int]:
    names = {name for *_, own in _layouts() for role in roles for name in own.get(role, ())}
    titles = set(map(_plain, names))
    return [column for column, title in enumerate(table.titles) if title in titles]


def _with_start_and_entry(survival: Survival) -> Survival:
    table, roles, facts = survival.table, dict(survival.roles), dict(survival.facts)
    if start := table.named_by("start_column"):
        roles["start"], facts["dated"] = start, True
    if given(table, "entry_column").lower() == "none":
        table.obey("entry_column")
        roles.pop("entry", None)
        facts.pop("delayed", None)
    elif entry := table.named_by("entry_column"):
        roles["entry"] = entry
    return replace(survival, roles=roles, facts=facts)
