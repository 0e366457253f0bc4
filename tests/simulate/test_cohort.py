import numpy as np
import pytest
import xarray as xr
from scipy import sparse, stats
from scipy.sparse import csgraph

from distnet.errors import InputError
from distnet.omics.network import edge_positions
from distnet.simulate.cohort import simulate_cohort
from distnet.simulate.cohort_options import CohortOptions
from distnet.store.variables import validated


def simulate(burdens=None, **options):
    return simulate_cohort(CohortOptions(**options), burdens)


def hits_in_planted_sets(cohort, planted):
    """Mean mutated members for each true subtype (rows) and planted set."""
    member = cohort.gene_sets["member"].sel(gene_set=list(planted["pathway"])).to_numpy()
    hits = cohort.mutations["mutated"].to_numpy().astype(float) @ member.T
    group = cohort.groups["group"].to_numpy()
    return np.array([hits[group == name].mean(0) for name in np.unique(group)])


def test_datasets_are_what_readers_return():
    cohort = simulate()
    for kind in ("mutations", "network", "gene_sets", "clinical", "groups"):
        dataset = validated(getattr(cohort, kind), kind)
        assert all(index.is_monotonic_increasing for index in dataset.indexes.values())


@pytest.mark.parametrize(("genes", "edges"), [(200, 200), (333, 3000), (200, 9950)])
def test_network_is_connected_and_has_the_edges_asked_for(genes, edges):
    network = simulate(genes=genes, edges=edges).network
    source, target = edge_positions(network)
    assert (source < target).all()
    assert len(set(zip(source, target, strict=True))) == len(source) == edges
    adjacency = sparse.coo_array((np.ones(edges), (source, target)), (genes, genes))
    assert csgraph.connected_components(adjacency, directed=False)[0] == 1


def test_new_patients_share_the_truth_in_every_block():
    first = simulate(genes=20_000)
    later = simulate(genes=20_000, patients=2000, batch=1)
    assert later.mutations["mutated"].data.numblocks[0] > 1
    assert not set(first.groups["patient"].values) & set(later.groups["patient"].values)
    xr.testing.assert_equal(first.network, later.network)
    hits = hits_in_planted_sets(later, first.pathways)
    is_own = np.repeat(np.eye(4, dtype=bool), 2, axis=1)
    assert hits[is_own].min() > 3
    assert hits[~is_own].max() < 0.1


def test_withheld_gene_is_a_common_driver_outside_its_set():
    cohort = simulate()
    for group, pathway, gene in cohort.pathways.itertuples(index=False):
        assert cohort.gene_sets["member"].sel(gene_set=pathway, gene=gene) == 0
        assert (
            cohort.mutations["mutated"].sel(gene=gene)[cohort.groups["group"] == group].mean() > 0.3
        )


def test_passenger_only_cohort_plants_nothing_and_resamples_burdens():
    cohort = simulate(burdens=[1, 40], drivers=0)
    assert cohort.pathways.empty
    assert np.ptp(hits_in_planted_sets(cohort, simulate().pathways), axis=0).max() < 0.4
    burden = cohort.mutations["mutated"].sum("gene").to_numpy()
    assert ((burden == 1) | ((burden > 30) & (burden <= 40))).all()


def test_survival_worsens_with_the_subtype():
    cohort = simulate(patients=4000)
    table = cohort.clinical.to_pandas().groupby(cohort.groups["group"].to_numpy()).sum()
    hazard = table["event"] / table["time"]
    assert stats.spearmanr(hazard, range(4)).statistic == pytest.approx(1)
    assert hazard.iloc[-1] / hazard.iloc[0] == pytest.approx(4, rel=0.2)


def test_seed_decides_everything():
    xr.testing.assert_equal(simulate(seed=3).mutations, simulate(seed=3).mutations)
    assert not simulate(seed=3).mutations.equals(simulate(seed=4).mutations)


@pytest.mark.parametrize("options", [{"genes": 100}, {"gene_sets": 3}, {"edges": 10**6}])
def test_impossible_sizes_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        simulate(**options)
