"""Agreement with what pyNBS computed and published."""

import dask
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import distnet
from distnet.omics.network import edge_positions
from distnet.subtypes.netnmf.influence import influence_graph, smoothing_kernel
from distnet.subtypes.netnmf.kernels import network as prepared
from distnet.subtypes.netnmf.kernels.profiles import normalise, smooth
from distnet.subtypes.netnmf.kernels.tall_products import aligned_rows
from tests.oracles.subtypes import consensus_matrix


@pytest.fixture(scope="module")
def folder(data_dir):
    return data_dir / "stratify"


@pytest.fixture(scope="module")
def network(folder):
    return distnet.read_network(folder / "CancerSubnetwork.txt.gz")


@pytest.fixture(scope="module")
def graph(network):
    return network.sizes["gene"], *edge_positions(network)


@pytest.fixture(scope="module")
def regulariser(graph):
    return influence_graph(*graph, 11, 0.01).compute()


@pytest.fixture(scope="module")
def steps(folder):
    with np.load(folder / "reference/steps.npz") as saved:
        return dict(saved)


@pytest.fixture(scope="module")
def mutated(folder, steps):
    table = distnet.read_mutations(folder / "BLCA_mutations.txt.gz")["mutated"].compute()
    chosen = table.reindex(patient=steps["patients"], gene=steps["genes"], fill_value=0)
    return sparse.csr_array(chosen.values)


@pytest.fixture(scope="module")
def smoothed(mutated, graph):
    return smooth(mutated, dask.compute(*smoothing_kernel(*graph, 0.7, False)), "float64")[
        :, : graph[0]
    ]


def normalised(values):
    profiles = aligned_rows(*values.shape, "float64")
    profiles[:, : values.shape[1]] = values
    normalise(profiles, values.shape[1])
    return profiles[:, : values.shape[1]]


def assert_close(found, expected, tolerance=1e-9):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def test_regulariser_has_exactly_the_reference_edges(folder, network, regulariser):
    expected = pd.read_csv(folder / "reference/knn_edges.tsv.gz", sep="\t", header=None)
    found = network["gene"].values[np.column_stack(regulariser)]
    assert set(map(frozenset, found)) == set(map(frozenset, expected.values))


def test_smoothing(smoothed, mutated, graph, steps):
    assert_close(smoothed, steps["propagated"])
    symmetric = smooth(mutated[:5], dask.compute(*smoothing_kernel(*graph, 0.7, True)), "float64")
    assert_close(symmetric[:, : graph[0]], steps["propagated_symmetric_first5"])


def test_normalisation(steps):
    assert_close(normalised(steps["propagated"]), steps["normalized"])


@pytest.mark.parametrize("maxiter", [2, 11, 250])
def test_factorisation_step_by_step_and_end_to_end(maxiter, steps, smoothed, graph, regulariser):
    laplacian = prepared.laplacian(graph[0], *regulariser)
    for profiles, tolerance in ((steps["normalized"], 1e-9), (normalised(smoothed), 1e-4)):
        start = {"W0": steps["W0"], "H0": steps["H0"]}
        fit = distnet.mixed_netNMF(profiles.T, laplacian, 4, maxiter=maxiter, **start)
        assert fit[2] == maxiter
        for name, found in zip(("W", "H", "residual"), (fit[0], fit[1], fit[3]), strict=True):
            assert_close(found, steps[f"{name}_maxiter{maxiter}"], tolerance)


def test_start_of_the_basis(steps, graph, regulariser):
    laplacian = prepared.laplacian(graph[0], *regulariser)
    basis = distnet.mixed_netNMF(steps["normalized"].T, laplacian, 4, maxiter=1, H0=steps["H0"])[0]
    assert_close(basis, steps["W0"])


@pytest.mark.slow
@pytest.mark.parametrize(("cohort", "k", "least"), [("BLCA", 4, 0.89), ("COAD", 3, 0.97)])
def test_consensus_correlates_with_the_published_one(folder, network, cohort, k, least):
    mutations = folder / f"{cohort}_mutations.txt.gz"
    result = distnet.stratify(mutations, network, k, preset="published", quiet=True)
    published = pd.read_csv(folder / f"published/{cohort}_consensus.csv.gz", index_col=0)
    ours = consensus_matrix(result["run_label"].sel(k=k, patient=published.index.values).values)
    pairs = np.triu_indices(len(published), 1)
    assert np.corrcoef(ours[pairs], published.values[pairs])[0, 1] >= least
