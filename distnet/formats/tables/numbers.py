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
    r"(?i)^(|-+|'--|\.|\?|na|n/a|nan|null|none|<na>|unknown|\[.*\]"
    r"|not (reported|available|applicable)"
    r"|#(n/a|div/0!|value!|num!|ref!|name\?|null!))$"
)
_ANY_STYLE = r"(?i)^[+\-−]?([0-9.,\s]*[0-9][.,]?(e[+-]?[0-9]+)?|inf|infinity)$"
_MARKS = {"point": ".", "comma": ","}
_GROUPING = {".": r"[,\p{Zs}]", ",": r"[.\p{Zs}]"}
_WRITTEN = {
    mark: rf"(?i)^[+\-−]?((\d+[{mark}]?\d*|[{mark}]\d+)(e[+\-−]?\d+)?"
    rf"|[1-9]\d?\d?({group}\d{{3}})+([{mark}]\d*)?|inf|infinity)$"
    for mark, group in _GROUPING.items()
}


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
        if b"." in text or b"," in text:
            self._mark = self._shown_mark(cells)
        if self._mark != ",":
            with contextlib.suppress(pa.ArrowInvalid):
                return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
        is_absent, mark = match(cells, MISSING), self._mark or "."
        if (is_bad := ~is_absent & ~match(cells, _WRITTEN[mark])).any():
            mixes = is_number(cells[index := int(is_bad.argmax())].as_py())
            cause = "is not written like the other numbers" if mixes else "is not a number"
            raise NotANumberError(index, cause)
        plain = pc.if_else(is_absent, "nan", cells)
        for old, new in {_GROUPING[mark]: "", ",": ".", "−": "-"}.items():
            if match(plain, old).any():
                plain = pc.replace_substring_regex(plain, old, new)
        return pc.cast(plain, pa.float64()).to_numpy(zero_copy_only=False)

    def _shown_mark(self, cells: pa.Array) -> str | None:
        """The mark of the first number that can be read in one way only, as 0,125 or 12,5 can."""
        with_point, with_comma = (match(cells, pattern) for pattern in _WRITTEN.values())
        if (is_clear := with_point != with_comma).any():
            return "." if with_point[is_clear.argmax()] else ","
        if not (is_unclear := with_point & match(cells, "[.,]")).any():
            return None
        # Whoever writes 3.160 would write 863.000, unless the point groups thousands.
        is_grouped = match(cells, r"^\d+$").any() and match(cells, r"\.\d\d0$|^\d{3}$").any()
        is_open = is_grouped or self._points_may_group or match(cells, ",")[is_unclear].any()
        if is_open and self._fallback is None:
            cause = "could hold a decimal mark or thousands. Use --decimal point or --decimal comma"
            raise NotANumberError(int(is_unclear.argmax()), cause)
        return self._fallback or "."


def typed(text: Names, decimal: str | None) -> Array:
    """A column as truths, or as numbers unless one is a code such as 007; else as it is."""
    codes, words = pd.factorize(text)
    is_true, is_truth = match(words, "(?i)^true$"), match(words, "(?i)^(true|false)$")
    if is_truth.any() and (is_truth | match(words, MISSING)).all():
        return (is_true if is_truth.all() else np.where(is_truth, is_true, np.nan))[codes]
    try:
        numbers = NumberStyle(decimal, points_may_group=False).parse(as_arrow(words))
    except NotANumberError:
        return text
    return text if match(words, r"^0\d").any() or np.isnan(numbers).all() else numbers[codes]
