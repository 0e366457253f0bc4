"""The steps, on dense and on sparse matrices, against plain NumPy."""

import inspect

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import distnet
from distnet import InputError
from distnet.compute import memory
from distnet.grn import neighbours, prior_evidence, samples, sums
from distnet.grn.activity.comparison import compare_activities
from distnet.grn.activity.scores import regulator_activities
from distnet.grn.counts import normalise_counts
from distnet.grn.cross_products import cross_products
from distnet.grn.fitting import fit_targets
from distnet.grn.grn_options import GrnOptions
from distnet.grn.significance import assess_edges
from distnet.omics.network import pairs_from
from distnet.store import sparse
from tests.oracles import grn as oracle

N = 60
GENES = np.array([f"g{index:02d}" for index in range(30)], object)
REGULATORS = [1, 4, 5, 9, 14, 20, 21, 28]
RANDOM = np.random.default_rng(0)
COUNTS = RANDOM.poisson(np.exp(RANDOM.normal(size=(N, 3)) @ RANDOM.normal(0, 0.6, (3, 30)) - 0.5))
VALUES = np.log1p(COUNTS / COUNTS.sum(axis=1, keepdims=True) * 1e4)
SIGNS = RANDOM.choice([0, 1, -1], (30, 8), p=[0.7, 0.2, 0.1]) * (np.arange(8) < 7)
BATCH, AGE = np.resize(["x", "y", "z"], N), RANDOM.normal(50, 9, N)
FIT = {"sparsities": (1, 2, 5), "iterations": 30, "settling": None}


def labelled(values, is_sparse=False):
    if is_sparse:
        values = sparse.dense_view(sparse.sparse_blocks(values))
    coords = {"sample": [f"s{index:02d}" for index in range(N)], "gene": GENES}
    columns = {"batch": ("sample", BATCH), "age": ("sample", AGE)}
    return xr.Dataset({"expression": (("sample", "gene"), values)}, coords | columns)


def signed_prior():
    gene, regulator = np.nonzero(SIGNS)
    return pairs_from(GENES[REGULATORS], GENES, regulator, gene, sign=SIGNS[gene, regulator])


def network_of(expression, **options):
    settings = {"prior": signed_prior(), "precision": "float64"} | options
    products = cross_products(expression, GENES[REGULATORS], **settings)
    return fit_targets(products, **FIT).assign(assess_edges(products))


@pytest.fixture
def never_dense(monkeypatch):
    monkeypatch.setattr(sparse, "_filled_out", lambda _: pytest.fail("A block was filled out."))


@pytest.mark.usefixtures("small_blocks", "never_dense")
@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_steps_are_lazy_and_follow_their_equations(is_sparse, no_compute, scheduler):
    with no_compute():
        expression = normalise_counts(labelled(COUNTS * 1.0, is_sparse))
        covariates = {"regress_out": ["batch", "age"], "regress_depth": True}
        network = network_of(expression, normalise=False, **covariates)
    activity = regulator_activities(labelled(COUNTS * 1.0, is_sparse), signed_prior())
    network = network.compute()
    covariates = [BATCH == "y", BATCH == "z", AGE, *oracle.depth_covariates(VALUES)]
    expected = oracle.default_scores(VALUES, REGULATORS, SIGNS, (1, 2, 5), "l0", 30, covariates)
    np.testing.assert_allclose(network["score"], expected, atol=1e-9)
    np.testing.assert_allclose(network["q"], oracle.q_values(VALUES, REGULATORS, covariates), 1e-6)
    weights = SIGNS.copy()
    weights[REGULATORS, range(8)] = 0
    assert activity.chunks
    np.testing.assert_allclose(activity, oracle.activities(VALUES, weights), atol=1e-6)


def test_the_test_allows_for_the_spread_among_many_regulators():
    values = VALUES + np.random.default_rng(1).normal(size=(N, 1))
    q = assess_edges(cross_products(labelled(values), GENES, precision="float64"))["q"]
    np.testing.assert_allclose(q, oracle.q_values(values, range(30)), 1e-6)


@pytest.mark.usefixtures("never_dense")
@pytest.mark.parametrize("options", [{}, {"shuffled": True}, {"bootstrap": 1}])
def test_sparse_and_dense_products_agree_in_single_precision(options):
    settings = options | {"prior": signed_prior(), "regress_out": ["batch"], "regress_depth": True}
    dense, by_entries = (
        cross_products(labelled(VALUES.astype(np.float32), is_sparse), GENES, **settings).compute()
        for is_sparse in (False, True)
    )
    xr.testing.assert_allclose(dense, by_entries, atol=2e-5)


def test_the_products_of_many_strands_are_those_of_one_block(monkeypatch):
    given = labelled(VALUES, is_sparse=True), GENES[REGULATORS]
    settings = {"prior": signed_prior(), "regress_out": "batch", "precision": "float64"}
    expected = cross_products(*given, **settings).compute()
    monkeypatch.setattr(samples, "sparse_rows_per_chunk", lambda _: 1)  # two lanes of four strands
    xr.testing.assert_allclose(cross_products(*given, **settings).compute(), expected)


@pytest.mark.usefixtures("small_blocks")
def test_auto_takes_panels_when_memory_is_short_and_the_answer_is_the_same(monkeypatch):
    multiply, panels = sums.multiply_strand, set()

    def watched(plan, panel, *others):
        panels.add(range(panel[0].start, panel[-1].stop))
        return multiply(plan, panel, *others)

    monkeypatch.setattr(sums, "multiply_strand", watched)
    expected = cross_products(labelled(VALUES), GENES[REGULATORS]).compute()
    assert panels == {range(30)}
    monkeypatch.setattr(memory, "task_memory", lambda: 0)
    found = cross_products(labelled(VALUES), GENES[REGULATORS], eager=True).compute()
    assert panels == {range(30), range(22), range(22, 30)}
    xr.testing.assert_equal(found, expected)


@pytest.mark.parametrize("group", [3, 30])
def test_only_the_nearest_genes_of_the_prior_are_neighbours(monkeypatch, group):
    monkeypatch.setattr(neighbours, "_GROUP", group)
    monkeypatch.setattr(neighbours, "NEIGHBOURS", 4)
    monkeypatch.setattr(oracle.among_neighbours, "__defaults__", (4,))
    expected = oracle.default_scores(VALUES, REGULATORS, SIGNS, (1, 2, 5), "l0", 30)
    np.testing.assert_allclose(network_of(labelled(VALUES))["score"], expected, atol=1e-9)


@pytest.mark.usefixtures("small_blocks")
def test_the_trust_in_the_regulators_names_follows_its_equation(monkeypatch):
    settings = {"prior": signed_prior(), "precision": "float64"}
    z, find = [], oracle.z_of_names
    monkeypatch.setattr(oracle, "z_of_names", lambda *given: z.append(find(*given)) or z[0])
    oracle.default_scores(VALUES, REGULATORS, SIGNS, (1,), "l0", 1)
    full = float(cross_products(labelled(VALUES), GENES[REGULATORS], **settings)["prior_trust"])
    monkeypatch.setattr(prior_evidence, "RIGHT_NAMES", 102.25)
    found = float(cross_products(labelled(VALUES), GENES[REGULATORS], **settings)["prior_trust"])
    n_pairs = np.count_nonzero(SIGNS) - np.count_nonzero(SIGNS[REGULATORS, range(8)])
    doubt = 100 / 7 + 1000 / n_pairs + 20 / N
    assert found / full == pytest.approx(0.1 + 0.9 * (z[0] + doubt - 2.25) / 100)


@pytest.mark.usefixtures("small_blocks")
def test_the_search_for_neighbours_holds_no_matrix_of_all_pairs(monkeypatch):
    search, heights = neighbours._nearest, []

    def watched(profiles, *shared, block_id):
        heights.append(len(profiles))
        return search(profiles, *shared, block_id)

    monkeypatch.setattr(neighbours, "_nearest", watched)
    cross_products(labelled(VALUES), GENES[REGULATORS], prior=signed_prior(), eager=True)
    assert sorted(heights) == [2, 7, 7, 7, 7]


def test_the_control_leaves_no_two_genes_together_even_if_blocks_differ(monkeypatch):
    monkeypatch.setattr(samples, "rows_per_chunk", lambda *_: 50)
    random = np.random.default_rng(0)
    shared = np.arange(400)[:, None] // 200 * 3 + random.normal(size=(400, 1))
    coords = {"sample": np.arange(400), "gene": GENES}
    values = xr.DataArray(shared + random.normal(0, 0.1, (400, 30)), coords)
    found = cross_products(values, GENES, shuffled=True)["correlation"].values
    assert np.abs(found - np.eye(30)).max() < 0.2


def test_the_steps_go_by_labels():
    expression = labelled(VALUES)
    expected = network_of(expression)[["score", "q", "sign"]].compute()
    padded = expression.reindex(
        gene=GENES[::-1], sample=["new", *expression["sample"].values[::-1]]
    )
    found = network_of(padded.transpose())[["score", "q", "sign"]]
    xr.testing.assert_allclose(found.compute().reindex_like(expected), expected)

    some = ["g28", "g04", "g09"]
    products = cross_products(expression.reindex(gene=[*GENES, "new"]), GENES[REGULATORS])
    cut = fit_targets(products.sel(regulator=some, target=["g07", "g04"]).transpose())["score"]
    direct = fit_targets(cross_products(expression, some, targets=["g04", "g07"]))["score"]
    xr.testing.assert_allclose(cut.compute().reindex_like(direct), direct, atol=1e-5)
    with pytest.raises(InputError, match="missing values"):
        cross_products(expression.where(expression < 7), some).compute()


@pytest.mark.usefixtures("small_blocks")
def test_a_lazily_derived_matrix_is_computed_once():
    calls = []
    blocks = da.from_array(VALUES, (10, -1)).map_blocks(lambda x: calls.append(1) or x, meta=VALUES)
    expression = labelled(blocks)
    network_of(
        expression - expression.mean("sample"), normalise=False, regress_depth=False
    ).compute()
    assert len(calls) == 6
    lazy = expression - expression.mean("sample")
    distnet.infer_grn(lazy, GENES[REGULATORS], shuffled_control=True, quiet=True)
    assert len(calls) == 2 * 6


def test_the_analysis_is_its_steps():
    result = distnet.infer_grn(
        labelled(COUNTS * 1.0), GENES[REGULATORS], prior=signed_prior(), compare="batch", quiet=True
    )
    expression = labelled(COUNTS * 1.0)
    products = cross_products(expression, GENES[REGULATORS], prior=signed_prior())
    network = fit_targets(products).assign(assess_edges(products)).compute()
    activity = regulator_activities(expression, signed_prior())
    for name, array in {
        **network,
        **compare_activities(activity, "batch"),
        "activity": activity,
    }.items():
        np.testing.assert_allclose(result[name], array, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("step", [cross_products, fit_targets])
def test_the_steps_defaults_are_those_of_the_analysis(step):
    parameters = inspect.signature(step).parameters
    shared = parameters.keys() & vars(GrnOptions()).keys() - {"sparsities"}
    assert {n: parameters[n].default for n in shared} == {n: getattr(GrnOptions, n) for n in shared}


def test_each_groups_network_is_that_of_its_samples_alone(tmp_path):
    table = pd.DataFrame({"site": [*["b", "a"] * 29, "tiny"]}, labelled(VALUES)["sample"][:59])
    options = {"regress_out": "age", "regulators": GENES[REGULATORS], "quiet": True, **FIT}
    result = distnet.infer_grn(
        labelled(VALUES, True),
        sample_table=table,
        split_by="site",
        output=tmp_path / "out",
        **options,
    )
    assert list(result["group"].values) == ["a", "b"]
    assert sum(result.attrs["findings"]["left_out"].values()) == 2
    alone = distnet.infer_grn(labelled(VALUES).isel(sample=slice(1, 58, 2)), **options)
    np.testing.assert_allclose(result["score"].sel(group="a"), alone["score"], atol=1e-5)
    edges = pd.read_csv(tmp_path / "out/edges.tsv", sep="\t")
    assert edges["group"].value_counts().to_dict() == {"a": 8 * 29, "b": 8 * 29}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regress_out": "donor"}, "no column called donor. They have batch, age"),
        ({"regress_out": "name"}, "takes 60 terms"),
        ({"regress_out": "dose"}, "1 samples have no value"),
        ({"split_by": "same"}, "same gives 1"),
        ({"split_by": "name"}, "No group of name"),
        ({"normalise": True}, "Negative values"),
    ],
)
def test_unusable_columns_are_refused(options, message):
    expression = labelled(VALUES - 1).assign_coords(
        name=("sample", AGE.astype(str)),
        dose=("sample", [np.nan, *AGE[1:]]),
        same=("sample", ["a"] * N),
    )
    with pytest.raises(InputError, match=message.replace("batch, age", ".*batch")):
        distnet.infer_grn(expression, GENES[REGULATORS], quiet=True, **options)
