"""Figures as SVG and PDF whose text stays editable.

Matplotlib does that only under global settings, which another thread's figures would obey too.
"""

import functools
import io
import itertools
import re
import subprocess
import sys
from typing import Any

import cloudpickle
from matplotlib import cbook
from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from distnet.xml_text import xml_safe

POINTS_PER_INCH = 72
_SANS = "DejaVu Sans, Verdana, Arial, sans-serif"
_ANCHORS = {"left": ("start", 0.0), "center": ("middle", 0.5), "right": ("end", 1.0)}
_PDF_WRITER = """
import pickle, sys, matplotlib
matplotlib.rcParams["pdf.fonttype"] = 42
figure, options = pickle.load(sys.stdin.buffer)
figure.savefig(sys.stdout.buffer, backend="pdf", **options | {"format": "pdf"})
"""


class _Renderer(RendererSVG):
    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        if ismath:
            return super().get_text_width_height_descent(s, prop, ismath)
        return _extent(s, prop)

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Text | None = None,
    ) -> None:
        if ismath:
            super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
            return
        # Anchored as it is aligned, text stays in place if the browser has another font.
        anchor, share = _ANCHORS[mtext.get_horizontalalignment() if mtext else "left"]
        attributes = {
            "transform": f"translate({x:.2f} {y:.2f}) rotate({-angle:g})",
            "x": f"{share * _extent(s, prop.copy())[0]:.2f}",
            "text-anchor": anchor,
            "fill": to_hex(gc.get_rgb()),
            "opacity": f"{gc.get_rgb()[3]:g}",
            "font-family": ", ".join(prop.get_family()).replace("sans-serif", _SANS),
            "font-size": f"{prop.get_size():g}",
            "font-style": prop.get_style(),
            "font-weight": str(prop.get_weight()),
            # Letters fitted to a screen's pixels are wider than the layout allowed for.
            "text-rendering": "geometricPrecision",
        }
        self.writer.element("text", s, attributes)


@functools.lru_cache(4096)
def _extent(text: str, prop: FontProperties) -> tuple[float, float, float]:
    """The browser has fonts for scripts that Matplotlib's lacks, with letters as wide as a W."""
    font = get_font(findfont(prop))
    known = "".join(letter if font.get_char_index(ord(letter)) else "W" for letter in text)
    return text_to_path.get_text_width_height_descent(known, prop, ismath=False)


class Canvas(FigureCanvasAgg):
    """What `savefig` writes through."""

    _svg: Any = None

    def get_renderer(self) -> Any:
        """SVG is laid out by the widths that its text will have in a browser."""
        return self._svg or super().get_renderer()

    def print_svg(
        self, target: Any, *, metadata: Any = None, bbox_inches_restore: Any = None, **_: Any
    ) -> None:
        figure, text = self.figure, io.StringIO()
        (width, height), dpi, figure.dpi = figure.get_size_inches(), figure.dpi, POINTS_PER_INCH
        size = width * POINTS_PER_INCH, height * POINTS_PER_INCH
        self._svg = _Renderer(*size, text, image_dpi=dpi, metadata=metadata)
        try:
            mixed = MixedModeRenderer(
                figure, width, height, dpi, self._svg, None, bbox_inches_restore
            )
            figure.draw(mixed)  # type: ignore[arg-type]
            self._svg.finalize()
        finally:
            self._svg = None
        svg = _with_counted_names(xml_safe(text.getvalue()))
        with cbook.open_file_cm(target, "w", encoding="utf-8") as file:
            file.write(svg if cbook.file_requires_unicode(file) else svg.encode())


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # Python 3.14 cannot pickle an axis's counter of new categories, and saving adds none.
        is_counter = isinstance(value, itertools.count)
        return (itertools.count, ()) if is_counter else super().reducer_override(value)


def save_pdf(figure: Figure, target: Any, options: dict[str, Any]) -> None:
    """Fonts that journals accept need a global setting, so another process writes the file."""
    _Pickler(given := io.BytesIO()).dump((figure, options))
    command = [sys.executable, "-P", "-c", _PDF_WRITER]
    pdf = subprocess.run(command, input=given.getvalue(), stdout=subprocess.PIPE, check=True).stdout
    with cbook.open_file_cm(target, "wb") as file:
        file.write(pdf)


def _with_counted_names(svg: str) -> str:
    """Matplotlib names shapes at random, and the same result must give the same page."""
    names: dict[str, str] = {}
    drawn = r'(?:(?<=id=")|(?<=href="#)|(?<=url\(#))\w*[0-9a-f]{10}\b'
    return re.sub(drawn, lambda name: names.setdefault(name[0], f"shape{len(names)}"), svg)
