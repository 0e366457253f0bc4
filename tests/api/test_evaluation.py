import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from typer.testing import CliRunner

import distnet
from distnet.cli.app import app
from distnet.grn.evaluation import scoring
from tests.oracles import evaluation as oracle

GENES = np.array([f"g{i:02}" for i in range(40)], dtype=object)
REGULATORS = GENES[:6]


def pairs_of(matrix, **columns):
    """An edge list of a mask (target, regulator)."""
    rows, regulators = matrix.nonzero()
    columns = {name: values[matrix] for name, values in columns.items()}
    return pd.DataFrame({"regulator": REGULATORS[regulators], "target": GENES[rows], **columns})


def labelled(matrix):
    return xr.DataArray(matrix, {"target": GENES, "regulator": REGULATORS})


@pytest.fixture(scope="module")
def case():
    """Matrices (target, regulator). The last regulator's one gold edge is with itself."""
    random = np.random.default_rng(0)
    truth = random.random((40, 6)) < 0.25
    truth[:6] = False  # rounding decides between the correlations of a with b and of b with a
    truth[:, 5] = REGULATORS[5] == GENES
    is_candidate = GENES[:, None] != REGULATORS
    is_candidate[:, 5] = False
    expression = random.normal(size=(30, 40))
    weight = (random.normal(size=(40, 6)) + 2 * truth).round(1)
    return {
        "truth": truth,
        "is_candidate": is_candidate,
        "dense": random.random((40, 6)) + 0.4 * truth,
        "weight": weight * (random.random((40, 6)) < 0.6),
        "prior": random.random((40, 6)) < 0.2 + 0.4 * truth,
        "expression": pd.DataFrame(expression, [f"s{i}" for i in range(30)], GENES),
        "correlation": abs(np.corrcoef(expression.T)[:, :6]),
    }


def evaluate(case, **options):
    models = {
        "dense": labelled(case["dense"]),
        "=list": pairs_of(case["weight"] != 0, weight=case["weight"]),
    }
    given = {"prior": pairs_of(case["prior"]), "expression": case["expression"], "quiet": True}
    given |= {"known_regulators": ["g00", "g01", "other"], "busiest": 3, "edges_per_target": 2}
    return distnet.evaluate_grn(models, pairs_of(case["truth"]), bootstraps=70, **given | options)


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    return tmp_path_factory.mktemp("evaluation")


@pytest.fixture(scope="module")
def result(case, output):
    return evaluate(case, output=output, report=False).compute()


def test_models_baselines_subsets_and_bootstraps_match_scikit_learn(case, result):
    prior, candidates = case["prior"], case["is_candidate"]
    scores = {
        "dense": case["dense"],
        "=list": abs(case["weight"]),
        "prior then correlation": 2 * prior + case["correlation"],
        "prior and degree": prior + prior.mean(0) / 2,
        "prior and both degrees": 1000 * prior + np.outer(1 + prior.sum(1), 1 + prior.sum(0)),
        "prior alone": prior * 1.0,
        "correlation alone": case["correlation"],
        "target's variance": np.tile(case["expression"].var(), (6, 1)).T,
        "chance": np.zeros((40, 6)),
    }
    assert list(result["model"].values) == list(scores)
    regulators, targets = scoring.draw_genes((5, 40), 0, 69)
    draws = targets, regulators
    for subset, mask in zip(scoring.SUBSETS, [True, prior, ~prior], strict=True):
        for name, score in scores.items():
            found, kept = result.sel(subset=subset, model=name), candidates & mask
            expected = oracle.metrics(case["truth"][kept], score[kept])
            np.testing.assert_allclose(found["value"], expected, atol=1e-12)
            expected = oracle.resampled_metrics(case["truth"], score, kept, draws)
            np.testing.assert_allclose(found["resampled"][:, 69], expected, atol=1e-12)


def test_each_regulator_has_its_own_metrics(case, result, output):
    table = pd.read_csv(output / "metrics_by_regulator.tsv", sep="\t")
    table = table.set_index(["model", "regulator"]).loc["dense"]
    for column, name in enumerate(result["regulator"].values):
        kept = case["is_candidate"][:, column]
        truth, score = case["truth"][kept, column], case["dense"][kept, column]
        expected = [*oracle.metrics(truth, score), len(truth), truth.sum()]
        np.testing.assert_allclose(table.loc[name], expected, rtol=1e-5)


def test_success_on_one_regulator_is_no_clear_win():
    """Resampling the targets alone would find this difference clear."""
    random = np.random.default_rng(0)
    truth = random.random((400, 12)) < 0.1
    names = {"target": [f"t{i}" for i in range(400)], "regulator": [f"r{i}" for i in range(12)]}
    scores = random.random((2, *truth.shape))
    scores[0, :, 0] += truth[:, 0]
    models = {"lucky": xr.DataArray(scores[0], names), "noise": xr.DataArray(scores[1], names)}
    gold = xr.DataArray(truth, names).to_series().loc[lambda s: s].index.to_frame(index=False)
    found = distnet.evaluate_grn(models, gold, bootstraps=200, quiet=True)
    pair = found.sel(subset="all", metric="aupr", model="lucky", versus="noise")
    assert pair["difference"] > 0.08
    assert pair["difference_low"] < 0
    assert np.isnan(pair["wilcoxon_p"])


def test_what_is_not_scored_is_accounted_for(case, result):
    accounts = result.attrs["inputs"]
    assert accounts["model_1"]["left_out"] == {"regulators that are not scored": 1}
    n_dropped = (case["prior"] & ~case["is_candidate"]).sum()
    assert accounts["prior"]["left_out"]["pairs that are not scored"] == n_dropped
    model = xr.Dataset({"score": labelled(case["dense"]), "in_prior": labelled(case["prior"])})
    own = distnet.evaluate_grn(model, pairs_of(case["truth"]), bootstraps=0, quiet=True)
    assert (
        own.attrs["inputs"]["model_1"]["left_out"]["prior pairs that are not scored"] == n_dropped
    )
    degrees = ["prior and degree", "prior and both degrees"]
    xr.testing.assert_equal(*(r["value"].sel(model=degrees) for r in (own, result)))


def test_listed_negatives_define_the_pairs(case):
    listed = np.random.default_rng(1).random((40, 6)) < 0.5
    gold = pairs_of(listed, label=case["truth"] * 1)
    model, options = labelled(case["dense"]), {"bootstraps": 0, "quiet": True}
    found = distnet.evaluate_grn(model, gold, **options)
    kept = listed & (GENES[:, None] != REGULATORS)
    expected = oracle.metrics(case["truth"][kept], case["dense"][kept])
    np.testing.assert_allclose(found["value"][0, 0], expected)
    assert f"the {kept.sum()} pairs that the gold standard lists" in found.attrs["notes"][1]
    assert distnet.evaluate_grn(model, gold, all_pairs=True, **options)["pairs"] == 195


@pytest.mark.parametrize(
    ("column", "turn"), [("zscore", abs), ("p_value", lambda w: 0.1 ** abs(w))]
)
def test_a_ranking_is_used_whatever_its_column_is_called(case, result, column, turn):
    edges = pairs_of(case["weight"] != 0, **{column: turn(case["weight"])})
    found = distnet.evaluate_grn(
        edges, pairs_of(case["truth"]), targets=list(GENES), bootstraps=0, quiet=True
    )
    np.testing.assert_allclose(found["value"][0, 0], result["value"].sel(model="=list")[0])


def test_intervals_and_tests_come_from_paired_differences(result):
    chosen = result.sel(subset="all", metric="aupr")
    dense, chance = (chosen["resampled"].sel(model=name).values for name in ("dense", "chance"))
    pair = chosen.sel(model="dense", versus="chance")
    found = [pair[name] for name in ("low", "high", "difference_low", "difference_high")]
    expected = [*np.percentile(dense, [2.5, 97.5]), *np.percentile(dense - chance, [2.5, 97.5])]
    np.testing.assert_allclose(found, expected)
    np.testing.assert_allclose(pair["wilcoxon_p"], stats.wilcoxon(dense, chance).pvalue)
    assert chosen["difference_high"].sel(model="chance", versus="dense") == -pair["difference_low"]
    alike = result.sel(subset="inside the prior", model="prior alone", versus="chance")
    assert (alike["wilcoxon_p"] == 1).all()


def test_the_busiest_regulators_are_tested_against_the_known(case, result):
    for name, score in (("dense", case["dense"]), ("=list", abs(case["weight"]))):
        score = score * (GENES[:, None] != REGULATORS)
        counts = ((score > 0) & (score >= np.sort(score)[:, [-2]])).sum(axis=0)
        is_busy = counts > np.sort(counts)[-4]
        table = pd.crosstab(is_busy, np.arange(6) < 2)
        test = result.sel(tested_model=name)
        assert (test["busiest"], test["known_busiest"]) == (is_busy.sum(), is_busy[:2].sum())
        expected = stats.fisher_exact(table, alternative="greater").pvalue
        np.testing.assert_allclose(test["hypergeometric_p"], expected)


def test_tables_and_notes_state_the_candidates_and_what_was_assumed(case, result, output):
    metrics = pd.read_csv(output / "metrics.tsv", sep="\t")
    assert list(metrics.columns[:3]) == ["model", "auroc", "aupr"]
    assert list(metrics["model"][:2]) == ["dense", "'=list"]
    np.testing.assert_allclose(
        metrics["aupr_high"], result["high"].sel(subset="all", metric="aupr")
    )
    assert len(pd.read_csv(output / "metrics_by_prior.tsv", sep="\t")) == 2 * 9
    assert len(pd.read_csv(output / "differences.tsv", sep="\t")) == 3 * (8 + 7) * 5
    assert len(pd.read_csv(output / "known_regulators.tsv", sep="\t")) == 2
    summary = json.loads((output / "summary.json").read_text())
    assert summary["findings"]["chance"] == case["truth"][case["is_candidate"]].mean()
    notes = "\n".join(summary["notes"])
    for phrase in ("195 pairs: 5 regulators that have gold edges × 40", "negative weights"):
        assert phrase in notes


def test_bootstraps_depend_on_the_seed_and_not_on_how_they_are_shared_out(
    case, result, monkeypatch
):
    monkeypatch.setattr(scoring, "BATCHES_PER_TASK", 1)
    xr.testing.assert_equal(evaluate(case, threads=1)["resampled"], result["resampled"])
    assert not evaluate(case, seed=1)["resampled"].equals(result["resampled"])


@pytest.mark.slow
def test_a_client_gives_the_same_result(case, result, scheduler):
    xr.testing.assert_equal(evaluate(case), result)


@pytest.mark.slow
def test_worker_processes_give_the_same_result(case, result):
    xr.testing.assert_equal(evaluate(case, workers=2), result)


GOLD = pd.DataFrame([("A", "x"), ("A", "y"), ("B", "z")], columns=["regulator", "target"])
PREDICTED = pd.DataFrame([("A", "x"), ("C", "w")], columns=["regulator", "target"])
MATRIX = xr.DataArray([[1.0, np.nan], [0, 2]], {"regulator": ["A", "C"], "target": ["x", "w"]})


@pytest.mark.parametrize(
    ("model", "options", "regulators", "targets", "auroc"),
    [
        (PREDICTED, {}, "AB", "wxyz", 2 / 3),
        (PREDICTED, {"all_regulators": True}, "ABC", "wxyz", (8.5 + 4 + 4) / 27),
        (PREDICTED, {"targets": ["x", "v"], "regulators": ["A", "C"]}, "A", "vx", 1),
        (MATRIX, {}, "A", "wx", 1),
        (MATRIX, {"targets": list("wxy")}, "A", "wxy", 0.75),
    ],
    ids=["edge list", "all regulators", "listed", "result", "result short of a target"],
)
def test_which_pairs_are_candidates(model, options, regulators, targets, auroc):
    found = distnet.evaluate_grn(model, GOLD, bootstraps=0, quiet=True, **options)
    assert "".join(found["regulator"].values) == regulators
    assert "".join(found["target"].values) == targets
    assert found.attrs["findings"]["metrics"]["model 1"]["auroc"] == pytest.approx(auroc)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (PREDICTED.assign(regulator=["a", "c"]), {}, "letter case"),
        (PREDICTED, {"targets": ["1017", "1018"]}, "listed targets.* no genes in common"),
        (PREDICTED, {"prior": GOLD.assign(target=["X", "Y", "Z"])}, "targets of the prior"),
        (PREDICTED, {"known_regulators": ["Sox2"]}, "known regulators"),
        (PREDICTED, {"targets": ["z"], "regulators": ["A"]}, "0 of the 1 candidate pairs"),
        (PREDICTED, {"targets": ["x"], "regulators": ["A"]}, "both true and false"),
        (MATRIX.rename(target="gene"), {}, "dimensions regulator and target"),
        (MATRIX.expand_dims(group=["a"]), {}, "network for each group"),
        (PREDICTED.assign(a=[0.5, 0.2], b=[0.1, 0.7]), {}, "several columns"),
        ({"chance": PREDICTED}, {}, "name of a baseline"),
        (["a.tsv", "a.tsv"], {}, "given twice"),
        ([], {}, "nothing to evaluate"),
    ],
)
def test_mistakes_are_explained_and_leave_nothing(model, options, message, tmp_path):
    with pytest.raises(distnet.InputError, match=message):
        distnet.evaluate_grn(model, GOLD, output=tmp_path, quiet=True, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "names"),
    [([], ["a/edges.tsv", "b/edges.tsv"]), (["--name", "old", "--name", "new"], ["old", "new"])],
)
def test_the_command_tells_models_apart(tmp_path, monkeypatch, flags, names):
    monkeypatch.chdir(tmp_path)
    for folder, edges in (("a", PREDICTED), ("b", GOLD)):
        (tmp_path / folder).mkdir()
        edges.to_csv(tmp_path / folder / "edges.tsv", index=False)
    line = "evaluate a/edges.tsv b/edges.tsv --gold b/edges.tsv --bootstraps 20 --no-report -o out"
    run = CliRunner().invoke(app, [*line.split(), *flags], catch_exceptions=False)
    assert f"The best of 2 models, {names[1]}, is better than chance" in run.stderr
    assert list(pd.read_csv("out/metrics.tsv", sep="\t")["model"]) == [*names, "chance"]


@pytest.mark.slow
def test_the_published_method_and_its_baselines_on_mouse_stem_cells(data_dir):
    folder = data_dir / "grn/mesc"
    files = {"targets": folder / "scored_targets.txt", "prior": folder / "prior.tsv"}
    expression = distnet.read_expression(folder / "expression.tsv.gz", genes_in="rows")
    sparsities = "1-10,12,15,20,25,30,40,50,70,100"
    options = {"preset": "published", "sparsities": sparsities, "quiet": True, **files}
    models = {
        penalty: distnet.infer_grn(
            expression, folder / "regulators.txt", penalty=penalty, **options
        )
        for penalty in ("l0", "l1")
    }
    found = distnet.evaluate_grn(models, folder / "gold.tsv", bootstraps=100, quiet=True)
    expected = {
        "l0": (0.730, 0.165),
        "l1": (0.679, 0.134),
        "prior then correlation": (0.752, 0.197),
        "prior alone": (0.736, 0.166),
        "chance": (0.5, 0.084),
    }
    values = found["value"].sel(subset="all", model=list(expected), metric=["auroc", "aupr"])
    np.testing.assert_allclose(values, list(expected.values()), atol=0.001)
    assert found["difference_low"].sel(subset="all", model="l0", versus="l1", metric="auroc") > 0
    inside = found.sel(subset="inside the prior", model="l0", metric="auroc")
    assert inside["low"] < 0.5 < inside["high"]


def test_genie3_gets_its_published_score_in_dream5(data_dir):
    folder = data_dir / "grn_more/ecoli"
    files = folder / "submitted_genie3.tsv.xz", folder / "gold_dream5.tsv.xz"
    found = distnet.evaluate_grn({"GENIE3": files[0]}, files[1], bootstraps=0, quiet=True)
    metrics = found.attrs["findings"]["metrics"]["GENIE3"]
    assert found.attrs["findings"]["pairs"] == 152_280
    assert (metrics["aupr"], metrics["auroc"]) == pytest.approx((0.093, 0.617), abs=0.001)


@pytest.mark.parametrize(("cells", "expected"), [("mDC", 0.107), ("hESC", 0.359)])
def test_a_ranking_without_expression_does_not_beat_the_baselines(data_dir, cells, expected):
    folder = data_dir / "grn_more" / cells
    genes = pd.read_csv(folder / "expression.tsv.xz", sep="\t", usecols=[0]).iloc[:, 0]
    prior = pd.read_csv(folder / "prior.tsv", sep="\t")
    has_pair = pd.crosstab(prior.iloc[:, 0], prior.iloc[:, 1]).reindex(
        index=(folder / "regulators.txt").read_text().split(), columns=genes, fill_value=0
    )
    blind = xr.DataArray(has_pair.add(has_pair.mean(axis=1), axis=0), dims=("regulator", "target"))
    found = distnet.evaluate_grn(
        blind, folder / "gold_chip.tsv", prior=prior, bootstraps=50, quiet=True
    )
    assert "not clearly better or worse than the best baseline (prior and degree)" in found.notes[0]
    assert found.findings["metrics"]["prior and degree"]["aupr"] == pytest.approx(
        expected, abs=0.001
    )


def test_the_metrics_have_the_same_names_in_the_table_and_the_result(result, output):
    table = pd.read_csv(output / "metrics.tsv", sep="\t").drop(columns="model")
    variables = result[list(table)].sel(subset="all", drop=True).to_dataframe()
    np.testing.assert_allclose(table.astype(float), variables[list(table)].astype(float))


def test_the_finding_shows_small_areas_and_a_clear_difference_in_auroc():
    genes = [f"g{i}" for i in range(2000)]
    gold = pd.DataFrame({"regulator": REGULATORS.repeat(4), "target": genes[:24]})
    scores = xr.DataArray(np.ones((2000, 6)), {"target": genes, "regulator": REGULATORS})
    scores[:24] = 0
    finding = distnet.evaluate_grn({"last": scores}, gold, bootstraps=50, quiet=True).attrs[
        "notes"
    ][0]
    assert "AUPR 0.0020 against 0.0020" in finding
    assert finding.endswith("against 0.500, which is clearly worse.")
