"""Tables of expression go by their declared layouts. Values may stop a reading, and no more."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from distnet import read_expression
from distnet.errors import InputError
from tests.formats.contents import left_out, levels, notes

RNG = np.random.default_rng(0)
GENES = [f"G{number}" for number in range(200)]
TISSUES = ["liver", "lung", "brain", "skin", "gut", "heart"]
COUNTS = pd.DataFrame(RNG.poisson(2 ** RNG.normal(7, 2, (200, 1)), (200, 6)), GENES, TISSUES)


def table(*lines):
    """Cells are given between spaces, and have `~` for their own."""
    return "".join("\t".join(line.split()).replace("~", " ") + "\n" for line in lines)


def samples(dataset):
    return list(dataset["sample"].values)


TWO_SAMPLES = {
    "featureCounts": (
        "#~Program:featureCounts~v2.0.1;~Command:x",
        "Geneid Chr Start End Strand Length a b",
        "MYC 8;8 100;300 200;400 +;+ 202 1 2",
        "MAX 14 500 900 - 401 3 4",
    ),
    "featureCounts, cut": ("Geneid Length a b", "MYC 202 1 2", "MAX 401 3 4"),
    "HTSeq": ("gene a b", "MYC 1 2", "MAX 3 4", "__no_feature 900 800", "__ambiguous 9 8"),
    "BED": ("chr start end gene a b", "8 100 200 MYC 1 2", "X 500 900 MAX 3 4"),
    "DESeq2": (
        "baseMean log2FoldChange lfcSE stat pvalue padj a b",
        "MYC 1.5 1 0.2 5 0.01 NA 1 2",
        "MAX 3.5 0.4 0.2 2 0.2 0.4 3 4",
    ),
    "edgeR": (
        "gene a b logFC logCPM F PValue FDR",
        "MYC 1 2 1 5 9 0.01 0.02",
        "MAX 3 4 0.4 6 2 0.2 0.2",
    ),
    "limma": (
        "ID logFC AveExpr t P.Value adj.P.Val B a b",
        "MYC 1 1.5 5 0.01 0.02 3 1 2",
        "MAX 0.4 3.5 2 0.2 0.2 -5 3 4",
    ),
    "contrasts": (
        "gene a b KO_vs_WT_log2FoldChange KO_vs_WT_padj logFC.drug adj.P.Val.drug",
        "MYC 1 2 1 0.01 2 0.5",
        "MAX 3 4 -1 0.2 3 0.7",
    ),
    "Cuffdiff": (
        "tracking_id class_code gene_id gene_short_name locus length coverage "
        "a_FPKM a_conf_lo a_status b_FPKM b_conf_lo b_status",
        "X1 - X1 MYC 8:1-9 - - 1 0 OK 2 0 OK",
        "X2 - X2 MAX 14:1-9 - - 3 0 OK 4 1 FAIL",
    ),
    "tximport": (
        "abundance.a abundance.b counts.a counts.b length.a length.b countsFromAbundance",
        "MYC 0.1 0.2 1 2 900 910 no",
        "MAX 0.3 0.4 3 4 800 810 no",
    ),
    "two measures": ("gene a_FPKM b_FPKM a_count b_count", "MYC .1 .2 1 2", "MAX .3 .4 3 4"),
    "Firehose": (
        "Hybridization~REF a b",
        "gene_id normalized_count normalized_count",
        "MYC|4609 1 2",
        "MAX|4149 3 4",
    ),
    "Firehose, raw": (
        "Hybridization~REF a a a b b b",
        "gene_id" + " raw_count scaled_estimate transcript_id" * 2,
        "MYC|4609 1 1e-6 uc1 2 2e-6 uc1",
        "MAX|4149 3 3e-6 uc2 4 4e-6 uc2",
    ),
    "Illumina": (
        "PROBE_ID SYMBOL a.AVG_Signal a.Detection~Pval a.Avg_NBEADS b.AVG_Signal b.Avg_NBEADS",
        "ILMN_1 MYC 1 0.1 20 2 21",
        "ILMN_2 MAX 3 0.2 22 4 23",
    ),
    "cBioPortal": ("Hugo_Symbol Entrez_Gene_Id a b", "MYC 4609 1 2", "MAX 4149 3 4"),
    "Xena": ("sample a b", "MYC 1 2", "MAX 3 4"),
    "GTEx": ("#1.2", "2 2", "Name Description a b", "ENSG1.1 MYC 1 2", "ENSG2.1 MAX 3 4"),
    "CIBERSORT": ("Gene~symbol a b", "MYC 1 2", "MAX 3 4"),
    "Cluster": ("UNIQID NAME GWEIGHT a b", "EWEIGHT - - 1 1", "MYC x 1 1 2", "MAX y 1 3 4"),
    "DepMap": ("ModelID MYC~(4609) MAX~(4149)", "a 1 3", "b 2 4"),
    "NanoString": (
        "Code~Class Name a b",
        "Endogenous MYC 1 2",
        "Housekeeping MAX 3 4",
        "Positive POS_A 9 9",
    ),
    "about samples": ("id batch MYC MAX n_genes", "a 1 1 3 2", "b 2 2 4 2"),
}


@pytest.mark.parametrize("tool", TWO_SAMPLES)
def test_each_tools_table_gives_its_samples(write, tool):
    dataset = read_expression(write(table(*TWO_SAMPLES[tool])), regulators=["MYC"])
    assert (samples(dataset), levels(dataset)) == (["a", "b"], {"MAX": [3, 4], "MYC": [1, 2]})


ONE_SAMPLE = {
    "salmon": ("Name Length EffectiveLength TPM NumReads", "{} 900 700.5 {other} {n}", "TPM"),
    "kallisto": (
        "target_id length eff_length est_counts tpm",
        "ENST1|ENSG1|-|{}|900| 900 700.5 {n} {other}",
        "tpm",
    ),
    "RSEM": (
        "gene_id transcript_id(s) length effective_length expected_count TPM FPKM pme_TPM",
        "{} t1,t2 900 700.5 {n} {other} 0.5 0.6",
        "TPM",
    ),
    "GDC": (
        "gene_id gene_name gene_type unstranded stranded_first stranded_second tpm_unstranded",
        "E{n} {} protein_coding {n} 0 0 {other}",
        "tpm_unstranded",
    ),
    "StringTie": (
        "Gene~ID Gene~Name Reference Strand Start End Coverage FPKM TPM",
        "E{n} {} 8 + 100 200 5.5 {other} {n}",
        "FPKM",
    ),
    "Cufflinks": ("tracking_id class_code length FPKM FPKM_conf_lo", "{} - 900 {n} 0", None),
    "STAR": ("N_unmapped 9 9 9", "{} {n} 0 {other}", "stranded_second"),
    "HTSeq": ("__no_feature 900", "{} {n}", None),
    "plain": ("gene count", "{} {n}", None),
}


@pytest.mark.parametrize("tool", ONE_SAMPLE)
def test_a_file_for_each_sample_gives_one_measure_under_the_files_name(write, tool):
    top, row, layer = ONE_SAMPLE[tool]
    paths = []
    for name, values in {"a": (1, 3), "b": (2, 4)}.items():
        pairs = zip(["MYC", "MAX"], values, strict=True)
        rows = [row.format(gene, n=n, other=10 * n) for gene, n in pairs]
        paths.append(write(table(top, *rows), f"{name}/quant.txt"))
    dataset = read_expression(paths, regulators=["MYC"])
    assert (samples(dataset), levels(dataset)) == (["a", "b"], {"MAX": [3, 4], "MYC": [1, 2]})
    if layer:
        assert levels(read_expression(paths, regulators=["MYC"], layer=layer))["MYC"] == [10, 20]
    with pytest.raises(InputError, match="layer"):
        read_expression(paths, layer="none")


@pytest.mark.parametrize(
    "name",
    [
        "Pvalb_1",
        "GC",
        "33C_vs._30C",
        "t",
        "B",
        "F",
        "stat",
        "CD8_pos",
        "Total_RNA",
        "FC_1",
        "TPM_1",
        "MYC",
        "X",
    ],
)
def test_a_sample_is_read_whatever_it_is_called(write, name):
    frame = COUNTS.rename(columns={"liver": name})
    assert samples(read_expression(write(frame.to_csv()))) == sorted(frame)


def test_a_sample_is_read_however_unlike_the_others(write):
    frame = COUNTS.assign(blank=0, other=RNG.permutation(COUNTS["gut"]) + 0.5, deep=COUNTS.gut * 50)
    frame = frame.assign(ko_1=COUNTS["lung"], ko_2=RNG.random(200))
    assert samples(read_expression(write(frame.to_csv()))) == sorted(frame)


def test_a_contrasts_statistics_go_by_their_names_alone(write):
    frame = COUNTS.assign(Stat_KO=COUNTS["gut"], drug_padj=COUNTS["gut"])
    with pytest.raises(InputError, match=r"--drop-columns input.txt=drug_padj, or"):
        read_expression(write(frame.to_csv()))
    dataset = read_expression(write(frame.assign(drug_stat=1).to_csv()))
    assert samples(dataset) == sorted([*COUNTS, "Stat_KO"])


@pytest.mark.parametrize("name", ["gene", "note", "a_FPKM"])
def test_text_or_another_measure_cannot_be_kept_as_a_sample(write, name):
    path = write(table("gene note a_count a_FPKM", "MYC x 1 .1", "MAX y 3 .3"))
    with pytest.raises(InputError, match=f"--keep-columns names {name}"):
        read_expression(path, keep_columns=name)


def test_a_doubt_among_several_measures_names_the_column_as_the_file_does(write):
    frame = COUNTS.assign(mean=1)
    path = write(frame.add_suffix("_count").join(frame.add_suffix("_FPKM")).to_csv())
    with pytest.raises(InputError, match=r"--drop-columns input.txt=mean_count, or"):
        read_expression(path)
    assert samples(read_expression(path, drop_columns="mean_count")) == sorted(COUNTS)
    assert samples(read_expression(path, keep_columns="mean_count")) == sorted(frame)


def test_only_the_name_of_a_genome_is_taken_off_a_gene(write):
    path = write(table("gene a b", "TF_1 1 2", "TG_2 3 4"))
    assert list(levels(read_expression(path, regulators=["1"]))) == ["TF_1", "TG_2"]


def test_a_word_that_all_names_have_is_no_reason_for_doubt(write):
    for frame in (
        COUNTS.add_prefix("mean_"),
        COUNTS.add_suffix("_TPM"),
        COUNTS.add_prefix("logFC."),
    ):
        assert samples(read_expression(write(frame.to_csv()))) == sorted(frame)
    assert samples(read_expression(write("gene,logFC\nMYC,1.5\nMAX,-2\n"))) == ["logFC"]


@pytest.mark.parametrize(
    ("name", "values", "why"),
    [
        ("Length", RNG.integers(300, 9000, 200), "named like"),
        ("KO mean", COUNTS.mean(axis=1), "named like"),
        ("FDR_1", COUNTS["gut"], "named like"),
        ("where", RNG.integers(10**6, 10**8, 200), "times as large"),
        ("signif", RNG.random(200), "only fractions"),
        ("Wert", RNG.normal(0, 3, 200), "below zero"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_column_is_refused_with_both_options_that_read_the_file(
    write, name, values, why
):
    path = write((frame := COUNTS.assign(**{name: values})).to_csv())
    with pytest.raises(InputError, match=why) as refusal:
        read_expression(path)
    remedies = dict(map(shlex.split, re.split(" Add |, or ", str(refusal.value))[1:]))
    assert samples(read_expression(path, drop_columns=remedies["--drop-columns"])) == sorted(COUNTS)
    assert samples(read_expression(path, keep_columns=remedies["--keep-columns"])) == sorted(frame)
    assert samples(read_expression(frame)) == sorted(frame)
    with pytest.raises(InputError, match="Delete the rows"):
        read_expression(turned := write(frame.T.to_csv()), regulators=GENES)
    assert samples(read_expression(turned, regulators=GENES, keep_columns=name)) == sorted(frame)


def test_a_listed_name_is_a_sample_if_it_is_asked_for_or_in_a_dataframe(write):
    frame = COUNTS.assign(FDR=COUNTS["gut"], logFC=1)
    path = write(frame.to_csv())
    assert "FDR, logFC" in notes(read_expression(path))
    assert samples(read_expression(path, keep_columns="FDR")) == sorted([*COUNTS, "FDR"])
    assert samples(read_expression(frame)) == sorted(frame)
    assert samples(read_expression(frame, drop_columns=["logFC", "FDR"])) == sorted(COUNTS)


@pytest.mark.parametrize(
    "option", [{"keep_columns": "nose"}, {"drop_columns": "nose"}, {"layer": "TPM"}], ids=str
)
def test_an_option_that_names_nothing_is_an_error(write, option):
    with pytest.raises(InputError, match="cannot be obeyed"):
        read_expression(write(COUNTS.to_csv()), **option)


def test_a_column_is_judged_on_all_its_rows(write):
    frame = pd.DataFrame({"a": 1.5, "b": 2}, [f"G{number}" for number in range(60_000)])
    late = frame.assign(note=[""] * 59_990 + ["pseudogene"] * 10)
    assert samples(read_expression(write(late.to_csv()))) == ["a", "b"]
    for cells in (["ND"] * 50_000 + [1] * 10_000, [1] * 59_999 + ["ND"]):
        with pytest.raises(InputError, match="'ND' in column c"):
            read_expression(write(frame.assign(c=cells).to_csv()))


@pytest.mark.parametrize(
    ("rows", "columns", "corner", "known", "in_rows"),
    [
        (["x", "y", "z"], ["u", "v", "w"], "", [], True),
        (["x", "y", "z"], ["u", "v", "w"], "cell_id", [], False),
        (["x", "y", "z"], ["u", "v", "w"], "gene", ["u"], False),
        (["TP53", "ACTB", "VIM"], ["u", "v", "w"], "sample", [], True),
        (["TCGA-AB-0001", "TCGA-AB-0002", "x"], ["u", "v", "w"], "gene", [], False),
        (["x", "y", "u"], ["u", "v", "w"], "gene", ["u", "v", "w"], True),
        (["1_at", "2_at", "3_at"], ["TP53", "MYC", "FOS"], "", ["MYC"], True),
    ],
    ids=["default", "corner", "regulators", "Xena", "barcodes", "knockouts", "probes"],
)
def test_orientation(write, rows, columns, corner, known, in_rows):
    path = write(pd.DataFrame(1, rows, columns).to_csv(index_label=corner))
    assert samples(read_expression(path, regulators=known)) == sorted(columns if in_rows else rows)


names = st.from_regex(r"[A-Za-z]{1,8}([_ .-]?[0-9]{1,2})?", fullmatch=True)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.randoms(), names, st.booleans())
def test_order_a_samples_name_and_unlisted_text_change_nothing(
    tmp_path_factory, random, name, turn
):
    frame = COUNTS[:30].rename(columns={"liver": f"{name}x"})
    frame = pd.concat([frame, frame[:5] + 1])  # with repeats
    expected = frame.groupby(level=0).mean().sort_index(axis=1).T
    frame = (frame.T if turn else frame).assign(
        remark=lambda f: [f"w{n % 3}" for n in range(len(f))]
    )
    rows, columns = (random.sample(range(n), n) for n in frame.shape)
    frame.iloc[rows, columns].to_csv(path := tmp_path_factory.mktemp("order") / "matrix.csv")
    assert read_expression(path, regulators=["G7"])["expression"].to_pandas().equals(expected)


@pytest.mark.parametrize("tool", ["featureCounts", "BED", "limma", "cBioPortal", "Illumina"])
def test_the_order_of_a_tools_columns_changes_nothing(write, tool):
    lines = [line for line in TWO_SAMPLES[tool] if line[0] != "#"]
    frame = pd.read_table(write(table(*lines))).assign(description="a protein", tumour=[5, 6])
    first = read_expression(write(frame.to_csv(index=False)))
    assert read_expression(write(frame.iloc[:, ::-1].to_csv(index=False))).equals(first)


@pytest.mark.parametrize("titles", ["Name kind", "YORF NAME", "gene_id gene_name", "Gene NAME"])
def test_without_regulators_the_usual_column_names_the_genes(write, titles):
    text = table(f"{titles} a b", "G1 x 1 2", "G2 y 3 4")
    assert levels(read_expression(write(text))) == {"G1": [1, 2], "G2": [3, 4]}


def test_without_regulators_kinds_and_identifiers_of_samples_are_no_genes(write):
    text = table("Run ModelID TP53~(7157) MYC~(4609)", "r1 a 1 3", "r2 b 2 4")
    assert samples(read_expression(write(text))) == ["a", "b"]
    path = write(table("kind Name a b", *(f"coding G{n} 1 2" for n in range(4))))
    with pytest.raises(InputError, match=r"mostly repeat .* --drop-columns input.txt=kind"):
        read_expression(path)
    assert list(levels(read_expression(path, drop_columns="kind"))) == GENES[:4]


def test_a_few_missing_values_take_their_genes_mean(write):
    text = "gene,s1,s2,s3,s4,s5\nA,1,NA,2,6,\nB,1,2,3,4,\nC,1,1,1,1,\nD,,,,7,\n"
    dataset = read_expression(write(text), regulators=["A"])
    assert levels(dataset) == {"A": [1, 3, 2, 6], "B": [1, 2, 3, 4], "C": [1] * 4}
    assert left_out(dataset) == {"samples with missing values": 1, "genes with missing values": 1}
    with pytest.raises(InputError, match="If an empty cell means 0"):
        read_expression(write("gene,s1,s2,s3\nG1,1,,\nG2,,2,\nG3,,,3\n"))


SERIES_MATRIX = (
    '!Sample_platform_id\t"GPL1"\t"GPL1"\n!series_matrix_table_begin\n"ID_REF"\t"a"\t"b"\n'
    '"1"\t1\t2\n"2"\t3\t4\n"3"\t5\t6\n"4"\t7\t8\n"5"\t9\t9\n!series_matrix_table_end\n'
)


@pytest.mark.parametrize(
    "platform",
    [
        "#ID = x\nID\tGB\tGene Symbol\n1\tx\tMYC\n2\ty\tMYC\n3\tz\tFOS\n4\tu\tA /// B\n5\tv\t\n",
        "^PLATFORM = GPL1\n!platform_table_begin\nID\tgene_assignment\n"
        "1\tN1 // MYC // myc /// N2 // MYC // myc\n2\tN3 // MYC // myc\n3\tN4 // FOS // fos\n"
        "4\t---\n!platform_table_end\n^SAMPLE = a\nID_REF\tVALUE\tCALL\n1\t1\tP\n",
        "ID,what\n1,MYC\n2,MYC\n3,FOS\n",
    ],
    ids=["table", "soft", "two columns"],
)
def test_probes_are_named_by_their_platform(write, platform):
    series, expected = write(SERIES_MATRIX), {"FOS": [5, 6], "MYC": [2, 3]}
    assert "--gene-table" in notes(read_expression(series))
    assert levels(read_expression(series, gene_table=write(platform, "table"))) == expected
    write(platform, "GPL1-9.txt")
    dataset = read_expression(series, regulators=["MYC"])
    assert levels(dataset) == expected
    assert left_out(dataset) == {"genes without a name": 2}
    with pytest.raises(InputError, match="lists none of the probes"):
        read_expression(series, gene_table=write("ID,symbol\np,MYC\n", "other"))


def test_a_platform_without_symbols_needs_regulators_to_choose_its_column(write):
    series, platform = write(SERIES_MATRIX), write("ID,GB,locus\n1,x,b01\n2,y,b02\n", "table")
    dataset = read_expression(series, regulators=["b02"], gene_table=platform)
    assert levels(dataset) == {"b01": [1, 2], "b02": [3, 4]}
    with pytest.raises(InputError, match="no column of genes"):
        read_expression(series, gene_table=platform)


@pytest.mark.parametrize("form", ["{} (4609)", "ENSG00000136997.2_{}", "{}_ENSG0001", "{}|4609"])
def test_the_part_of_a_name_that_has_the_regulators_is_used(form):
    frame = pd.DataFrame([[1, 2], [3, 4]], [form.format(g) for g in ("MYC", "MAX")], ["a", "b"])
    for matrix in (frame, frame.T):
        assert levels(read_expression(matrix, regulators=["MYC"])) == {"MAX": [3, 4], "MYC": [1, 2]}


@pytest.mark.parametrize(
    ("pattern", "known", "n_samples", "genes"),
    [
        ("anndata-joined-names/cells.*", ["GA1", "GB2"], 6, ["GA1", "GB2", "GC3", "GD4"]),
        ("anndata-other-features/*.h5ad", [], None, ["GA1", "GB2"]),
        ("appledouble/tenx", [], None, None),
        ("extra-columns-counter-rows/*.tsv", [], 3, ["QXA1", "QXB2"]),
        ("extra-columns-gene-positions/*.tsv", ["QXA1"], 4, None),
        ("header-rows-firehose/expression.txt", ["QXA1"], 2, ["QXA1", "QXB2"]),
        ("sample-name-pvalb/*.csv", ["QXA1", "QXB2"], 6, None),
        ("sample-reference-untreated/*.csv", ["QXA1", "QXB2"], 5, None),
        ("sample-unlike-cell-types/*.csv", ["QXA1", "QXB2"], 7, None),
        ("tenx-two-genomes/mtx", ["GA1", "GA2"], 5, ["GA0", "GA1", "GA2"]),
    ],
    ids=lambda value: value.partition("/")[0] if isinstance(value, str) else "",
)
def test_files_that_a_release_misread(data_dir, pattern, known, n_samples, genes):
    first, *others = (data_dir / "faults").glob(pattern)
    for path in (first, *others):
        dataset = read_expression(path, regulators=known)
        assert dataset.sizes["sample"] == (n_samples or dataset.sizes["sample"])
        assert list(levels(dataset)) == (genes or list(levels(dataset)))
