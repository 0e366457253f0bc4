"""The look of all figures. It is set on each of them, so no global setting is ever changed."""

import functools
import inspect
import io
from collections.abc import Callable
from typing import Any, ParamSpec

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

from distnet.report.saving import Canvas, save_pdf
from distnet.xml_text import xml_safe

P = ParamSpec("P")

# Okabe and Ito's colours, which readers with any common colour blindness tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#B8AC14")
# For many subtypes. No eye tells thirty colours apart, so figures also number them.
_FURTHER = (
    *("#5E3C99", "#A50F15", "#00CFB0", "#8C510A", "#AA4499", "#117733", "#EE3377", "#5F6B9E"),
    *("#6B6B00", "#E31A1C", "#00525F", "#9970AB", "#66A61E", "#BF812D", "#3F00C8", "#F4826E"),
    *("#2B1055", "#00A5C8", "#7A4E48", "#C51B7D", "#4D4D4D", "#7F9B6B"),
)
GREY = "#8A8A8A"
SEQUENTIAL = "Blues"
WIDTH = 8.0  # inches; fills the page's column
_TEXT_SIZE = 9  # points, at most


def styled(plot: Callable[P, Figure]) -> Callable[P, Figure]:
    """Give the house style to what a function draws: its figure, or what it adds to an `ax`."""

    @functools.wraps(plot)
    def draw(*arguments: P.args, **options: P.kwargs) -> Figure:
        ax = inspect.signature(plot).bind(*arguments, **options).arguments.get("ax")
        given = [] if ax is None else list(np.ravel(ax))
        earlier = {text: text.get_text() for axes in given for text in axes.findobj(Text)}
        figure = plot(*arguments, **options)
        for artist in (artist for owner in given or [figure] for artist in owner.findobj()):
            if isinstance(artist, Text) and earlier.get(artist) != artist.get_text():
                artist.set_parse_math(False)  # a $ in a user's label is a $
                artist.set_usetex(False)
                artist.set_fontsize(min(artist.get_fontsize(), _TEXT_SIZE))
            elif isinstance(artist, Legend):
                artist.set_frame_on(False)
        for axes in given or figure.axes:
            if (title := axes.get_title()) and earlier.get(axes.title) != title:
                size = axes.title.get_fontsize()
                # A stated height spares the search for the title's place.
                axes.set_title(title, loc="left", y=1, size=size, parse_math=False, usetex=False)
                axes.title.set_text("")
        return figure

    return draw


class StyledFigure(Figure):
    """A figure whose axes are open at the top and the right, and that needs no pyplot."""

    def add_subplot(self, *arguments: Any, **options: Any) -> Any:
        axes = super().add_subplot(*arguments, **options)
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=_TEXT_SIZE)
        axes.set_prop_cycle(color=COLOURS)
        return axes

    def savefig(self, fname: Any, **options: Any) -> None:
        kind = options.get("format") or str(fname).rpartition(".")[2]
        if kind.lower() == "pdf" and "backend" not in options:
            save_pdf(self, fname, options)
        else:
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        """Lets a notebook show the figure even if pyplot was never imported."""
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(height: float, width: float = WIDTH) -> Figure:
    """An empty figure, sized in inches, that lays out its own axes."""
    return Canvas(StyledFigure(figsize=(width, height), layout="constrained")).figure


def canvas(ax: Axes | None, height: float, width: float = WIDTH) -> tuple[Figure, Axes]:
    """The caller's axes and their figure, or else new ones of this size in inches."""
    if ax is None:
        ax = new_figure(height, width).subplots()
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure, ax


def line_style(index: int) -> dict[str, Any]:
    """The colour of series `index`, from 0, and dashes after the first eight."""
    dashes = ("solid", "dashed", "dotted", "dashdot")
    return {"color": colour(index), "linestyle": dashes[index // len(COLOURS) % len(dashes)]}


def colour(index: int) -> str:
    """The colour of series `index`, from 0."""
    return (COLOURS + _FURTHER)[index % len(COLOURS + _FURTHER)]


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis 1, 10, 100: Matplotlib's own labels need mathematical text."""
    low, high = sorted(axis.get_view_interval())
    steps = (1,) if high > 300 * low else (1, 2, 5) if high > 4 * low else range(1, 10)
    axis.set_major_locator(ticker.LogLocator(subs=tuple(steps)))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,.7g}"))
    axis.set_minor_locator(ticker.NullLocator())


def shortened(label: object, length: int = 40) -> str:
    """A user's label on one line, fit for SVG, and cut so that it cannot squeeze the axes."""
    text = xml_safe(" ".join(str(label).split()))
    return text if len(text) <= length else f"{text[: length - 1]}…"
