import base64
import io
import re
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from distnet.report.content import Picture, Report, Section, Table
from distnet.report.page import MAX_TABLE_ROWS, render_page
from distnet.report.style import new_figure, plain_log_ticks, styled

MARKUP = "<b>R&D</b>"
LABELS = ["a", "costs $5 to $\\6", MARKUP, "膀胱", "bell\x07\ufffe"]


@styled
def bars(labels=LABELS):
    figure = new_figure(2)
    axes = figure.subplots()
    axes.bar(labels, 10.0 ** np.arange(len(labels)), log=True)
    plain_log_ticks(axes.yaxis)
    return figure


def page(*blocks, text="text"):
    account = {
        "format": text,
        "kept": {text: 1200},
        "left_out": {text: 3},
    }
    attributes = {
        "notes": [text, text],
        "inputs": {"mutations": account, "model": {"kept": {}}},
        "parameters": {"covariates": [text], "k": [2, 3, 4]},
        "versions": {"distnet": "1"},
    }
    sections = [Section(text, blocks), Section("An empty section", [])]
    return render_page(Report(text, sections, text, [text]), attributes)


def texts_of_figures(html):
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', html)
    drawings = [ElementTree.fromstring(base64.b64decode(image)) for image in images]
    return [text.text for drawing in drawings for text in drawing.iterfind(".//{*}text")]


def test_users_text_stays_text_everywhere():
    frame = pd.DataFrame({MARKUP: [MARKUP]})
    tables = Table(frame, MARKUP), Table(frame, MARKUP, is_folded=True)
    html = page(MARKUP, *tables, Picture(bars, f'"{MARKUP}'), text=MARKUP)
    assert "<b>" not in html
    assert "&lt;b&gt;R&amp;D&lt;/b&gt;" in html
    assert {*LABELS[:-1], "bell\\x07\\ufffe", "1,000"} <= set(texts_of_figures(html))


def test_page_refers_to_nothing_outside_itself():
    html = page(Picture(bars, "Bars"))
    addresses = re.findall(r'(?:src|href)="([^"]*)"', html)
    assert addresses
    assert all(address.startswith(("data:", "#")) for address in addresses)
    assert "url(" not in html


def test_cautions_stay_with_the_finding_and_other_notes_move_down():
    attributes = {"notes": ["A count.", "Beware."], "inputs": {}, "parameters": {}, "versions": {}}
    report = Report("Title", [Section("Figures", ["Text"])], "", [], "Found.", ["Beware."])
    html = render_page(report, attributes)
    places = [html.index(text) for text in ("Found.", "Beware.", "<p>Text", "A count.")]
    assert places == sorted(places)
    assert html.count("Beware.") == 1


def test_page_is_reproducible_and_in_reading_order():
    html = page(Picture(bars, "Bars"))
    assert html == page(Picture(bars, "Bars"))
    order = ["finding", "section-1", "inputs", "parameters", "methods"]
    assert re.findall(r'<section id="(.*?)"', html) == order
    assert "1,200 text" in html
    assert "<dd>2-4</dd>" in html


def test_cells_are_formatted_for_reading():
    frame = pd.DataFrame({"n": [12345], "p": [1.2345e-9], "x": [np.nan], "b": [True], "s": [0.5]})
    cells = re.findall(
        r"<td class=.(?:number|text).>(.*?)</td>", page(Table(frame, formats={"s": ".0%"}))
    )
    assert cells == ["12,345", "1.23e-09", "–", "yes", "50%"]


def test_long_table_is_cut_and_says_so():
    html = page(Table(pd.DataFrame({"n": range(5000)})))
    assert html.count('<td class="number">') == MAX_TABLE_ROWS
    assert "of 5,000 rows" in html


@pytest.mark.parametrize("bbox", [None, "tight"])
@pytest.mark.parametrize(
    ("kind", "mark"), [("png", b"\x89PNG"), ("svg", b">costs $5 to $\\6<"), ("pdf", b"/FontFile2")]
)
def test_figures_save_with_editable_text(kind, mark, bbox, tmp_path):
    bars(LABELS[:3]).savefig(path := tmp_path / f"bars.{kind}", bbox_inches=bbox)
    assert mark in path.read_bytes()


def settings():
    """Asking for the backend would choose one."""
    return {name: mpl.rcParams[name] for name in mpl.rcParams if name != "backend"}


def test_no_global_setting_changes_even_for_a_moment():
    before, filters, seen = settings(), list(warnings.filters), []

    def look(*_):
        seen.append(settings() == before and warnings.filters == filters)

    @styled
    def watched():
        look()
        figure = bars(LABELS[:3])
        figure.canvas.callbacks.connect("draw_event", look)
        return figure

    def draw(_):
        watched().savefig(io.BytesIO(), format="svg")
        return page(Picture(watched, "Bars"))

    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(draw, range(4)))) == 1
    look()
    assert len(seen) > 16
    assert all(seen)


def test_the_users_own_text_on_its_axes_keeps_its_style():
    @styled
    def labelled(ax):
        ax.set_yticks([0], [LABELS[1]])
        return ax.figure

    axes = Figure().subplots()
    own = axes.set_xlabel("$x^2$", size=20)
    labelled(axes).savefig(io.BytesIO(), format="png")
    assert (own.get_parse_math(), own.get_size()) == (True, 20)
    assert not axes.get_yticklabels()[0].get_parse_math()


@pytest.mark.slow
def test_figures_need_neither_pyplot_nor_statsmodels():
    code = (
        "import sys, distnet.plot; print({'matplotlib.pyplot', 'statsmodels'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
