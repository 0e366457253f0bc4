import dataclasses
import io
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.colors import to_rgb

import distnet
from distnet.api.describe import describe_subtypes
from distnet.omics.alterations import Alteration
from distnet.report.page import render_report
from distnet.report.style import new_figure
from distnet.report.subtypes.oncoprint import KINDS, MAX_PATIENTS
from distnet.report.subtypes.opening import cautions
from distnet.subtypes.describe.describe_tables import table_of
from tests.report.test_page import texts_of_figures

COLUMN = "<i>grade</i>"
FIGURES = [
    *("oncoprint", "markers", "subnetworks", "cooccurrence", "known_classes", "survival"),
    *("hazard_ratios", "driver_hazards", "burden", "choice_of_k", "drivers"),
]


@pytest.fixture(scope="module")
def cohort():
    simulated = distnet.simulate_mutations(patients=120, subtypes=3, genes=200)
    mutated = simulated.mutations["mutated"].compute()
    mutated[:, :2] = np.random.default_rng(0).random((120, 2)) < 0.8  # two plain drivers
    return dataclasses.replace(simulated, mutations=mutated.to_dataset())


@pytest.fixture(scope="module")
def folder(cohort, tmp_path_factory):
    """A stratification in which genes and a clinical column have awkward names."""
    renamed = np.frompyfunc("${}$<\ufffe".format, 1, 1)
    genes = {"gene": renamed(cohort.network["gene"].values)}
    clinical = cohort.clinical.assign({COLUMN: cohort.groups["group"] + " & up"})
    output = tmp_path_factory.mktemp("subtypes") / "out"
    options = {"quiet": True}
    mutations, network = (data.assign_coords(genes) for data in (cohort.mutations, cohort.network))
    network = network.assign(
        {end: ("edge", renamed(network[end].values)) for end in ("source", "target")}
    )
    distnet.stratify(
        mutations,
        network,
        "2,3",
        clinical=clinical,
        covariates="age",
        known=COLUMN,
        output=output,
        **options,
    )
    return output


@pytest.fixture(scope="module")
def result(folder):
    return distnet.open(folder).compute()


def test_report_has_the_finding_then_every_figure(folder, result):
    html = (folder / "report.html").read_text(encoding="utf-8")
    opening = re.search('<section id="finding">(.*?)</section>', html, re.DOTALL)[1]
    assert f"patients fall into {result.attrs['findings']['k']} subtypes" in opening
    assert "--" not in opening
    assert "Each column is a patient" in re.search('<img alt="(.*?)"', html)[1]
    assert html.index(result.attrs["notes"][0]) > html.rindex("<img")
    assert html.count("<img") == len(FIGURES)
    assert COLUMN not in html
    assert "&lt;i&gt;grade&lt;/i&gt;" in html
    assert any(
        result["marker_gene"].item(0)[:-1] in text for text in texts_of_figures(html) if text
    )
    assert ElementTree.parse(folder / "subnetworks.graphml").find(".//{*}edge") is not None
    assert "(Harrell et al. 1982)" in html
    assert not re.search(r"\bnan\b|\bNone\b", re.sub(r'src="[^"]*"', "", html))


def test_survival_figure_shows_the_estimates_and_who_is_at_risk(result):
    in_days = result.assign(time=result["time"].assign_attrs(units="days"))
    (axes,) = distnet.plot.survival(in_days, unit="weeks").axes
    steps = table_of(result, "kaplan_meier").query("subtype == 1")
    np.testing.assert_allclose(axes.lines[0].get_xdata()[1:-1], steps["time"] / 7)
    assert list(axes.lines[0].get_ydata()[1:-1]) == list(steps["survival"])
    band = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert {*steps["lower"].dropna(), *steps["upper"].dropna()} <= set(band)
    times = result["time"].values[result["subtype"].values == 1] / 7
    at_risk = {text.xy[0]: text.get_text().split("\n")[1] for text in axes.texts}
    assert all(at_risk[tick] == str(sum(times >= tick)) for tick in axes.get_xticks())


def test_forest_plot_shows_each_ratio_and_its_limits(result):
    (axes,) = distnet.plot.hazard_ratios(result, "subtype + burden + age").axes
    terms = table_of(result, "cox").query("model == 'subtype + burden + age'")
    lines, marks = axes.collections
    np.testing.assert_allclose(marks.get_offsets()[:, 0], terms["hazard_ratio"])
    np.testing.assert_allclose(np.array(lines.get_segments())[:, :, 0], terms[["lower", "upper"]])


def test_oncoprint_colours_each_kind_and_leaves_the_unknown_white():
    kinds = np.array([[*KINDS, 0, 0]] * 2, np.uint8).T
    dims, patients = ("patient", "gene"), list("abcdefghij")
    mutations = xr.Dataset(
        {
            "mutated": (dims, (kinds > 0).astype(np.uint8)),
            "alteration": (dims, kinds),
            "profiled": ("patient", np.array([255] * 9 + [Alteration.FUSION], np.uint8)),
        },
        {"patient": patients, "gene": ["A", "B"]},
    )
    found = describe_subtypes(pd.Series("all", patients), mutations, quiet=True)
    (axes,) = distnet.plot.oncoprint(found, ["A"]).axes
    drawn = axes.images[0].get_array()[12]  # the one line of the gene's row that every kind covers
    np.testing.assert_allclose(drawn[:8], [to_rgb(shade) for _, shade, _ in KINDS.values()])
    assert drawn[8].max() < 1 == drawn[9].min()
    assert {"Fusion", "Not assayed"} < {
        text.get_text() for text in axes.figure.legends[0].get_texts()
    }
    assert axes.texts[-1].get_text() == "89%"


def test_subnetwork_has_an_arc_for_each_edge_among_its_genes(result):
    (axes,) = distnet.plot.subnetworks(result, 50, subtype=1).axes
    genes, edges = (table_of(result, n).query("subtype == 1") for n in ("marker", "subnetwork"))
    assert len(axes.get_yticks()) == len(genes)
    arcs = {
        frozenset(genes["gene"].iloc[line.get_ydata()[[0, -1]].round().astype(int)])
        for line in axes.lines
    }
    assert arcs == set(map(frozenset, edges[["source", "target"]].to_numpy())) != set()


@pytest.mark.parametrize("name", FIGURES)
def test_figures_draw_on_the_users_axes(result, name):
    figure = new_figure(16)
    other, axes = figure.subplots(2)
    options = {"subtype": 2} if name in ("markers", "subnetworks") else {}
    assert getattr(distnet.plot, name)(result, ax=axes, **options) is figure
    assert axes.has_data()
    assert not other.has_data()
    figure.savefig(drawing := io.BytesIO(), format="svg")
    assert ElementTree.fromstring(drawing.getvalue()).tag.endswith("svg")


def test_names_and_colours_are_the_users(result):
    (axes,) = distnet.plot.survival(result, names={1: "Mine"}, colours={1: "red"}).axes
    assert (axes.lines[0].get_label(), axes.lines[0].get_color()) == ("Mine", "red")


@pytest.mark.parametrize("name", ["subtypes", "published", "assignment"])
def test_results_of_the_first_release_still_plot(released, name):
    result = distnet.open(released / name)
    assert render_report(result).count("<img") >= 2
    for figure in ["markers", "subnetworks"] * (name != "assignment"):
        getattr(distnet.plot, figure)(result).savefig(io.BytesIO(), format="svg")
    with pytest.raises(distnet.InputError, match="describe_subtypes"):
        distnet.plot.oncoprint(result)


def test_heat_map_is_the_consensus_in_order_of_subtype(released):
    result, k = distnet.open(released / "subtypes"), 2
    at_k = result.sel(candidate_k=k)
    order = np.lexsort((-at_k["confidence_at_k"].values, at_k["subtype_at_k"].values))
    labels = at_k["run_label"].values[:, order]
    expected = (labels[:, :, None] == labels[:, None, :]).mean(axis=0)
    shown = distnet.plot.consensus(result, k).axes[0].images[0].get_array()
    np.testing.assert_allclose(shown, expected, atol=1e-6)


@pytest.mark.slow
def test_another_k_from_disk_is_described_as_if_it_had_been_asked_for(cohort, tmp_path):
    clinical = cohort.clinical.assign(truth=cohort.groups["group"])
    given = {"clinical": clinical, "covariates": "age", "known": "truth", "quiet": True}
    distnet.stratify(
        cohort.mutations, cohort.network, "2,3", output=tmp_path, report=False, **given
    )
    both = distnet.open(tmp_path)
    k = 5 - both.attrs["findings"]["k"]
    turned = describe_subtypes(tmp_path, k=k, output=tmp_path / "other", quiet=True)
    direct = describe_subtypes(
        both["subtype_at_k"].sel(candidate_k=k),
        cohort.mutations,
        network=cohort.network,
        **given,
    )
    for name in ("cox", "pairwise", "association", "difference", "subnetwork", "known", "naming"):
        pd.testing.assert_frame_equal(
            table_of(turned, name), table_of(direct, name), check_dtype=False
        )
    assert f"fall into {k} subtypes" in (tmp_path / "other/report.html").read_text(encoding="utf-8")
    for selected in (turned, distnet.at_k(both, k)):
        assert len(distnet.plot.markers(selected).axes) == k
        for name in FIGURES:
            getattr(distnet.plot, name)(selected)


def test_assignment_of_one_patient_has_a_report(result, tmp_path):
    genes = [*result["gene"].values[:2], *result["marker_gene"].values[:5]]
    patient = pd.DataFrame({"patient": "new", "gene": genes})
    placed = distnet.assign_subtypes(patient, result, output=tmp_path / "out", quiet=True)
    assert table_of(placed, "naming").equals(table_of(result, "naming"))
    assert "without refitting" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    for name in ("choice_of_k", "survival", "markers", "subnetworks", "drivers"):
        with pytest.raises(distnet.InputError):
            getattr(distnet.plot, name)(placed)


def test_first_releases_tables_stay_at_its_own_k_only(released):
    result = distnet.open(released / "subtypes")
    k = result.attrs["findings"]["k"]
    assert distnet.at_k(result, k).sizes["marker"] == result.sizes["marker"]
    other = distnet.at_k(result, 5 - k)
    assert "marker" not in other.dims
    assert len(distnet.plot.burden(other).axes[0].patches) == 5 - k


@pytest.mark.slow
def test_report_does_not_grow_with_the_cohort(result, cohort):
    random = np.random.default_rng(0)
    rows = random.integers(120, size=30_000)
    names = {"patient": [f"P{row:05}" for row in range(len(rows))]}
    large, mutations, clinical = (
        data.isel(patient=rows).assign_coords(names)
        for data in (result, cohort.mutations.compute(), cohort.clinical)
    )
    clinical["time"] = clinical["time"] + random.random(len(rows))
    large = describe_subtypes(large, mutations, clinical=clinical, quiet=True)
    html = render_report(large)
    assert "About 600 patients are drawn" in html
    assert len(html) < 700_000
    assert distnet.plot.oncoprint(large).axes[0].images[0].get_array().shape[1] < 1.1 * MAX_PATIENTS


@pytest.mark.slow
def test_browser_draws_every_figure_and_needs_nothing_else(folder, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("no chromium is on PATH")
    # The report runs no script, so a page around it asks what the browser made of it.
    (tmp_path / "probe.html").write_text(
        f"""<body><iframe width="900" src="{(folder / "report.html").as_uri()}" onload="
        const page = this.contentDocument;
        document.body.textContent = [
            'drawn', [...page.images].filter(image => image.naturalWidth > 0).length,
            'fetched', this.contentWindow.performance.getEntriesByType('resource').length,
            'markup', page.querySelectorAll('i, script').length,
            'overflow', page.documentElement.scrollWidth - page.documentElement.clientWidth,
        ].join(' ')"></iframe>"""
    )
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --no-proxy-server "
        "--allow-file-access-from-files --enable-logging=stderr --dump-dom"
    )
    command = [browser, *flags.split(), "--host-resolver-rules=MAP * ~NOTFOUND"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "probe.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert f"drawn {len(FIGURES)} fetched 0 markup 0 overflow 0" in shown.stdout
    assert "Content Security Policy" not in shown.stderr


def test_finding_names_one_of_two_columns_that_are_the_same_quantity(cohort):
    groups = cohort.groups["group"].to_series()
    noise = np.random.default_rng(0).normal(size=(2, len(groups)))
    age, size = 50 + 5 * (groups.factorize()[0] + noise * [[0.5], [1]])
    columns = {"age": age.round(), "days_to_birth": -365 * age, "size": size}
    clinical = pd.DataFrame({"patient": groups.index, **columns})
    result = describe_subtypes(groups, cohort.mutations, clinical=clinical, quiet=True)
    first, second = result.attrs["findings"]["telling_columns"]
    assert first in ("age", "days_to_birth")
    assert second == "size"


def test_runs_that_agree_only_by_chance_are_called_unfirm(result):
    findings = result.attrs["findings"] | {"reproducibility": 0.0}
    assert "not firm" in cautions(result.assign_attrs(findings=findings))[-1]


def test_thirty_subtypes_each_have_a_colour_a_name_and_a_curve():
    random, subtype = np.random.default_rng(0), 1 + np.arange(900) % 30
    names = {"patient": [f"P{i:03}" for i in range(900)], "gene": [f"t({i};21)" for i in range(30)]}
    mutated = (subtype[:, None] - 1 == np.arange(30)) & (random.random((900, 1)) < 0.8)
    mutations = xr.DataArray(mutated.astype(np.uint8), names).to_dataset(name="mutated")
    follow_up = {"time": 1 + random.exponential(9, 900), "event": 1, "entry": random.random(900)}
    clinical = pd.DataFrame(follow_up, names["patient"])
    labels = pd.Series(subtype, names["patient"], name="cluster")
    result = describe_subtypes(labels, mutations, clinical=clinical, quiet=True)
    panels = distnet.plot.survival(result).axes
    assert len({axes.lines[1].get_color() for axes in panels}) == 30
    assert (
        panels[8].get_title("left") == f"9: t(8;21) {mutated[subtype == 9].any(axis=1).mean():.0%}"
    )
    assert panels[0].texts[0].get_text().strip() == "0"  # nobody has entered
    rows = [label.get_text() for label in distnet.plot.oncoprint(result).axes[0].get_yticklabels()]
    assert rows[2:] == names["gene"]
