"""A reader's account of what it kept, what it left out and why."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, SupportsInt

import numpy as np

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.obeying import Mark, mark_obeyed

MAX_SHOWN_CHARACTERS = 60
MAX_NOTES = 10


@dataclass
class Account:
    """Goes into `attrs["account"]`, and from there to the terminal and the result.

    Reports show `format` and the keys of `kept` and `left_out`, so those hold distnet's own words
    alone. Names of files, sheets, samples and cells belong in `source` and `notes`.
    """

    source: str
    format: str = ""
    kept: dict[str, int] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    obeyed: set[Mark] = field(default_factory=set)  # a task cannot reach the ledger

    @classmethod
    def of_several(cls, accounts: Sequence["Account"]) -> "Account":
        """One account of files that were read as one input."""
        if not accounts:
            raise InputError("The list of files to read is empty.")
        if len(accounts) == 1:
            return accounts[0]
        formats = dict.fromkeys(account.format for account in accounts if account.format)
        total = cls(examples((account.source for account in accounts), 3), "; ".join(formats))
        total.keep("files", len(accounts))
        for account in accounts:
            total.add(account)
        return total

    def add(self, other: "Account") -> None:
        """Take in the counts and notes of another file, or of another piece of this one."""
        self.obeyed |= other.obeyed
        for what, count in other.kept.items():
            self.keep(what, self.kept.get(what, 0) + count)
        for why, count in other.left_out.items():
            self.leave_out(why, count)
        for sentence in other.notes:
            if len(self.notes) < MAX_NOTES:
                self.note(sentence)

    def obey(self, mark: Mark) -> None:
        self.obeyed.add(mark)
        mark_obeyed([mark])

    def keep(self, what: str, count: SupportsInt) -> None:
        self.kept[what] = int(count)

    def leave_out(self, why: str, count: SupportsInt) -> None:
        if count:
            self.left_out[why] = self.left_out.get(why, 0) + int(count)

    def kept_despite(self, reasons: Mapping[str, Array]) -> Array:
        """The rows to which no reason applies. Each of the others is counted under its first."""
        is_kept = np.ones(len(next(iter(reasons.values()))), dtype=bool)
        for why, applies in reasons.items():
            self.leave_out(why, np.count_nonzero(is_kept & applies))
            is_kept &= ~applies
        return is_kept

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def as_dict(self) -> dict[str, Any]:
        mark_obeyed(self.obeyed)
        return {name: value for name, value in asdict(self).items() if name != "obeyed"}


def describe(account: Mapping[str, Any]) -> list[str]:
    """An account in a few lines: what was kept, then anything else, indented."""
    lines = [f"{_counts(account['kept'])} ({account['format']})"]
    if left_out := _counts(account["left_out"]):
        lines.append(f"  left out: {left_out}")
    return lines + [f"  {note}" for note in account["notes"]]


def shown(text: object) -> str:
    """A user's text for a message: short, and with no control character for a terminal to obey."""
    whole = str(text)
    start = "".join(c if c.isprintable() else repr(c)[1:-1] for c in whole[:MAX_SHOWN_CHARACTERS])
    return start + "..." * (len(whole) > MAX_SHOWN_CHARACTERS)


def examples(names: Iterable[object], count: int = 5) -> str:
    """The first few names, for a message."""
    first = [shown(name) for name in itertools.islice(names, count + 1)]
    return ", ".join(first[:count]) + " and more" * (len(first) > count)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
