"""Numbers as people write them: with either decimal mark, grouped digits, or missing."""

import contextlib
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from distnet.arrays import Array
from distnet.formats.labels import Names, as_arrow, match

MISSING = (
    r"(?i)^(|-+|'--|\.|\?|na|n/a|nan|null|none|<na>|unknown|not reported|\[.*\]"
    r"|#(n/a|div/0!|value!|num!|ref!|name\?|null!))$"
)
_PLAIN = r"(?i)^[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity)$"
_ANY_STYLE = r"(?i)^[+\-−]?([0-9.,\s]*[0-9][.,]?(e[+-]?[0-9]+)?|inf|infinity)$"
_MARKS = {"point": ".", "comma": ","}
_OTHER = {".": ",", ",": "."}


def is_missing(cell: str) -> bool:
    return re.match(MISSING, cell) is not None


def is_number(cell: str) -> bool:
    return re.match(_ANY_STYLE, cell) is not None


class NotANumberError(Exception):
    """The cell at `index` cannot be read; `cause` completes a sentence about it."""

    def __init__(self, index: int, cause: str) -> None:
        self.index, self.cause = index, cause


class NumberStyle:
    """One table's decimal mark, learnt from its numbers. `fallback` holds if they leave it open."""

    def __init__(self, fallback: str | None, points_may_group: bool) -> None:
        self._mark: str | None = None
        self._fallback = _MARKS.get(fallback or "")
        self._points_may_group = points_may_group

    def parse(self, cells: pa.Array) -> NDArray[np.float64]:
        """The cells' values, NaN where missing."""
        text = bytes(cells.buffers()[2] or b"") if self._mark is None else b""
        if any(mark in text for mark in (b".", b",")):
            self._mark = self._shown_mark(pc.replace_substring(cells, "−", "-"))
        if self._mark != ",":
            with contextlib.suppress(pa.ArrowInvalid):
                return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
        cells = pc.if_else(match(cells, MISSING), "nan", pc.replace_substring(cells, "−", "-"))
        plain = _in_plain_style(cells, self._mark or ".")
        is_bad = ~match(plain, _PLAIN + "|^nan$")
        if is_bad.any():
            index = int(is_bad.argmax())
            mixes = is_number(cells[index].as_py())
            cause = "is not written like the other numbers" if mixes else "is not a number"
            raise NotANumberError(index, cause)
        return pc.cast(plain, pa.float64()).to_numpy(zero_copy_only=False)

    def _shown_mark(self, cells: pa.Array) -> str | None:
        """A mark is decimal where it cannot be grouping thousands, as in 0,125 or 12,5."""
        undecided = {}
        for mark in ".,":
            has_mark = match(cells, rf"^[+-]?[0-9.,\s\p{{Zs}}]*[{mark}][0-9]+([eE][+-]?[0-9]+)?$")
            may_group = match(cells, rf"^[+-]?[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+$")
            if (has_mark & ~may_group).any():
                return mark
            if match(cells, rf"[{mark}][0-9]{{3}}[{mark}]").any():  # a decimal mark stands once
                return _OTHER[mark]
            if has_mark.any():
                undecided[mark] = int(has_mark.argmax())
        if not undecided:
            return None
        # Whoever writes 3.160 would write 863.000, unless the point groups thousands.
        is_grouped = match(cells, r"^\d+$").any() and match(cells, r"\.\d\d0$|^\d{3}$").any()
        if "," not in undecided and not (self._points_may_group or is_grouped):
            return self._fallback or "."
        if self._fallback is None:
            cause = "could hold a decimal mark or thousands. Use --decimal point or --decimal comma"
            raise NotANumberError(min(undecided.values()), cause)
        return self._fallback


def numbers_or_text(text: Names, decimal: str | None) -> Array:
    """A column as numbers if all its cells are, and none is a code such as 007."""
    codes, words = pd.factorize(text)
    try:
        numbers = NumberStyle(decimal, points_may_group=False).parse(as_arrow(words))
    except NotANumberError:
        return text
    return text if match(words, r"^0\d").any() or np.isnan(numbers).all() else numbers[codes]


def _in_plain_style(cells: pa.Array, mark: str) -> pa.Array:
    """With thousands ungrouped and a decimal point. What does not fit the mark stays unreadable."""
    group = rf"[{_OTHER[mark]} \p{{Zs}}]"
    is_grouped = match(cells, rf"^[+-]?[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+([{mark}][0-9]*)?$")
    if is_grouped.any():
        cells = pc.if_else(is_grouped, pc.replace_substring_regex(cells, group, ""), cells)
    if mark == ".":
        return cells
    return pc.replace_substring(pc.replace_substring(cells, ".", "!"), ",", ".")
