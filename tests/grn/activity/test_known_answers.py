"""Experiments whose regulators are known, and comparisons in which nothing changed."""

import itertools

import numpy as np
import pandas as pd
import pytest

import distnet
from benchmarks.activities import perturbation_aurocs


@pytest.fixture(scope="module")
def regulons(data_dir):
    return distnet.read_edges(data_dir / "single_cell/collectri.csv.gz")


def leaders(result, group, n, column="activity_difference"):
    return set(result[column].sel(compared_group=group).to_series().nlargest(n).index)


def test_dexamethasone_activates_its_receptor_whose_mrna_falls(data_dir, regulons):
    folder = data_dir / "experiments/airway"
    design = {"sample_table": folder / "samples.csv", "compare": "dex", "replicate": "celltype"}
    result = distnet.find_activities(folder / "counts.csv.gz", regulons, **design, quiet=True)
    assert "NR3C1" in leaders(result, "treated", 5)
    own = result.sel(regulator="NR3C1", compared_group="treated")
    assert own["activity_q"] < 0.05
    assert own["expression_difference"] < 0


def test_blood_cells_show_their_regulators_and_get_no_p_values(data_dir, regulons):
    folder = data_dir / "single_cell"
    result = distnet.find_activities(folder / "pbmc_interferon.h5ad", regulons, compare="stim")
    assert {"STAT1", "STAT2", "IRF9", "IRF7"} <= leaders(result, "stim", 10)
    assert result["activity_p"].isnull().all()
    result = distnet.find_activities(folder / "pbmc3k.h5ad", regulons, compare="cell_type")
    for group, names in {"B": "PAX5 EBF1", "CD14+ Mono": "SPI1", "NK": "EOMES"}.items():
        assert set(names.split()) <= leaders(result, group, 10)
    known = {"B": "PAX5 EBF1 SPIB", "CD14+ Mono": "SPI1 CEBPB", "NK": "TBX21 EOMES"}
    for group, names in (known | {"Naive CD4 T": "TCF7 LEF1"}).items():
        assert set(names.split()) <= leaders(result, group, 12, "combined_difference")


@pytest.fixture(scope="module")
def tumours(data_dir):
    return distnet.read_expression(data_dir / "single_cell/glioblastoma_donors.h5ad")


def test_patients_differ_by_their_drug_and_not_by_chance(tumours, regulons):
    activity = distnet.regulator_activities(tumours, regulons).compute()
    treated = distnet.compare_activities(activity, "condition", replicate="patient_id")
    assert (treated["activity_q"] <= 0.05).any()
    control = activity.isel(sample=activity["condition"].values == "ctrl")
    patients = control["patient_id"].to_series()
    for half in itertools.combinations(patients.unique(), 2):
        found = distnet.compare_activities(control, patients.isin(half), replicate="patient_id")
        assert found["activity_q"].min() > 0.05


@pytest.mark.parametrize("name", ["pbmc_interferon", "glioblastoma_donors"])
def test_cells_of_half_the_depth_do_not_differ(data_dir, regulons, name):
    cells, random = (
        distnet.read_expression(data_dir / f"single_cell/{name}.h5ad"),
        np.random.default_rng(0),
    )
    condition = cells["stim" if "stim" in cells.coords else "condition"].values
    counts = cells["expression"].isel(sample=condition == "ctrl").to_pandas().astype(int)
    is_thin = pd.Series(random.random(len(counts)) < 0.5, counts.index)
    counts[is_thin] = random.binomial(counts[is_thin], 0.5)
    donors = cells.get("patient_id", pd.Series(random.integers(8, size=len(counts)), counts.index))
    activity = distnet.regulator_activities(counts, regulons)
    assert (
        distnet.compare_activities(activity, is_thin, replicate=donors)["activity_q"].min() > 0.05
    )


@pytest.mark.slow
def test_both_kinds_of_evidence_find_perturbed_regulators_better_than_either(data_dir):
    found = perturbation_aurocs(data_dir / "experiments/tf_perturbations")
    assert found["combined"] >= 0.73 > found["own mRNA"]
    assert found["activity"] > found["ULM"] == pytest.approx(0.627, abs=0.002)
