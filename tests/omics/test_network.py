import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import distnet
from distnet.omics.network import adjacency, edge_positions, network_from, pair_positions

GENES = list("ABCDEFG")
ENDS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=15)
SOME_GENES = st.lists(st.sampled_from(GENES), unique=True, min_size=1)


def linked(network):
    genes = network["gene"].values
    return {(genes[i], genes[j]) for i, j in zip(*adjacency(network).nonzero(), strict=True)}


@given(ENDS, SOME_GENES, st.sampled_from(["inner", "outer", "left"]))
def test_any_alignment_gives_the_network_among_the_genes_that_are_left(ends, genes, join):
    network = network_from(GENES[:6], *np.transpose(ends))
    _, aligned = xr.align(xr.Dataset(coords={"gene": genes}), network, join=join)
    kept = set(aligned["gene"].values)
    pairs = {(GENES[i], GENES[j]) for i, j in ends if i != j and {GENES[i], GENES[j]} <= kept}
    assert linked(aligned) == pairs | {(b, a) for a, b in pairs}
    if pairs:
        assert linked(distnet.read_network(aligned)) == linked(aligned)


def test_a_gene_that_was_cut_stays_cut_on_a_wider_list():
    network = network_from(GENES[:3], np.array([0, 1]), np.array([1, 2])).sel(gene=["C", "B"])
    assert np.transpose(edge_positions(network, ["C", "A", "B"])).tolist() == [[0, 2]]


def test_a_prior_may_be_reordered_and_cut():
    table = pd.DataFrame({"regulator": ["R", "R", "S"], "target": ["x", "y", "y"]})
    prior = distnet.read_edges(table).sel(regulator=["S", "R"], target=["y"])
    assert np.transpose(pair_positions(prior)).tolist() == [[1, -1], [1, 0], [0, 0]]
    assert distnet.read_edges(prior)["pair_regulator"].values.tolist() == ["R", "S"]


def test_positions_are_not_taken_for_names():
    network = xr.Dataset({"source": ("edge", [0]), "target": ("edge", [1])}, {"gene": ["A", "B"]})
    with pytest.raises(distnet.InputError, match="names of genes, not their positions"):
        adjacency(network)
