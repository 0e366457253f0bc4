"""Dates as numbers of days."""

import re

import numpy as np
import pandas as pd

from distnet.arrays import Array
from distnet.formats.account import shown
from distnet.formats.cohort.survival import refusal
from distnet.formats.labels import Names
from distnet.formats.tables import Table, is_missing

_ISO = r"\d{4}[-/.]\d\d?[-/.]\d\d?([ T].*)?"
_IN_NUMBERS = r"(\d\d?)[-/.](\d\d?)[-/.](\d\d|\d{4})( .*)?"
_IN_WORDS = r"\d\d?[- ]?[A-Za-z]{3,9}[- ,]*\d{2,4}|[A-Za-z]{3,9}\.? \d\d?,? \d{4}"
DATE = re.compile(f"{_ISO}|{_IN_NUMBERS}|{_IN_WORDS}")
# A spreadsheet's own count of days, which shows where a cell has lost its format.
_SERIAL, _SERIAL_ZERO = re.compile(r"[2-5]\d{4}"), pd.Timestamp("1899-12-30").toordinal()


def days_of(columns: list[Names], table: Table) -> list[Array]:
    """Each cell as a number of days, or NaN. All the columns have day and month in one order."""
    written = sorted(cell for cell in pd.unique(np.concatenate(columns)) if not is_missing(cell))
    numeric = [date for word in written if (date := re.fullmatch(_IN_NUMBERS, word))]
    order = table.obey("date_order")
    can_be = {
        name: all(int(date[month]) <= 12 for date in numeric)
        for name, month in (("day-first", 2), ("month-first", 1))
    }
    possible = [name for name in can_be if can_be[name] and order in (None, name)]
    if not possible:
        raise refusal(table.name, f"Its dates are not all {order or 'in one order'}.")
    if len(possible) > 1 and (open_ := [d[0] for d in numeric if int(d[1]) != int(d[2])]):
        cause = f"{open_[0]} could have the day or the month first."
        raise refusal(table.name, cause, *({"date_order": name} for name in possible))
    days = pd.Series({word: _day(word, possible[0] == "day-first", table) for word in written})
    return [days.reindex(cells).to_numpy(float) for cells in columns]


def _day(word: str, is_day_first: bool, table: Table) -> float:
    if _SERIAL.fullmatch(word):
        return _SERIAL_ZERO + int(word)
    is_day_first = is_day_first and not re.fullmatch(_ISO, word)
    date = pd.to_datetime(word, format="mixed", dayfirst=is_day_first, errors="coerce")
    if not DATE.fullmatch(word) or pd.isna(date):
        raise refusal(table.name, f"'{shown(word)}' is no date. Write it as 2020-12-31.")
    return date.toordinal()
