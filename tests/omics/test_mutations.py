import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from distnet.errors import InputError
from distnet.omics import mutations as module
from distnet.omics.alterations import Alteration
from distnet.omics.mutations import (
    Cohort,
    altered,
    burden,
    coverage,
    indicator,
    lazy_coverage,
    select_rows,
    sums,
)
from distnet.store.sparse import dense_view, sparse_blocks

SMALL = int(Alteration.SMALL_VARIANT)


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "MAX_BLOCK_PATIENTS", 4)
        yield


def cohort(seed=0):
    """Patients take turns on a panel of three genes and on one that is not defined."""
    random = np.random.default_rng(seed)
    flags = random.choice([0, 0, 0, 1, 2, 32, 65, 128], (10, 6)).astype(np.uint8)
    return xr.Dataset(
        {
            "mutated": (("patient", "gene"), (flags > 0).astype(np.uint8)),
            "alteration": (("patient", "gene"), flags),
            "panel": ("patient", np.array(["three", "exome"] * 5, object)),
            "assayed": (("panel_name", "gene"), [np.arange(6) < 3]),
            "profiled": ("patient", np.array([96, 31] + [255] * 8, np.uint8)),
        },
        {"patient": [f"P{i}" for i in range(10)], "gene": list("ABCDEF"), "panel_name": ["three"]},
    )


def dense(blocks):
    return select_rows(blocks, slice(None)).compute().toarray()


def assayed(mutations, *arguments):
    found = coverage(mutations)
    return found.assayed(*arguments)[found.pattern]


def test_burden_counts_small_variants_and_mutated_rules():
    mutations = cohort()
    expected = (mutations["alteration"].values & SMALL > 0).sum(1)
    mutations["mutated"][0], expected[0] = 0, 0
    mutations["mutated"][1] = 1
    expected[1] += (mutations["alteration"][1] == 0).sum()
    assert burden(mutations).values.tolist() == expected.tolist()


@given(st.integers(0, 1000))
def test_aligning_reordering_and_transposing_change_nothing(seed):
    mutations, random = cohort(seed), np.random.default_rng(seed)
    labels = {dim: random.permutation([*mutations[dim].values, "X"]) for dim in ("patient", "gene")}
    changed = mutations.reindex(labels).transpose("gene", ...).chunk(patient=3, gene=2)
    rows = changed.indexes["patient"].get_indexer(mutations["patient"].values)
    genes = pd.Index(["F", "Z", "A", "X"])
    found, expected = (Cohort.read(dataset, genes) for dataset in (changed, mutations))
    wanted = mutations["mutated"].reindex(gene=genes, fill_value=0)
    np.testing.assert_array_equal(dense(found.matrix)[rows], wanted)
    np.testing.assert_array_equal(found.burden[rows], expected.burden)
    found, expected = (c.coverage.assayed()[c.coverage.pattern] for c in (found, expected))
    np.testing.assert_array_equal(found[rows], expected & (genes != "X"))
    assert not np.delete(found, rows, axis=0).any()


def test_coverage_joins_the_panel_and_the_kinds():
    assert assayed(cohort()).sum(1)[:4].tolist() == [0, 6, 3, 6]
    assert assayed(cohort(), Alteration.AMPLIFICATION).sum(1)[:4].tolist() == [3, 0, 3, 6]
    assert assayed(cohort()[["mutated"]]).all()


def test_concatenated_cohorts_keep_their_panels():
    halves = cohort().isel(patient=slice(4)), cohort().isel(patient=slice(4, None))
    joined = xr.concat(halves, "patient", data_vars="all")
    np.testing.assert_array_equal(assayed(joined), assayed(cohort()))


def test_sums_by_group_match_a_plain_product():
    mutations, weights = cohort(), np.arange(20.0).reshape(2, 10)
    group = np.array([0, 1, -1, 2, 0, 0, 1, -1, 1, 0])
    member = weights[:, None] * (group == np.arange(4)[:, None])
    found = sums(altered(mutations), indicator(group, 4, weights)).reshape(2, 4, -1)
    np.testing.assert_allclose(found, member @ mutations["mutated"].values)
    found = coverage(mutations).group_sums(group, 4, weights)
    np.testing.assert_allclose(found, member @ assayed(mutations))


@pytest.mark.parametrize("rows", [[], [9], [0, 1, 3, 4, 9], [2, 3, 4, 5]])
def test_rows_are_selected_across_blocks(rows, scheduler):
    found = select_rows(altered(cohort()), np.array(rows, int)).compute()
    np.testing.assert_array_equal(found.toarray(), cohort()["mutated"].values[rows])


def test_lazy_forms_compute_nothing_and_keep_a_view_sparse(no_compute, monkeypatch):
    mutations = cohort()[["mutated", "panel", "assayed"]]
    expected = mutations["mutated"].values
    monkeypatch.setattr("distnet.store.sparse._filled_out", lambda block: 1 / 0)
    mutations = mutations.chunk()
    mutations["mutated"].data = dense_view(sparse_blocks(expected))
    with no_compute():
        lazy = burden(mutations), lazy_coverage(mutations), altered(mutations)
    counts, found = dask.compute(*lazy[:2])
    assert counts.values.tolist() == expected.sum(1).tolist()
    assert found.on_panel.sum(1)[found.pattern[:2]].tolist() == [3, 6]
    assert lazy[2].chunks[0] == (4, 4, 2)


def test_a_dataset_of_another_shape_is_refused():
    with pytest.raises(InputError, match="mutated"):
        burden(cohort().isel(gene=0))
    with pytest.raises(InputError, match="named twice"):
        burden(cohort().isel(gene=[0, 0]))


def test_a_centres_missing_cells_are_a_platform_and_stray_ones_are_pooled():
    gaps = np.zeros((40, 30), np.uint8)
    gaps[:10, :2] = gaps[np.arange(10, 30), np.arange(20)] = SMALL
    cell, labels = (
        ("patient", "gene"),
        {"patient": np.arange(40), "gene": list(map(str, range(30)))},
    )
    found = coverage(xr.Dataset({"mutated": (cell, 0 * gaps), "unmeasured": (cell, gaps)}, labels))
    np.testing.assert_array_equal(found.assayed()[found.pattern], gaps == 0)
    platform = pd.factorize(found.platform[found.pattern])[0]
    assert platform.tolist() == [0] * 10 + [1] * 20 + [2] * 10
