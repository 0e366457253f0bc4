import itertools

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from distnet.omics.strata import burden_strata
from distnet.pathways import comparison
from distnet.pathways.comparison import compare_gene_sets
from tests.oracles.pathways import permuted_hits
from tests.pathways.conftest import as_gene_sets, as_groups, as_mutations


def run_test(mutated, member, group, burden, **options):
    """Genes outside all sets make up each patient's burden."""
    filler = np.arange(burden.max()) < (burden - mutated.sum(1))[:, None]
    inputs = as_mutations(np.c_[mutated, filler]), as_groups(group), as_gene_sets(member)
    found = compare_gene_sets(*inputs, **options)
    stratum = burden_strata(burden, 0 * burden, size=10, width=1.25)
    return stratum, {name: array.to_numpy() for name, array in found.items()}


def test_mean_and_variance_are_those_of_all_permutations(monkeypatch):
    monkeypatch.setattr(comparison, "HISTOGRAM_CELLS", 10)
    random = np.random.default_rng(1)
    mutated, member = random.random((9, 12)) < 0.4, random.random((6, 12)) < 0.5
    group, burden = np.array([0, 1, 1, 2, 0, 0, 1, 2, 2]), np.repeat([20, 40, 80], [4, 4, 1])
    _, found = run_test(mutated, member, group, burden)
    orders = itertools.product(*(itertools.permutations(group[burden == b]) for b in (20, 40, 80)))
    hits = mutated.astype(int) @ member.T
    totals = np.array([np.eye(3)[np.concatenate(order)].T @ hits for order in orders])
    np.testing.assert_array_equal(found["observed"], totals[0])
    np.testing.assert_allclose(found["expected"], totals.mean(0))
    np.testing.assert_allclose(found["z"], (totals[0] - totals.mean(0)) / totals.std(0), atol=1e-12)


def test_tail_follows_permutations_where_the_normal_does_not():
    random = np.random.default_rng(0)
    group = np.repeat([0, 1, 2], [12, 88, 200])
    burden = random.choice([20, 30, 45, 70, 200], 300)
    chance = burden[:, None] * np.geomspace(3e-5, 1e-3, 600) * np.array([3, 1.5, 1])[group, None]
    mutated, member = random.random(chance.shape) < chance, np.repeat(np.eye(120), 5, axis=1)
    stratum, found = run_test(mutated, member, group, burden)
    draws = permuted_hits((mutated @ member.T).astype("f4"), group, stratum, 40_000, random)
    exact = (draws >= found["observed"]).mean(0)
    in_tail = (exact > 5e-4) & (exact < 0.05)
    assert in_tail.sum() > 30
    ratio = found["p"][in_tail] / exact[in_tail]
    assert ratio.min() > 0.6
    assert ratio.max() < 2.5
    assert (stats.norm.sf(found["z"])[in_tail] / exact[in_tail]).min() < 0.01
    np.testing.assert_allclose(found["p"], exact, atol=0.15)


@pytest.mark.parametrize(("carriers", "size"), [(1, 10), (3, 10), (10, 10), (40, 500), (500, 500)])
def test_extreme_pairs_get_about_their_hypergeometric_p(carriers, size):
    mutated = (np.arange(1000) < carriers)[:, None]
    group = (np.arange(1000) >= size).astype(int)
    _, found = run_test(mutated, np.ones((1, 1)), group, np.full(1000, 5))
    exact = stats.hypergeom.sf(carriers - 1, 1000, size, carriers)
    assert 0.75 < np.log(found["p"][0, 0]) / np.log(exact) < 1.1
    assert found["p"][1, 0] > 0.99


def test_tasks_over_many_patients_and_sets_add_up(monkeypatch):
    random = np.random.default_rng(0)
    mutated, member = random.random((4500, 30)) < 0.1, random.random((5, 30)) < 0.3
    arguments = mutated, member, random.integers(3, size=4500), np.full(4500, 30)
    _, whole = run_test(*arguments)
    monkeypatch.setattr(comparison, "PATIENTS_AT_ONCE", 1000)
    monkeypatch.setattr(comparison, "MEMBERS_TIMES_PATIENTS", 10_000)
    np.testing.assert_equal(run_test(*arguments)[1], whole)
    np.testing.assert_allclose(
        whole["q"].ravel(), stats.false_discovery_control(whole["p"].ravel())
    )


def test_one_gene_in_disguise_does_not_hold_without_it():
    group = np.arange(600) % 2
    chance = np.where(group[:, None], [0.5, 0.05, 0.05, 0.3, 0.3], 0.05)
    mutated = np.random.default_rng(0).random(chance.shape) < chance
    member = np.array([[1, 1, 1, 0, 0], [1, 0, 0, 1, 1], [1, 0, 0, 0, 0]])
    labels = {"group": ["G01"], "gene_set": ["g0002", "g0001", "g0000"]}
    leader = xr.DataArray(np.full((1, 3), "g0000", object), labels, list(labels))
    _, found = run_test(mutated, member, group, np.full(600, 8), leading_gene=leader)
    assert (found["q"][1] < 1e-6).all()
    assert found["holds_without_leading_gene"].tolist() == [[False] * 3, [False, True, False]]


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 1)), min_size=1, max_size=300))
def test_strata_pool_only_close_and_rare_burdens(patients):
    burden, panel = np.array(patients).T
    stratum = burden_strata(burden, panel, size=5, width=1.25)
    assert len(set(zip(burden, panel, stratum, strict=True))) == len(set(patients))
    for h in range(stratum.max() + 1):
        pooled = burden[stratum == h]
        assert len(set(panel[stratum == h])) == 1
        assert pooled.max() <= 1.25 * pooled.min()
        assert (pooled < pooled.max()).sum() < 5
