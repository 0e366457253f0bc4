"""The counts of real files, which EXPECTED.tsv beside them gives from an independent script."""

import csv
import json
from collections import Counter, defaultdict

import numpy as np
import pytest

import distnet
from distnet.errors import InputError
from distnet.formats.gene_table import read_gene_table
from distnet.formats.labels import date_like
from distnet.formats.networks.names import read_names
from distnet.formats.overlap import require_overlap

STUDY = "studies/cbioportal_nsclc_pd1_msk_2018"
HGNC = "genes/hgnc_complete_set.8col.txt.gz"
YEAST_STRING = "network/string_4932.protein.physical.links.v12.0.ge400.txt.gz"
BIOGRID = "network/biogrid_indra.tab3.txt"


@pytest.fixture(scope="module")
def files(data_dir):
    return data_dir / "files"


@pytest.fixture(scope="module")
def expected(files):
    counts = defaultdict(dict)
    with (files / "EXPECTED.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
            try:
                counts[row["file"]][row["quantity"]] = json.loads(row["value"])
            except ValueError:
                counts[row["file"]][row["quantity"]] = row["value"]
    return dict(counts)


def having(expected, quantity):
    found = {name: counts for name, counts in expected.items() if quantity in counts}
    assert found
    return found.items()


def test_panels(files, expected):
    panels = Counter(distnet.read_mutations(files / STUDY)["panel"].values)
    assert panels == expected[f"{STUDY}/data_clinical_sample.txt"]["panels"]


@pytest.mark.parametrize(
    ("name", "prefix", "endpoint", "cohort"),
    [
        (f"{STUDY}/data_clinical_patient.txt", "PFS", None, None),
        ("clinical/tcga_laml_annot.tsv", "OS", None, None),
        ("clinical/TCGA-CDR.tsv.gz", "OS", None, None),
        ("clinical/TCGA-CDR.tsv.gz", "PFI", "PFI", None),
        ("clinical/TCGA-CDR.tsv.gz", "LAML_joined_OS", None, "tcga_laml.maf.gz"),
        ("clinical/TCGA-CDR.tsv.gz", "UVM_joined_OS", None, "uvm_tcga_gdc_data_mutations.txt.gz"),
    ],
)
def test_survival(files, expected, name, prefix, endpoint, cohort):
    clinical = distnet.read_clinical(files / name, endpoint=endpoint)
    if cohort:
        clinical = clinical.sel(
            patient=distnet.read_mutations(files / "mutations" / cohort).patient
        )
    time, event = clinical["time"], clinical["event"]
    found = {
        "usable": time.count(),
        "unusable": time.isnull().sum(),
        "events": (event == 1).sum(),
        "censored": (event == 0).sum(),
        "time_zero": (time == 0).sum(),
        "max_time": time.max(),
    }
    assert found == {quantity: expected[name][f"{prefix}_{quantity}"] for quantity in found}


def test_networks(files, expected):
    unfiltered = {"organism": "all", "keep_rows": "Experimental System Type=physical,genetic"}
    cases = [
        (name, "", unfiltered if name == BIOGRID else {}) for name, _ in having(expected, "edges")
    ]
    cases += [(YEAST_STRING, "ge700_", {"min_score": 700})]
    cases += [(BIOGRID, "human_physical_", {"organism": "9606"})]
    for name, prefix, options in cases:
        network = distnet.read_network(files / name, **options)
        assert network.sizes["edge"] == expected[name][f"{prefix}edges"]
        assert network.sizes["gene"] == expected[name][f"{prefix}nodes"]


def test_gene_sets(files, expected):
    for name, counts in having(expected, "memberships"):
        member = distnet.read_gene_sets(files / name)["member"]
        sizes = member.sum("gene").values
        assert member.shape == (counts["sets"], counts["genes"])
        assert sizes.sum() == counts["memberships"]
        assert f"{sizes.min()},{sizes.max()}" == counts["size_min_max"]


def test_expression(files, expected):
    for name, counts in having(expected, "sum"):
        levels = distnet.read_expression(files / name)["expression"].astype(float)
        n_genes = counts.get("distinct_feature_ids", counts["features"])
        assert levels.shape == (counts["samples"], n_genes)
        if "first_cell" in counts:
            gene, sample, value = counts["first_cell"].split(",")
            assert levels.sel(gene=gene, sample=sample) == float(value)
        if n_genes == counts["features"]:  # otherwise repeats were averaged
            assert levels.sum() == pytest.approx(counts["sum"], abs=1e-3)
            assert (levels < 0).sum() == counts["negative_values"]


def test_files_without_data_are_refused(files, expected):
    for name, _ in having(expected, "outcome"):
        with pytest.raises(InputError, match=r"Git LFS pointer|supplementary files"):
            distnet.info(files / name)


def test_a_signed_matrix_and_lists_of_names(files, expected):
    for name, counts in having(expected, "regulators"):
        edges = distnet.read_edges(files / name)
        assert edges.sizes["regulator"] == counts["regulators"]
        assert edges.sizes["target"] == counts["targets"]
        signs = Counter(f"{weight:g}" for weight in edges["weight"].values)
        assert signs == {sign: counts["values"][sign] for sign in ("1", "-1")}
    for name, counts in having(expected, "distinct"):
        assert read_names(files / name).sizes["gene"] == counts["distinct"]
    for name, counts in having(expected, "distinct_ids"):
        genes = read_names(files / name)["gene"].values
        assert len(genes) == counts["distinct_ids"]
        assert set(date_like(genes)) == set(counts["date_like_ids"])


def test_the_gene_table(files, expected):
    table, counts = read_gene_table(str(files / HGNC)), expected[HGNC]
    assert len(table.approved) == counts["symbols"]
    assert (
        len(table.approved & table.meanings.keys())
        >= counts["aliases_that_are_another_genes_symbol"]
    )
    assert table.symbols_of("MLL2") == set(counts["alias_MLL2"].split(","))
    assert list(table.translate(["NA", "SEPT2"])) == [counts["alias_NA"], "SEPT2"]


def test_a_gene_table_joins_symbols_to_an_entrez_network(data_dir, files):
    def shared(**options):
        cohort = distnet.read_mutations(data_dir / "stratify/OV_mutations.txt.gz", **options)
        network = distnet.read_network(files / "network/pynbs_HM90.txt.gz", **options)
        return require_overlap(cohort["gene"].values, "OV", network["gene"].values, "HM90")

    with pytest.raises(InputError, match="Entrez numbers"):
        shared()
    by_symbol = distnet.read_network(data_dir / "stratify/HumanNet90_Symbol.txt.gz")["gene"]
    mutated = distnet.read_mutations(data_dir / "stratify/OV_mutations.txt.gz")["gene"]
    assert len(shared(gene_table=files / HGNC)) >= len(np.intersect1d(by_symbol, mutated))
