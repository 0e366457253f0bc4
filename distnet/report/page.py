"""One self-contained HTML page for any result.

Pages are passed around, so they are built from a result without the names of its patients and
samples, and from no more of its inputs than their formats and counts.
"""

import base64
import functools
import importlib
import io
from collections.abc import Callable
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import xarray as xr

from distnet.options import as_text
from distnet.report.content import BUILDERS, Format, Picture, Report, Table
from distnet.report.saving import Canvas
from distnet.report.style import new_figure
from distnet.xml_text import xml_safe

MAX_TABLE_ROWS = 200
_IMAGE_DPI = 150


def render_report(result: xr.Dataset, each: Callable[..., Any] = map) -> str:
    """The report of a result, as HTML that needs no other file and no network.

    `each` is the `map` through which its figures are drawn.
    """
    builder = importlib.import_module(BUILDERS[result.attrs["kind"]])
    result = _anonymous(result)
    return render_page(builder.build(result), result.attrs, each)


def rehearse() -> None:
    """Load what the first page would wait for: its template, the fonts and the colours."""
    _template()
    _data_url(lambda: new_figure(1).subplots().figure)


def _anonymous(result: xr.Dataset) -> xr.Dataset:
    """With places for names, and of each input only what distnet itself has worded."""
    places = {d: np.arange(result.sizes[d]) for d in ("patient", "sample") if d in result.indexes}
    if "shown_patient" in result.indexes:
        shown = result.indexes["shown_patient"]
        places["shown_patient"] = result.indexes["patient"].get_indexer(shown)
    inputs = {
        # Stores of format 2 end an input's format in its path.
        name: {"format": account.get("format", "").partition(", imported from")[0]}
        | {key: account.get(key, {}) for key in ("kept", "left_out")}
        for name, account in result.attrs["inputs"].items()
    }
    return result.assign_coords(places).assign_attrs(inputs=inputs)


def render_page(report: Report, attributes: dict[str, Any], each: Callable[..., Any] = map) -> str:
    """Set a report between a result's notes and its inputs, parameters and versions."""
    blocks = [block for section in report.sections for block in section.blocks]
    images = each(_data_url, [block.draw for block in blocks if isinstance(block, Picture)])
    notes = [*filter(None, [report.finding]), *attributes.get("notes", [])]
    page = _template().render(
        next_image=functools.partial(next, images),
        report=report,
        sections=[section for section in report.sections if section.blocks],
        max_rows=MAX_TABLE_ROWS,
        opening=notes if report.cautions is None else [*notes[:1], *report.cautions],
        notes=[] if report.cautions is None else [n for n in notes[1:] if n not in report.cautions],
        inputs={name: own for name, own in attributes["inputs"].items() if own["kept"]},
        parameters=attributes["parameters"],
        versions=attributes["versions"],
    )
    return xml_safe(page)


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("distnet.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"columns": _columns, "as_text": as_text}
    environment.tests["picture"] = lambda block: isinstance(block, Picture)
    return environment.get_template("page.html")


def _data_url(draw: Callable[[], Any]) -> str:
    figure = draw()
    drawing, figure.dpi = io.BytesIO(), _IMAGE_DPI
    Canvas(figure).print_svg(drawing, metadata={"Date": None})  # savefig would draw it twice
    return f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"


def _columns(table: Table) -> list[dict[str, Any]]:
    """Each column's name, alignment and cells as text."""
    return [
        {
            "name": name,
            "align": "number" if pd.api.types.is_any_real_numeric_dtype(values) else "text",
            "cells": [_cell(value, table.formats.get(str(name))) for value in values],
        }
        for name, values in table.frame.head(MAX_TABLE_ROWS).items()
    ]


def _cell(value: Any, specification: Format | None) -> str:
    if pd.isna(value):
        return "–"
    if specification is not None:
        return specification(value) if callable(specification) else format(value, specification)
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_integer(value):
        return f"{value:,}"
    if pd.api.types.is_float(value):
        return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"
    return str(value)
