import json

import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from distnet.errors import InputError
from distnet.formats.networks import cx
from distnet.formats.networks.network import read_network
from tests.formats.contents import left_out, links, notes

LINKS = {("A", "B"), ("A", "C")}
STRING = "protein1 protein2 combined_score\n1.p 1.q 900\n1.q 1.p 900\n1.p 1.r 699\n1.r 1.p 699\n"
STRING_INFO = "#string_protein_id\tpreferred_name\tsize\n1.p\tADE5,7\t10\n1.q\tB 2\t10\n"
BOTH_KINDS = "Experimental System Type=physical,genetic"
CX = [
    {"nodes": [{"@id": 7, "n": "A"}, {"@id": 0, "n": "B"}]},
    {"edges": [{"@id": 1, "s": 7, "t": 0}, {"@id": 2, "s": 3, "t": 7}]},
    {"nodes": [{"@id": 3, "r": "C"}]},
    {
        "edgeAttributes": [
            {"po": 1, "n": "weight", "v": "0.9"},
            {"po": 2, "n": "weight", "v": "0.1"},
        ]
    },
]
CX2 = [
    {"CXVersion": "2.0"},
    {"attributeDeclarations": [{"nodes": {"name": {"a": "q"}}, "edges": {"weight": {"v": 0.1}}}]},
    {"nodes": [{"id": i, "v": {"q": name, "n": '[{"'}} for i, name in enumerate("ABC")]},
    {"edges": [{"id": 0, "s": 0, "t": 1, "v": {"weight": 0.9}}, {"id": 1, "s": 2, "t": 0}]},
]


def biogrid(*rows):
    header = (
        "#BioGRID Interaction ID\tEntrez Gene Interactor A\tEntrez Gene Interactor B\t"
        "Official Symbol Interactor A\tOfficial Symbol Interactor B\tExperimental System Type\t"
        "Organism ID Interactor A\tOrganism ID Interactor B"
    )
    return "\n".join([header, *("1\t2\t3\t" + row.replace(" ", "\t") for row in rows)])


@pytest.mark.parametrize(
    "text",
    [
        "A\tB\nC\tA\nB\tA\nA\tA\n",
        "A B 0.5\nA C 1\n",
        "A\tB\tbinding\nA\tC\tbinding\n",
        "score,gene1,gene2\n1,A,B\n2,C,A\n",
        "source\tinteraction\ttarget\nA\tx\tB\nA\ty\tC\n",
        ",left,right\n0,A,B\n1,A,C\n",
        "A\tB\t1\nB\tC\t0\nA\tC\t1\n",
        "A\tphosphorylates\tB\nA\tcleaves\tC\n",
        "A\tpp\tB\tC\n",
        "A pp B\nC pd A\n",
        "gene_a\talias\tgene_b\nA\t-\tB\nA\t-\tC\n",
        "A pp B C\nD\nE\n",
        "A\tinteracts with\tB\nC\tcontrols-state-change-of\tA\n",
        json.dumps(CX),
        json.dumps(CX2, indent=1),
    ],
)
def test_every_layout_gives_distinct_undirected_edges(write, text):
    assert links(read_network(write(text))) == LINKS


def test_a_users_own_dataset_is_put_in_order():
    ends = {"source": ("edge", list("ABAC")), "target": ("edge", list("BACC"))}
    network = read_network(xr.Dataset(ends, {"gene": ["C", "B", "A"]}))
    assert (links(network), network.sizes["edge"]) == (LINKS, 2)


def test_sif_keeps_lone_genes_and_refuses_half_an_edge(write):
    network = read_network(write("A\t1\tB\nD\n", "network.sif"))
    assert list(network["gene"].values) == ["A", "B", "D"]
    with pytest.raises(InputError, match="line 2"):
        read_network(write("A\tpp\tB\nC\tpp\n"))


def test_row_numbers_are_not_taken_for_entrez_genes(write):
    assert links(read_network(write(",u,v\n0,7157,4193\n1,7157,472\n"))) == {
        ("4193", "7157"),
        ("472", "7157"),
    }


def test_string_is_named_by_the_info_file_beside_it(write):
    path = write(STRING, "1.protein.links.v12.0.txt")
    assert "--gene-table" in notes(read_network(path))
    write(STRING_INFO, "1.protein.info.v12.0.txt")
    network = read_network(path)
    assert links(network) == {("ADE5,7", "B 2"), ("1.r", "ADE5,7")}
    assert "1 proteins are not in the info file" in notes(network)
    assert links(read_network(path, min_score=700)) == {("ADE5,7", "B 2")}


@pytest.mark.parametrize("text", ["A\tB\t0.9\nA\tC\t0.1\n", json.dumps(CX), json.dumps(CX2)])
def test_a_threshold_applies_to_any_scores(write, text):
    assert links(read_network(write(text), min_score=0.9)) == {("A", "B")}


def test_a_threshold_does_not_keep_the_largest_p_values(write):
    with pytest.raises(InputError, match="no listed column of scores"):
        read_network(write("gene_a,gene_b,pvalue\nA,B,0.001\nA,C,0.9\n"), min_score=0.5)


def test_biogrid_keeps_physical_interactions_within_one_organism(write):
    rows = ["A B physical 9606 9606", "A C genetic 9606 9606", "A tat physical 9606 11676"]
    rows += ["A - physical 9606 9606"]
    network = read_network(write(biogrid(*rows)))
    assert links(network) == {("A", "B")}
    assert left_out(network)["genetic interactions"] == 1
    mixed = write(biogrid(*rows, "X Y physical 7227 7227"))
    with pytest.raises(InputError, match="--organism"):
        read_network(mixed)
    assert links(read_network(mixed, organism="9606", keep_rows=BOTH_KINDS)) == LINKS


def test_columns_can_be_named_and_files_united(write):
    named = write("id\thook\tfish\n1\tA\tB\n", "one")
    with pytest.raises(InputError, match="--gene-column"):
        read_network(named)
    other = pd.DataFrame({"fish": ["A"], "hook": ["C"]})
    assert links(read_network([named, other], gene_column="hook,fish")) == LINKS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A\nB\n", "one column"),
        ("A\tA\n", "holds no edge"),
        (",gene1,gene2\ngene1,0,1\ngene2,1,0\n", "not both genes"),
        (json.dumps(CX)[:-9], "cut short"),
        (json.dumps(CX[:2]), "an edge to the node 3"),
        ('{"elements": []}', "not a CX"),
        ('[{"a":' + "[" * 100_000, "not a CX"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_a_network_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_network(write(text))


def test_json_past_the_size_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(cx, "MAX_JSON_BYTES", 100)
    with pytest.raises(InputError, match="which is the limit"):
        read_network(write(json.dumps(CX)))


@given(st.lists(st.tuples(st.integers(2, 30), st.integers(2, 30))))
def test_edges_are_sorted_and_distinct_in_any_order(rows):
    rows = [(str(a), str(b)) for a, b in [(2, 3), *rows]]
    network = read_network(pd.DataFrame(rows))
    assert links(network) == {(min(row), max(row)) for row in rows if row[0] != row[1]}
    assert network.sizes["edge"] == len(links(network))
    assert network.equals(read_network(pd.DataFrame([row[::-1] for row in reversed(rows)])))
