import inspect

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

import distnet
from distnet import InputError
from distnet.cli.app import app
from distnet.compute import allocation
from distnet.omics import mutations as mutation_blocks
from distnet.omics.network import edge_positions
from distnet.store import address
from distnet.store.writing import write_store
from distnet.subtypes.mixture import runs
from distnet.subtypes.netnmf import influence, inversion, preparation, schedules
from distnet.subtypes.stratify_options import NetnmfOptions, StratifyOptions
from distnet.subtypes.streams import Stream
from tests.oracles import subtypes as oracle

DESIGN = {"patients": 120, "subtypes": 3, "genes": 240, "drivers": 8}
QUICK = {"runs": 12, "quiet": True, "report": False}
EQUAL = {"weights": "equal", "max_iterations": 60}
SHUFFLES = {"shuffles": 5, "shuffle_runs": 8}


@pytest.fixture(scope="module")
def cohort():
    return distnet.simulate_mutations(**DESIGN)


@pytest.fixture(scope="module")
def table(cohort):
    return cohort.mutations["mutated"].to_pandas()


@pytest.fixture(scope="module", params=[{}, EQUAL], ids=["mixture", "equal"])
def method(request):
    return request.param


@pytest.fixture(scope="module")
def equal(cohort):
    return stratify(cohort, **EQUAL)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, method):
    return tmp_path_factory.mktemp("subtypes") / "model"


@pytest.fixture(scope="module")
def result(cohort, folder, method):
    return stratify(cohort, output=folder, **method)


def as_mutations(table):
    return xr.Dataset(
        {"mutated": (("patient", "gene"), table.values)},
        {"patient": table.index.values, "gene": table.columns.values},
    )


def stratify(cohort, k=3, table=None, **options):
    mutations = cohort.mutations if table is None else as_mutations(table)
    return distnet.stratify(mutations, cohort.network, k, **QUICK | options)


def recovery(result, cohort):
    return adjusted_rand_score(result["subtype"].values, cohort.groups["group"].values)


def read(path):
    return pd.read_csv(path, sep="\t")


def test_finds_the_planted_subtypes_and_numbers_them_by_size(result, cohort, folder):
    assert recovery(result, cohort) > 0.95
    written = read(folder / "subtypes.tsv")
    assert list(written.columns[:3]) == ["patient", "subtype", "confidence"]
    assert written["subtype"].value_counts().index.tolist() == [1, 2, 3]
    assert written["confidence"].between(0.3, 1).all()


def test_exports_the_consensus_matrix(cohort, tmp_path):
    result = stratify(cohort, output=tmp_path, consensus_matrix=True, **EQUAL)
    expected = oracle.consensus_matrix(result["run_label"].values[0])
    written = read(tmp_path / "consensus.tsv").set_index("patient")
    np.testing.assert_allclose(written, expected, atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"alpha": 0.4, "symmetric": True, "neighbours": 4, "regularisation": 20},
        {"smoothing": False, "normalisation": False, "regularisation": 0},
    ],
)
def test_a_run_is_the_oracles(cohort, table, options):
    everyone = {"patient_share": 1, "gene_share": 1, "burden_threshold": 0, "runs": 1}
    everyone["max_iterations"] = 60
    found = stratify(cohort, preset="published", precision="float64", **everyone, **options)
    network = cohort.network
    adjacency = oracle.adjacency_matrix(240, *edge_positions(network))
    profiles = table.values.astype(float)
    if options.get("smoothing", True):
        kernel = oracle.smoothing_kernel(
            adjacency, options.get("alpha", 0.7), "symmetric" in options
        )
        profiles = oracle.quantile_normalise(profiles @ kernel)
    joined = oracle.influence_graph(adjacency, options.get("neighbours", 11))
    start = Stream.START.generator(0, 0, 3).random((120, 3)).T
    basis, loadings, *_ = oracle.netnmf(
        profiles.T,
        np.diag(joined.sum(axis=1)) - joined,
        oracle.start_basis(profiles.T, start),
        start,
        options.get("regularisation", 200),
        maxiter=60,
    )
    np.testing.assert_allclose(found["basis"].values[0, 0], basis.T, atol=1e-6)
    np.testing.assert_array_equal(found["run_label"].values[0, 0], loadings.argmax(axis=0))


@pytest.mark.parametrize("given", [EQUAL, {"preset": "published"}])
def test_blocked_agrees_with_whole(cohort, monkeypatch, given):
    monkeypatch.setattr(schedules, "rows_per_chunk", lambda *_: 40)
    options = given | {"runs": 2, "max_iterations": 8, "precision": "float64", "shuffles": 0}
    whole, blocked = (stratify(cohort, execution=e, **options) for e in ("whole", "blocked"))
    np.testing.assert_allclose(blocked["basis"], whole["basis"], atol=1e-12)
    np.testing.assert_allclose(blocked["residual"], whole["residual"], rtol=1e-6)
    np.testing.assert_array_equal(blocked["run_label"], whole["run_label"])
    assert blocked.attrs["findings"]["execution"] == "blocked"


def test_threads_blocks_order_and_other_k_change_nothing(
    result, cohort, table, method, monkeypatch
):
    monkeypatch.setattr(mutation_blocks, "MAX_BLOCK_PATIENTS", 50)
    given = method and method | {"shuffles": 0}
    again = distnet.at_k(stratify(cohort, [2, 3], table.iloc[::-1, ::-1], threads=1, **given), 3)
    for name in ("basis" if method else "mixture_frequency", "subtype", "confidence"):
        np.testing.assert_array_equal(again[name], result[name])


@pytest.mark.slow
@pytest.mark.parametrize("execution", ["whole", "blocked"])
def test_worker_processes_give_the_same_result(cohort, execution, method):
    options = {"execution": execution, "runs": 2}
    options |= method and method | {"max_iterations": 10, "shuffles": 3}
    here, there = stratify(cohort, **options), stratify(cohort, workers=2, **options)
    xr.testing.assert_equal(there, here)


@pytest.mark.slow
def test_assign_on_a_worker_process(result, cohort, folder):
    assigned = distnet.assign_subtypes(cohort.mutations, folder, workers=1, quiet=True)
    np.testing.assert_array_equal(assigned["confidence"], result["confidence"])


def test_an_interrupted_job_resumes(result, cohort, tmp_path, method, monkeypatch):
    module, name = (schedules, "fit_batch") if method else (runs, "_grow")
    fit_batch, fitted = getattr(module, name), []

    def failing_once(batch, *shared):
        fitted.append(str(batch))
        if len(fitted) == 2:
            raise OSError("lost")
        return fit_batch(batch, *shared)

    monkeypatch.setattr(module, name, failing_once)
    with pytest.raises(OSError, match="lost"):
        stratify(cohort, output=tmp_path, threads=1, **method)
    xr.testing.assert_equal(stratify(cohort, output=tmp_path, **method), result)
    assert fitted.count(fitted[0]) == 1


def test_capped_runs_label_everyone(method):
    large = distnet.simulate_mutations(**DESIGN | {"patients": 700})
    found = stratify(large, max_patients=50 if method else 500, **method)
    assert int(found["fitted"].sum()) == 500
    assert recovery(found, large) > 0.95


@pytest.mark.parametrize("preset", ["default", "published"])
def test_nobody_vanishes(cohort, table, tmp_path, preset):
    table = table.assign(ELSEWHERE=np.uint8(0))
    table.iloc[:3] = 0
    table.iloc[1, -1] = table.iloc[2, 0] = 1
    stratify(cohort, table=table, output=tmp_path, preset=preset)
    written = read(tmp_path / "subtypes.tsv").astype({"reason": object}).fillna({"reason": ""})
    reasons = ["no mutated gene", "no mutated gene is in the network"]
    reasons += ["too few mutated genes to be fitted"]
    assert written["patient"].tolist() == table.index.tolist()
    assert written["reason"][:3].tolist() == (reasons if preset == "published" else [""] * 3)
    assert (written["subtype"].isna() == (written["reason"] != "")).all()
    assert (written["subtype"].isna() == written["confidence"].isna()).all()


def test_the_burden_threshold_gives_way():
    few = distnet.simulate_mutations(**DESIGN | {"drivers": 2.5, "passengers": 0.5})
    found = stratify(few, **EQUAL)
    assert found.attrs["findings"]["burden_threshold"] < 6
    assert found["fitted"].values.mean() >= 0.5
    assert recovery(found, few) > 0.8
    assert any("Few patients have more than 10" in note for note in found.attrs["notes"])


def test_runs_with_too_few_patients_give_no_labels(cohort, table):
    threshold = int(np.sort(table.sum(axis=1))[-5] * 0.9)
    found = stratify(cohort, burden_threshold=threshold, min_fitted_share=0, **EQUAL)
    is_empty = found["iterations"].values[0] == 0
    assert 0 < is_empty.sum() < 12
    assert ((found["run_label"].values[0] == -1).all(axis=1) == is_empty).all()


def test_recommends_the_planted_k(cohort, tmp_path, method):
    found = stratify(cohort, "2-4", output=tmp_path, **method and method | SHUFFLES)
    assert read(tmp_path / "stability.tsv").query("recommended")["k"].tolist() == [3]
    assert read(tmp_path / "subtypes_by_k.tsv")["k3"].tolist() == found["subtype"].values.tolist()
    assert found.attrs["findings"]["structured"]
    other = distnet.assign_subtypes(cohort.mutations, found, k=2, quiet=True)
    np.testing.assert_array_equal(other["subtype"], found["subtype_at_k"].sel(candidate_k=2))


def test_says_when_a_cohort_has_no_subtypes(method):
    passengers = distnet.simulate_mutations(**DESIGN | {"drivers": 0, "passengers": 20})
    found = stratify(passengers, "2-3", **method and method | SHUFFLES)
    assert found.attrs["findings"]["structured"] is False
    assert ("no more structure" if method else "may not be subtypes") in found.attrs["notes"][0]


@pytest.mark.parametrize("control", ["rewire", "shuffle_labels"])
def test_controls_randomise_the_network(equal, cohort, control):
    found = stratify(cohort, runs=2, **{control: True})
    edges = [np.column_stack(edge_positions(r)) for r in (equal, found)]
    before, after = (np.bincount(ends.ravel()) for ends in edges)
    assert sorted(after) == sorted(before)
    assert (after == before).all() == (control == "rewire")
    assert len(np.unique(np.concatenate(edges), axis=0)) > 1.7 * len(edges[0])


def test_a_network_store_keeps_its_preparation(equal, cohort, tmp_path, monkeypatch):
    store = tmp_path / "network.zarr"
    write_store(cohort.network, store)
    distnet.stratify(cohort.mutations, store, 2, **QUICK | EQUAL | {"runs": 1})
    monkeypatch.setattr(influence, "most_influential", None)
    distnet.stratify(cohort.mutations, store, 2, **QUICK | EQUAL | {"runs": 1, "alpha": 0.5})
    monkeypatch.setattr(preparation, "_named", None)
    again = distnet.stratify(cohort.mutations, store, 3, **QUICK | EQUAL)
    xr.testing.assert_equal(again, equal)
    assigned = distnet.assign_subtypes(cohort.mutations, again, quiet=True)
    np.testing.assert_array_equal(assigned["subtype"], equal["subtype"])


def test_a_network_in_many_tiles_gives_the_same_subtypes(equal, cohort, monkeypatch):
    whole = distnet.smooth(cohort.mutations, cohort.network).compute()
    monkeypatch.setattr(inversion, "ONE_TILE_UP_TO", 0)
    monkeypatch.setattr(inversion, "TILE_ROWS", 70)
    xr.testing.assert_allclose(distnet.smooth(cohort.mutations, cohort.network), whole, rtol=1e-12)
    found = distnet.stratify(cohort.mutations, cohort.network, 3, **QUICK | EQUAL)
    np.testing.assert_array_equal(found["subtype"], equal["subtype"])
    np.testing.assert_allclose(found["basis"], equal["basis"], atol=1e-4)


def test_a_read_only_network_store_still_works(equal, cohort, tmp_path, monkeypatch):
    store, write_json = tmp_path / "network.zarr", address.write_json
    write_store(cohort.network, store)

    def refuse(url, value):
        if url.startswith(str(store)):
            raise PermissionError(url)
        write_json(url, value)

    monkeypatch.setattr(address, "write_json", refuse)
    xr.testing.assert_equal(distnet.stratify(cohort.mutations, store, 3, **QUICK | EQUAL), equal)
    assert not (store / "prepared").exists()


@pytest.mark.parametrize("patients", [slice(None), slice(7, 8)])
def test_assign_gives_the_cohort_its_own_labels(result, table, folder, patients):
    assigned = distnet.assign_subtypes(as_mutations(table[patients]), folder, quiet=True)
    for name in {"subtype", "confidence", "hypermutated", "run_label"} & {*result}:
        np.testing.assert_array_equal(assigned[name], result[name].isel(patient=patients))


@pytest.mark.parametrize("preset", ["default", "published"])
def test_assign_places_held_out_patients(cohort, preset):
    model, new = stratify(cohort, preset=preset), distnet.simulate_mutations(**DESIGN, batch=1)
    meaning = pd.crosstab(model["subtype"].values, cohort.groups["group"].values).idxmax(axis=1)
    assigned = distnet.assign_subtypes(new.mutations, model, quiet=True)["subtype"].values
    assert (meaning[assigned].values == new.groups["group"].values).mean() >= 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 1} | EQUAL, "k must be at least 2"),
        ({"alpha": 1} | EQUAL, "alpha must be below 1"),
        ({"patient_share": 0.01} | EQUAL, "a run draws 1"),
        ({"burden_threshold": 999, "min_fitted_share": 0} | EQUAL, "Lower k or --burden-threshold"),
        ({"label_everyone": False} | EQUAL, "give a linkage"),
        ({"shuffles": 1} | EQUAL, "at least 3"),
        ({"gene_share": 0.8, "shuffles": 0}, "no use for gene_share, shuffles.*--weights equal"),
        ({"precision": "float32"}, "no use for precision"),
        ({"alpah": 0.5} | EQUAL, "Did you mean alpha"),
        ({"rank": 12}, "no option rank"),
    ],
)
def test_refuses_options_that_cannot_work(cohort, options, message):
    with pytest.raises(InputError, match=message):
        stratify(cohort, **options)


def test_refuses_inputs_that_do_not_fit_together(result, cohort, table, folder):
    with pytest.raises(InputError, match="k = 3 is more than the 2 patients"):
        stratify(cohort, table=table[:2])
    with pytest.raises(InputError, match="no genes in common"):
        stratify(cohort, table=table.rename(columns=str.lower))
    with pytest.raises(InputError, match="fitted with k = 3, not 5"):
        distnet.assign_subtypes(cohort.mutations, folder, k=5)
    with pytest.raises(InputError, match="not a result of stratify"):
        distnet.assign_subtypes(cohort.mutations, cohort.network)


def test_the_tree_refuses_a_cohort_that_it_cannot_hold(monkeypatch):
    monkeypatch.setattr(allocation, "memory", lambda: 2 * 10**9)
    large = distnet.simulate_mutations(**DESIGN | {"patients": 21_000})
    with pytest.raises(InputError, match="are linear in patients"):
        stratify(large, preset="published")
    with pytest.raises(InputError, match="at most 10,000 patients"):
        stratify(large, consensus_matrix=True, **EQUAL)


def test_commands(tmp_path, monkeypatch):
    distnet.simulate_mutations(output=tmp_path / "in", **DESIGN, quiet=True)
    monkeypatch.chdir(tmp_path)
    for command in (
        "stratify in/mutations.tsv --network in/network.tsv -k 3 --runs 5 -o model",
        "assign in/mutations.tsv --model model --clinical in/clinical.tsv -o new",
    ):
        assert CliRunner().invoke(app, [*command.split(), "--no-report"]).exit_code == 0
    columns = ["patient", "subtype", "confidence"]
    pd.testing.assert_frame_equal(*(read(f"{f}/subtypes.tsv")[columns] for f in ("model", "new")))
    assert distnet.open("model").attrs["parameters"]["runs"] == 5
    assert "log_rank_p" in distnet.open("new").attrs["findings"]


def test_the_report_does_not_name_the_folder_of_a_network_store(cohort, tmp_path):
    store = tmp_path / "private-folder" / "network.zarr"
    write_store(cohort.network, store)
    options = QUICK | EQUAL | {"report": True}
    distnet.stratify(cohort.mutations, store, 3, output=tmp_path / "out", **options)
    assert "private-folder" not in (tmp_path / "out/report.html").read_text()
    assert read(tmp_path / "out/drivers.tsv").columns[0] == "gene"


def test_netnmf_needs_a_network(cohort):
    with pytest.raises(InputError, match="need a --network"):
        distnet.stratify(cohort.mutations, preset="published")


@pytest.mark.parametrize(
    ("step", "options"),
    [(distnet.fit_subtypes, StratifyOptions()), (distnet.fit_runs, NetnmfOptions(k=3))],
)
def test_a_step_has_the_defaults_of_the_command(step, options):
    for name, keyword in inspect.signature(step).parameters.items():
        if keyword.kind is keyword.KEYWORD_ONLY and name != "store":
            assert keyword.default == getattr(options, name), name


def test_the_mixtures_steps_give_what_stratify_gives(cohort):
    features = distnet.subtype_features(cohort.mutations, network=cohort.network)
    fit, whole = distnet.fit_subtypes(features), stratify(cohort, None, runs=10)
    assert distnet.choose_k(fit) == whole.attrs["findings"]["k"] == 3
    np.testing.assert_array_equal(fit["confidence_at_k"].sel(k=3), whole["confidence"])
    assert whole.attrs["findings"]["repeatability"] == fit["repeatability"].sel(k=3) > 0.8
    assert any("two halves of the patients" in note for note in whole.attrs["notes"])


def test_without_smoothing_the_network_changes_nothing(cohort):
    found = stratify(cohort, smoothing=False)
    alone = distnet.stratify(cohort.mutations, k=3, **QUICK)
    for name in ("mixture_frequency", "driver_weight"):
        np.testing.assert_array_equal(found[name], alone[name])


def test_a_network_that_lacks_most_drivers_serves(cohort):
    network = cohort.network.isel(gene=slice(None, None, 4))
    assert recovery(distnet.stratify(cohort.mutations, network, 3, **QUICK), cohort) > 0.8


def test_passengers_alone_are_one_group_that_reports_and_serves_as_a_model(tmp_path):
    cohort = distnet.simulate_mutations(**DESIGN | {"drivers": 0, "passengers": 20})
    found = stratify(cohort, None, clinical=cohort.clinical, output=tmp_path, report=True)
    assert set(found["subtype"].values) == {1}
    assert read(tmp_path / "stability.tsv").query("recommended")["k"].tolist() == [1]
    assert "No subtypes were found" in (tmp_path / "report.html").read_text()
    assert set(distnet.at_k(found, 2)["subtype"].values) <= {1, 2}
    placed = distnet.assign_subtypes(cohort.mutations, found, output=tmp_path / "new", quiet=True)
    assert set(placed["confidence"].values) == {1}


def test_a_curated_cohort_can_have_many_subtypes_and_new_events_are_read_alike():
    rng, subtype = np.random.default_rng(0), np.arange(660) % 11
    chance = np.where(np.arange(33) // 3 == subtype[:, None], 0.85, 0.01)
    table = pd.DataFrame((rng.random(chance.shape) < chance).astype(int))
    table = table.rename(index="P{:03d}".format, columns="t({};21)".format)
    network, reading = distnet.simulate_mutations().network, {"genes_in": "columns", "quiet": True}
    found = distnet.stratify(table, network, curated=True, **reading)
    assert found.attrs["findings"]["k"] == 11
    assert adjusted_rand_score(found["subtype"].values, subtype) > 0.9
    placed = distnet.assign_subtypes(table[:30], found, **reading)
    np.testing.assert_array_equal(placed["subtype"], found["subtype"][:30])


def test_hypermutated_tumours_are_flagged(cohort, table):
    table = table.copy()
    table.iloc[:5] = (np.random.default_rng(0).random((5, 240)) < 0.7).astype(np.uint8)
    assert np.flatnonzero(stratify(cohort, table=table)["hypermutated"]).tolist() == [*range(5)]
