import numpy as np
import pytest
from matplotlib.figure import Figure

import distnet
from distnet.errors import InputError
from distnet.report.page import render_report
from tests.pathways.conftest import find

HOSTILE = "<script>$x$"


@pytest.fixture(scope="module")
def cohort():
    return distnet.simulate_mutations(patients=200, subtypes=2, genes=300, gene_sets=30)


@pytest.fixture(scope="module")
def result(cohort):
    groups = cohort.groups.assign(group=cohort.groups["group"] + HOSTILE)
    sets = cohort.gene_sets.assign_coords(gene_set="DB_" + cohort.gene_sets["gene_set"] + HOSTILE)
    return find(cohort, groups=groups, gene_sets=sets).compute()


def test_report_names_the_findings_and_escapes_names(cohort, result):
    page = render_report(result)
    assert "<script" not in page
    for row in cohort.pathways.itertuples():
        assert f"{row.pathway}&lt;script&gt;" in page
        assert row.withheld_gene in page


def test_a_set_that_stands_on_one_gene_is_not_the_finding(cohort):
    random, sets = np.random.default_rng(0), cohort.gene_sets["member"].compute()
    mutated = distnet.simulate_mutations(patients=200, genes=300, drivers=0).mutations["mutated"]
    mutated, is_first = mutated.compute(), cohort.groups["group"].values == "1"
    whole, single = cohort.pathways["pathway"][[0, 2]]
    lone = sets["gene"][sets.sel(gene_set=single) > 0].values[0]
    mutated.loc[~is_first, lone] = 1
    for gene in sets["gene"][sets.sel(gene_set=whole) > 0].values[:6]:
        mutated.loc[is_first, gene] |= random.random(is_first.sum()) < 0.5
    result = find(cohort, mutations=mutated.to_dataset())
    first, second = result.attrs["notes"][0].split(". ")[0].split("; ")
    assert first.startswith(f"Group 1 is set apart by {whole} (")
    assert second == f"group 2 by the gene {lone} (in 100%)"
    assert f"the gene {lone}</td>" in render_report(result)


def test_report_without_a_test_or_a_score_claims_none(cohort):
    mutations = cohort.mutations.assign(mutated=0 * cohort.mutations["mutated"])
    page = render_report(find(cohort, mutations=mutations, learned_groups=True, iterations=1))
    assert "No gene set scores above zero" in page
    assert "circular" in page
    assert "q &lt;" not in page
    assert "saddlepoint" not in page


def test_heat_map_shows_the_top_sets_and_marks_the_significant(cohort, result):
    axes = distnet.plot.pathway_scores(result, top=2).axes[0]
    labels = {label.get_text() for label in axes.get_yticklabels()}
    assert labels == set(cohort.pathways["pathway"] + HOSTILE)
    is_high = axes.images[0].get_array() > 0.5
    np.testing.assert_array_equal(is_high, np.repeat(np.eye(2), 2, axis=0))
    np.testing.assert_array_equal(axes.collections[0].get_offsets(), np.argwhere(is_high.T))


def test_bars_are_the_groups_best_scores(result):
    bars = distnet.plot.top_pathways(result, f"2{HOSTILE}", top=3).axes[0].patches
    best = np.sort(result["association"][1])[::-1][:3]
    np.testing.assert_allclose([bar.get_width() for bar in bars], best)
    with pytest.raises(InputError, match="no group 9"):
        distnet.plot.top_pathways(result, 9)


def test_figures_draw_what_is_asked_on_the_axes_given(cohort, result):
    figure = Figure()
    first, second, third = figure.subplots(3)
    group, sets = f"2{HOSTILE}", list(result["gene_set"].values[[4, 1]])
    assert distnet.plot.pathway_scores(result, groups=[group], gene_sets=sets, ax=first) is figure
    assert first.images[0].get_array().shape == (2, 1)
    assert distnet.plot.top_pathways(result, top=2, title="Mine", ax=second) is figure
    best = np.sort(result["cohort_score"])[::-1][:2]
    np.testing.assert_allclose([bar.get_width() for bar in second.patches], best)
    assert second.get_title("left") == "Mine"
    assert distnet.plot.pathway_objective(result, ax=third) is figure
    np.testing.assert_allclose(third.lines[0].get_ydata(), result["objective"].sum("term"))


def test_a_leading_driver_that_no_set_holds_is_named(cohort, result):
    assert "No gene set holds" not in render_report(result)
    mutated = cohort.mutations["mutated"].compute()
    member = cohort.gene_sets["member"].compute()
    gene = str(member.sum("gene_set").idxmin().item())
    mutated.loc[{"gene": gene}] = np.arange(200) % 10 > 0
    sets = cohort.gene_sets.drop_sel(gene=gene)
    missing = find(cohort, mutations=mutated.to_dataset(), gene_sets=sets)
    assert f"No gene set holds {gene} (90%), so" in render_report(missing)


def test_a_set_without_a_driver_of_its_own_gets_no_bar(result):
    is_first = result["cohort_rank"] == 1
    bare = result.assign(cohort_driving_genes=result["cohort_driving_genes"].where(~is_first, ""))
    (bar,) = distnet.plot.top_pathways(bare, top=1).axes[0].patches
    assert bar.get_width() < result["cohort_score"].max()


def test_one_group_is_reported_as_the_cohort(cohort):
    page = render_report(find(cohort, groups=cohort.groups["group"].to_series().map(lambda _: "a")))
    assert "The cohort as a whole is led by" in page
    assert "What sets each group apart?" not in page


def test_a_result_of_the_first_release_is_drawn(released):
    result = distnet.open(released / "pathways")
    for group, name in result.attrs["findings"]["top_pathway"].items():
        first = distnet.plot.top_pathways(result, group).axes[0].get_yticklabels()[0]
        assert name.endswith(first.get_text())
