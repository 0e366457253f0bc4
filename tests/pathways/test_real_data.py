"""4,790 TCGA patients: the original program's output, and pathways that are known to drive."""

import functools
import gzip
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import distnet
from distnet.pathways.pathway_tables import (
    added_genes,
    distinct,
    in_memory,
    pathway_genes,
    ranked_pathways,
)

CONTROLS = {
    "kegg": {
        "KIRC": "RENAL_CELL_CARCINOMA",
        "COAD": "COLORECTAL_CANCER",
        "GBM": "GLIOMA",
        "UCEC": "ENDOMETRIAL_CANCER",
        "LAML": "ACUTE_MYELOID_LEUKEMIA",
        "THCA": "THYROID_CANCER",
        "LGG": "CITRATE_CYCLE_TCA_CYCLE",
        "OV": "P53_SIGNALING_PATHWAY",
        "SKCM": "MELANOMA",
    },
    "biocarta": {
        "KIRC": "HIF_PATHWAY",
        "COAD": "WNT_PATHWAY",
        "GBM": "PTEN_PATHWAY",
        "UCEC": "PTEN_PATHWAY",
        "LAML": "ERYTH_PATHWAY",
        "THCA": "MAPK_PATHWAY",
        "HNSC": "ARF_PATHWAY",
        "OV": "P53_PATHWAY",
        "SKCM": "MAPK_PATHWAY",
    },
    "reactome": {
        "READ": "SIGNALING_BY_WNT",
        "COAD": "BETACATENIN_PHOSPHORYLATION_CASCADE",
        "GBM": "PI3K_AKT_SIGNALLING",
        "UCEC": "PI3K_AKT_SIGNALLING",
        "BRCA": "PI3K_AKT_SIGNALLING",
        "THCA": "SIGNALLING_TO_ERKS",
        "LGG": "PEROXISOMAL_LIPID_METABOLISM",
        "OV": "STABILIZATION_OF_P53",
        "SKCM": "SIGNALLING_TO_ERKS",
    },
}


@pytest.fixture(scope="module")
def folder(data_dir):
    return data_dir / "pathways"


@pytest.fixture(scope="module")
def inputs(folder):
    return {
        "mutations": distnet.read_mutations(folder / "mutations.tsv.gz").compute(),
        "groups": distnet.read_groups(folder / "cancer_types.tsv"),
        "network": distnet.read_network(folder / "network.tsv.gz"),
    }


@pytest.fixture(scope="module")
def find(folder, inputs):
    def find(database, has_genes=True, **options):
        genes, gene_sets = folder / "genes.txt" if has_genes else None, folder / f"{database}.gmt"
        result = distnet.find_pathways(
            gene_sets=gene_sets, genes=genes, quiet=True, **inputs | options
        )
        return in_memory(result)

    return find


def assert_same_scores(result, reference):
    expected = pd.read_csv(reference / "S.tsv", sep="\t", index_col=0).T
    scores = result["association"].to_pandas().loc[expected.index, expected.columns]
    np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-9 * expected.max(axis=None))
    terms = pd.read_csv(reference / "objective.tsv", sep="\t", index_col=0)
    np.testing.assert_allclose(result["objective"].drop_sel(term="ridge"), terms, rtol=1e-9)
    added = pd.read_csv(reference / "added_genes.tsv", sep="\t", index_col=[0, 1])["V"]
    weights = added_genes(result).set_index(["pathway", "gene"])["weight"]
    pd.testing.assert_series_equal(
        weights.sort_index(), added.sort_index(), check_names=False, rtol=1e-9
    )


@pytest.mark.parametrize("database", ["kegg", pytest.param("biocarta", marks=pytest.mark.slow)])
def test_published_preset_gives_all_that_the_original_prints(find, folder, database):
    result, reference = find(database, preset="published"), folder / "reference" / database
    assert_same_scores(result, reference)
    report = gzip.decompress((reference / "report.txt.gz").read_bytes()).decode()
    sections = re.findall(r">> (\w+).*\(#: (\d+)\)\n((?:rank.*\n?)+)", report)
    assert len(sections) == 19
    for group, patients, lines in sections:
        best, genes = ranked_pathways(result, group, 20), pathway_genes(result, group, 20)
        for row, line in zip(best.itertuples(), lines.splitlines(), strict=True):
            heading, listed = line.split("): ")
            sizes = f"{row.genes}+{row.added_genes}/{row.listed_genes}"
            assert heading == f"rank: {row.rank}th, {row.pathway} ({sizes}"
            assert row.patients == int(patients)
            printed = dict(re.findall(r"(\S+)-([\d.]+)(?:,|$)", listed.strip()))
            ours = genes[genes["rank"] == row.rank]
            shares = zip(ours["gene"], ours["added"], ours["frequency"], strict=True)
            expected = {gene: float(percent) / 100 for gene, percent in printed.items()}
            assert {g + "*" * added: f for g, added, f in shares} == pytest.approx(
                expected, rel=1e-4
            )


def test_frequency_scaling_matches_its_reference(find, folder):
    settings = {"lambda_s": 0, "lambda_v": 0, "lambda_prior": 1, "lambda_network": 0.1}
    result = find("kegg", preset="published", scaling="frequency", zero_weight=1, **settings)
    assert_same_scores(result, folder / "reference" / "kegg_frequency")


@pytest.mark.parametrize(
    ("database", "has_genes"),
    [
        pytest.param("kegg", True, marks=pytest.mark.slow),
        ("kegg", False),
        pytest.param("biocarta", False, marks=pytest.mark.slow),
        pytest.param("reactome", False, marks=pytest.mark.slow),
    ],
)
def test_default_puts_known_drivers_in_the_top_ten(find, database, has_genes):
    result = find(database, has_genes)
    rank = result["rank"].to_pandas()
    ranks = [rank.loc[group, f"{database.upper()}_{n}"] for group, n in CONTROLS[database].items()]
    assert sum(rank <= 10 for rank in ranks) >= 8
    assert result.attrs["findings"]["converged"]
    assert_sets_tell_groups_apart(result)


@pytest.mark.slow
def test_no_rank_rests_on_a_vanishing_score(find):
    result, later = find("kegg"), find("kegg", iterations=150, tolerance=0)
    is_near_top = result["rank"].to_numpy() <= 50
    # Zero stands for any score below the cut, which one that lies beside it may cross.
    scores = result["association"].values, later["association"].values
    now, then = (np.maximum(each, 1e-2 * each.max(1, keepdims=True)) for each in scores)
    np.testing.assert_allclose(now[is_near_top], then[is_near_top], rtol=0.1)
    table = ranked_pathways(result, "SKCM")
    is_scored = (table["score"] > 0) & (table["z"] >= 1)
    assert is_scored.is_monotonic_decreasing
    assert table["z"][~is_scored].is_monotonic_decreasing
    assert table["score"][is_scored].min() >= 1e-2 * table["score"].max()


PASSENGERS = {"TTN", "MUC16", "RYR2", "CSMD3", "LRP1B", "USH2A", "FLG", "SYNE1", "OBSCN", "PCLO"}


def assert_sets_tell_groups_apart(result):
    for _, table in ranked_pathways(result).groupby("group"):
        assert table["z"].iloc[0] > 0
        leaders = distinct(table)["leading_gene"].head(5)
        assert (leaders[leaders != ""].value_counts() <= 2).all()
        assert not PASSENGERS & set(leaders)
        rank = table.set_index("pathway")["rank"]
        repeats = table[table["same_as"] != ""]
        assert (rank[repeats["same_as"]].to_numpy() < repeats["rank"]).all()


@pytest.fixture(scope="module")
def find_in_subtypes(data_dir, inputs):
    @functools.cache
    def read(name):
        return distnet.read_mutations(data_dir / f"known_subtypes/{name}.maf.xz")

    def find(name, gene_sets):
        labels = data_dir / f"known_subtypes/{name}.labels.tsv"
        return in_memory(
            distnet.find_pathways(
                read(name), labels, inputs["network"], data_dir / gene_sets, quiet=True
            )
        )

    return find


def test_gliomas_are_led_by_their_known_pathways(find_in_subtypes):
    result = find_in_subtypes("LGG", "references/oncogenic_pathways.tsv")
    first = ranked_pathways(result, top=1).set_index("group").loc[["IDH-wild-type", "IDH-mutant"]]
    assert list(first["pathway"]) == ["RTK-RAS", "TP53"]
    assert list(first["leading_gene"]) == ["EGFR", "TP53"]
    assert list(first["holds_without_leading_gene"]) == [True, False]


@pytest.mark.parametrize(
    "name", ["LGG", *(pytest.param(name, marks=pytest.mark.slow) for name in ("UCEC", "COAD"))]
)
def test_no_gene_fills_a_subtypes_list(find_in_subtypes, name):
    assert_sets_tell_groups_apart(find_in_subtypes(name, "files/genesets/enrichr.KEGG_2016.gmt"))


@pytest.mark.parametrize("patients", [500, pytest.param(30_000, marks=pytest.mark.slow)])
def test_real_burdens_alone_give_no_discovery(find, inputs, patients):
    random = np.random.default_rng(0)
    mutated = inputs["mutations"]["mutated"]
    donor = random.integers(len(mutated), size=patients)
    burden, rate = mutated.sum("gene").to_numpy()[donor], mutated.sum("patient").to_numpy()
    carrier = np.repeat(np.arange(patients), burden.astype(int))
    passengers = np.zeros((patients, len(rate)), np.uint8)
    passengers[carrier, random.choice(len(rate), len(carrier), p=rate / rate.sum())] = 1
    names = np.array([f"P{index:06}" for index in range(patients)], object)
    result = find(
        "kegg",
        has_genes=False,
        mutations=xr.Dataset(
            {"mutated": (mutated.dims, passengers)}, {"patient": names, "gene": mutated["gene"]}
        ),
        groups=inputs["groups"].isel(patient=donor).assign_coords(patient=names),
    )
    assert result.attrs["findings"]["significant_pairs"] == result.sizes["addition"] == 0
    assert 0.003 < (result["p"] < 0.01).mean() < 0.015
