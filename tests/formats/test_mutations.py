import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from distnet.errors import InputError
from distnet.formats.cohort import assembly
from distnet.formats.cohort.mutations import read_mutations
from distnet.formats.read_options import MutationReadOptions
from distnet.store.sparse import is_sparse
from tests.formats.contents import left_out, marks, notes

COHORT = {"P1": {"TP53", "KRAS"}, "P2": {"TP53"}, "P3": set()}
MATRIX = pd.DataFrame([[1, 1], [1, 0], [0, 0]], list(COHORT), ["TP53", "KRAS"])


def maf(*rows):
    """Each row is gene, class, sample and perhaps status."""
    header = "Hugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\tMutation_Status"
    return "\n".join(["#version 2.4", header, *(row.replace(" ", "\t") for row in rows)])


@pytest.mark.parametrize(
    "text",
    [
        "P1\tTP53\nP2\tTP53\nP1\tKRAS\nP1\tTP53\nP3\t\n",
        "P3\nP1\tTP53\nP2\tTP53\nP1\tKRAS\n",
        "P1 TP53\nP1 KRAS\nP2 TP53\nP3 Unknown\n",
        "gene,note,sample\nTP53,a,P1\nKRAS,b,P1\nTP53,c,P2\n,,P3\n",
        "patient\tgene\tmutated\nP1\tTP53\t1\nP1\tKRAS\t1\nP2\tTP53\t1\nP2\tKRAS\t0\nP3\tKRAS\t0\n",
        "P1\tTP53\tmissense\nP1\tKRAS\tstopgain\nP2\tTP53\tITD\nP3\tKRAS\tsilent\n",
        "#sample\tgene\teffect\nP1\tTP53\tstop_gained\nP1\tKRAS\tITD\nP2\tTP53\tITD\nP3\tA\tRNA\n",
        MATRIX.to_csv(),
        MATRIX.T.to_csv(sep="\t", index_label=False),
        MATRIX.T.to_csv(index_label="sample"),
        MATRIX.astype(bool).to_csv(),
        MATRIX.astype(float).to_csv(sep=";", decimal=","),
    ],
)
def test_lists_and_matrices_either_way_round(write, text):
    assert marks(read_mutations(write(text))) == COHORT


def test_dataframes_and_datasets_work_as_files_do():
    listed = pd.DataFrame([("P1", "TP53"), ("P1", "KRAS"), ("P2", "TP53"), ("P3", None)])
    array = xr.DataArray(MATRIX.astype(bool).T, dims=("gene", "patient"))
    for source in (MATRIX, MATRIX.T.astype(bool), listed, array, read_mutations(MATRIX)):
        assert read_mutations(source).equals(read_mutations(MATRIX))
        assert read_mutations(source)["mutated"].dtype == np.uint8


@pytest.mark.parametrize(
    ("variant_class", "is_kept"),
    [
        ("Missense_Mutation", True),
        ("FRAME_SHIFT_DEL", True),
        ("splice_region_variant,missense_variant", True),
        ("nonsynonymous_SNV", True),
        ("ITD", True),
        ("Splice_Region", False),
        ("synonymous_SNV", False),
        ("intron_variant&splice_region_variant", False),
        ("3'UTR", False),
    ],
)
def test_only_variants_that_change_the_protein_count(write, variant_class, is_kept):
    cohort = read_mutations(write(maf("TP53 Splice_Site P1", f"KRAS {variant_class} P2")))
    assert marks(cohort)["P2"] == ({"KRAS"} if is_kept else set())
    assert "Unknown classes" not in notes(cohort)


def test_what_is_left_out_is_counted_and_named(write):
    path = write(
        maf(
            *("TP53 ITD P1 Somatic", "NA ITD P1", "BRCA1 ITD P1 GERMLINE", "Unknown ITD P1"),
            *("ALK Odd P2", *["TTN Silent P2"] * 5, "1-Mar ITD P2"),
        )
    )
    cohort = read_mutations(path)
    assert marks(cohort) == {"P1": {"TP53", "NA"}, "P2": {"1-Mar"}}
    assert left_out(cohort) == {
        "rows without a gene": 1,
        "rows that are not somatic calls": 1,
        "rows of unknown class": 1,
        "rows that leave the protein unchanged": 5,
    }
    assert "Odd (1)" in notes(cohort)
    assert "look like dates (1-Mar)" in notes(cohort)
    assert marks(read_mutations(path, variant_classes="odd,silent"))["P2"] == {"ALK", "TTN"}


def test_annovar_has_its_splice_sites_in_another_column(write):
    text = (
        "sample\tFunc.refGene\tGene.refGene\tExonicFunc.refGene\nP1\tsplicing\tA\t.\n"
        "P1\texonic\tB\tnonsynonymous SNV\nP1\texonic\tC\tsynonymous SNV\nP1\tintronic\tD\t.\n"
    )
    assert marks(read_mutations(write(text))) == {"P1": {"A", "B"}}


@pytest.mark.parametrize(
    ("options", "first", "second"),
    [
        ({}, "AB", "E"),
        ({"sample_type": "all"}, "ABC", "E"),
        ({"preset": "published"}, "ABC", "E"),
        ({"sample_type": "metastatic"}, "C", ""),
    ],
)
def test_a_recurrence_counts_only_without_a_primary(write, options, first, second):
    samples = ("01A-11D", "01B", "06A", "11A")
    rows = [f"{gene} ITD TCGA.AB.2802.{end}" for gene, end in zip("ABCD", samples, strict=True)]
    path = write(maf(*rows, "E ITD TARGET-20-PADYIR-04A-01D", "F ITD TARGET-20-PADYIR-14A"))
    if "preset" in options:
        options = vars(MutationReadOptions.published())
    expected = {"TCGA-AB-2802": set(first), "TARGET-20-PADYIR": set(second)}
    assert marks(read_mutations(path, **options)) == {p: g for p, g in expected.items() if g}


@pytest.mark.parametrize(
    "text",
    [
        "donor|gene_affected|type\nP1|TP53;KRAS|stopgain\nP2|TP53,TP53|ITD\nP3|KRAS|intronic",
        "sample|gene|status\nP1|TP53|MUT\nP1|KRAS|MUT\nP2|TP53|MUT\nP3|TP53|WT",
        "sample|gene|somatic_status\nP1|TP53|somatic\nP1|KRAS|somatic\nP2|TP53|\nP2|A|LOH\nP3|A|germline",
        "sample|gene|Validation_Status\nP1|TP53|None\nP1|KRAS|Valid\nP2|TP53|\nP3|A|Redacted",
        "gene|samples\nTP53|P1, P2\nKRAS|P1\nN/A|P3\nALK|#N/A",
        "sample|gene|AAChange\nP1|TP53|R175H\nP1|KRAS|G12D\nP2|TP53|Q5*\nP3|ALK|L7L",
        "sample|gene|mutation\nP1|TP53|c.5G>A\nP1|KRAS|exon 2\nP2|TP53|1\nP3|ALK|WT\nP3|A|0",
        "sample|gene|value\nP1|TP53|2\nP1|KRAS|1\nP2|TP53|1\nP2|KRAS|0\nP3|ALK|NA",
        "sample|gene|male\nP1|TP53|1\nP1|KRAS|1\nP2|TP53|0\nP3||0",
        "sample|gene|type|x\nP1|TP53|LUAD|0\nP1|KRAS|LUAD|No\nP2|TP53|0|1\nP3||LUSC|0",
        "sample|gene\nP1|TP53\nP1|KRAS\nP2|TP53\nNA|ALK\nP1|NA\nP2|NA\nP3|NA",
        "sample|gene|effect\nP1|TP53,WRAP53|ITD,intron\nP1|KRAS|ITD,intron\nP2|TP53|ITD\nP3|A|RNA",
        "sample|gene|GT\nP1|TP53|0/1\nP1|KRAS|1/1\nP2|TP53|0/1\nP2|KRAS|./.\nP3|TP53|0/0",
        "sample|gene|VAF\nP1|TP53|0.3\nP1|KRAS|NA\nP2|TP53|0.01\nP3|TP53|0.0",
        "sample|gene|t_alt_count|t_depth\nP1|TP53|9|20\nP1|KRAS|0|0\nP2|TP53||\nP3|TP53|0|80",
        "sample|gene\nP1|TP53 R175H; KRAS\nP2|TP53 p.R9*\nP3|No mutation\nP3|WT",
        "ID|gene|effect|germline\nP1|TP53|ITD|N\nP1|KRAS|ITD|N\nP2|TP53|ITD|\nP3|A|ITD|Y",
        "Gene name|Sample name|Mutation Description\nTP53|P1|Complex\nKRAS|P1|Complex\n"
        "TP53|P2|Frameshift\nTP53_ENST00000413465|P2|Frameshift\nKRAS|P3|Unknown",
        "P1|TP53|checked\nP1|KRAS|\nP2|TP53|0.3\nP3|A|germline",
        "sample|gene|mutated\nP1|TP53|1e0\nP1|KRAS|1,0\nP2|TP53|TRUE\nP3|A|0.00E+00",
        "Hugo_Symbol|Variant_Classification|case\nTP53|ITD|P1\nKRAS|ITD|P1\nTP53|ITD|P2\nA|RNA|P3",
        "sample|gene|type\nP1|TP53|exon\nP1|KRAS|NULL\nP2|TP53|exon\nP3|A|intron",
        "sample|gene|judgement\nP1|TP53|KEEP\nP1|KRAS|KEEP\nP2|TP53|KEEP\nP3|TP53|REJECT",
        "#Sequenced_Samples: P1 P2 P3\nsample|gene\nP1|TP53\nP1|KRAS\nP2|TP53",
        "sample|patient|gene\nA_R1|P1|TP53\nA_R2|P1|KRAS\nB_R1|P2|TP53\nC_R1|P3|",
        "sample|patient|gene\nS1|P1|TP53\nS1||KRAS\nS2||TP53\nS2|P2|\nP3||",
        "sample|patient|gene\nR1|P1|TP53\nR2|P1|KRAS\nR1|P2|TP53\nR1|P3|",
        "Tumor_Sample_Barcode|sample|gene\nTUMOR|P1|TP53\nTUMOR|P1|KRAS\nTUMOR|P2|TP53\nTUMOR|P3|",
    ],
)
def test_only_what_says_yes_to_a_gene_is_a_mutation(write, text):
    assert marks(read_mutations(write(text.replace("|", "\t")))) == COHORT


def test_the_genes_are_in_the_column_that_matches_the_network():
    frame = pd.DataFrame({"sample": "P1", "Hugo_Symbol": ["TP53"], "Entrez_Gene_Id": 7157})
    assert marks(read_mutations(frame, genes=["7157", "1"])) == {"P1": {"7157"}}
    assert marks(read_mutations(frame, genes=["TP53", "7157"])) == {"P1": {"TP53"}}


@pytest.mark.parametrize("name", ["__UNKNOWN__", "TUMOR", "sample1", "", None])
@pytest.mark.parametrize("path", ["{}.somatic.maf", "{}/calls.maf"])
def test_files_tell_their_samples_apart_where_names_do_not(write, tmp_path, name, path):
    for patient, genes in COHORT.items():
        text = maf("TTN Silent -", *(f"{gene} ITD -" for gene in genes)).replace("-", name or "")
        write(
            text.replace("Tumor_Sample_Barcode", "x") if name is None else text,
            path.format(patient),
        )
    assert marks(read_mutations(tmp_path)) == COHORT


def test_a_vcf_is_refused_with_what_to_do(write):
    with pytest.raises(InputError, match="vcf2maf"):
        read_mutations(write("##fileformat=VCFv4.2\n#CHROM\tPOS\n1\t5\n"))


def test_a_gene_list_chooses_rows(write, tmp_path):
    path = write(maf("A ITD P1", "B ITD P1", "C ITD P2"))
    write("A\nB\nZ\n", "listed")
    for listed in ("A,B", ["A", "B"], tmp_path / "listed"):
        assert marks(read_mutations(path, gene_list=listed)) == {"P1": {"A", "B"}, "P2": set()}


def test_na_is_a_name_only_where_it_fits_and_is_then_pointed_out(write, tmp_path):
    cohort = read_mutations(write("patient,gene\nJK,TP53\nNA,KRAS\nMB,NA\n", "initials.csv"))
    assert marks(cohort) == {"JK": {"TP53"}, "NA": {"KRAS"}, "MB": {"NA"}}
    assert "NA was read as a patient" in notes(cohort)
    assert "NA was read as a gene" in notes(cohort)
    for patient, genes in COHORT.items():
        write(maf(*(f"{gene} ITD {patient}" for gene in ["NA", *genes])), f"{patient}.maf")
    assert marks(read_mutations(tmp_path)) == COHORT
    assert marks(read_mutations(tmp_path, genes=["NA"]))["P3"] == {"NA"}


def test_entrez_genes_as_pandas_and_mafs_write_them(write):
    cohort = read_mutations(write("sample,entrez\nP1,7157.0\nP2,0\nP3,7157\n"))
    assert marks(cohort) == {"P1": {"7157"}, "P2": set(), "P3": {"7157"}}


def test_a_patient_list_gives_the_cohort_of_their_rows_alone(write):
    rows = "A ITD TCGA-AA-0001-01", "B Silent TCGA-AA-0002-01", "C ITD TCGA-BB-0003-01"
    path, expected = write(maf(*rows), "all.maf"), read_mutations(write(maf(*rows[:2])))
    for listed in (
        "TCGA-AA-0001,TCGA-AA-0002",
        pd.Series(["TCGA.AA.0001.01A", "TCGA-AA-0002"]),
        write("TCGA-AA-0001\nTCGA-AA-0002\n", "lines"),
        write("TCGA-AA-0001, TCGA-AA-0002\n", "line"),
        write("type,barcode\nLGG,TCGA-AA-0001\nLGG,TCGA-AA-0002\n", "table"),
    ):
        for source in (path, read_mutations(path)):
            assert read_mutations(source, patient_list=listed).equals(expected)
    assert "lacks 1 of its names: X" in notes(read_mutations(path, patient_list="TCGA-AA-0001,X"))
    with pytest.raises(InputError, match="no patients in common"):
        read_mutations(path, patient_list="P1")


def test_a_folder_of_mafs_may_hold_files_without_mutations(write, tmp_path):
    write(maf("TP53 ITD P1", "KRAS ITD P1"), "a/one.maf")
    write(maf("TP53 ITD P2"), "b/two.maf")
    write(maf("TTN Silent P3"), "three.maf")
    write(maf(), "four.maf")
    write(b"\0\5\26\7\xff", "._three.maf")
    write("id\tfilename\n1\tone.maf\n", "MANIFEST.txt")
    cohort = read_mutations(tmp_path)
    assert marks(cohort) == COHORT
    assert left_out(cohort)["files without rows"] == 1


def test_a_matrix_of_unfamiliar_names_needs_a_hint(write):
    path = write("\tabc\tdef\nuvw\t1\t0\nxyz\t1\t1\n")
    with pytest.raises(InputError, match=r"--genes-in .*rows, or --genes-in .*columns"):
        read_mutations(path)
    assert marks(read_mutations(path, genes_in="columns"))["uvw"] == {"abc"}
    assert marks(read_mutations(path, genes=["xyz", "other"]))["def"] == {"xyz"}


def test_unusual_columns_can_be_named(write):
    path = write("cohort\twho\twhat\nX\tAnn\tTP53\n")
    with pytest.raises(InputError, match="--patient-column"):
        read_mutations(path)
    assert marks(read_mutations(path, patient_column="who", gene_column="what")) == {
        "Ann": {"TP53"}
    }


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (MATRIX * 0.5, "0.5 in row P1, column TP53"),
        (MATRIX * 300 + 2, "above 1"),
        (MATRIX * [0, 1] + 1, "2 in row P1, column KRAS"),
        (pd.DataFrame({"sample": ["P1", "", "P2", ""], "gene": [*"ABCD"]}), "merged cells"),
        (MATRIX * 0, "holds no mutation"),
        (pd.DataFrame([("P1", 0, 1), ("P2", 1, 0)]), "needs a header"),
        (xr.DataArray(MATRIX * 2, dims=("patient", "gene")), "only 0 and 1"),
        (xr.Dataset(attrs={"kind": "network"}), "holds network"),
        (pd.DataFrame([("TP53", "MDM2"), ("KRAS", "BRAF")]), "where patients belong"),
        (pd.DataFrame({"gene": ["TP53"], "effect": ["Silent"]}), "name for patients"),
        (pd.DataFrame([("P1", "TP53", "KRAS")]), "several genes in a row"),
        (MATRIX.assign(ALK=0).astype(str).reset_index(drop=True), "names of its rows"),
        (pd.DataFrame({"sample": "P1", "gene": ["A", "B"], "value": [-2, 1]}), "copy number"),
        (pd.DataFrame({"ID": ["v1", "v2"], "gene": "A", "effect": "ITD"}), "--patient-column ID"),
        (MATRIX * -2, "--copy-number"),
        (
            pd.DataFrame({"sample": "P1", "gene": ["A", "B"], "mut_type": ["MS", "SL"]}),
            "MS .1., SL",
        ),
        (pd.DataFrame({"sample": "P1", "gene_a": ["A"], "gene_b": ["B"]}), "gene_a, gene_b"),
        (np.eye(2), "Expected a path"),
    ],
)
def test_what_is_not_a_cohort_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_mutations(source)


CLASSES = {"missense": 1, "stopgain": 2, "splicing": 4, "ITD": 8}
row = st.tuples(st.integers(0, 20), st.integers(0, 9), st.sampled_from(list(CLASSES)))


@given(rows=st.lists(row, min_size=1, max_size=60), is_large=st.booleans())
def test_rows_in_any_order_give_the_sorted_matrix(rows, is_large):
    listed = [(f"P{patient}", f"G{gene}", name) for patient, gene, name in rows]
    frame = pd.DataFrame(listed, columns=["patient", "gene", "effect"])
    flags = frame["effect"].map(CLASSES)
    expected = pd.crosstab(frame["patient"], frame["gene"], flags, aggfunc=lambda f: sum(set(f)))
    with pytest.MonkeyPatch.context() as patch:
        if is_large:
            patch.setattr(assembly, "MAX_DENSE_BYTES", 0)
            patch.setattr(assembly, "sparse_rows_per_chunk", lambda n_columns: 3)
        cohort = read_mutations(frame)
    assert is_sparse(cohort["mutated"].data) == is_sparse(cohort["alteration"].data) == is_large
    assert list(cohort["patient"].values) == list(expected.index)
    np.testing.assert_array_equal(cohort["alteration"], expected.fillna(0))
    np.testing.assert_array_equal(cohort["mutated"], expected.notna())
    assert cohort.attrs["account"]["kept"]["mutated pairs"] == len({row[:2] for row in rows})


def test_a_patient_list_that_says_no_of_some_is_refused(write):
    path = write("sample,gene\nP1,TP53\nP2,KRAS\nP3,EGFR\n")
    listed = write("patient,include\nP1,yes\nP2,no\nP3,yes\n", "list.csv")
    with pytest.raises(InputError, match=r"--keep-rows list\.csv=include=yes"):
        read_mutations(path, patient_list=listed)
    cohort = read_mutations(path, patient_list=listed, keep_rows="list.csv=include=yes")
    assert marks(cohort) == {"P1": {"TP53"}, "P3": {"EGFR"}}
