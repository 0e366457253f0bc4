"""Gene sets, lists of names and regulator-target pairs."""

import pandas as pd
import pytest

from distnet.errors import InputError
from distnet.formats.networks.edges import read_edges
from distnet.formats.networks.gene_sets import read_gene_sets
from distnet.formats.networks.names import read_names
from distnet.formats.networks.network import read_network
from tests.formats.contents import links, marks, pairs

SETS = {"DNA repair, early": {"TP53", "NA"}, "Gene set 2": {"TP53"}}
SIGNED = pd.DataFrame([[1, 0], [-1, 1], [0, 0]], ["x", "y", "z"], ["A", "B"])
SIGNS = {("A", "x"): 1, ("A", "y"): -1, ("B", "y"): 1}


def genes(dataset):
    return list(dataset["gene"].values)


def signs(edges):
    return dict(zip(pairs(edges), edges["sign"].values, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "DNA repair, early\t\tTP53\tNA\tTP53\t\nGene set 2\t\tTP53\n",
        "DNA repair, early\t2\tTP53\tNA\nGene set 2\t1\tTP53\t\nempty\t0\t\t\n",
        "Gene set 2\tgene description\tTP53\t\nDNA repair, early\tna\tTP53\tNA\n",
        "DNA repair, early\tTP53\nDNA repair, early\tNA\nGene set 2\tTP53\n",
        'gene,pathway,source\nTP53,"DNA repair, early",a\n'
        'NA,"DNA repair, early",a\nTP53,Gene set 2,b',
    ],
)
def test_gene_sets_as_gmt_or_a_long_table(write, text):
    assert marks(read_gene_sets(write(text)), "member") == SETS


def test_gmt_with_shared_names_and_weights(write):
    text = "a\tR1\tA,1.0\tADE5,7\na\tR2\tC\nb\t\tA\nb\tx\tA\n"
    expected = {"a (R1)": {"A", "ADE5,7"}, "a (R2)": {"C"}, "b": {"A"}}
    assert marks(read_gene_sets(write(text)), "member") == expected


def test_gene_sets_from_a_dict():
    assert marks(read_gene_sets(SETS), "member") == SETS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\t\tA\tB\na\t\tC\n", "line 2: another set is called 'a'"),
        ("a na A B\n", "no tabs"),
        ("x\tA\tB\tC\ny\tB\tA\tD\n", "second field .* holds genes"),
    ],
)
def test_a_malformed_gmt_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_gene_sets(write(text, "sets.gmt"))


@pytest.mark.parametrize(
    "text",
    [
        "Sox2\n007\nNA\nSox2\n",
        "TF\nSox2\n007\nNA",
        "NA, Sox2, 007",
        '"x"\n"1" "NA"\n"2" "007"\n"3" "Sox2"',
        "n,symbol\n1,Sox2\n2,007\n3,NA",
    ],
)
def test_names_stay_as_written(write, text):
    assert list(read_names(write(text))["gene"].values) == ["007", "NA", "Sox2"]


@pytest.mark.parametrize(
    "text", ['tfs <- c("Sox2",\n "Klf4")', "['Sox2', 'Klf4']", "1. Sox2\n2. Klf4", "• Sox2\n• Klf4"]
)
def test_a_pasted_list_is_refused(write, text):
    with pytest.raises(InputError, match="one name on each line"):
        read_names(write(text))


def test_names_from_python():
    assert list(read_names({7157, "Sox2"})["gene"].values) == ["7157", "Sox2"]
    with pytest.raises(InputError, match="holds no gene"):
        read_names([])


@pytest.mark.parametrize(
    "text",
    [
        "A\tx\t1\nA\ty\t-1\nB\ty\t1\nB\tx\t0\n",
        "target,p,TF,importance\nx,0.1,A,1\ny,0.2,A,-1\ny,0.3,B,1\ny,0.3,B,0.5\n",
        "gene\tTF\tweight\nx\tA\t1\ny\tA\t-1\ny\tB\t1\n",
        SIGNED.to_csv(sep="\t", index_label=False, quoting=2),
    ],
)
def test_pairs_as_a_list_or_a_signed_matrix(write, text):
    assert pairs(read_edges(write(text))) == SIGNS


def test_the_regulators_show_pairs_that_are_the_other_way_round(write):
    assert pairs(read_edges(SIGNED.T, regulators=["A", "B"])) == SIGNS
    assert pairs(read_edges(write("x A 1\ny A -1\ny B 1\n"), regulators=["A", "B"])) == SIGNS


def test_a_kind_of_evidence_denies_no_pair(write):
    path = write("TF\ttarget\tSmall-scale.evidence\nA\tx\tNo\nA\ty\tYes\n")
    assert set(pairs(read_edges(path))) == {("A", "x"), ("A", "y")}


def test_a_column_of_unknown_name_is_no_weight(write):
    path = write("regulator\ttarget\tdistance\nA\tx\t0\nA\tA\t1\n")
    assert pairs(read_edges(path)) == {("A", "x"): None, ("A", "A"): None}
    assert pairs(read_edges(path, weight_column="distance")) == {("A", "A"): 1}


@pytest.mark.parametrize("text", ["gene1,gene2,source\nA,x,db\n", "A\tx\tRepression\t22909821\n"])
def test_provenance_is_neither_a_regulator_nor_a_weight(write, text):
    assert pairs(read_edges(write(text))) == {("A", "x"): None}


def test_a_list_of_entrez_pairs_is_not_a_matrix(write):
    assert pairs(read_edges(write("gene1,gene2,weight\n7157,4193,0.5\n"))) == {
        ("7157", "4193"): 0.5
    }


@pytest.mark.parametrize(
    "text",
    [
        "A\tx\t1\nA\ty\t0\nB\ty\t1\n",
        "tf,target,holds\nA,x,TRUE\nA,y,FALSE\nB,y,TRUE\n",
        "A x yes\nA y no\nB y yes\n",
        "tf,target,Freq\nA,x,0.5\nA,y,0\nB,y,2\nB,y,0\n",
        "tf,target,score,is_edge\nA,x,0.5,1\nA,y,0.1,0\nB,y,2,1\n",
    ],
)
def test_rows_that_say_no_are_negatives(write, text):
    edges = read_edges(write(text))
    assert set(pairs(edges)) == {("A", "x"), ("B", "y")}
    assert [edges[f"negative_{end}"].item() for end in ("regulator", "target")] == ["A", "y"]
    assert read_edges(edges).equals(edges)


@pytest.mark.parametrize(
    "columns",
    [
        {"zscore": [3.0, 2.0, 0.5]},
        {"stat": [3.0, 2.0, 0.5], "pvalue": [0.3, 0.2, 0.1]},
        {"padj": [0.0, 0.01, 0.5]},
        {"rank": [0, 1, 2]},
        {"importance": [3.0, 2.0, 0.5], "in_prior": [False, True, False]},
        {"mor": [1, -1, 1], "likelihood": [0.9, 0.5, 0.1]},
    ],
    ids="-".join,
)
def test_predictions_are_ranked_whatever_their_column_is_called(columns):
    table = pd.DataFrame({"tf": "A", "target": ["x", "y", "z"], **columns})
    x, y, z = read_edges(table, ranked=True)["weight"].values
    assert x > y > z > 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tf,target,u,v\nA,x,0.5,3\n", r"several columns \(u, v\)"),
        ("".join(f"A\tG{n}\t{n}\n" for n in range(1, 30)), "as ranks and p-values do"),
        ("regulator,weight\nA,0.5\nB,1\n", "one column of genes"),
        ("regulator,weight,sign\n7157,0.5,1\n4609,1,-1\n", "one column of genes"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 0.5\n", "Matrix Market"),
    ],
    ids=["two scores", "rising", "no targets", "numbered", "market"],
)
def test_pairs_are_not_ranked_by_a_guess(write, text, message):
    with pytest.raises(InputError, match=message):
        read_edges(write(text), ranked=True)


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight\nA,x,1\nA,y,-1\nB,y,1\nB,y,-1\n",
        "A\tx\tActivation\t123\nA\ty\tRepression\t45\nA\ty\tUnknown\t6\nB\ty\tUnknown\t7\n",
        "source,target,is_directed,is_stimulation,is_inhibition\nA,x,1,1,0\nA,y,1,0,1\nB,y,1,0,0\n",
        "tf,target,effect\nA,x,+\nA,y,-\nB,y,?\n",
        "A -> x\nA -| y\nB -> y\nB -| y\n",
    ],
    ids=["weights", "words", "flags", "marks", "arrows"],
)
def test_signs_are_read_where_a_file_states_them(write, text):
    assert signs(read_edges(write(text))) == {("A", "x"): 1, ("A", "y"): -1, ("B", "y"): 0}


@pytest.mark.parametrize("rest", ["weight\nA,x,1\nA,y,2", "logFC\nA,x,1.5\nA,y,-2"])
def test_other_numbers_are_no_signs(write, rest):
    assert "sign" not in read_edges(write(f"tf,target,{rest}"))


@pytest.mark.parametrize(("name", "about"), [("regulons.gmt", "chip"), ("regulons.txt", "ChIP")])
def test_regulons_are_a_prior_and_no_network(write, name, about):
    path = write(f"A1(+)\t{about}\tB2\tC3\tD4\nB2(+)\t{about}\tC3\n", name)
    assert set(pairs(read_edges(path))) == {("A1", "B2"), ("A1", "C3"), ("A1", "D4"), ("B2", "C3")}
    with pytest.raises(InputError, match="GMT"):
        read_network(path)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Repair\tGrowth\nna\tna\nQA1\tQB2\nQC3\tQD4\nQE5\t\n", "sets.txt"),
        ("Repair\tGrowth\nd1\td2\nQA1\tQB2\nQC3\tQD4\nQE5\t\n", "sets.gmx"),
        ("Growth,Repair\nQB2,QA1\nQD4,QC3\n,QE5\n", "sets.csv"),
        ("Repair\t\tQA1,1\tQC3,-0.5\tQE5,2e-05\nGrowth\t\tQB2,1\tQD4,1.0\n", "sets.gmt"),
        ("set,gene\nRepair,QA1;QC3\nRepair,QE5\nGrowth,QB2 /// QD4\nGrowth,-\n", "sets.csv"),
        (
            "set,gene,member\nRepair,QA1,1\nRepair,QB2,0\nRepair,QC3,1\nRepair,QE5,1\n"
            "Growth,QB2,1\nGrowth,QD4,1\n",
            "sets.csv",
        ),
    ],
    ids=["gmx", "described", "columns", "weights", "joined", "denied"],
)
def test_other_layouts_of_gene_sets(write, text, name):
    expected = {"Repair": {"QA1", "QC3", "QE5"}, "Growth": {"QB2", "QD4"}}
    assert marks(read_gene_sets(write(text, name)), "member") == expected


@pytest.mark.parametrize(
    "text",
    [
        "AA\tBB;CC\n",
        "AA\tBB|CC\nAA\t-\n",
        "AA,BB\nAA,CC\nAA,NA\nNA,CC\nDD,NA\n",
        "from,to,weight,by\nAA,BB,0.5,x\nBB,CC,0.0e+00,y\nAA,CC,2,x\n",
        "from,to,found\nAA,BB,TRUE\nBB,CC,FALSE\nAA,CC,TRUE\n",
    ],
)
def test_joined_names_placeholders_and_denials_in_a_network(write, text):
    assert links(read_network(write(text))) == {("AA", "BB"), ("AA", "CC")}


@pytest.mark.parametrize(
    ("scores", "least", "message"),
    [((0.4, 0.9), 700, "from 0.4 to 0.9.* such as 0.7"), ((150, 999), 0.7, "such as 700")],
)
def test_a_threshold_on_another_scale_is_refused(write, scores, least, message):
    with pytest.raises(InputError, match=message):
        read_network(write("A\tB\t{}\nA\tC\t{}\n".format(*scores)), min_score=least)


@pytest.mark.parametrize(
    "text",
    [
        "symbol,Is TF?,tested\nQA1,Yes,No\nQB2,No,Yes\nQC3,Yes,Yes\n",
        "gene,TF\nQA1,TRUE\nQB2,FALSE\nQC3,TRUE\n",
        "gene,is_regulator\nQA1,1\nQB2,0\nQC3,1\n",
        "QA1::QC3\n-\n",
    ],
)
def test_a_list_of_regulators_holds_only_regulators(write, text):
    assert genes(read_names(write(text))) == ["QA1", "QC3"]


def test_real_signs_and_negatives(data_dir):
    collectri = read_edges(data_dir / "single_cell/collectri.csv.gz")
    table = pd.read_csv(data_dir / "single_cell/collectri.csv.gz", keep_default_na=False)
    assert signs(collectri) == table.set_index(["source", "target"])["weight"].to_dict()
    gold = read_edges(data_dir / "grn_more/ecoli/gold_dream5.tsv.xz")
    assert gold.sizes["pair"] + gold.sizes["negative"] == 152_280


def test_a_matrix_of_pairs_names_its_genes_as_a_list_does(write):
    edges = read_edges(write(",FOS::JUN,SOX2\nA1 (1),1,0\nB1;B2,0,2\n---,1,1\n"))
    assert pairs(edges) == {
        ("FOS", "A1"): 1,
        ("JUN", "A1"): 1,
        ("SOX2", "B1"): 2,
        ("SOX2", "B2"): 2,
    }


@pytest.mark.parametrize(
    ("read", "header"),
    [(read_gene_sets, "pathway,gene"), (read_edges, "tf,target"), (read_network, "gene1,gene2")],
)
def test_merged_cells_are_refused(write, read, header):
    with pytest.raises(InputError, match="merged cells"):
        read(write(f"{header}\nMYC,TP53\n,ATM\n,MDM2\nSOX2,KRAS\n,BRAF\n"))


@pytest.mark.parametrize("known", [None, ["T1"], ["T1", "T2", "T3"]])
def test_a_corner_that_names_regulators_holds_however_few_are_known(write, known):
    edges = read_edges(write("TF,A1,B1\nT1,1,0\nT2,0,1\nT3,0,1\n"), regulators=known)
    assert set(pairs(edges)) == {("T1", "A1"), ("T2", "B1"), ("T3", "B1")}
