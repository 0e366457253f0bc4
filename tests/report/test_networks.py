import numpy as np
import pytest
from matplotlib.figure import Figure

import distnet
from distnet import plot
from distnet.grn.edge_tables import top_edges
from distnet.report.networks import figures, report
from distnet.report.page import render_report

MARKUP = "<script>$x"


@pytest.fixture(scope="module")
def planted():
    return distnet.simulate_expression(samples=40, genes=60, regulators=12)


@pytest.fixture(scope="module")
def network(planted):
    options = {"preset": "published", "iterations": 20, "shuffled_control": True, "quiet": True}
    inputs = planted.expression, planted.regulators
    return distnet.infer_grn(*inputs, prior=planted.prior, **options).compute()


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_bars_count_the_targets_for_which_a_regulator_is_best(network):
    is_best = (network["score"] == network["score"].max("regulator")) & (network["score"] > 0)
    (axes,) = plot.busiest_regulators(network, n=5, edges_per_target=1).axes
    names = texts(axes.get_yticklabels())
    others, in_prior = (np.array(bars.datavalues) for bars in axes.containers)
    assert list(others + in_prior) == sorted(is_best.sum("target").values, reverse=True)[:5]
    assert list(in_prior) == list((is_best & network["in_prior"]).sum("target").loc[names].values)


def test_a_neighbourhood_shows_the_regulators_best_edges(network):
    edges = top_edges(network, 100).query("TF == 'TF03'").head(4)
    (axes,) = plot.neighbourhood(network, "TF03", n=4).axes
    assert set(texts(axes.texts)[:4]) == set(edges["target"])
    assert [line.get_linestyle() == "-" for line in axes.lines[:4]] == list(edges["in_prior"])
    with pytest.raises(distnet.InputError, match="not among the regulators"):
        plot.neighbourhood(network, "absent")


def test_the_table_of_strongest_edges_is_the_top_of_the_edge_list_despite_ties(network):
    table = report.build(network).sections[1].blocks[0].frame
    expected = top_edges(network, 100).head(len(table))
    assert list(table["Target"]) == list(expected["target"])


def test_fit_errors_are_drawn_on_a_pair_of_axes(network):
    by_k, by_iteration = Figure().subplots(1, 2)
    plot.fit_error(network, k=5, ax=(by_k, by_iteration))
    np.testing.assert_array_equal(by_k.lines[0].get_ydata(), network["error"][:, -1])
    np.testing.assert_array_equal(by_iteration.lines[0].get_ydata(), network["error"].loc[5])


def test_a_page_needs_no_prior(planted):
    network = distnet.infer_grn(planted.expression, planted.regulators, sparsities=1, quiet=True)
    assert "in the prior" not in render_report(network).lower()


def test_a_network_without_edges_says_so(network):
    empty = network.assign(score=network["score"] * 0)
    assert "No pair scores above zero" in render_report(empty)
    assert "busiest regulator," not in render_report(empty.assign(q=empty["q"] * 0))
    with pytest.raises(distnet.InputError, match="no edge"):
        plot.neighbourhood(empty, "TF03")


@pytest.fixture(scope="module")
def grouped():
    planted = distnet.simulate_expression(samples=450, genes=60, regulators=12)
    cells = planted.expression.assign_coords(
        kind=("sample", np.tile([MARKUP, "b\ufffe", "c"], 150))
    )
    prior = planted.prior.assign(
        sign=("pair", np.resize(np.int8([1, -1, 0]), planted.prior.sizes["pair"]))
    )
    return distnet.infer_grn(
        cells, planted.regulators, prior=prior, split_by="kind", quiet=True
    ).compute()


def test_the_busiest_regulators_are_counted_from_q_on_the_axes_given(grouped):
    ax = Figure().subplots()
    assert plot.busiest_regulators(grouped, group="c", q=0.01, ax=ax) is ax.figure
    counts = (grouped["q"].sel(group="c") <= 0.01).sum("target").to_series()
    drawn = sum(np.array(bars.datavalues) for bars in ax.containers)
    assert (
        list(drawn) == list(counts[texts(ax.get_yticklabels())]) == sorted(counts[counts > 0])[::-1]
    )
    with pytest.raises(distnet.InputError, match="group must be one of"):
        plot.busiest_regulators(grouped)


def test_only_the_prior_makes_an_edge_activating_or_repressing(grouped):
    edges = top_edges(grouped.sel(group="c"), 100)
    effect = figures.effects(edges)
    assert list(effect.map({"activates": 1, "represses": -1}).fillna(0)) == list(
        edges["prior_sign"]
    )
    assert list(effect == "unknown") == list(edges["sign"] == 0)
    assert effect.nunique() == 5


def test_a_page_of_groups_leads_with_their_comparison(grouped):
    passing = int((grouped["q"] <= 0.05).any("group").sum())
    built = report.build(grouped)
    assert built.finding.index("in activity at q") < built.finding.index(f"{passing} edges pass")
    assert built.sections[0].title == "Which regulators differ between the groups?"
    page = render_report(grouped)
    assert MARKUP not in page
    assert "Which edges are strongest in c?" in page
    (image,) = plot.activity_by_group(grouped, regulators=["TF02", "TF01"]).axes[0].images
    np.testing.assert_array_equal(image.get_array().T, grouped["activity_difference"][:, [1, 0]])


def test_the_page_shows_what_was_left_out_of_each_list(planted):
    regulators = [*planted.regulators["gene"].values[1:], "absent"]
    result = distnet.infer_grn(planted.expression, regulators, prior=planted.prior, quiet=True)
    inputs = result.attrs["inputs"]
    assert inputs["regulators"]["left_out"] == {"regulators without expression": 1}
    assert (
        sum(inputs["prior"]["left_out"].values())
        == (planted.prior["pair_regulator"] == "TF01").sum()
    )


def test_a_result_of_the_first_release_has_a_page_and_figures(released):
    result = distnet.open(released / "grn")
    assert "correlate best" in render_report(result)
    assert plot.neighbourhood(result).axes[0].lines
