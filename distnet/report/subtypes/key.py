"""What the figures of subtypes share: which subtypes they show, by what names and colours."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Concatenate, ParamSpec

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from distnet.errors import InputError
from distnet.report.style import WIDTH, canvas, line_style, new_figure, shortened, styled
from distnet.subtypes.describe.labels import labels_of
from distnet.subtypes.describe.overview import names_of

P = ParamSpec("P")
Plot = Callable[Concatenate[xr.Dataset, P], Figure]
BySubtype = Mapping[Any, str] | None


def of_subtypes(plot: Plot[P]) -> Plot[P]:
    """Draw in the house style, and refuse what holds no subtypes."""

    @styled
    @functools.wraps(plot)
    def draw(result: xr.Dataset, *arguments: P.args, **options: P.kwargs) -> Figure:
        if "subtype" not in result:
            raise InputError(
                "This figure needs a result of stratify, or a description of subtypes."
            )
        return plot(result, *arguments, **options)

    return draw  # type: ignore[return-value]


class Key:
    """Each subtype's label and colour. The user's `names` and `colours` replace the defaults."""

    def __init__(self, result: xr.Dataset, names: BySubtype = None, colours: BySubtype = None):
        self.subtypes = list(labels_of(result).cat.categories)
        if not self.subtypes:
            raise InputError("No patient of this result has a subtype.")
        self.is_numbered = not isinstance(self.subtypes[0], str)
        self._defined_by = names_of(result)
        self._names, self._colours = names or {}, colours or {}

    def tag(self, subtype: Any) -> str:
        """The number, or another tool's label."""
        return shortened(subtype, 20)

    def label(self, subtype: Any, length: int = 40) -> str:
        if subtype in self._names:
            return shortened(self._names[subtype], 80)
        if not self.is_numbered:
            return shortened(subtype, length)
        if subtype not in self._defined_by:
            return f"Subtype {subtype}"
        # A gene is left out whole, and never shown without its frequency.
        first, *parts = f"{subtype}: {self._defined_by[subtype]}".split(", ")
        while parts and len(", ".join([first, *parts])) > length:
            parts.pop()
        return shortened(", ".join([first, *parts]), 60)

    def line(self, subtype: Any) -> dict[str, Any]:
        style = line_style(subtype - 1 if self.is_numbered else self.subtypes.index(subtype))
        return style | {"color": self._colours.get(subtype, style["color"])}

    def colour(self, subtype: Any) -> str:
        return self.line(subtype)["color"]

    def require(self, subtype: Any) -> None:
        if subtype not in self.subtypes:
            raise InputError(f"There is no subtype {subtype!r}, only {self.subtypes}.")


def told_apart(classes: Iterable[object], length: int) -> list[str]:
    """Short labels. Those that would be cut to the same text lose the words that they begin with.

    >>> told_apart(["Thyroid carcinoma, usual", "Thyroid carcinoma, tall cell", "Other"], 16)
    ['…usual', '…tall cell', 'Other']
    """
    names, labels = [str(name) for name in classes], []
    for name in names:
        alike = [n.split() for n in names if shortened(n, length) == shortened(name, length)]
        differs = (i for i, words in enumerate(zip(*alike, strict=False)) if len(set(words)) > 1)
        start = next(differs, 0)
        labels.append(shortened("…" * bool(start) + " ".join(name.split()[start:]), length))
    return labels


def panels(
    key: Key, subtypes: list[Any], chosen: Any, ax: Axes | None, height: float, most: int = 3
) -> Iterator[tuple[Any, Axes]]:
    """Titled axes, `height` inches tall, for the chosen subtype or else for each of these.

    A row has `most` of them.
    """
    if chosen is not None:
        key.require(chosen)
        subtypes = [chosen]
    n_columns = 2 if len(subtypes) in (1, 2, 4) else most
    if len(subtypes) == 1:
        places = [canvas(ax, height, WIDTH / 2)[1]]
    elif ax is not None:
        raise InputError("One axes holds one subtype. Choose it with subtype=.")
    else:
        n_rows = math.ceil(len(subtypes) / n_columns)
        figure = new_figure(height * n_rows)
        places = [figure.add_subplot(n_rows, n_columns, i + 1) for i in range(len(subtypes))]
    for subtype, axes in zip(subtypes, places, strict=True):
        axes.set_title(key.label(subtype, 84 // n_columns), fontsize=8.5)
        yield subtype, axes
