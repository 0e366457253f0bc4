"""cBioPortal studies, copy number and fusions."""

import numpy as np
import pandas as pd
import pytest

from distnet.errors import InputError
from distnet.formats.cohort.clinical import read_clinical
from distnet.formats.cohort.mutations import read_mutations
from distnet.formats.cohort.study import clinical_source
from distnet.formats.layouts import declared
from distnet.omics.alterations import Alteration
from distnet.omics.mutations import coverage
from distnet.store.reading import open_store
from distnet.store.writing import write_store
from tests.formats.contents import left_out, marks, notes, survival
from tests.formats.test_mutations import COHORT, MATRIX, maf

SAMPLES = "S1|P1|Metastasis|IV\nS1b|P1|Primary|I\nS2|P2|Primary|II\nS3|P3|Primary|\nS4|P4|Primary|I"
COPY_NUMBER = "Hugo_Symbol|Entrez_Gene_Id|S1|S2|S3|S4\nAR|367|2|1|2|2\nPTEN|0|-1|-2|0|NA"
FUSIONS = (
    "Sample_Id|Site1_Hugo_Symbol|Site1_Entrez_Gene_Id|Site2_Hugo_Symbol|SV_Status\n"
    "S3|TMPRSS2|1|ERG|SOMATIC\nS2|TP53|2|NA|SOMATIC\nS1|A|3|B|GERMLINE"
)
ALTERED = {"P1": {"TP53", "KRAS", "AR"}, "P2": {"TP53", "PTEN"}, "P3": {"ERG"}}


@pytest.fixture
def declare(write):
    def declare(name, kind, datatype, text, more=""):
        write(text.replace("|", "\t"), f"{name}.tsv")
        fields = f"genetic_alteration_type: {kind}\ndatatype: {datatype}\n{more}"
        write(f"{fields}data_filename: {name}.tsv\n", f"meta_{name}.txt")

    return declare


@pytest.fixture
def study(write, declare, tmp_path):
    declare("calls", "MUTATION_EXTENDED", "MAF", maf("TP53 ITD S1", "KRAS ITD S1b", "TP53 ITD S2"))
    header = "#a|b\n#a|b\n#STRING|STRING\n#1|1\nSAMPLE_ID|PATIENT_ID|SAMPLE_TYPE|STAGE\n"
    declare("tumours", "CLINICAL", "SAMPLE_ATTRIBUTES", header + SAMPLES)
    write("stable_id: x_sequenced\ncase_list_ids: S1\tS1b\tS2\tS3\n", "case_lists/some.txt")
    return tmp_path


@pytest.fixture
def whole_study(study, write, declare):
    declare("levels", "COPY_NUMBER_ALTERATION", "LOG2-VALUE", "Hugo_Symbol|S1\nAR|0.3")
    declare("gistic", "COPY_NUMBER_ALTERATION", "DISCRETE", COPY_NUMBER)
    declare("joins", "STRUCTURAL_VARIANT", "SV", FUSIONS)
    write("stable_id: x_cna\ncase_list_ids: S1\tS2\tS4\n", "case_lists/others.txt")
    return study


def test_a_study_has_its_sequenced_patients_and_no_others(study):
    cohort = read_mutations(study)
    assert marks(cohort) == COHORT
    assert not {"panel", "profiled"} & set(cohort)
    assert marks(read_mutations(study, sample_type="metastasis")) == {"P1": {"TP53"}}


def test_a_study_gives_its_panels(study, write):
    panels = "SAMPLE_ID\tmutations\nS1\tsmall\nS1b\tlarge\nS2\tsmall\nS3\tWXS\n"
    write(panels, "data_gene_panel_matrix.txt")
    assert list(read_mutations(study)["panel"].values) == ["large+small", "small", "whole exome"]
    assert marks(read_mutations(study), "assayed")["small"] == {"TP53"}
    write("stable_id: small\ngene_list: TP53\tALK\n", "data_gene_panel_small.txt")
    write("stable_id: large\ngene_list: TP53\tKRAS\n", "gene_panels/data_gene_panel_large.txt")
    write_store(read_mutations(study), study / "cohort.zarr")
    assayed = marks(open_store(study / "cohort.zarr"), "assayed")
    assert assayed["small"] == {"TP53", "ALK"}
    assert assayed["large+small"] == assayed["whole exome"] == {"TP53", "ALK", "KRAS"}
    narrowed = read_mutations(study / "cohort.zarr", patient_list="P2")
    assert marks(narrowed, "assayed") == {"small": {"TP53", "ALK"}}


def test_the_mutations_may_declare_their_panel_and_their_samples(study, declare):
    text = "#sequenced_samples: S4\n" + maf("TP53 ITD S1")
    declare("calls", "MUTATION_EXTENDED", "MAF", text, "gene_panel: small\n")
    assert read_mutations(study)["panel"].to_series().to_dict() == {
        f"P{i}": "small" for i in "1234"
    }


def test_a_studys_clinical_data_are_both_of_its_tables(study, declare):
    assert clinical_source(MATRIX) is None
    assert list(read_clinical(clinical_source(study))["STAGE"].values) == ["I", "II", "", "I"]
    text = "PATIENT_ID|OS_MONTHS|OS_STATUS|SEX\nP1|2.5|1:DECEASED|Male\nP2|4|0:LIVING|Male"
    declare("people", "CLINICAL", "PATIENT_ATTRIBUTES", text)
    clinical = read_clinical(study, sample_type="metastasis")
    assert survival(clinical) == {"P1": (2.5, 1), "P2": (4, 0), "P3": None, "P4": None}
    assert list(clinical["STAGE"].values) == ["IV", "II", "", "I"]
    assert list(clinical["SEX"].values) == ["Male", "Male", "", ""]
    assert survival(read_clinical(study, patients=["S1", "S2"]))["S1b"] == (2.5, 1)
    declare("people", "CLINICAL", "PATIENT_ATTRIBUTES", text.replace("|4|", "||"))
    assert read_clinical(study)["time"].isnull().all()
    assert "lack a time" in notes(read_clinical(study))


def test_a_study_gives_every_kind_and_who_was_assayed_for_it(whole_study):
    cohort = read_mutations(whole_study)
    assert marks(cohort) == ALTERED
    kinds = cohort["alteration"].sel(patient="P2", gene=["TP53", "PTEN"])
    assert list(kinds.values) == [Alteration.INFRAME | Alteration.FUSION, Alteration.DEEP_DELETION]
    assert list(cohort["profiled"].values) == [255, 255, 255 - Alteration.COPY_NUMBER]
    assert left_out(cohort)["patients who were not sequenced"] == 1


@pytest.mark.parametrize("kinds", ["mutations", "mutations,fusions", "inframe,deletions"])
def test_kinds_are_chosen_from_a_store_as_from_the_files(whole_study, kinds):
    write_store(read_mutations(whole_study), store := whole_study / "cohort.zarr")
    cohort = read_mutations(whole_study, alterations=kinds)
    assert read_mutations(store, alterations=kinds).equals(cohort)
    assert not any("AR" in genes for genes in marks(cohort).values())
    assert (marks(cohort) == COHORT) == (kinds == "mutations")


@pytest.mark.parametrize(
    ("copy_number", "fusions"),
    [
        ("|AR|PTEN\nP1|2|0\nP2|1|-2\nP3|0|0", "sample|fusion\nP3|TMPRSS2--ERG"),
        (
            "Gene Symbol|Locus ID|Cytoband|P1|P2\nAR|367|Xq12|2|0\nPTEN|5728|10q23|0|-2",
            "sample|LeftGene|RightGene\nP3|TMPRSS2^ENSG01|ERG^ENSG02",
        ),
        ("sample|gene|value\nP1|AR|2\nP2|AR|1\nP2|PTEN|-2", "sample|gene1|gene2\nP3|TMPRSS2|ERG"),
        (
            "Entrez_Gene_Id|Hugo_Symbol|P1|P2\n367|AR|2|0\n5728|PTEN|0|-2",
            "Hugo_Symbol|Tumor_Sample_Barcode|Fusion\nTMPRSS2|P3|TMPRSS2-ERG fusion",
        ),
        ("sample|gene|cna\nP1|AR|AMP\nP2|PTEN|HOMDEL", "sample|gene\nP3|TMPRSS2::ERG"),
    ],
)
def test_copy_number_and_fusions_come_from_files_by_option(write, copy_number, fusions):
    texts = {"copy_number": copy_number, "fusions": fusions}
    files = {name: write(text.replace("|", "\t"), name) for name, text in texts.items()}
    assert marks(read_mutations(MATRIX, **files)) == ALTERED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene|P1|P2\nAR|0.31|2\nPTEN|0|0", "0.31 in row AR, column P1"),
        ("gene|P1|P2\nAR|2|2\nPTEN|2|0", "counts of copies"),
        ("sample|gene|cn\nP1|AR|2\nP1|PTEN|2\nP2|AR|2\nP2|PTEN|1", "counts of copies"),
        ("Entrez_Gene_Id|P1|P2\n367|2|0\n5728|0|0", "--gene-table"),
        ("gene|S1|S2\nAR|2|0\nPTEN|0|0", "no patients in common"),
        ("ID|chrom|loc.start|loc.end|seg.mean\nP1|1|5|9|0.2", "holds segments"),
    ],
)
def test_what_is_not_this_cohorts_discrete_copy_number_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_mutations(MATRIX, copy_number=write(text.replace("|", "\t")))


def _fusion(*ends):
    genes = frozenset(gene for gene in ends if isinstance(gene, str))
    return next((gene for gene in declared()["words"]["fusion_drivers"] if gene in genes), genes)


def test_a_real_study_has_the_events_that_pandas_finds(data_dir):
    folder = data_dir / "studies/nsclc_pd1_msk_2018"
    cohort, levels = read_mutations(folder), pd.read_csv(folder / "data_cna.txt", sep="\t")
    ends = pd.read_csv(folder / "data_sv.txt", sep="\t").filter(regex="Sample_Id|Hugo")
    expected = {
        Alteration.SMALL_VARIANT: 2334,
        Alteration.AMPLIFICATION: (levels == 2).to_numpy().sum(),
        Alteration.DEEP_DELETION: (levels == -2).to_numpy().sum(),
        Alteration.FUSION: len({(sample, _fusion(*genes)) for sample, *genes in ends.values}),
    }
    assert {k: np.count_nonzero(cohort["alteration"].values & k) for k in expected} == expected
    assert {"SMOKER", "PDL1_SCORE"} <= set(read_clinical(folder))


def test_cbioportals_own_example_is_read_by_its_meta_files(data_dir):
    folder = data_dir / "studies/cbioportal_example"
    cohort = read_mutations(folder)
    assert {"BRCA2", "ALK", "NCOA4::PIEZO1"} <= marks(cohort)["TCGA-A2-A04P"]
    assert "MSH3" not in marks(cohort)["TCGA-A1-A0SB"]  # only in the recurrence
    assert cohort["panel"].sel(patient="TCGA-A1-A0SB") == "TESTPANEL1"
    patient = read_clinical(folder).sel(patient="TCGA-A1-A0SK")
    assert (patient["time"], patient["SUBTYPE"]) == (31.77, "basal-like")


def test_a_genie_release_is_read_with_the_panels_of_its_assays(write, tmp_path):
    files = {
        "data_mutations_extended.txt": maf("TP53 ITD S1", "KRAS ITD S2", "TP53 ITD S2x"),
        "data_clinical_sample.txt": "PATIENT_ID|SAMPLE_ID|SEQ_ASSAY_ID|SAMPLE_CLASS\n"
        "P1|S1|A|Tumor\nP2|S2|B|Tumor\nP2|S2x|A|Xenograft",
        "data_gene_matrix.txt": "SAMPLE_ID|mutations|cna\nS1|A|A\nS2|B|NA\nS2x|A|NA",
        "genomic_information.txt": "Hugo_Symbol|SEQ_ASSAY_ID|includeInPanel\n"
        "TP53|A|True\nMYC|A|True\nKRAS|B|True\nMYC|B|False",
        "data_CNA.txt": "Hugo_Symbol|S1\nMYC|2\nKRAS|NA",
        "._data_gene_panel_A.txt": "\0",
    }
    for name, text in files.items():
        write(text.replace("|", "\t"), name)
    cohort = read_mutations(tmp_path)
    assert marks(cohort) == {"P1": {"TP53", "MYC"}, "P2": {"KRAS"}}
    found = coverage(cohort)
    assert found.looked_for[found.pattern].tolist() == [[0, 127, 31], [31, 0, 0]]
