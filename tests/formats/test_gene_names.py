"""Translating names with a gene table, and explaining those that do not match."""

import pandas as pd
import pytest

from distnet.errors import InputError
from distnet.formats.cohort.mutations import read_mutations
from distnet.formats.expression.reader import read_expression
from distnet.formats.gene_table import in_symbols, platforms_of
from distnet.formats.networks.edges import read_edges
from distnet.formats.networks.names import read_names
from distnet.formats.networks.network import read_network
from distnet.formats.overlap import require_overlap
from distnet.formats.read_options import TableOptions
from distnet.store.writing import write_store
from tests.formats.contents import levels, links, marks, notes, pairs

HGNC = """hgnc_id\tsymbol\tstatus\talias_symbol\tprev_symbol\tentrez_id\tensembl_gene_id
HGNC:1\tTP53\tApproved\t"p53|LFS1"\t\t7157\tENSG00000141510
HGNC:2\tKMT2B\tApproved\tMLL2\t\t9757\t
HGNC:3\tKMT2D\tApproved\tTP53\tMLL2\t8085\t
HGNC:4\tGONE\tEntry Withdrawn\tLFS1\t\t\t
"""


@pytest.fixture
def gene_table(write):
    return write(HGNC, "hgnc.txt")


@pytest.mark.parametrize("name", ["TP53", "7157", "ENSG00000141510.17", "HGNC:1", "LFS1"])
def test_identifiers_and_aliases_become_the_approved_symbol(gene_table, name):
    assert list(read_names([name], gene_table=gene_table)["gene"].values) == ["TP53"]


def test_an_ambiguous_alias_is_reported_and_left_alone(gene_table):
    names = read_names(["MLL2", "other", "8085"], gene_table=gene_table)
    assert list(names["gene"].values) == ["KMT2D", "MLL2", "other"]
    assert "1 ambiguous stay as they are (MLL2)" in notes(names)


def test_names_of_one_gene_merge_in_every_reader(gene_table):
    def translated(read, rows, **frame):
        return read(pd.DataFrame(rows, **frame), gene_table=gene_table)

    cohort = translated(read_mutations, [("P1", "p53"), ("P1", "TP53"), ("P2", "7157")])
    assert marks(cohort) == {"P1": {"TP53"}, "P2": {"TP53"}}
    assert cohort.attrs["account"]["kept"]["mutated pairs"] == 2
    edges = [("p53", "KMT2D"), ("TP53", "KMT2D"), ("p53", "TP53")]
    assert links(translated(read_network, edges)) == {("KMT2D", "TP53")}
    assert set(pairs(translated(read_edges, edges))) == {("TP53", "KMT2D"), ("TP53", "TP53")}
    expression = translated(read_expression, [(1.0, 3), (2, 6)], columns=["p53", "TP53"])
    assert levels(expression) == {"TP53": [2, 4]}


def test_a_store_is_translated_too(gene_table, tmp_path):
    write_store(read_mutations(pd.DataFrame([("P1", "7157"), ("P2", "8085")])), tmp_path / "store")
    cohort = read_mutations(tmp_path / "store", gene_table=gene_table)
    assert marks(cohort) == {"P1": {"TP53"}, "P2": {"KMT2D"}}


def test_enough_shared_names_are_returned_sorted():
    assert list(require_overlap("cab", "these", "dba", "those")) == ["a", "b"]


@pytest.mark.parametrize(
    ("first", "second", "what", "cause"),
    [
        (["TP53", "KRAS"], ["7157", "3845"], "genes", "second are Entrez numbers.*--gene-table"),
        (["SOX2", "KLF4"], ["Sox2", "Klf4"], "genes", "letter case.*species"),
        (["ENSG01.5", "ENSG02.1"], ["ENSG01", "ENSG02"], "genes", "version"),
        (["9606.ENSP01"], ["TP53"], "genes", "--gene-table"),
        (["TCGA-AA-0001"], ["TP53"], "genes", "transposed"),
        (["GAL4", "GCN4"], ["TP53", "KRAS"], "genes", "different species"),
        (["P-01-T1", "P-02-T1"], ["P-01", "P-02"], "patients", "samples and the other their"),
        (["X1.a", "X2.a"], ["1-a", "2-a"], "patients", "punctuation"),
    ],
)
def test_a_mismatch_is_shown_with_its_likely_cause(first, second, what, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        require_overlap(first, "the names of a.tsv", second, "the names of b.tsv", what=what)
    assert all(text in str(refusal.value) for text in (first[0], second[0], "a.tsv", "b.tsv"))


def test_a_few_chance_matches_are_not_enough():
    first, second = ([f"{side}{i}" for i in range(100)] + ["C3"] for side in "AB")
    with pytest.raises(InputError, match="only 1 genes in common"):
        require_overlap(first, "these", second, "those")


def test_several_tables_are_one_in_any_order_and_a_platform_is_not_among_them(write, gene_table):
    info = write("#string_protein_id\tpreferred_name\n9606.E1\tLFS1\n9606.E2\tNEW1\n", "info.txt")
    platform = write(
        "#ID = probe\nID\tGene Symbol\tENTREZ_GENE_ID\n1_at\tOTHER\t8085\n", "GPL1.txt"
    )
    for tables in ([info, gene_table, platform], [platform, gene_table, info]):
        options = TableOptions(gene_table=tables)
        assert list(in_symbols(["9606.E1", "9606.E2", "8085"], options)) == [
            "TP53",
            "NEW1",
            "KMT2D",
        ]
        assert platforms_of(options) == [str(platform)]
