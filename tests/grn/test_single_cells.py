"""Counts of uneven depth, simulated and real."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.metrics import average_precision_score

import distnet
from distnet.api.activities import add_activities
from distnet.grn.counts import normalise_counts
from distnet.grn.cross_products import cross_products
from distnet.grn.significance import assess_edges

CELLS, REGULATORS, TARGETS = 2000, 40, 260


@pytest.fixture(scope="module")
def planted():
    """Counts, the regulators' names, and the planted effects (regulator, gene)."""
    random = np.random.default_rng(0)
    effects = np.zeros((REGULATORS, TARGETS))
    for column in effects.T:
        column[random.choice(REGULATORS, 2, replace=False)] = random.choice([0.6, 0.6, -0.6], 2)
    levels = random.normal(size=(CELLS, REGULATORS))
    levels = np.hstack([levels, levels @ effects]) + random.normal(-1.5, 1, REGULATORS + TARGETS)
    counts = random.poisson(np.exp(levels + random.normal(0, 0.8, (CELLS, 1))))
    table = pd.DataFrame(counts).rename(index="c{:04d}".format, columns="g{:03d}".format)
    return table, table.columns[:REGULATORS], np.pad(effects, ((0, 0), (REGULATORS, 0)))


@pytest.fixture(scope="module")
def network(planted):
    return distnet.infer_grn(*planted[:2], quiet=True).compute()


def test_counts_are_recognised_and_the_planted_edges_found(planted, network):
    raw = distnet.infer_grn(*planted[:2], normalise=False, regress_depth=False, quiet=True)
    normalised, as_given = (
        average_precision_score(planted[2].ravel() != 0, result["score"].values.ravel())
        for result in (network, raw)
    )
    assert normalised > 0.9 > as_given
    assert any("raw counts, so each sample was normalised" in note for note in network.notes)
    assert any("taken as they are" in note for note in raw.notes)


def test_few_edges_that_pass_are_false_and_their_signs_are_right(planted, network):
    effects, passes = planted[2], network["q"].values <= 0.05
    assert passes[effects != 0].mean() > 0.7
    assert (effects[passes] == 0).mean() <= 0.1
    np.testing.assert_array_equal(network["sign"].values != 0, passes)
    assert (network["sign"].values * effects >= 0).all()


def test_regressing_out_a_batch_removes_the_edges_that_it_made():
    random, batch = np.random.default_rng(0), np.arange(600) % 3
    shift = np.eye(3, 60)[batch] + np.eye(3, 60, 10)[batch] + np.eye(3, 60, 20)[batch]
    counts = random.poisson(np.exp(2 * shift - 1)).astype(float)
    names = [f"g{index:02d}" for index in range(60)]
    coords = {
        "sample": [f"c{i:03d}" for i in range(600)],
        "gene": names,
        "batch": ("sample", batch),
    }
    cells = xr.Dataset({"expression": (("sample", "gene"), counts)}, coords)
    with_batch, without = (
        distnet.infer_grn(cells, names[:10], regress_out=columns, quiet=True).attrs["findings"]
        for columns in ((), "batch")
    )
    assert with_batch["significant_edges"] >= 6
    assert without["significant_edges"] == 0
    assert without["regressed_out"] == {"batch": "groups"}


def test_rare_genes_that_never_meet_rank_below_those_that_meet_by_chance():
    random = np.random.default_rng(0)
    is_detected = random.random((2000, 200)) < np.resize([0.01, 0.2], 200)
    names = [f"g{index:03d}" for index in range(200)]
    cells = pd.DataFrame(is_detected * 1.5, [f"c{index:04d}" for index in range(2000)], names)
    score = distnet.infer_grn(cells, names[:40], regress_depth=False, quiet=True)["score"].values
    together = is_detected[:, :40].T.astype(int) @ is_detected
    assert np.median(score[together == 0]) < np.median(score[together > 10]) / 2


def test_activities_are_written_by_the_cells_names(network):
    cells = SimpleNamespace(obs_names=pd.Index(["c0007", "c0002"]), obsm={})
    add_activities(cells, network)
    np.testing.assert_array_equal(cells.obsm["activity"], network["activity"][[7, 2]])
    with pytest.raises(distnet.InputError, match="such as other"):
        add_activities(SimpleNamespace(obs_names=pd.Index(["other"])), network)


@pytest.fixture(scope="module")
def blood(data_dir):
    cells = distnet.read_expression(data_dir / "single_cell/pbmc_interferon.h5ad")
    return cells, (data_dir / "references/lambert2018.txt").read_text().split()


@pytest.mark.slow
def test_blood_cells_show_interferon_and_no_chance_codetections(blood, data_dir, tmp_path):
    result = distnet.infer_grn(*blood, compare="stim", output=tmp_path, report=False, quiet=True)
    best = pd.read_csv(tmp_path / "edges.tsv", sep="\t", nrows=1000)
    detected = blood[0]["expression"].to_pandas() > 0
    together = (detected[best["TF"]].to_numpy() & detected[best["target"]].to_numpy()).sum(axis=0)
    assert (together <= 2).mean() < 0.02
    assert result["score"].sel(target="ISG15").to_series().idxmax() == "IRF7"
    rises = pd.read_csv(tmp_path / "activity_by_group.tsv", sep="\t").query(
        "compared_group == 'stim'"
    )
    assert len({"STAT1", "STAT2", "IRF7", "IRF9"} & set(rises["regulator"].head(10))) >= 3
    known = data_dir / "single_cell/collectri.csv.gz"
    found = distnet.evaluate_grn({"own": result}, known, bootstraps=0).attrs["findings"]["metrics"]
    assert found["own"]["auroc"] > found["correlation alone"]["auroc"] - 0.01


@pytest.mark.slow
def test_next_to_nothing_passes_once_each_gene_is_shuffled(blood):
    cells, regulators = blood
    counts = np.random.default_rng(0).permuted(cells["expression"].values, axis=0)
    shuffled = normalise_counts(cells["expression"].copy(data=counts))
    q = assess_edges(cross_products(shuffled, regulators, regress_depth=True))["q"]
    assert not (q <= 0.05).any()
