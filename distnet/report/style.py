"""The look of all figures. They are made without pyplot, so they leave no global state."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from distnet.xml_text import xml_safe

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

_SETTINGS: dict[Any, Any] = {
    "axes.formatter.use_mathtext": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # spares a search for the title's place
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9,
    "image.cmap": SEQUENTIAL,
    "image.interpolation": "none",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # text stays editable, as journals ask
    "svg.fonttype": "none",
    "text.hinting": "no_hinting",  # so that text is as wide in the layout as in a browser
    "svg.hashsalt": "distnet",
    "text.parse_math": False,  # a $ in a user's label is a $
    "text.usetex": False,
}


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """The settings under which figures are built: decorate their functions with `@styled()`."""
    with mpl.rc_context(_SETTINGS):
        yield


class StyledFigure(Figure):
    """A figure that keeps its style when drawn, which is when Matplotlib makes tick labels."""

    @styled()
    def draw(self, renderer: RendererBase) -> None:
        super().draw(renderer)

    @styled()
    def savefig(self, *arguments: Any, **options: Any) -> None:
        super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        """Lets a notebook show the figure even if pyplot was never imported."""
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(height: float, width: float = WIDTH) -> Figure:
    """An empty figure, sized in inches, that lays out its own axes."""
    return StyledFigure(figsize=(width, height), layout="constrained")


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
