"""What holds in every kind of table: further header rows, yes and no, and joined names."""

import pytest

import distnet
from distnet.errors import InputError
from distnet.formats.expression.samples import read_sample_table
from distnet.formats.genome.peaks import read_named_peaks
from distnet.formats.read_options import TableOptions
from distnet.formats.words import genes_in
from tests.formats.contents import links, marks, notes, pairs


@pytest.mark.parametrize(
    ("read", "header", "further", "rows"),
    [
        (distnet.read_network, "source,target", "gene1,gene2", "TP53,MDM2\nEGFR,GRB2"),
        (distnet.read_network, "Gene A,Gene B", "Official symbol,Symbol B", "TP53,ATM\nFOS,JUN"),
        (distnet.read_edges, "TF,Target,Weight", "regulator,gene,score", "MYC,FOS,0.9\nMYC,JUN,2"),
        (distnet.read_gene_sets, "pathway,gene", "Pathway name,Gene symbol", "a,TP53\nb,KRAS"),
        (distnet.read_names, "Gene,Family", "HGNC symbol,DBD", "TP53,p53\nMYC,bHLH"),
        (distnet.read_mutations, "patient,gene", "Patient ID,Hugo Symbol", "P1,TP53\nP2,KRAS"),
        (distnet.read_clinical, "Patient,Age,Stage", "id,years,AJCC", "P1,50,I\nP2,60,II"),
        (read_sample_table, "NAME,batch,age", "TYPE,group,numeric", "S1,a,4\nS2,b,5"),
    ],
)
def test_a_further_header_row_is_passed_over(write, read, header, further, rows):
    dataset = read(write(f"{header}\n{further}\n{rows}\n"))
    assert dataset.equals(read(write(f"{header}\n{rows}\n", "clean")))
    assert further.partition(",")[0] in notes(dataset)


def test_the_header_row_that_names_the_samples_column_is_used(write):
    table = read_sample_table(write("About the sample,Design,Donor\nsample,batch,age\nS1,a,4\n"))
    assert {name: table[name].item() for name in table} == {"batch": "a", "age": 4}


@pytest.mark.parametrize("first", ["Cell cycle,CDK1", "Protein export,C1orf112", "Cancer,SET"])
def test_a_first_row_of_ordinary_words_is_data(write, first):
    sets = distnet.read_gene_sets(write(f"pathway,gene\n{first}\nRepair,ATM\nRepair,ATR\n"))
    assert sets.sizes == {"gene_set": 2, "gene": 3}


@pytest.mark.parametrize(("yes", "no"), [("present", "absent"), ("bound", "not bound"), ("1", "0")])
@pytest.mark.parametrize(
    ("read", "header"),
    [
        (distnet.read_edges, "tf,target"),
        (distnet.read_network, "gene1,gene2"),
        (distnet.read_gene_sets, "set,gene"),
    ],
)
def test_a_sole_column_of_yes_and_no_is_refused_with_the_options(write, read, header, yes, no):
    path = write(f"{header},chip\nMYC,FOS,{yes}\nMYC,JUN,{no}\nSP1,ATM,{yes}\n")
    with pytest.raises(InputError, match=rf"--keep-rows input.txt=chip={yes}, or .*--drop-columns"):
        read(path)
    assert "JUN" not in str(read(path, keep_rows=f"input.txt=chip={yes}").coords)
    assert "JUN" in str(read(path, drop_columns="input.txt=chip").coords)


def test_negative_is_a_sign_under_a_name_that_says_so(write):
    edges = distnet.read_edges(write("tf,target,effect\nMYC,FOS,positive\nMYC,JUN,negative\n"))
    assert edges["sign"].values.tolist() == [1, -1]


@pytest.mark.parametrize(
    ("cell", "genes"),
    [
        (r"FOS\x3bJUN", ["FOS", "JUN"]),
        ("FOS(NM_1:exon2,NM_2:exon3),JUN", ["FOS", "JUN"]),
        ("NONE(dist=NONE),JUN", ["JUN"]),
        ("TMPRSS2--ERG", ["TMPRSS2", "ERG"]),
        ("7157, 4193", ["7157", "4193"]),
        ("TP53 C1orf112  NKX2-1", ["TP53", "C1orf112", "NKX2-1"]),
        ("Sox2 Nanog; Klf4", ["Sox2", "Nanog", "Klf4"]),
        ("7157 4193", ["7157", "4193"]),
        ("['FOS', 'JUN']", ["FOS", "JUN"]),
        ('c("FOS", "JUN")', ["FOS", "JUN"]),
        ("TP53 (7157)", ["TP53"]),
        ("7157.0", ["7157"]),
        ("BRAF V600E; KRAS:p.G12V, EGFR (L858R)", ["BRAF", "KRAS", "EGFR"]),
        ("TP53 S100B", ["TP53", "S100B"]),
        *((name, [name]) for name in ("Cyclin D1", "RNA POL II", "RNA polymerase II", "Myc Fos")),
        *((name, [name]) for name in ("ADE5,7", "TP53|7157", "l(2)gl", "HLA-A/B")),
    ],
)
def test_joined_names(cell, genes):
    assert genes_in(cell) == genes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Repair,Growth\nTP53,EGFR\nATM,KRAS\nBRCA1,NRAS\n", "end the file's name in .gmx"),
        ("\tA\tB\tC\nTP53\t1\t0\t0\nATM\t1\t0\t1\nKRAS\t0\t1\t0\n", "numbers for genes"),
    ],
)
def test_other_layouts_of_sets_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        distnet.read_gene_sets(write(text))


@pytest.mark.parametrize(
    "text",
    [
        "target,MYC,SP1,note\nFOS,1,0,seen\nJUN,0,-1,seen\n",
        "id,about,MYC,SP1\nFOS,a,1,0\nJUN,b,0,-1\n",
    ],
)
def test_text_beside_a_matrix_of_pairs_is_no_gene(write, text):
    edges = distnet.read_edges(write(text), regulators=["MYC", "SP1"])
    assert set(pairs(edges)) == {("MYC", "FOS"), ("SP1", "JUN")}


def test_a_mark_that_stands_twice_in_a_number_groups_thousands(write):
    table = read_sample_table(write("sample\treads\nS1\t7,661,778\nS2\t12,000\n"))
    assert table["reads"].values.tolist() == [7661778, 12000]


def test_a_sample_called_tumor_is_no_header(write):
    assert (
        read_sample_table(write("sample,kind\nTumor,Tumor\nNormal,Normal\n")).sizes["sample"] == 2
    )


def test_a_peak_may_have_several_regulators(write):
    text = "1\t100\t200\tSox2;Klf4\n2\t5\t90\tNanog\n"
    peaks = read_named_peaks(write(text), TableOptions(), summits=False)
    starts = dict(zip(peaks["regulator"], peaks["start"], strict=True))
    assert starts == {"Sox2": 100, "Klf4": 100, "Nanog": 5}


def test_regulons_of_one_size_are_gmt(write):
    assert len(pairs(distnet.read_edges(write("TP53\tna\tMDM2\tBAX\nMYC\tna\tCDK4\tFOS\n")))) == 4


def test_placeholders_and_totals_are_no_genes(write):
    text = "gene,S1,S2\nMYC,1,2\n---,3,4\n#N/A,5,6\nTotal,9,12\nUnassigned_Ambiguity,7,8\n"
    assert list(distnet.read_expression(write(text))["gene"].values) == ["MYC"]


@pytest.mark.parametrize("text", ["TP53, MYC, FOS, JUN, SP1", "TP53 MYC\nFOS\nJUN SP1"])
def test_a_typed_list_may_have_several_genes_on_a_line(write, text):
    genes = distnet.read_names(write(text))["gene"].values
    assert list(genes) == ["FOS", "JUN", "MYC", "SP1", "TP53"]


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (distnet.read_gene_sets, '{"A":{"id":"M1","genes":["TP53","ATM"]}}', "JSON or XML"),
        (distnet.read_network, '<?xml version="1.0"?>\n<graphml>\n</graphml>', "JSON or XML"),
        (distnet.read_network, "TP53 MDM2 ATM\nEGFR GRB2 SOS1\n", "several genes in a row"),
        (distnet.read_names, "TP53, MYC, FOS\nJUN, SP1", "one name on each line"),
        (distnet.read_network, "SUID,interaction,name\n71,pp,A (pp) B\n", "not both genes"),
    ],
)
def test_other_layouts_are_refused_by_name(write, read, text, message):
    with pytest.raises(InputError, match=message):
        read(write(text))


@pytest.mark.parametrize(
    "text",
    [
        "source,target,selected\nMYC,TP53,false\n",
        "ID.TF,ID.Target,Name.TF,Name.Target\nP1,P2,MYC,TP53\n",
    ],
    ids=["Cytoscape", "TFLink"],
)
def test_exported_tables_of_edges(write, text):
    assert links(distnet.read_network(write(text))) == {("MYC", "TP53")}


PORTAL = [
    "Patient Identifier|Subtype|Overall Survival Status|Overall Survival (Months)",
    "Identifier to uniquely specify a patient.|Subtype|Survival status.|Survival in months.",
    "STRING|STRING|STRING|NUMBER",
    "1|1|9|1",
]
COLUMNS = "PATIENT_ID|SUBTYPE|OS_STATUS|OS_MONTHS"


@pytest.mark.parametrize(
    "top",
    [
        [*PORTAL, COLUMNS],
        [f"#{PORTAL[0]}", *PORTAL[1:], COLUMNS],
        [*PORTAL[:3], "PATIENT|PATIENT|PATIENT|PATIENT", PORTAL[3], COLUMNS],
        [COLUMNS, *PORTAL[1:]],
    ],
    ids=["no marks", "first mark", "scopes", "names first"],
)
def test_cbioportals_header_rows_need_no_marks(write, top):
    rows = ["P1|a|1:DECEASED|10.5", "P2|b|0:LIVING|20"]
    path, clean = (
        write("\n".join([*lines, *rows]).replace("|", "\t"), str(len(lines)))
        for lines in (top, [COLUMNS])
    )
    for read in (distnet.read_clinical, distnet.read_groups):
        assert read(path).equals(read(clean))


@pytest.mark.parametrize("mark", ".,")
def test_a_mark_in_a_position_groups_thousands(write, mark):
    peaks = read_named_peaks(write(f"1\t25{mark}000\t25{mark}900\tSox2\n"), TableOptions(), False)
    assert peaks[["start", "end"]].to_numpy().tolist() == [[25000, 25900]]


def test_a_no_break_space_makes_no_group_of_its_own(write):
    path = write("patient,group\nP1,Luminal\xa0A\nP2,Luminal A\n")
    for read in (distnet.read_groups, distnet.read_clinical):
        assert set(read(path)["group"].values) == {"Luminal A"}
    sets = distnet.read_gene_sets(write("set,gene\nDNA\xa0repair,ATM\nDNA repair,ATR\n"))
    assert marks(sets, "member") == {"DNA repair": {"ATM", "ATR"}}
