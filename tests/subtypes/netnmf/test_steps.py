"""netNMF's public steps: lazy, true to their equations, and indifferent to order."""

import numpy as np
import pytest
import xarray as xr
from scipy.optimize import nnls
from sklearn.metrics import adjusted_rand_score

import distnet
from distnet import InputError
from distnet.omics.network import adjacency
from tests.oracles import subtypes as oracle


@pytest.fixture(scope="module")
def cohort():
    return distnet.simulate_mutations(patients=120, subtypes=3, genes=240, drivers=8)


@pytest.fixture(scope="module")
def profiles(cohort):
    return distnet.normalise(distnet.smooth(cohort.mutations, cohort.network)).compute()


@pytest.fixture(scope="module")
def runs(profiles):
    return distnet.fit_runs(profiles, [2, 3], runs=6)


def shuffled(data, *dims):
    rng = np.random.default_rng(0)
    return data.isel({dim: rng.permutation(data.sizes[dim]) for dim in dims})


def test_large_results_are_lazy(cohort, runs, no_compute):
    with no_compute():
        profiles = distnet.smooth(cohort.mutations, cohort.network)
        results = [
            distnet.normalise(distnet.smooth(cohort.mutations, cohort.network.chunk())),
            distnet.regulariser(cohort.network),
            distnet.label_patients(profiles, runs),
        ]
    assert all(result.chunks for result in [profiles, *results])


def test_smoothing_normalising_and_the_regulariser_are_the_oracles(cohort):
    graph, mutated = adjacency(cohort.network).toarray(), cohort.mutations["mutated"]
    expected = mutated.values @ oracle.smoothing_kernel(graph, 0.5, False)
    smoothed = distnet.smooth(cohort.mutations, cohort.network, 0.5).compute()
    np.testing.assert_allclose(smoothed, expected, atol=1e-12)
    np.testing.assert_allclose(distnet.smooth(2 * mutated.T, cohort.network, 0.5), 2 * expected)
    normalised = distnet.normalise(smoothed.chunk(patient=50, gene=100))
    np.testing.assert_allclose(normalised, oracle.quantile_normalise(smoothed.values))
    joined = oracle.influence_graph(graph, 11)
    laplacian = np.diag(joined.sum(axis=1)) - joined
    np.testing.assert_array_equal(distnet.regulariser(cohort.network), laplacian)


def test_order_changes_nothing(cohort):
    mutations = shuffled(cohort.mutations.compute(), "gene", "patient").transpose()
    network = shuffled(cohort.network, "gene", "edge")
    pairs = [
        (distnet.smooth(mutations, network), distnet.smooth(cohort.mutations, cohort.network)),
        (distnet.regulariser(network), distnet.regulariser(cohort.network)),
    ]
    for found, expected in pairs:
        xr.testing.assert_allclose(found.reindex_like(expected), expected)


def test_one_factorisation_matches_genes_by_name(cohort):
    profiles = distnet.smooth(cohort.mutations, cohort.network).compute()
    laplacian = distnet.regulariser(cohort.network)
    expected = distnet.mixed_netNMF(profiles.values.T, laplacian.values, maxiter=5)
    found = distnet.mixed_netNMF(profiles, shuffled(laplacian, "gene", "other_gene"), maxiter=5)
    np.testing.assert_allclose(found[0], expected[0])


@pytest.mark.parametrize(
    ("preset", "fitting", "joining"),
    [
        ({"weights": "equal"}, {}, {}),
        (
            {"preset": "published"},
            {"max_patients": None, "min_fitted_share": 0, "label_everyone": False},
            {"linkage": "average"},
        ),
    ],
)
def test_the_steps_give_what_stratify_gives(cohort, scheduler, preset, fitting, joining):
    mutations, network = cohort.mutations, cohort.network
    runs = distnet.fit_runs(mutations, 3, distnet.regulariser(network), network, runs=6, **fitting)
    subtypes = distnet.find_consensus(runs, **joining)["subtype_at_k"].sel(k=3)
    whole = distnet.stratify(mutations, network, 3, runs=6, quiet=True, **preset)
    np.testing.assert_array_equal(runs["basis"], whole["basis"])
    np.testing.assert_array_equal(subtypes, whole["subtype"])
    assert adjusted_rand_score(subtypes.values, cohort.groups["group"].values) > 0.95


@pytest.mark.parametrize("execution", ["whole", "blocked"])
def test_a_run_of_everything_smooths_and_normalises_as_the_steps_do(cohort, profiles, execution):
    given = {"runs": 1, "patient_share": 1, "max_iterations": 5, "precision": "float64"}
    given |= {"laplacian": distnet.regulariser(cohort.network), "execution": execution}
    everything = {"network": cohort.network, "gene_share": 1, "burden_threshold": 0}
    of_mutations = distnet.fit_runs(cohort.mutations, 3, **given, **everything)
    of_profiles = distnet.fit_runs(profiles, 3, **given)
    np.testing.assert_allclose(of_mutations["basis"], of_profiles["basis"], atol=1e-12)
    np.testing.assert_array_equal(of_mutations["run_label"], of_profiles["run_label"])


def test_a_label_is_the_largest_loading(profiles, runs):
    basis = runs["basis"].sel(k=3, run=0).values.astype(float)
    expected = [nnls(basis.T, row)[0].argmax() for row in profiles.values]
    found = distnet.label_patients(shuffled(profiles, "gene").T, runs)
    np.testing.assert_array_equal(found.sel(k=3, run=0), expected)


def test_new_patients_take_the_values_of_the_runs_reference(cohort):
    runs = distnet.fit_runs(cohort.mutations, 3, network=cohort.network, runs=3)
    few = distnet.smooth(cohort.mutations.isel(patient=[3, 50]), cohort.network)
    labels = distnet.label_patients(distnet.normalise(few, runs["reference"]), runs)
    xr.testing.assert_equal(labels, runs["run_label"].isel(patient=[3, 50]))


def test_runs_on_a_pool_of_profiles_label_everyone(cohort, profiles):
    runs = distnet.fit_runs(profiles, 3, runs=10, max_patients=10)
    subtypes = distnet.find_consensus(runs)["subtype_at_k"].values[0]
    assert int(runs["fitted"].sum()) == 100
    assert adjusted_rand_score(subtypes, cohort.groups["group"].values) > 0.9


def test_patients_that_aligning_added_get_no_subtype(profiles):
    wider = profiles.reindex(patient=["NEW", *profiles["patient"].values])
    subtypes = distnet.find_consensus(distnet.fit_runs(distnet.normalise(wider), 3, runs=4))
    assert (subtypes["subtype_at_k"].values[0] == 0).tolist() == [True] + [False] * 120


def test_the_seed_and_the_regulariser_reach_the_runs(cohort, profiles, runs):
    other = distnet.fit_runs(profiles, [2, 3], runs=6, seed=1)
    penalised = distnet.fit_runs(profiles, [2, 3], distnet.regulariser(cohort.network), runs=6)
    assert (other["residual"] != runs["residual"]).all()
    assert penalised["residual"].mean() > runs["residual"].mean()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x - 1, "negative"),
        (lambda x: x.values, "DataArray"),
        (lambda x: x[:3], "draws 2"),
        (lambda x: x.to_dataset(), "mutations and a network"),
    ],
)
def test_runs_refuse_bad_profiles(profiles, change, message):
    with pytest.raises(InputError, match=message):
        distnet.fit_runs(change(profiles), 3)


def test_runs_of_profiles_refuse_the_options_of_mutations(profiles):
    with pytest.raises(InputError, match="no use for gene_share, alpha"):
        distnet.fit_runs(profiles, 3, gene_share=0.5, alpha=0.5)
