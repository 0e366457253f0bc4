"""A batch of a table's rows. Cells lie in one flat array, so a wide table costs no more."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import shown
from distnet.formats.tables.numbers import NotANumberError, NumberStyle

Columns = Sequence[int] | Array


@dataclass(frozen=True)
class Rows:
    """Row i is `cells[starts[i] : starts[i] + widths[i]]`, from line `lines[i]` of the file."""

    name: str
    style: NumberStyle
    cells: pa.Array
    starts: Array
    widths: Array
    lines: Array
    places: Array | None = None  # of each column within its row, if some are dropped

    def __len__(self) -> int:
        return len(self.starts)

    @functools.cached_property
    def extents(self) -> Array:
        """Widths without the empty cells at the end."""
        lengths, last = pc.binary_length(self.cells).to_numpy(), self.starts + self.widths - 1
        if not len(lengths) or lengths[last].all():
            return self.widths
        filled = np.maximum.accumulate(
            np.arange(1, len(lengths) + 1, dtype=np.int32) * (lengths > 0)
        )
        return np.clip(filled[last] - self.starts, 0, self.widths)

    def where(self, keep: Any) -> Self:
        """The rows that a mask, a slice or indices select."""
        if isinstance(keep, np.ndarray) and keep.dtype == bool and keep.all():
            return self
        return replace(
            self, starts=self.starts[keep], widths=self.widths[keep], lines=self.lines[keep]
        )

    def row(self, index: int) -> list[str]:
        """All of a row's cells, as the file has them."""
        return self.cells.slice(self.starts[index], self.widths[index]).to_pylist()

    def text(self, column: int, optional: bool = False) -> pa.Array:
        """One column. A row that ends before it is an error, or empty there if it is `optional`."""
        place = self._placed(column)
        if optional and (is_short := self.widths <= place).any():
            return self.cells.take(pa.array(self.starts + place, mask=is_short)).fill_null("")
        self._require_reach(place)
        return self.cells.take(self.starts + place)

    def strings(self, column: int, optional: bool = False) -> NDArray[np.object_]:
        return self.text(column, optional).to_numpy(zero_copy_only=False)

    def numbers(self, column: int, optional: bool = False) -> NDArray[np.float64]:
        """One column's values, NaN where missing."""
        return self.parsed(self.text(column, optional), [column])[:, 0]

    def matrix(self, columns: Columns) -> NDArray[np.float64]:
        """The values of several columns, as (row, column)."""
        return self.parsed(self.block(columns), columns)

    def block(self, columns: Columns) -> pa.Array:
        """The cells of several columns, row after row."""
        places = self._placed(np.asarray(columns))
        self._require_reach(places.max())
        return self.cells.take(np.add.outer(self.starts, places).ravel())

    def parsed(self, block: pa.Array, columns: Columns) -> NDArray[np.float64]:
        """The values of a `block`, as (row, column)."""
        try:
            return self.style.parse(block).reshape(len(self), len(columns))
        except NotANumberError as error:
            row, position = divmod(error.index, len(columns))
            cell, place = shown(block[error.index].as_py()), self._placed(columns[position])
            raise self.error(row, f"'{cell}' in column {place + 1} {error.cause}.") from None

    def from_column(self, first: int) -> tuple[Array, pa.Array]:
        """Each filled cell from this column on, and its row, where rows differ in length."""
        counts = np.maximum(self.widths - first, 0)
        rows = np.repeat(np.arange(len(self)), counts)
        within = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
        cells = self.cells.take(self.starts[rows] + first + within)
        is_filled = pc.binary_length(cells).to_numpy() > 0
        return rows[is_filled], cells.filter(is_filled)

    def error(self, index: int, cause: str) -> InputError:
        return InputError(f"{self.name}, line {self.lines[index]}: {cause}")

    def refuse(self, is_wrong: NDArray[np.bool_], cause: str) -> None:
        """Stop at the first of these rows, if there is one."""
        if is_wrong.any():
            raise self.error(int(is_wrong.argmax()), cause)

    def _placed(self, columns: Any) -> Any:
        return columns if self.places is None else self.places[columns]

    def _require_reach(self, place: int) -> None:
        if (is_short := self.widths <= place).any():
            index = int(is_short.argmax())
            raise self.error(
                index,
                f"the row '{shown(' '.join(self.row(index)[:5]))}' ends before column {place + 1}. "
                "Complete it or remove it, and check that the file is not cut short.",
            )
