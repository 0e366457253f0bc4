from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components
from statsmodels.stats.contingency_tables import StratifiedTable

import distnet
from distnet.api.describe import find_markers
from distnet.omics.alterations import Alteration
from distnet.subtypes.describe.cooccurrence import pair_tests
from distnet.subtypes.describe.counts import Counts
from distnet.subtypes.describe.describe_tables import table_of
from distnet.subtypes.describe.markers import contrast
from distnet.subtypes.describe.overview import names_of
from distnet.subtypes.describe.subnetwork import as_graphml, edges_among, joined

SUBTYPE = np.repeat([1, 2, 3], 100)
PATIENTS = [f"P{i:03}" for i in range(300)]
LABELS = pd.Series(np.array(["A", "B", "heavy"])[SUBTYPE - 1], PATIENTS)


def planted():
    """G0 drives A, G1 drives B and heavy, and heavy has 20 times the passengers. G2 is long."""
    random = np.random.default_rng(0)
    rate = random.lognormal(-4.5, 0.5, 600)
    rate[2] = 0.15
    load = random.lognormal(0, 0.4, 300) * np.where(SUBTYPE == 3, 20, 1)
    mutated = random.random((300, 600)) < -np.expm1(-np.outer(load, rate))
    mutated[:, 0] |= (SUBTYPE == 1) & (random.random(300) < 0.8)
    mutated[:, 1] |= (SUBTYPE > 1) & (random.random(300) < 0.9)
    names = {"patient": PATIENTS, "gene": [f"G{i}" for i in range(600)]}
    return xr.Dataset({"mutated": (("patient", "gene"), mutated.astype(np.uint8))}, names)


@given(st.lists(st.integers(1, 39), min_size=2, max_size=2))
def test_without_passengers_z_is_the_root_of_the_g_test(altered):
    altered, assayed = np.array(altered, float)[:, None], np.array([[40.0], [70.0]])
    counts = Counts(pd.Index(["G"]), np.array([True]), altered, assayed, 0 * altered)
    table = np.hstack([altered, assayed - altered])
    g = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    sign = np.sign(altered[0, 0] * 70 - altered[1, 0] * 40)
    assert_allclose(
        contrast(counts)["z"][:, 0], np.sqrt(abs(g)) * sign * np.array([1, -1]), atol=1e-5
    )


def test_markers_are_the_drivers_and_not_the_passengers_of_a_heavy_subtype(scheduler):
    found = find_markers(LABELS, planted())
    markers = table_of(found, "marker").groupby("subtype")["gene"].agg(list).to_dict()
    assert (markers["A"], markers["B"]) == (["G0"], ["G1"])
    assert set(markers.get("heavy", [])) <= {"G1"}
    lacking = table_of(found, "difference").query("subtype == 'A' and direction == 'less'")
    assert list(lacking["gene"]) == ["G1"]
    assert "G0 77%" in names_of(found)["A"]
    assert names_of(found)["heavy"].startswith("high burden")


def test_a_subtype_is_named_by_what_it_lacks_before_a_rare_marker():
    mutations = planted()
    mutations["mutated"][:, 0] = (SUBTYPE == 1) & (np.random.default_rng(0).random(300) < 0.12)
    found = find_markers(LABELS, mutations)
    assert "G0" in found["marker_gene"]
    assert names_of(found)["A"] == "no driver 86%"


def test_random_labels_have_no_markers():
    shuffled = pd.Series(np.random.default_rng(0).permutation(LABELS), PATIENTS)
    found = find_markers(shuffled, planted())
    assert found.sizes["difference"] == 0
    assert set(names_of(found).values()) == {"no defining gene"}


def test_order_and_extra_patients_change_nothing():
    mutations = planted()
    expected = table_of(find_markers(LABELS, mutations), "marker")
    labels = pd.concat([LABELS[::-1], pd.Series({"unsequenced": "A"})])
    reordered = mutations.isel(patient=slice(None, None, -1), gene=slice(None, None, -1))
    found = find_markers(labels, reordered.transpose())
    pd.testing.assert_frame_equal(table_of(found, "marker"), expected, atol=1e-5)
    assert found["burden"].sel(patient="unsequenced").isnull()


def test_patients_who_were_not_assayed_are_unknown():
    """Half lack G0 on their panel, and a third were not profiled for the amplified G3."""
    mutations, is_small, has_copies = planted(), np.arange(300) % 2 == 0, np.arange(300) % 3 > 0
    flags = mutations["mutated"].to_numpy() * np.uint8(Alteration.MISSENSE)
    flags[is_small, 0] = 0
    flags[:, 3] = Alteration.AMPLIFICATION * (has_copies & (SUBTYPE == 2))
    dims = "patient", "gene"
    mutations = mutations.assign(
        mutated=(dims, (flags > 0).astype(np.uint8)),
        alteration=(dims, flags),
        profiled=("patient", np.where(has_copies, 255, Alteration.SMALL_VARIANT).astype(np.uint8)),
        panel=("patient", np.where(is_small, "small", "exome").astype(object)),
        assayed=(("panel_name", "gene"), np.arange(600)[None] > 0),
    ).assign_coords(panel_name=np.array(["small"], object))
    found = find_markers(LABELS, mutations)
    frequency = table_of(found, "marker").set_index(["subtype", "gene"])["frequency"]
    assert frequency["A", "G0"] == (flags[~is_small & (SUBTYPE == 1), 0] > 0).mean()
    assert frequency["B", "G3"] == 1
    assert list(found["shown_assayed"].sel(shown_gene="G0")) == list(~is_small)
    assert list(found["shown_assayed"].sel(shown_gene="G3")) == list(has_copies)


def test_pair_test_is_cochran_mantel_and_haenszels():
    random = np.random.default_rng(0)
    rest = np.repeat([15, 100], 200)
    altered = random.random((400, 2)) < np.where(rest > 15, 0.6, 0.2)[:, None]
    altered[:30] = True
    tables = [pd.crosstab(*altered[rest == level].T).to_numpy() for level in (15, 100)]
    expected = StratifiedTable(tables).test_null_odds(correction=True).pvalue
    found = pair_tests(
        altered.astype(np.uint8), np.ones((400, 2), bool), rest + altered.sum(axis=1)
    )
    assert found["p"][0] == pytest.approx(expected)
    assert found["z"][0] > 0


@pytest.mark.parametrize(("n_patients", "n_genes"), [(1000, 60), (10_000, 60), (1000, 1000)])
def test_burden_alone_makes_no_pair(n_patients, n_genes):
    random = np.random.default_rng(0)
    load = random.lognormal(-2.5, 1, (n_patients, 1))
    altered = random.random((n_patients, n_genes)) < -np.expm1(-load)
    shown = altered[:, :20]
    found = pair_tests(shown.astype(np.uint8), np.ones_like(shown), altered.sum(axis=1))
    assert np.mean(found["p"] < 0.05) <= 0.05
    ignoring_burden = pair_tests(shown * np.uint8(128), np.ones_like(shown), np.ones(n_patients))
    assert np.mean(ignoring_burden["p"] < 0.05) > 0.5


@pytest.mark.slow
def test_gliomas_known_classes_are_marked_by_their_known_drivers(data_dir):
    folder = data_dir / "known_subtypes"
    classes = pd.read_csv(folder / "LGG.labels.tsv", sep="\t", index_col=0)["known"]
    found = find_markers(classes, distnet.read_mutations(folder / "LGG.maf.xz"))
    markers = table_of(found, "marker").groupby("subtype", sort=False)["gene"].agg(set)
    known = [{"TP53", "ATRX", "IDH1"}, {"CIC", "FUBP1", "IDH1"}, {"EGFR", "PTEN", "NF1"}]
    assert [own & set().union(*known) for own in markers] == known
    z = table_of(found, "cooccurrence").query("q < 0.05").set_index(["gene", "other"])["z"]
    assert z["TP53", "ATRX"] > 0 > z["IDH1", "IDH2"]


def network(n_genes, *edges):
    upper = sparse.csr_array(
        (np.ones(len(edges), np.int8), tuple(zip(*edges, strict=True))), (n_genes,) * 2
    )
    return upper + upper.T


def test_linkers_join_markers_and_nothing_else_is_added():
    # 3 joins all of 0, 1 and 2; 4 joins only two; 5 and 6 both lead to 7; 8 is out of reach.
    adjacency = network(9, (0, 3), (1, 3), (2, 3), (0, 4), (1, 4), (2, 5), (5, 7), (2, 6), (6, 7))
    members = joined(adjacency, np.array([0, 1, 2, 7, 8]), preference=np.arange(9))
    assert list(members) == [0, 1, 2, 7, 8, 3, 6]
    assert connected_components(adjacency[members][:, members])[0] == 2
    pairs = {tuple(sorted(pair)) for pair in zip(*edges_among(adjacency, members), strict=True)}
    assert pairs == {(0, 3), (1, 3), (2, 3), (2, 6), (6, 7)}


def test_graphml_stays_valid_and_its_nodes_distinct_whatever_the_names():
    names = ["A\ufffe", "A\uffff", "A\x07"]
    genes = pd.DataFrame({"subtype": 1, "gene": pd.Series(names, dtype=object)})
    edges = pd.DataFrame({"subtype": [1], "source": names[:1], "target": names[1:2]})
    root = ElementTree.fromstring(as_graphml(genes, edges).encode())
    nodes = {node.get("id") for node in root.iterfind(".//{*}node")}
    assert len(nodes) == 3
    assert set(root.find(".//{*}edge").attrib.values()) < nodes


def test_graphml_declares_its_attributes_and_keeps_names_as_text():
    genes = pd.DataFrame({"subtype": [1, 1, 2], "gene": ["A<&", "B", "B"], "score": [1, np.nan, 2]})
    edges = pd.DataFrame({"subtype": [1], "source": ["A<&"], "target": ["B"]})
    root = ElementTree.fromstring(as_graphml(genes, edges))
    types = {key.get("attr.name"): key.get("attr.type") for key in root.iterfind("{*}key")}
    assert types == {"subtype": "int", "name": "string", "score": "double"}
    nodes = {node.get("id"): [data.text for data in node] for node in root.iterfind(".//{*}node")}
    assert nodes == {"1:A<&": ["1", "A<&", "1.0"], "1:B": ["1", "B"], "2:B": ["2", "B", "2.0"]}
    assert root.find(".//{*}edge").attrib == {"source": "1:A<&", "target": "1:B"}
