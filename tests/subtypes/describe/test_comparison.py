import functools

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

import distnet
from distnet.subtypes.describe.comparison import odds_ratios


def of_tables(tables):
    """(stratum, group or others, altered or not)."""
    sizes, altered = tables.sum(axis=2).T[:, None], tables[:, :, 0].T[:, None]
    return {k: v[0] for k, v in odds_ratios(sizes[0], altered[0], sizes[1], altered[1]).items()}


def test_mantels_rabbits():
    """Mantel's trial of penicillin, as Agresti's Categorical Data Analysis works it."""
    tables = [[0, 6, 0, 5], [3, 3, 0, 6], [6, 0, 2, 4], [5, 1, 6, 0], [2, 0, 5, 0]]
    found = of_tables(np.reshape(tables, (5, 2, 2)))
    assert [found[n] for n in ("odds_ratio", "lower", "upper")] == pytest.approx(
        [7, 1.026713, 47.725133]
    )
    assert found["p"] / 2 == pytest.approx(0.01997, abs=5e-6)


@given(st.integers(0, 10**6), st.sampled_from([4, 30, 400]))
def test_ratio_agrees_with_statsmodels_and_p_with_the_convolution(seed, most):
    tables = np.random.default_rng(seed).integers(0, most, (4, 2, 2))
    tables[0] += 1
    tables = tables[tables.sum(axis=(1, 2)) > 1]
    found, expected = of_tables(tables), StratifiedTable(list(tables))
    assert found["odds_ratio"] == pytest.approx(expected.oddsratio_pooled)
    assert_allclose([found["lower"], found["upper"]], expected.oddsratio_pooled_confint())
    parts = (
        stats.hypergeom.pmf(range(t.sum() + 1), t.sum(), t[0].sum(), t[:, 0].sum()) for t in tables
    )
    chance, seen = functools.reduce(np.convolve, parts), tables[:, 0, 0].sum()
    exact = min(1, 2 * chance[: seen + 1].sum(), 2 * chance[seen:].sum())
    if min(tables[:, [0, 1], [0, 1]].min(1).sum(), tables[:, [0, 1], [1, 0]].min(1).sum()) <= 100:
        assert found["p"] == pytest.approx(exact, rel=1e-8, abs=0)
    else:
        assert np.log(found["p"]) == pytest.approx(np.log(exact), rel=0.15, abs=0.01)


def cohort(panels=None):
    """Responders have thrice the burden, and G0 beyond that. Small panels hold 100 genes."""
    random, responds = np.random.default_rng(0), np.arange(600) % 2 == 0
    chance = np.outer(random.lognormal(responds * 1.1, 0.6), np.full(300, 0.02))
    chance[:, 0] = np.where(responds, 0.1, 0.4)
    names = {"patient": [f"P{i:03}" for i in range(600)], "gene": [f"G{i:03}" for i in range(300)]}
    mutated = random.random(chance.shape) < chance
    extras = {}
    if panels is not None:
        is_small = random.random(600) < np.where(responds, *panels)
        mutated[is_small, 100:] = False
        names["panel_name"] = ["large", "small"]
        extras["panel"] = "patient", np.where(is_small, "small", "large").astype(object)
        extras["assayed"] = ("panel_name", "gene"), np.arange(300) < [[300], [100]]
    mutations = xr.Dataset(
        {"mutated": (("patient", "gene"), mutated.astype(np.uint8)), **extras}, names
    )
    return pd.Series(np.where(responds, "yes", "no"), names["patient"], name="response"), mutations


@pytest.mark.parametrize(("panels", "most_genes"), [(None, 300), ((0.2, 0.8), 300), ((0, 1), 100)])
def test_only_the_gene_that_differs_beyond_burden_and_panel_is_found(panels, most_genes):
    table = distnet.table_of(distnet.find_markers(*cohort(panels)), "comparison")
    own = table.query("subtype == 'yes'")
    assert 0.9 * most_genes < len(own) <= most_genes
    assert list(own.query("q < 0.05")["gene"]) == ["G000"]
    assert own["lower"].iloc[0] < (0.1 / 0.9) / (0.4 / 0.6) < own["upper"].iloc[0] < 0.5
    assert_allclose(table["q"], stats.false_discovery_control(table["p"]))
    assert (own["p"] < 0.05).mean() < 0.06


def test_only_groups_that_owe_nothing_to_the_mutations_are_tested():
    labels, mutations = cohort()

    def described(labels, **options):
        return distnet.describe_subtypes(labels, mutations, quiet=True, **options)

    clusters = described(labels.rename("cluster"))
    assert "comparison" not in clusters.dims
    assert "--independent-groups" in " ".join(clusters.attrs["notes"])
    tested = described(clusters, independent_groups=True)
    assert len(distnet.plot.odds_ratios(tested).axes[0].get_yticks()) == 15
    learned = distnet.describe_subtypes(tested, learned_groups=True, quiet=True)
    assert "comparison" not in learned.dims
    with pytest.raises(distnet.InputError, match="circular"):
        described(learned, independent_groups=True)
