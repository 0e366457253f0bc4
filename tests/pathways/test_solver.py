import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from distnet.omics.network import network_from
from distnet.pathways import schedules, solver
from distnet.pathways.factorisation import tri_factorise
from distnet.pathways.links import allowed_genes
from distnet.pathways.pathway_options import PathwayOptions
from distnet.pathways.scaling import scale_frequencies
from tests.oracles import pathways as oracle
from tests.pathways.conftest import as_gene_sets, labelled

shapes = st.tuples(st.integers(0, 999), st.integers(1, 11), st.integers(5, 150), st.integers(1, 35))


def random_problem(seed, n_groups, n_genes, n_sets):
    random = np.random.default_rng(seed)
    group = np.arange(40) % n_groups
    mutated = (random.random((40, n_genes)) < random.random((40, 1)) / 2).astype(float)
    mutated[0, 0] = 1
    upper = np.triu(random.random((n_genes, n_genes)) < 4 / n_genes, 1)
    member = random.random((n_sets, n_genes)) < 0.1
    member[np.arange(n_sets), random.integers(n_genes, size=n_sets)] = True
    return mutated, group, member.astype(float), (upper | upper.T).astype(float)


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schedules, "BLOCK_BYTES", 1)
        yield


def solve(mutated, group, member, adjacency, options):
    sizes = labelled(np.bincount(group), "group")
    counts = labelled(np.eye(len(sizes))[group].T @ mutated, "group", "gene")
    frequencies = counts.to_dataset(name="altered").assign(
        assayed=sizes + 0 * counts, frequency=counts / sizes, patients=sizes
    )
    target = options.given_to(scale_frequencies)(frequencies)
    network = network_from(counts["gene"], *adjacency.nonzero())
    fit = options.given_to(tri_factorise)(target, as_gene_sets(member), network)
    found = fit["association"], fit["membership"], fit["objective"]
    return target["factorised"].values, *(array.values for array in found)


@given(shapes)
def test_published_updates_equal_the_products_over_patients(shape):
    mutated, group, member, adjacency = random_problem(*shape)
    _, s, v, history = solve(
        mutated, group, member, adjacency, PathwayOptions.published(iterations=6)
    )
    edges = sparse.csr_array(adjacency)
    expected = oracle.ntripath(sparse.csr_array(mutated), group, edges, member.T, 6)
    np.testing.assert_allclose(s, expected[0], rtol=1e-8, atol=1e-100)
    np.testing.assert_allclose(v, expected[1], rtol=1e-8, atol=1e-100)
    np.testing.assert_allclose(np.delete(history, 1, 1), expected[2], rtol=1e-8, atol=1e-15)


@pytest.mark.parametrize(("precision", "error"), [("float64", 1e-10), ("float32", 1e-4)])
@given(shapes)
def test_default_updates_equal_the_dense_ones(precision, error, shape):
    mutated, group, member, adjacency = random_problem(*shape)
    options = PathwayOptions(
        iterations=6,
        tolerance=0,
        link_p=0.1,
        negligible=0,
        scaling="frequency",
        precision=precision,
    )
    target, s, v, history = solve(mutated, group, member, adjacency, options)
    allowed = (
        allowed_genes(sparse.csr_array(member), sparse.csr_array(adjacency), options).toarray().T
    )
    expected = oracle.ridge_factorisation(target, adjacency, member.T, allowed, 6)
    np.testing.assert_allclose(s, expected[0], atol=error)
    np.testing.assert_allclose(v, expected[1], atol=error)
    np.testing.assert_allclose(history.sum(1), expected[2], rtol=error, atol=error)
    assert not v[~allowed].any()


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_fade_change_nothing(seed):
    mutated, group, member, adjacency = random_problem(seed, 5, 150, 20)
    adjacency[:60] = adjacency[:, :60] = 0
    _, s, v, history = solve(mutated, group, member, adjacency, PathwayOptions.published())
    edges = sparse.csr_array(adjacency)
    expected = oracle.ntripath(sparse.csr_array(mutated), group, edges, member.T)
    assert (expected[1][:, :8].max(1) < solver.FADED).sum() > 10
    np.testing.assert_allclose(s, expected[0], rtol=1e-8)
    np.testing.assert_allclose(v, expected[1], rtol=1e-8, atol=1e-100)
    np.testing.assert_allclose(np.delete(history, 1, 1), expected[2], rtol=1e-8, atol=1e-15)


def test_a_faded_gene_returns_when_its_factor_exceeds_one():
    terms = solver.Target(np.array([[1.0, 1, 0]]), np.ones((1, 3)), np.eye(1), 2.0, np.ones(1))
    options = PathwayOptions(min_links=0, precision="float64")
    problem = solver.pose(terms, sparse.csr_array([[1.0, 0, 0]]), sparse.csr_array((3, 3)), options)
    block, totals = solver.start(range(1), problem, options)
    row = problem["order"].tolist().index(1)
    block["membership"][row, 0] = block["peak"][row] = 1e-120
    block |= solver.listed_rows(block, block["peak"])
    changed, _ = solver.update_genes(block, totals, problem, options)
    assert changed["membership"][row, 0] > options.kappa


def test_weight_on_zeros_enters_the_published_fit():
    mutated, group, member, adjacency = random_problem(0, 3, 30, 5)
    options = PathwayOptions.published(zero_weight=0.3, lambda_s=0, iterations=3)
    _, s, v, history = solve(mutated, group, member, adjacency, options)
    residual = (
        mutated / mutated.sum()
        - (np.maximum(np.diag(1 / np.bincount(group)), 1e-6) @ s @ v.T)[group]
    )
    assert history[-1, 0] == pytest.approx((np.where(mutated, 1, 0.3) * residual**2).sum())
