"""What was assayed in whom: panels, missing cells, and cohorts that are cut or joined."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from distnet.errors import InputError
from distnet.formats.cohort.mutations import read_mutations
from distnet.omics.alterations import ASSAYS
from distnet.omics.events import event_rules, with_rules
from distnet.omics.mutations import coverage
from distnet.store.writing import write_store
from tests.formats.contents import left_out, marks, notes
from tests.formats.random_studies import GENES, random_source

SMALL, COPY_NUMBER, FUSION = ASSAYS
PAIRS = pd.DataFrame({"sample": ["P1", "P2", "P3"], "gene": ["A", "B", "C"]})


def assayed(cohort, kinds=SMALL, genes=None):
    """For each patient, the genes that were assayed."""
    genes = cohort.indexes["gene"] if genes is None else pd.Index(list(genes))
    found = coverage(cohort, genes)
    rows = found.assayed(kinds)[found.pattern]
    return {name: set(genes[row]) for name, row in zip(cohort["patient"].values, rows, strict=True)}


def everything_assayed(cohort):
    return [assayed(cohort, kinds, [*GENES, "ELSEWHERE"]) for kinds in ASSAYS]


@pytest.mark.parametrize(
    "text",
    [
        "gene|P1|P2|P3\nA|2|NA|NA\nB|0|0|NA\nD|0|-2|NA",
        "sample|gene|value\nP1|A|2\nP1|B|0\nP2|A|NA\nP2|D|-2",
    ],
)
def test_copy_number_is_known_only_where_its_table_has_a_value(write, text):
    cohort = read_mutations(PAIRS, copy_number=write(text.replace("|", "\t")))
    expected = {"P1": set("ABD"), "P2": set("BD"), "P3": set()}
    assert assayed(cohort, COPY_NUMBER, "ABCDZ") == expected
    assert assayed(cohort, SMALL, "ABCDZ")["P3"] == set("ABCDZ")


def test_a_missing_cell_of_a_matrix_is_unknown_and_a_curated_matrix_is_all_that_was_looked_for():
    matrix = pd.DataFrame({"patient": ["P1", "P2"], "A": [1, np.nan], "B": [0, 1]})
    assert assayed(read_mutations(matrix), genes="ABZ") == {"P1": set("ABZ"), "P2": set("BZ")}
    curated = read_mutations(matrix, curated=True)
    assert assayed(curated, genes="ABZ") == {"P1": set("AB"), "P2": {"B"}}
    by_hand = xr.DataArray(matrix.set_index("patient").rename_axis(columns="gene"))
    assert assayed(read_mutations(by_hand), genes="ABZ") == {"P1": set("ABZ"), "P2": set("BZ")}
    whole = read_mutations(PAIRS)
    hidden = whole.assign(mutated=whole["mutated"].where(whole["gene"] != "B"))
    assert (
        assayed(hidden)
        == assayed(read_mutations(hidden))
        == {p: set("AC") for p in PAIRS["sample"]}
    )
    mixed = xr.concat([curated, read_mutations(PAIRS[2:])], "patient", "all", join="outer")
    with pytest.raises(InputError, match="Only some patients are curated"):
        read_mutations(mixed)


@pytest.mark.parametrize(
    "text",
    [
        "A\nB\nC\nD\n",
        "gene\na\nb\nC\nD\n",
        "stable_id: X\ngene_list: A\tB\tC\tD\n",
        "SEQ_ASSAY_ID\tHugo_Symbol\tincludeInPanel\n"
        + "".join(f"X\t{gene}\t{gene != 'Z'}\n" for gene in "ABCDZ"),
    ],
)
def test_a_lone_panel_is_everyones(write, text, tmp_path):
    write_store(read_mutations(PAIRS), tmp_path / "store")
    for source in (PAIRS, tmp_path / "store"):
        found = assayed(read_mutations(source, panel=write(text)), genes="ABCDZ")
        assert found == {name: set("ABCD") for name in PAIRS["sample"]}


def test_the_chromosomes_of_a_panel_in_bed_are_not_its_genes(write):
    panel = write("chr1\t1\t5\tA\nchr2\t4\t9\tB\nchrX\t14\t19\tD\n", "panel.bed")
    with pytest.raises(InputError, match=r"--gene-column panel\.bed=4"):
        read_mutations(PAIRS, panel=panel)
    cohort = read_mutations(PAIRS, panel=panel, gene_column="panel.bed=4")
    assert assayed(cohort, genes="ABCDZ")["P1"] == set("ABD")


def test_a_list_of_copy_number_is_no_matrix_of_a_gene_called_value(write):
    table = write("sample,where,value\nP1,MYC,2\nP2,PTEN,-2\n")
    with pytest.raises(InputError, match="--gene-column"):
        read_mutations(PAIRS, copy_number=table)
    assert marks(read_mutations(PAIRS, copy_number=table, gene_column="where"))["P1"] == {
        "A",
        "MYC",
    }


def test_copy_number_keeps_joint_names_if_the_mutations_have_them(write):
    mutations = pd.DataFrame({"sample": ["P1", "P2"], "gene": ["TP53|7157", "KRAS|3845"]})
    table = write("gene,P1,P2\nTP53|7157,0,-2\nMYC|4609,0,0\n")
    assert marks(read_mutations(mutations, copy_number=table))["P2"] == {"TP53|7157", "KRAS|3845"}


def test_panels_are_given_to_samples_by_a_table(write):
    files = [write("sample\tpanel\nP1\tSMALL\nP2\tother\nP3\tWES\n"), write("A\nD\n", "small.txt")]
    cohort = read_mutations(PAIRS, panel=files)
    assert assayed(cohort, genes="ABDZ") == {"P1": set("AD"), "P2": {"B"}, "P3": set("ABDZ")}
    assert "No file lists the genes of other" in notes(cohort)
    with pytest.raises(
        InputError, match="defines tiny, but the cohort names the panels SMALL, other"
    ):
        read_mutations(PAIRS, panel=[files[0], write("A\nD\n", "tiny.txt")])


def test_a_stray_call_does_not_put_its_gene_on_a_panel(write):
    rows = pd.DataFrame({"sample": [f"P{i}" for i in range(9)], "gene": [*"AAAAA", *"NNN", "S"]})
    cohort = read_mutations(rows, panel=write("A\nOLD\n"))
    assert assayed(cohort, genes="ANS")["P0"] == {"A", "N"}


@pytest.mark.parametrize(
    "text",
    [
        "gene,P1,P2\nMDM2|4193,2,0\nCDK4|1019,2,NA\nU6|chr1,0,-2\n?|1,2,2\n",
        ",MDM2 (4193),CDK4 (1019),U6|chr1\nP1,2,2,0\nP2,0,NA,-2\n",
        "sample,gene,value\nP1,MDM2;CDK4,2\nP2,MDM2,0\nP2,CDK4 (1019),NA\nP2,U6|chr1,-2\n",
    ],
)
def test_copy_number_names_its_genes_as_mutations_do(write, text):
    cohort = read_mutations(PAIRS, copy_number=write(text))
    assert marks(cohort) == {"P1": {"A", "MDM2", "CDK4"}, "P2": {"B", "U6|chr1"}, "P3": {"C"}}
    assert assayed(cohort, COPY_NUMBER, ["MDM2", "CDK4"])["P2"] == {"MDM2"}


@pytest.mark.parametrize(
    ("cell", "events"),
    [
        *[(word, set()) for word in ("negative", "No fusion", "WT", "Not detected", "0", "no", "")],
        *[(f"CBFB{joint}MYH11", {"CBFB::MYH11"}) for joint in (":", "_", " - ", "–", "/", ", ")],
        ("EML4(13)-ALK(20)", {"ALK"}),
        ("Y_RNA--FAR", {"FAR::Y_RNA"}),
        ("EML4-ALK; CBFB-MYH11", {"ALK", "CBFB::MYH11"}),
        ("A1::B1, CBFB::MYH11", {"A1::B1", "CBFB::MYH11"}),
        ("t(8;21)", {"t(8;21)"}),
    ],
)
def test_a_cell_names_any_number_of_fusions(write, cell, events):
    fusions = write(f"sample\tfusion\nP1\t{cell}\nP2\tEML4--ALK\n")
    assert marks(read_mutations(PAIRS, fusions=fusions))["P1"] == {"A", *events}


@pytest.mark.parametrize("code", [9, 99])
def test_a_code_for_unknown_is_no_count(write, code):
    rows = f"sample,TP53,KRAS,EGFR\nP1,1,0,{code}\nP2,0,1,0\nP3,0,0,"
    with pytest.raises(InputError, match=f"only {code}"):
        read_mutations(write(rows + "1\n"))
    assert marks(read_mutations(write(rows + "2\n")))["P1"] == {"TP53", "EGFR"}


@pytest.mark.parametrize(
    ("column", "yes", "no"),
    [("detected", 1, 0), ("status", "positive", "negative"), ("FILTER", "PASS", "LowQual")],
)
def test_a_fusion_that_was_looked_for_and_not_found_is_none(write, column, yes, no):
    fusions = write(f"sample,fusion,{column}\nP1,EML4-ALK,{yes}\nP2,EML4-ALK,{no}\n")
    assert marks(read_mutations(PAIRS, fusions=fusions)) == {
        "P1": {"A", "ALK"},
        "P2": {"B"},
        "P3": {"C"},
    }


def test_a_panel_finds_a_fusion_by_either_partner(write):
    fusions = write("sample\tfusion\nP1\tFAR--A1\nP1\tA1--FAR\nP2\tEML4-ALK\nP2\tHLA-DRB1-NKX2-1\n")
    cohort = read_mutations(PAIRS, fusions=fusions, panel=write("A1\nB1\n", "panel.txt"))
    assert marks(cohort) == {
        "P1": {"A", "A1::FAR"},
        "P2": {"B", "ALK", "HLA-DRB1::NKX2-1"},
        "P3": {"C"},
    }
    assert assayed(cohort, FUSION, ["A1::FAR", "B1::Z", "Y::Z"])["P3"] == {"A1::FAR", "B1::Z"}


@settings(max_examples=8)
@given(st.integers(0, 10_000))
def test_files_read_together_equal_their_datasets_joined(tmp_path_factory, seed):
    folder = tmp_path_factory.mktemp("joined")
    sources = [random_source(folder / name, 2 * seed + index) for index, name in enumerate("BA")]
    together, apart = read_mutations(sources), [read_mutations(source) for source in sources]
    write_store(apart[0], folder / "store")
    apart[0] = read_mutations(folder / "store") if seed % 2 else apart[0]
    for fill in ({}, {"fill_value": 0}):
        joined = xr.concat(apart, "patient", join="outer", data_vars="all", **fill)
        assert everything_assayed(joined) == everything_assayed(together)
        xr.testing.assert_equal(read_mutations(joined), together)
    alone = [a | b for a, b in zip(*map(everything_assayed, apart), strict=True)]
    assert alone == everything_assayed(together)


@settings(max_examples=8)
@given(st.integers(0, 10_000))
def test_a_patients_coverage_depends_on_nobody_else(tmp_path_factory, seed):
    folder = tmp_path_factory.mktemp("cut")
    whole = read_mutations(source := random_source(folder / "A", seed))
    some, rules = list(whole["patient"].values[:2]), event_rules(whole).compute()
    expected = [{name: own[name] for name in some} for own in everything_assayed(whole)]
    assert everything_assayed(read_mutations(source, patient_list=some)) == expected
    few = read_mutations(random_source(folder / "few/A", seed, patients=some))
    assert everything_assayed(with_rules(few, rules)) == expected


def carriers(cohort, gene, kinds=SMALL):
    n_assayed = sum(gene in genes for genes in assayed(cohort, kinds).values())
    return int(cohort["mutated"].sel(gene=gene).sum()), n_assayed


def test_the_cases_that_a_release_misread(data_dir):
    def read(name, **options):
        return read_mutations(data_dir / "faults" / name, **options)

    assert carriers(read("cna-na/study"), "COR1", COPY_NUMBER)[1] == 100
    for name in ("control", "old_symbol", "entrez"):
        assert carriers(read(f"panel-alias/{name}"), "COR1") == (95, 200)
    assert read("panel-alias/entrez").sizes["gene"] == 60
    for name in ("all_defined", "none_defined"):
        assert carriers(read(f"panel-undefined/{name}"), "EXT0") == (68, 100)
    assert carriers(read("panel-undefined/one_missing"), "EXT0")[1] in (99, 100)
    assert carriers(read("tert-promoter/study"), "TERT") == (100, 200)
    assert read("appledouble/study").sizes["patient"] == 200
    assert set(marks(read("samples-as-patients-regions/m.maf"))) == {"K01", "K02"}
    models = read("barcode-models/m.maf")
    assert marks(models) == {"TARGET-30-PZZZZA": {"GA1"}, "TCGA-ZZ-0001": {"GA1"}}
    assert left_out(models)["cell lines, xenografts or controls"] == 3


@pytest.mark.parametrize("said", ["TP53 WT", "TP53 (wt)", "TP53: wild-type", "TP53 negative"])
def test_a_gene_that_is_called_wild_type_is_not_mutated(write, said):
    rows = f"sample\tgene\nP1\t{said}\nP2\tKRAS G12D; {said}\nP3\t{said}, WT1\nP4\tTP53\n"
    expected = {"P1": set(), "P2": {"KRAS"}, "P3": {"WT1"}, "P4": {"TP53"}}
    assert marks(read_mutations(write(rows))) == expected
