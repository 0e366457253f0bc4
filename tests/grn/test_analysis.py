import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.metrics import average_precision_score

import distnet
from distnet import InputError
from distnet.grn import fitting, sums
from distnet.grn.samples import drawn_samples
from distnet.omics.network import pair_positions
from tests.oracles import grn as oracle

GENES = np.array([f"g{index:02d}" for index in range(30)], object)
REGULATORS = [1, 4, 5, 9, 14, 20, 21, 28]
SPARSITIES = (1, 2, 5)


@pytest.fixture(scope="module")
def values():
    random = np.random.default_rng(0)
    shared = random.normal(size=(41, 4)) @ random.normal(size=(4, 30))
    return (shared + random.normal(size=(41, 30))) * random.lognormal(size=30) + random.random(30)


@pytest.fixture(scope="module")
def prior():
    """(gene, regulator), with a self pair, a regulator of one target and one of none."""
    pairs = np.random.default_rng(1).random((30, 8)) < 0.3
    pairs[:, 6:] = False
    pairs[1, 0] = pairs[3, 6] = True
    return pairs


def infer(values, prior=None, regulators=REGULATORS, **options):
    names = {"sample": [f"s{index:03d}" for index in range(len(values))], "gene": GENES}
    expression = xr.Dataset({"expression": (("sample", "gene"), values)}, names)
    if prior is not None:
        gene, regulator = np.nonzero(prior)
        prior = pd.DataFrame({"regulator": GENES[REGULATORS][regulator], "target": GENES[gene]})
    defaults = {"sparsities": SPARSITIES, "iterations": 30, "precision": "float64"}
    settings = {name: value for name, value in (defaults | options).items() if value is not None}
    return distnet.infer_grn(
        expression, GENES[regulators], prior=prior, quiet=True, report=False, **settings
    )


@pytest.mark.parametrize(
    ("penalty", "start"), [("l0", "prior"), ("l1/2", "least-norm"), ("l1", "zero")]
)
def test_the_published_method_follows_its_equations(values, prior, penalty, start):
    a = values[:, REGULATORS]
    correlation = oracle.correlations(a, values)
    starts = {
        "prior": correlation * prior.T,
        "least-norm": np.linalg.pinv(a) @ values,
        "zero": 0 * correlation,
    }[start]
    itself = [REGULATORS.index(gene) if gene in REGULATORS else -1 for gene in range(30)]
    path = oracle.path(a, values, starts, SPARSITIES, penalty, itself, iterations=30)

    result = infer(values, prior, preset="published", penalty=penalty, start=start, at_k=2)
    np.testing.assert_allclose(result["score"], oracle.published_scores(path, SPARSITIES))
    np.testing.assert_allclose(result["coefficient"], np.average(path, 0, [1, 1, 3]), atol=1e-10)
    np.testing.assert_allclose(result["coefficient_at_k"], path[1], atol=1e-10)
    np.testing.assert_allclose(result["correlation"], correlation, atol=1e-12)
    errors = ((a @ path - values) ** 2).sum(axis=1) / (values**2).sum(axis=0)
    np.testing.assert_allclose(result["error"].isel(iteration=-1), errors.mean(axis=1))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("execution", "chunks", "penalty"),
    [("whole", None, "l0"), ("blocked", (7, 30), "l1/2"), ("blocked", (3, 11), "l1")],
)
def test_the_default_follows_its_equations_in_any_blocks(values, prior, execution, chunks, penalty):
    expected = oracle.default_scores(values, REGULATORS, prior, SPARSITIES, penalty, 30)
    matrix = da.from_array(values, chunks) if chunks else values
    result = infer(matrix, prior, execution=execution, penalty=penalty)
    np.testing.assert_allclose(result["score"], expected, atol=1e-10)
    np.testing.assert_allclose(result["q"], oracle.q_values(values, REGULATORS), rtol=1e-6)
    assert result["in_prior"].sum().compute() == prior.sum() - prior[REGULATORS, range(8)].sum()


def test_the_data_count_whatever_each_genes_units_even_in_single_precision(values):
    rescaled = values * np.logspace(-3, 3, 30) + 1e5
    expected = infer(values)["score"]
    np.testing.assert_allclose(
        infer(rescaled, precision=None, normalise=False)["score"], expected, atol=1e-4
    )


def test_a_targets_scores_do_not_depend_on_the_other_targets(values, prior):
    some = infer(values, prior, targets=["g04", "g07", "absent"])
    expected = infer(values, prior)["score"].sel(target=["g04", "g07"])
    np.testing.assert_allclose(some["score"], expected, atol=1e-12)
    assert "Left out 1 targets without expression." in some.attrs["notes"]


@pytest.mark.parametrize("preset", ["default", "published"])
@pytest.mark.parametrize("dust", [np.float32(1e-42), 1e-42, 1e-170, 5e-324])
def test_one_tiny_value_in_a_silent_gene_spoils_nothing(values, prior, preset, dust):
    dusty = values.astype(np.asarray(dust).dtype)
    dusty[:, [4, 7]] = 0
    dusty[3, 4] = dusty[5, 7] = dust
    result = infer(dusty, prior, preset=preset, precision=None).compute()
    has_activity = result["measured_targets"] >= 5
    assert all(np.isfinite(a).all() for a in result.drop_vars("activity").values())
    assert (np.isfinite(result["activity"]) == has_activity).all()
    assert result["score"].max() > 0


def test_fits_stop_once_they_have_settled_unless_iterations_are_given(values):
    largest = np.linalg.norm(oracle.standardised(values[:, REGULATORS]), 2) ** 2
    settled = infer(values, iterations=None, tolerance=0)
    assert (settled["iterations"] == np.ceil(5 * largest)).all()
    given = infer(values, iterations=int(np.ceil(5 * largest)), tolerance=0)
    xr.testing.assert_equal(settled["score"], given["score"])
    assert (infer(values, iterations=200, tolerance=0)["iterations"] == 200).all()


def test_constant_genes_have_no_edges(values):
    flat = values.copy()
    flat[:, [4, 7]] = 0.1, 0
    result = infer(flat, bootstraps=2, bootstrap_k=7)
    for name in ("score", "frequency"):
        assert not result[name].sel(regulator="g04").any()
        assert not result[name].sel(target=["g04", "g07"]).any()
    assert np.isfinite(result["error"]).all()
    assert result.attrs["findings"]["constant_targets"] == 2


@pytest.mark.usefixtures("small_blocks")
def test_a_bootstrap_is_a_fit_to_rows_drawn_with_replacement(values):
    selections = []
    for number in range(2):
        drawn = values[drawn_samples(len(values), seed=3, bootstrap=number)]
        assert len(np.unique(drawn, axis=0)) < len(drawn) == len(values)
        selections.append(infer(drawn, sparsities=2)["coefficient"].values != 0)
    result = infer(values, bootstraps=2, bootstrap_k=2, seed=3)
    assert not np.array_equal(*selections)
    np.testing.assert_array_equal(result["frequency"], np.mean(selections, axis=0))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(("module", "name"), [(sums, "multiply_strand"), (fitting, "score_block")])
def test_an_interrupted_job_resumes_to_the_same_result(
    values, prior, tmp_path, monkeypatch, module, name
):
    task, calls, last = getattr(module, name), [], None

    def counted(*arguments):
        calls.append(name)
        if len(calls) == last:
            raise OSError("interrupted")
        return task(*arguments)

    monkeypatch.setattr(module, name, counted)
    expected, total = infer(values, prior, threads=1), len(calls)
    last = 2 * total
    with pytest.raises(OSError, match="interrupted"):
        infer(values, prior, output=tmp_path / "out", threads=1)
    xr.testing.assert_equal(infer(values, prior, output=tmp_path / "out"), expected)
    assert 0 < len(calls) - last <= total / 2


@pytest.mark.slow
def test_worker_processes_give_the_result_of_threads(values, prior):
    options = {"bootstraps": 1, "shuffled_control": True, "precision": None}
    xr.testing.assert_equal(
        infer(values, prior, workers=2, **options), infer(values, prior, **options)
    )


def test_the_presets_sparsities_end_below_the_number_of_regulators(values):
    result = infer(values, preset="published", sparsities=None)
    assert result["sparsity"].values.tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert result.attrs["parameters"]["start"] == "zero"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sparsities": "1-8"}, "below the number of regulators.* 8"),
        ({"at_k": 8}, "at_k asks for 8"),
        ({"start": "prior"}, "Give --prior"),
        ({"regulators": [1]}, "at least two"),
        ({"targets": ["SOX2"]}, "no genes in common"),
    ],
)
def test_impossible_requests_are_refused(values, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        infer(values, output=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_unusable_data_is_refused(values):
    with pytest.raises(InputError, match="at least 3 samples"):
        infer(values[:2])
    with pytest.raises(InputError, match="No regulator's expression varies"):
        infer(np.full_like(values, 0.1))
    with pytest.raises(InputError, match="far too large"):
        infer(values * 1e40, normalise=False)
    with pytest.raises(InputError, match="vanishingly small"):
        infer(values * np.where(np.isin(range(30), REGULATORS), 1e-42, 1), preset="published")
    with pytest.raises(InputError, match="No pair of the prior"):
        infer(values, np.arange(30)[:, None] == REGULATORS)


@pytest.mark.parametrize("density", [1, 0.2])
def test_a_planted_network_is_found_and_the_shuffled_control_finds_nothing(density):
    planted = distnet.simulate_expression(samples=1000, genes=230, regulators=30, density=density)
    truth = np.zeros((30, 200))
    truth[pair_positions(planted.truth)] = planted.truth["weight"]
    result = distnet.infer_grn(
        planted.expression, planted.regulators, shuffled_control=True, quiet=True
    ).sel(target=planted.truth["target"].values)
    is_edge = truth != 0
    assert average_precision_score(is_edge.ravel(), result["score"].values.ravel()) > 0.8
    assert average_precision_score(is_edge.ravel(), result["shuffled_score"].values.ravel()) < 0.13
    assert np.mean(np.sign(result["coefficient"].values[is_edge]) == np.sign(truth[is_edge])) > 0.97


@pytest.mark.parametrize("is_expressed", [True, False])
def test_the_prior_gives_way_where_expression_is_a_good_guide(is_expressed):
    planted = distnet.simulate_expression(genes=620, regulators=20, prior_precision=0.5)
    table = planted.expression["expression"].to_pandas()
    if not is_expressed:
        table.loc[:, "TF01":] = table.loc[:, "TF01":].to_numpy()[::-1]
    result = distnet.infer_grn(table, planted.regulators, prior=planted.prior, quiet=True)
    assert (result.attrs["findings"]["prior_weight"] < 0.3) == is_expressed
    metrics = distnet.evaluate_grn(
        {"default": result}, planted.truth, targets=planted.truth["target"], bootstraps=0
    ).attrs["findings"]["metrics"]
    aupr = {model: values["aupr"] for model, values in metrics.items()}
    assert max(aupr, key=aupr.get) == "default"


def test_a_noisy_prior_improves_on_the_weak_correlations_of_single_cells():
    planted = distnet.simulate_expression(samples=2000, genes=260, regulators=60, density=0.1)
    models = {
        name: distnet.infer_grn(planted.expression, planted.regulators, prior=prior, quiet=True)
        for name, prior in {"with": planted.prior, "without": None}.items()
    }
    metrics = distnet.evaluate_grn(
        models, planted.truth, targets=planted.truth["target"], bootstraps=0
    ).attrs["findings"]["metrics"]
    assert metrics["with"]["aupr"] > metrics["without"]["aupr"]


def test_the_shuffled_control_keeps_what_is_owed_to_the_prior():
    planted = distnet.simulate_expression(genes=1500, regulators=20)
    result = distnet.infer_grn(
        planted.expression, planted.regulators, prior=planted.prior, shuffled_control=True
    )
    means = result["shuffled_score"].to_series().groupby(result["in_prior"].to_series()).mean()
    assert means[True] - means[False] > 0.9 * result.findings["prior_weight"] > 0


def test_a_random_prior_is_left_out_and_the_user_told(data_dir):
    folder = data_dir / "grn/bsubtilis"
    expression = distnet.read_expression(folder / "expression.tsv.gz", genes_in="rows")
    options = {"regulators": folder / "regulators.txt", "targets": expression["gene"][:50]}
    options |= {"expression": expression, "quiet": True}
    real = pd.read_csv(folder / "prior_noisy.tsv", sep="\t")
    genes = np.random.default_rng(0).choice(expression["gene"].values, len(real))
    without, trusted, random, forced = (
        distnet.infer_grn(**options, **own)
        for own in (
            {},
            {"prior": real},
            {"prior": real.assign(target=genes)},
            {"prior": real.assign(target=genes), "prior_trust": 1},
        )
    )
    np.testing.assert_allclose(random["score"], without["score"], atol=1e-5)
    assert trusted.findings["prior_weight"] == forced.findings["prior_weight"] == 0.3
    for result in (trusted, random, forced):
        assert any("do not support the prior" in n for n in result.notes) == (result is random)


def test_true_regulons_under_wrong_names_do_no_harm(data_dir):
    folder = data_dir / "grn/bsubtilis"
    expression = distnet.read_expression(folder / "expression.tsv.gz", genes_in="rows")
    given = {"regulators": folder / "regulators.txt", "targets": folder / "scored_targets.txt"}
    real = pd.read_csv(folder / "prior_noisy.tsv", sep="\t")
    names = real["regulator"].unique()
    others = dict(zip(names, np.random.default_rng(0).permutation(names), strict=True))
    priors = {"none": None, "wrong": real.assign(regulator=real["regulator"].map(others))}
    models = {
        name: distnet.infer_grn(expression, **given, prior=prior, quiet=True)
        for name, prior in priors.items()
    }
    found = distnet.evaluate_grn(models, folder / "gold.tsv", bootstraps=0, quiet=True)
    none, wrong = found["aupr"].sel(subset="all", model=list(models)).values
    assert wrong > 0.9 * none
    assert any("hardly support the prior" in note for note in models["wrong"].notes)


def test_a_few_samples_get_one_sparse_fit_unless_more_are_asked_for(values):
    assert infer(values[:11], sparsities=None)["sparsity"].values.tolist() == [1]
    assert infer(values[:11])["sparsity"].values.tolist() == [1, 2, 5]
