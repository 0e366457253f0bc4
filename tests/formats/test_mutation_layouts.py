"""Each program's table of mutations gives one cohort, and a doubtful one says how to read it."""

import csv
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from distnet import read_mutations
from distnet.errors import InputError
from distnet.formats.cohort.mutation_files import read_tables
from distnet.formats.cohort.mutation_tables import Reading
from distnet.formats.layouts import declared, normalised
from distnet.formats.read_options import ReadOptions
from distnet.omics.alterations import Alteration, Effect
from tests.formats.contents import left_out, marks, notes

COHORT = {"P1": {"TP53", "KRAS"}, "P2": {"TP53"}, "P3": set()}
MAF = "Hugo_Symbol|Tumor_Sample_Barcode|Variant_Classification"


@pytest.fixture
def table(write):
    """Write rows whose cells are parted by bars."""
    return lambda *rows, name="m.tsv": write("\n".join(rows).replace("|", "\t"), name)


def calls(source, **options):
    (found,) = read_tables([source], Reading(ReadOptions(**options), None, ~Alteration(0)))
    return found.parts[0]


def unknown_cells(source):
    own = calls(source)
    gaps = [()] * len(own.samples) if own.unmeasured is None else own.unmeasured
    return {
        (s, gene) for s, genes in zip(own.samples.to_pylist(), gaps, strict=True) for gene in genes
    }


def remedies(source, **options):
    """Each set of options that the refusal prints, as keywords."""
    with pytest.raises(InputError) as refusal:
        read_mutations(source, **options)
    found = []
    for typed in re.split(", or ", str(refusal.value).rpartition(" Add ")[2]):
        words = shlex.split(re.sub(r" (to|with) .*", "", typed))
        found.append(
            {f[2:].replace("-", "_"): v for f, v in zip(words[::2], words[1::2], strict=True)}
        )
    return found


@pytest.mark.parametrize(
    ("name", "header", "classes", "changes"),
    [
        (
            "MAF",
            f"{MAF}|HGVSp_Short",
            "Missense_Mutation|Frame_Shift_Del|Splice_Site|Silent",
            "p.{}",
        ),
        ("MAF", f"{MAF}|Protein_Change", "MISSENSE|FRAME_SHIFT_INS|SPLICE_SITE|SILENT", "p.{}"),
        (
            "DepMap table",
            "HugoSymbol|ModelID|VariantInfo|ProteinChange",
            "missense_variant|frameshift_variant&stop_lost|splice_donor_variant|synonymous_variant",
            "p.{}",
        ),
        (
            "ICGC table",
            "gene_affected|icgc_donor_id|consequence_type|aa_mutation",
            "missense_variant|frameshift_variant|splice_acceptor_variant|stop_retained_variant",
            "{}",
        ),
        (
            "COSMIC table",
            "Gene name|Sample name|Mutation Description|Mutation AA",
            "Substitution - Missense|Deletion - Frameshift|Unknown|Substitution - coding silent",
            "p.{}",
        ),
        (
            "ANNOVAR table",
            "Gene.refGeneWithVer|Sample|ExonicFunc.refGeneWithVer|AAChange.refGeneWithVer",
            "nonsynonymous SNV|frameshift deletion|splicing|synonymous SNV",
            "F8:NM_1.1:exon5:c.G524A:p.{},F8:NM_2.1:exon1:c.G128A:p.R43H",
        ),
        (
            "VEP table",
            "SYMBOL|IND|Consequence|HGVSp|Uploaded_variation",
            "missense_variant,splice_region_variant|frameshift_variant|splice_donor_variant"
            "|splice_region_variant,synonymous_variant",
            "ENSP1.4:p.({})",
        ),
        (
            "SnpEff table",
            "EFF[0].GENE|sample|EFF[0].EFFECT|EFF[0].AA",
            "NON_SYNONYMOUS_CODING|FRAME_SHIFT|SPLICE_SITE_DONOR|SYNONYMOUS_CODING",
            "{}",
        ),
        ("table of variants", "Gene|Patient ID|Mutation Type|AA change", "SNV|indel||SL", "{}"),
    ],
)
def test_each_layout_gives_class_codon_and_allele(table, name, header, classes, changes):
    alleles = ["R175H", "G12Vfs*3", "X125_splice", "L7L"]
    cells = zip(
        ["TP53|P1", "KRAS|P1", "TP53|P2", "ALK|P3"], classes.split("|"), alleles, strict=True
    )
    path = table(header, *(f"{who}|{what}|{changes.format(allele)}" for who, what, allele in cells))
    cohort, found = read_mutations(path), calls(path)
    assert marks(cohort) == COHORT
    assert cohort.attrs["account"]["format"].startswith(name)
    assert list(found.effect) == [Effect.MISSENSE, Effect.FRAMESHIFT, Effect.SPLICE, Effect.SILENT]
    assert list(found.codon) == [175, 12, 125, 7]
    assert found.allele.cells.to_pylist() == alleles


@pytest.mark.parametrize(
    ("change", "allele", "codon", "effect"),
    [
        ("p.Arg175His", "R175H", 175, "MISSENSE"),
        ("p.(Arg213Ter)", "R213*", 213, "NONSENSE"),
        ("R213X", "R213X", 213, "NONSENSE"),
        ("p.M1?", "M1?", 1, "NONSENSE"),
        ("p.*394Sext*9", "*394Sext*9", 394, "NONSENSE"),
        ("p.Trp288CysfsTer12", "W288Cfs*12", 288, "FRAMESHIFT"),
        ("p.Glu746_Ala750del", "E746_A750del", 746, "INFRAME"),
        ("p.599_600insDFREY", "599_600insDFREY", 599, "INFRAME"),
        ("p.Arg81%3D", "R81%3D", 81, "SILENT"),
        ("p.?", "7578406C>T", 0, "UNKNOWN"),
    ],
)
def test_a_change_in_the_protein_gives_the_class(change, allele, codon, effect):
    row = {"sample": "P1", "gene": "A", "HGVSp": change, "pos": 7578406, "ref": "C", "alt": "T"}
    found = calls(pd.DataFrame([row]))
    assert (found.allele.cells[0].as_py(), found.codon[0]) == (allele, codon)
    assert found.effect[0] == Effect[effect]


def test_no_word_has_two_classes():
    listed = [(normalised(w), name) for name, own in declared()["classes"].items() for w in own]
    assert len(set(listed)) == len(dict(listed))


@pytest.mark.parametrize(
    ("word", "kind"),
    [("non-truncating", "OTHER_MUTATION"), ("null", "TRUNCATING"), ("PTD", "OTHER_MUTATION")],
)
def test_a_class_is_a_whole_word(table, word, kind):
    assert read_mutations(table(MAF, f"A|P1|{word}"))["alteration"].item() == Alteration[kind]


def test_only_the_promoter_of_tert_counts(table):
    path = table(MAF, "TERT|P1|5'Flank", "TERT|P2|Intron", "TP53|P2|5'Flank")
    assert marks(read_mutations(path)) == {"P1": {"TERT"}, "P2": set()}
    assert list(calls(path).effect) == [Effect.PROMOTER]


def test_an_unknown_class_cannot_take_a_genes_carriers_even_from_many_files(table):
    def of(patient, word):
        rows = [f"G{number}|{patient}|Missense_Mutation" for number in range(20)]
        return table(MAF, *rows, f"KMT2A|{patient}|{word}", name=f"{patient}.maf")

    paths = [of("P1", "tandem"), of("P2", "tandem"), of("P3", "tandem"), of("P4", "Splice_Site")]
    counted, left = (read_mutations(paths, **remedy) for remedy in remedies(paths))
    assert [own["mutated"].sel(gene="KMT2A").sum() for own in (counted, left)] == [4, 1]
    assert read_mutations(paths, curated=True)["mutated"].sel(gene="KMT2A").sum() == 4
    assert "tandem (1)" in notes(read_mutations(paths[2:]))


def test_a_file_is_not_taken_for_one_sample_if_a_column_may_name_them(table):
    paths = [
        table("lab_sample|gene|effect", "P1|TP53|ITD", "P2|TP53|ITD", name="a.tsv"),
        table("sample|gene|effect", "P1|KRAS|ITD", "P3|TP53|Silent", name="b.tsv"),
    ]
    assert marks(read_mutations(paths, **remedies(paths)[0])) == COHORT


@pytest.mark.parametrize(("patient", "gene"), [("P0", "MUT"), ("MS", "ALK")])
def test_a_first_row_is_no_header_for_resembling_a_name(table, patient, gene):
    path = table(f"{patient}|{gene}", "P1|TP53", "P2|KRAS")
    assert marks(read_mutations(path))[patient] == {gene}


def test_filter_keeps_what_passes_unless_an_option_or_the_gdc_says_otherwise(table):
    flags = ["PASS", ".", "wga", "wga;oxog", "germline"]
    rows = [f"{gene}|P1|ITD|{word}" for gene, word in zip("ABCDE", flags, strict=True)]
    path = table(f"{MAF}|FILTER", *rows)
    assert marks(cohort := read_mutations(path)) == {"P1": {"A", "B", "C"}}
    assert left_out(cohort) == {"rows with FILTER germline": 1, "rows with FILTER oxog": 1}
    assert marks(read_mutations(path, filter="PASS")) == {"P1": {"A", "B"}}
    assert marks(read_mutations(path, filter="pass,wga,oxog")) == {"P1": {*"ABCD"}}
    assert marks(read_mutations(path, filter="all")) == {"P1": {*"ABCDE"}}
    assert marks(read_mutations(table(f"{MAF}|FILTER|GDC_FILTER", *rows))) == {"P1": {*"ABCDE"}}


@pytest.mark.parametrize(("options", "symbol"), [({}, "KMT2C"), ({"genes": ["MLL3"]}, "MLL3")])
def test_two_symbols_of_one_entrez_gene_are_one(table, options, symbol):
    rows = "MLL3|P1|ITD|58508", "KMT2C|P2|ITD|58508", "A|P1|ITD|0", "B|P2|ITD|0"
    rows += "FAM46C|P3|ITD|1", "NRAS|P3|ITD|1", "AMER1|P4|ITD|2", "AAA|P4|ITD|2"
    cohort = read_mutations(table(f"{MAF}|Entrez_Gene_Id", *rows), **options)
    assert marks(cohort) == {
        "P1": {symbol, "A"},
        "P2": {symbol, "B"},
        "P3": {"FAM46C", "NRAS"},
        "P4": {"AMER1"},
    }


@pytest.mark.parametrize(
    "text",
    [
        "studyID:sampleId|Altered|TP53|KRAS\nx:P1|1|1|1\nx:P2|1|1|0\nx:P3|0|0|0",
        "sample|TP53|KRAS|TMB|smoker|site\nP1|1|1|2.5|0|lung\nP2|1|0|7|1|gut\nP3|0|0|0.1|1|",
        "Hugo_Symbol|Entrez_Gene_Id|P1|P2|P3|n\nTP53|7157|1|3|0|2\nKRAS|3845|1|0|0|1",
        "STUDY_ID|SAMPLE_ID|TP53|KRAS\nx|P1|R9* A1T|G12D\nx|P2|V2fs|NP\nx|P3|WT|WT\nx|P4|NS|NS",
        "gene|P1|P2|P3\nTP53|Missense_Mutation;|Multi_Hit|0\nKRAS|In_Frame_Del||Silent",
        "sample|TP53|KRAS\nP1|MUT;AMP;|AMP\nP2|HOMDEL;|\nP3|GAIN|",
        "track_name|track_type|P1|P2|P3\nSex|CLINICAL|M|F|F\nTP53|CNA||Deep Deletion|\n"
        "TP53|MUTATIONS|Missense Mutation (putative driver)||\nKRAS|MUTATIONS|splice||\n"
        "KRAS|MRNA|||mRNA High",
        "Study ID|Sample ID|Patient ID|Altered|TP53|KRAS|TP53: MUT\n"
        "x|S1|P1|1|R9* (driver), AMP|no alteration|R9* (driver)\nx|S2|P1|1|no alteration|G12D|\n"
        "x|S3|P2|1|A1T|not profiled|A1T\nx|S4|P3|0|no alteration|no alteration|no alteration",
        "|TP53 (7157)|KRAS (3845)\nP1|1|1\nP2|1|0\nP3|0|0",
        "gene|P1|P2|P3\nTP53|1|1|0\nKRAS|1|0|0\nNA|1|1|1",
        "sample|TP53|KRAS|smoker\nP1|Y|yes|N\nP2|Y|N|Y\nP3|N|no|Y",
        "gene|P1|P2|P3\nTP53|+|x|-\nKRAS|+||",
        "gene|P1|P2|P3\nTP53|1|1|\nKRAS|1||",
        "gene|P1|P2|P3\nTP53|MUT|MUT|NA\nKRAS|MUT|NA|NA",
    ],
)
def test_matrices(table, text):
    assert marks(read_mutations(table(text))) == COHORT


@pytest.mark.parametrize(
    ("yes", "no", "gap", "is_unknown"),
    [
        ("1", "0", "NA", True),
        ("1", "0", "", True),
        ("1", "", "NA", True),
        ("MUT", "WT", "", True),
        ("R175H", "NA", "NP", True),
        ("Splice_Site", "0", "", False),
    ],
)
def test_a_cell_without_a_value_stays_unknown(table, yes, no, gap, is_unknown):
    path = table("sample|TP53|KRAS", f"P1|{yes}|{no}", f"P2|{yes}|{gap}")
    assert unknown_cells(path) == ({("P2", "KRAS")} if is_unknown else set())


@pytest.mark.parametrize("is_last", [False, True])
def test_one_plain_no_anywhere_in_a_long_matrix_makes_its_blanks_unknown(table, is_last):
    rows = [f"{'P' * 300}{number}|1|" for number in range(5000)]  # several batches
    rows.insert(len(rows) * is_last, "Q|0|1")
    assert len(unknown_cells(table("sample|TP53|KRAS", *rows))) == 5000


def test_a_list_keeps_rearrangements_whole(table):
    path = table("patient|gene", "P1|t(8;21)", "P1|PML::RARA", "P2|A;B")
    assert marks(read_mutations(path)) == {"P1": {"t(8;21)", "PML::RARA"}, "P2": {"A", "B"}}


@pytest.mark.parametrize("is_frame", [False, True])
@pytest.mark.parametrize("is_turned", [False, True])
def test_each_column_is_one_event_under_its_name(write, is_frame, is_turned):
    events = [
        "t(8;21)",
        "inv(16)",
        "+8",
        "-7",
        "complex",
        "minusY",
        "CEBPA_bi",
        "IMPACT",
        "A/B",
        "TP53",
        "NPM1",
        "FLT3",
    ]
    frame = pd.DataFrame(np.eye(len(events)), [f"P{n}" for n in range(len(events))], events)
    frame.iloc[0, 1] = np.nan
    source = frame.T if is_turned else frame
    source = source if is_frame else write(source.to_csv(), "m.csv")
    assert marks(read_mutations(source)) == {f"P{n}": {event} for n, event in enumerate(events)}
    assert unknown_cells(source) == {("P0", "inv(16)")}


@pytest.mark.parametrize(
    "text",
    [
        "MRN|TP53|KRAS\nP1|MUT|G12D\nP2|R175H|WT\nP3|WT|WT",
        "TP53|P1\nKRAS|P1\nTP53|P2\nUnknown|P3",
        "P1|TP53|1\nP1|KRAS|1\nP2|TP53|1\nP3|A|0",
        "who|what|x\nP1|TP53|a\nP1|KRAS|b\nP2|TP53|c\nP3||d",
        "mrn|gene|effect\nP1|TP53|ITD\nP1|KRAS|ITD\nP2|TP53|ITD\nP3|A|Silent",
        "sample|locus|effect\nP1|TP53|ITD\nP1|KRAS|ITD\nP2|TP53|ITD\nP3|A|Silent",
        "sample|gene|x|y\nP1|TP53|ITD|1\nP1|KRAS|ITD|1\nP2|TP53|ITD|1\nP3|A|Silent|1",
        "sample|gene|x|y\nP1|TP53|p.R9*|1\nP1|KRAS|p.G1D|1\nP2|TP53|p.A2T|1\nP3|A|p.L7=|1",
        "sample|gene|seen\nP1|TP53|TRUE\nP1|KRAS|TRUE\nP2|TP53|TRUE\nP3|A|FALSE",
        "sample|gene|status\nP1|TP53|1\nP1|KRAS|1\nP2|TP53|1\nP3|A|0",
        "sample|gene|x\nP1|TP53|tumour\nP1|KRAS|both\nP1|A|germline\nP2|TP53|tumour\nP3||tumour",
        f"{MAF}|Origin\nTP53|P1|ITD|a\nKRAS|P1|ITD|a\nA|P1|ITD|germline\nTP53|P2|ITD|a\nA|P3|RNA|a",
        "sample|gene|effect\nP1|TP53|MS\nP1|KRAS|ITD\nP2|TP53|NS\nP3|A|Silent",
        "sample|gene|FILTER\nP1|TP53|low\nP1|KRAS|low\nP2|TP53|odd\nP3||low",
        "patient|age|found\nP1|60|TP53, KRAS\nP2|70|TP53\nP3|50|none",
        "sample|TP53|KRAS|kg\nP1|1|1|70\nP2|1|0|82\nP3|0|0|64",
        "sample|TP53|KRAS|HRD\nP1|1|1|0.5\nP2|1|0|0\nP3|0|0|1",
    ],
)
def test_a_refusal_prints_the_options_that_read_the_file(table, text):
    path = table(text)
    assert marks(read_mutations(path, **remedies(path)[0])) == COHORT


@pytest.mark.parametrize(
    ("text", "option", "value"),
    [
        *(
            ("sample|A|B\nP1|1|0", option, "A")
            for option in ("filter", "variant_classes", "class_column")
        ),
        *(
            ("sample|gene\nP1|A", option, "x")
            for option in ("filter", "variant_classes", "class_column")
        ),
        *(("sample|gene\nP1|A", option, "x") for option in ("gene_column", "patient_column")),
        ("sample|gene\nP1|A", "genes_in", "rows"),
        ("P1|A\nP2|B", "genes_in", "rows"),
        ("sample|gene\nP1|A", "alterations", "missense"),
        (f"{MAF}\nA|P1|ITD", "variant_classes", "ITD,Misense"),
        (f"{MAF}\nA|P1|ITD", "variant_classes", "Misense"),
    ],
)
def test_an_option_is_obeyed_or_is_an_error(table, text, option, value):
    with pytest.raises(InputError, match=f"--{option.replace('_', '-')}"):
        read_mutations(table(text), **{option: value})


def test_options_choose_among_the_cells_of_a_matrix(table):
    path = table("x|id|A|B", "a|P1|MUT;AMP;|Silent", "b|P2|AMP|R9*")
    read = lambda **options: marks(read_mutations(path, patient_column="id", **options))  # noqa: E731
    assert read(alterations="mutations") == {"P1": {"A"}, "P2": {"B"}}
    assert read(alterations="amplifications") == {"P1": {"A"}, "P2": {"A"}}
    assert read(variant_classes="silent,nonsense") == {"P1": {"B"}, "P2": {"B"}}


NAMES = ["P1", "mean", "GC", "007", "MET", "B", "germline", "0", "No"]
ROWS = st.tuples(
    st.integers(0, 2),
    st.sampled_from(["TP53", "KRAS", "IMPACT", "TERT"]),
    st.sampled_from(["Missense_Mutation", "Silent", "Frame_Shift_Del", "Intron"]),
    st.sampled_from(["Somatic", "Germline", ""]),
    st.sampled_from(["0", "1", "No", "germline", "Silent", ""]),
)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows=st.lists(ROWS, max_size=150), names=st.permutations(NAMES), order=st.randoms())
def test_order_names_and_unlisted_columns_change_nothing(write, rows, names, order):
    rows = [(names[who], *row) for who, *row in [(0, "TP53", "ITD", "", "0"), *rows]]
    expected = {row[0]: set() for row in rows}
    for who, gene, word, status, _ in rows:
        expected[who] |= set() if word in ("Silent", "Intron") or status == "Germline" else {gene}
    columns = [
        "Tumor_Sample_Barcode",
        "Hugo_Symbol",
        "Variant_Classification",
        "Mutation_Status",
        "x",
    ]
    listed = pd.DataFrame(rows, columns=columns)
    matrix = pd.DataFrame(
        {
            g: [int(g in own) for own in expected.values()]
            for g in ("TP53", "KRAS", "IMPACT", "TERT")
        }
    )
    for frame in (listed, matrix.assign(patient=list(expected), remark="see notes")):
        places = [order.sample(range(size), size) for size in frame.shape]
        shuffled = frame.iloc[places[0], places[1]]
        assert marks(read_mutations(write(shuffled.to_csv(index=False)))) == expected


FAULTS = {
    "class-word-null/m.tsv": "K01 QXA1, K01 QXB2, K02 QXD4, K03 QXA1, K03 QXB2",
    "extra-columns-altered-flag/sample_matrix.txt": "K01 QXA1, K02 QXB2",
    "gene-impact-binary-matrix/matrix.csv": "K01 TP53, K02 IMPACT, K02 KRAS, K03 PTEN, K03 TP53",
    "joined-names-annovar/multianno.txt": "K01 QXA1, K01 QXB2, K01 QXC3, K02 QXD4, "
    "K03 QXA1, K03 QXD4",
    "no-reads-joint-maf/m.maf": "K01 QXA1, K02 QXB2",
    "not-a-call-status/m.maf": "K01 QXA1, K02 QXE5",
    "not-a-status-database-origin/m.maf": "K01 QXA1, K01 QXB2, K02 QXC3, K03 QXA1",
    "oncoprint-copy-number-unreported/matrix.tsv": "K01 QXA1, K01 QXB2, K02 QXB2, K02 QXC3, "
    "K03 QXA1, K03 QXC3",
    "placeholder-unknown-barcode/mafs": "K01 QXA1, K02 QXB2, K03 QXC3",
    "samples-as-patients-regions/m.maf": "K01 QXA1, K01 QXB2, K02 QXC3",
    "two-symbols-one-file/m.maf": "K01 KMT2C, K02 KMT2C, K02 TP53, K03 KMT2C",
    "unknown-column-icgc/ssm.tsv": "DO901 ENSG90000000001, DO902 ENSG90000000002",
    "unknown-format-wt-matrix/mutations.txt": "K01 QXA1, K02 QXB2, K03 QXC3",
    "unread-class-cosmic/export.tsv": "K01 QXA1, K02 QXD4",
}


@pytest.mark.parametrize("name", FAULTS)
def test_files_that_a_release_misread(data_dir, name):
    found = marks(read_mutations(data_dir / "faults" / name))
    assert (
        ", ".join(f"{who} {gene}" for who in found for gene in sorted(found[who])) == FAULTS[name]
    )


@pytest.mark.parametrize("curated", [False, True])
@pytest.mark.parametrize("name", ["aml_amlsg", "dlbcl_chapuy", "dlbcl_reddy", "mds_ipssm"])
def test_curated_cohorts_are_read_whole(data_dir, name, curated):
    frame = pd.read_csv(
        path := data_dir / "curated" / name / "alterations.tsv.xz", sep="\t", index_col=0
    )
    if "gene" in frame:
        frame = pd.crosstab(frame.index, frame["gene"]).drop(columns="WT").clip(upper=1)
    found = read_mutations(path, curated=curated)["mutated"].to_pandas()
    assert found.shape == frame.shape
    np.testing.assert_array_equal(found.loc[frame.index, frame.columns], frame)


@pytest.fixture(scope="module")
def expected(data_dir):
    """The counts that an independent script gives for each public file."""
    path = data_dir / "files" / "EXPECTED.tsv"
    rows = pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, dtype=str)
    return {
        data_dir / "files" / name: dict(zip(own["quantity"], own["value"], strict=True))
        for name, own in rows.groupby("file")
    }


def test_public_lists_give_their_counts(expected):
    lists = {path: counts for path, counts in expected.items() if "nonsilent_rows" in counts}
    assert len(lists) == 7
    for path, counts in lists.items():
        # The script does not count TERT's promoter.
        cohort = read_mutations(path, variant_classes="missense,nonsense,frameshift,inframe,splice")
        kept, burden = cohort.attrs["account"]["kept"], cohort["mutated"].sum("gene")
        everything = read_mutations(path, variant_classes="all")
        found = {
            "patients": kept["patients"],
            "nonsilent_genes": kept["genes"],
            "nonsilent_rows": kept["rows"],
            "nonsilent_patient_gene_pairs": kept["mutated pairs"],
            "rows": kept["rows"] + sum(left_out(cohort).values()),
            "nonsilent_patients": (burden > 0).sum(),
            "patients_over_10_genes": (burden > 10).sum(),
            "genes": everything.sizes["gene"],
            "all_class_patient_gene_pairs": everything["mutated"].sum(),
        }
        assert {name: int(n) for name, n in found.items()} == {n: int(counts[n]) for n in found}
        for gene, n_patients in json.loads(counts["top_genes"]).items():
            assert cohort["mutated"].sel(gene=gene).sum() == n_patients
        n_promoters = 11 if "nsclc" in str(path) else 0
        assert read_mutations(path).attrs["account"]["kept"]["rows"] == kept["rows"] + n_promoters


def test_a_public_matrix_gives_its_counts(expected):
    ((path, counts),) = ((path, own) for path, own in expected.items() if "ones" in own)
    mutated = read_mutations(path)["mutated"]
    found = *mutated.shape, mutated.sum(), (mutated.sum("gene") == 0).sum()
    assert found == tuple(int(counts[n]) for n in ("patients", "genes", "ones", "all_zero_samples"))


@pytest.mark.parametrize(
    ("column", "yes", "no"),
    [
        ("result", "Detected", "Not detected"),
        ("result", "positive", "negative"),
        ("status", "pos", "neg"),
        ("finding", "Mutant", "Wild type"),
        ("outcome", "MUT", "WT"),
    ],
)
def test_a_test_that_found_nothing_is_no_mutation(write, column, yes, no):
    path = write(f"sample,gene,{column},lab\nP1,TP53,{yes},a\nP1,KRAS,{no},a\nP2,KRAS,{yes},b\n")
    with pytest.raises(InputError, match=f"The column {column} holds"):
        read_mutations(path)
    assert marks(read_mutations(path, class_column=column)) == {"P1": {"TP53"}, "P2": {"KRAS"}}


def test_a_failed_test_in_a_matrix_is_unknown(write):
    cohort = read_mutations(write("sample,TP53,KRAS,EGFR\nP1,pos,neg,failed\nP2,neg,pos,pos\n"))
    assert cohort["unmeasured"].sel(patient="P1", gene="EGFR") > 0
