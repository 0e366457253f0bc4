"""What the mixture must find, and must not: on planted cohorts, and on real ones."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.optimize import linear_sum_assignment
from scipy.stats.contingency import association
from sklearn.metrics import adjusted_rand_score

import distnet
from benchmarks.subtypes_accuracy import read, score, shuffled
from distnet.omics.network import network_from


def curated(mutated):
    patients, events = (range(size) for size in mutated.shape)
    return xr.Dataset(
        {
            "mutated": (("patient", "gene"), mutated.astype(np.uint8)),
            "curated": ("patient", np.ones(len(mutated), np.uint8)),
        },
        {"patient": [f"P{i:04}" for i in patients], "gene": [f"E{i:02}" for i in events]},
    )


def chosen(mutations, network=None, k=None, **options):
    fit = distnet.fit_subtypes(distnet.subtype_features(mutations, network=network), k, **options)
    return fit.sel(k=distnet.choose_k(fit))


def recovery(fit, truth):
    return adjusted_rand_score(truth, fit["subtype_at_k"].values)


def test_the_network_finds_drivers_that_are_too_rare_alone():
    design = {"patients": 200, "genes": 4000, "module_size": 150, "drivers": 6, "pathways": 1}
    cohort = distnet.simulate_mutations(**design, edges=60_000, seed=5)
    mutations, truth = cohort.mutations.compute(), cohort.groups["group"].values
    assert recovery(chosen(mutations, cohort.network, 4), truth) >= 0.85
    ends = np.random.default_rng(0).integers(4000, size=(2, 60_000))
    assert recovery(chosen(mutations, network_from(mutations["gene"], *ends), 4), truth) < 0.6


def test_small_classes_of_one_event_stay_apart_and_k_can_exceed_eight():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(11), [300, 200] + [35] * 8 + [80])
    mutated = rng.random((len(truth), 40)) < 0.02
    mutated[:, :10] = truth[:, None] == np.arange(10)
    for subtype in range(10):
        mutated[truth == subtype, 10 + subtype] = rng.random((truth == subtype).sum()) < 0.5
    mutated[truth == 10] = False
    fit = chosen(curated(mutated))
    assert int(fit["k"]) >= 10
    assert recovery(fit, truth) > 0.9
    (driverless,) = np.unique(fit["subtype_at_k"][truth == 10])
    assert driverless > 0


@pytest.mark.parametrize(("high", "markers"), [(0.35, 5), (0.6, 2), (0.5, 4)])
def test_confidence_is_the_chance_of_being_right(high, markers):
    rng = np.random.default_rng(1)
    truth = rng.integers(3, size=1500)
    frequency = np.where(np.arange(30) // markers == truth[:, None], high, 0.08)
    fit = chosen(curated(rng.random(frequency.shape) < frequency), k=3)
    subtype, confidence = fit["subtype_at_k"].values - 1, fit["confidence_at_k"].values
    meaning = linear_sum_assignment(pd.crosstab(subtype, truth), maximize=True)[1]
    is_right = meaning[subtype] == truth
    for third in np.array_split(np.argsort(confidence), 3):
        assert confidence[third].mean() == pytest.approx(is_right[third].mean(), abs=0.07)


def test_one_common_event_is_no_subtype():
    mutated = np.random.default_rng(0).random((400, 1)) < 0.4
    assert int(chosen(curated(mutated))["k"]) == 1


def test_a_cohort_with_no_feature_has_one_subtype():
    fit = chosen(curated(np.eye(20)))
    assert fit["subtype_at_k"].values.tolist() == [1] * 20


def test_too_few_patients_are_refused():
    with pytest.raises(distnet.InputError, match="at least 5 patients"):
        chosen(curated(np.ones((3, 4))))


@pytest.fixture(scope="module")
def planted():
    cohort = distnet.simulate_mutations(patients=300, subtypes=3, genes=400)
    return cohort, distnet.subtype_features(cohort.mutations.compute(), network=cohort.network)


def test_em_by_blocks_carries_on_from_the_pool(planted, scheduler):
    cohort, features = planted
    whole, blocked = (distnet.fit_subtypes(features, 3, execution=e) for e in ("whole", "blocked"))
    np.testing.assert_allclose(blocked["mixture_frequency"], whole["mixture_frequency"], atol=0.01)
    pooled = distnet.fit_subtypes(features, 3, max_patients=100)
    assert pooled["fitted"].sum() == 100
    shares = pooled["subtype_at_k"].to_series().value_counts(normalize=True)
    np.testing.assert_allclose(pooled["mixture_share"][0], shares, atol=0.01)
    assert recovery(pooled.sel(k=3), cohort.groups["group"].values) > 0.85


def test_features_can_be_changed_before_the_fit(planted):
    cohort, features = planted
    is_marked = np.arange(300) % 2 == 0
    marks = np.tile(is_marked[:, None], 4).astype(int)
    changed = features.isel(feature=slice(4)).assign(hits=(("patient", "feature"), marks))
    changed["assayed"], changed["passenger_rate"] = changed["hits"] * 0 + 1, changed["weight"] * 0
    assert recovery(distnet.fit_subtypes(changed, 2).sel(k=2), is_marked) == 1
    with pytest.raises(distnet.InputError, match="several k"):
        distnet.place_patients(cohort.mutations, distnet.fit_subtypes(changed, [2, 3]))


@pytest.fixture(scope="module")
def glioma(data_dir):
    return read(data_dir, "LGG")


def test_glioma(glioma):
    mutations, known = glioma
    fit = chosen(mutations)
    assert score(fit["subtype_at_k"], known) >= 0.7
    assert fit["repeatability"] > 0.7


def test_subtypes_do_not_follow_the_panel(glioma):
    mutations, known = glioma
    main = ["IDH1", "IDH2", "TP53", "ATRX", "CIC", "FUBP1"]
    counts = mutations["mutated"].sum("patient").to_series().drop(main)
    ranked = [*main, *counts.sort_values(ascending=False).index]
    sizes = {f"panel {size}": size for size in (50, 150, 450)}
    assayed = xr.DataArray(
        [mutations.indexes["gene"].isin(ranked[:size]) for size in sizes.values()],
        {"panel_name": list(sizes), "gene": mutations["gene"]},
    )
    names = np.resize(list(sizes), mutations.sizes["patient"]).astype(object)
    panel = xr.DataArray(names, dims="patient")
    seen = mutations["mutated"] * assayed.sel(panel_name=panel).drop_vars("panel_name")
    masked = xr.Dataset({"mutated": seen, "panel": panel, "assayed": assayed})
    fit = distnet.fit_subtypes(distnet.subtype_features(masked), [3, 6])
    for subtype in fit["subtype_at_k"].values:
        assert association(pd.crosstab(subtype, names)) < 0.15
    assert score(fit["subtype_at_k"].sel(k=3), known) >= 0.7


@pytest.mark.slow
def test_the_leukaemias_fusions_stay_apart(data_dir):
    mutations, known = read(data_dir, "aml_amlsg")
    subtype = chosen(mutations)["subtype_at_k"]
    assert score(subtype, known) >= 0.62
    table = pd.crosstab(known, subtype.to_series())
    f1 = (2 * table / np.add.outer(table.sum(axis=1).values, table.sum().values)).max(axis=1)
    assert f1[["t8_21", "inv16", "t15_17"]].min() > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("keep_burdens", [False, True])
@pytest.mark.parametrize("name", ["UCEC", "dlbcl_chapuy"])
def test_a_shuffled_cohort_has_no_subtypes(data_dir, name, keep_burdens):
    assert int(chosen(shuffled(read(data_dir, name)[0], keep_burdens))["k"]) == 1
