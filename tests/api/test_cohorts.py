"""Findings rest only on what was measured, count each event once, and depend on nobody else."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import distnet

QUICK = {"runs": 5, "quiet": True}
AMPLICON = [f"A{index:02}" for index in range(40)]


def names(n_patients, prefix="P"):
    return pd.Index([f"{prefix}{index:03}" for index in range(n_patients)], name="sample")


def unstructured(random, n_patients=240):
    """Five independent drivers among passengers."""
    chance = np.outer(random.lognormal(0, 0.5, n_patients), np.full(200, 0.02))
    chance[:, :5] = 0.4
    genes = [f"G{index}" for index in range(200)]
    return pd.DataFrame(random.random(chance.shape) < chance, names(n_patients), genes) * 1.0


def listed(matrix):
    cells = matrix.rename_axis(columns="gene").stack()
    return cells[cells == 1].index.to_frame(index=False)


def drivers_of(cohort):
    return distnet.driver_table(distnet.find_drivers(cohort)).set_index("gene").query("q < 0.05")


def findings(cohort):
    subtypes = set(distnet.stratify(cohort, **QUICK)["subtype"].values) - {0}
    return len(subtypes), set(drivers_of(cohort).index)


@pytest.mark.parametrize("hiding", ["cells", "centres", "undefined panels"])
def test_hiding_data_at_random_makes_no_findings(hiding, tmp_path):
    random, options = np.random.default_rng(0), {}
    matrix = unstructured(random)
    centre = np.arange(len(matrix)) % 3
    is_hidden = (random.random((3, 200)) < [[0], [0.5], [0.5]])[centre]
    if hiding == "cells":
        is_hidden = random.random(matrix.shape) < np.array([0.05, 0.3, 0.6])[centre, None]
    source = matrix.mask(is_hidden).reset_index()
    if hiding == "undefined panels":
        source, options = listed(matrix.mask(is_hidden)), {"panel": tmp_path / "panels.csv"}
        pd.Series(np.array(["WES", "A", "B"])[centre], matrix.index, name="panel").to_csv(
            options["panel"]
        )
    cohort = distnet.read_mutations(source, **options)
    assert findings(cohort) == (1, set(matrix.columns[:5]))


def test_a_centres_gaps_make_no_markers_and_no_excess_for_pathways():
    random = np.random.default_rng(2)
    matrix = unstructured(random, 600)
    centres = pd.Series(np.array(["A", "B"])[np.arange(600) % 2], matrix.index)
    is_hidden = random.random(matrix.shape) < np.where(centres == "A", 0.5, 0.05)[:, None]
    cohort = distnet.read_mutations(matrix.mask(is_hidden).reset_index())
    assert not distnet.find_markers(centres, cohort).sizes.get("difference")
    counted = distnet.group_frequencies(cohort, distnet.read_groups(centres), genes=["G0", "G1"])
    np.testing.assert_allclose(counted["frequency"], 0.4, atol=0.1)
    np.testing.assert_allclose(counted["excess"], 0, atol=0.1)


def test_a_recurrent_fusion_is_one_driver_and_no_subtype(tmp_path):
    matrix = unstructured(np.random.default_rng(1))
    ends = [(name, *("G8", "G9")[:: (-1) ** row]) for row, name in enumerate(matrix.index[::3])]
    pd.DataFrame(ends, columns=["sample", "gene1", "gene2"]).to_csv(
        tmp_path / "sv.csv", index=False
    )
    cohort = distnet.read_mutations(listed(matrix), fusions=tmp_path / "sv.csv")
    assert findings(cohort) == (1, {*matrix.columns[:5], "G8::G9"})


def typed(folder, seed, prefix, rows=slice(None)):
    """Half the patients have an amplicon of varying extent, and the others two mutations."""
    random, folder = np.random.default_rng(seed), folder / f"{prefix}{rows}".replace("/", "")
    matrix = unstructured(random).set_axis(names(240, prefix))
    is_amplified = np.arange(240) % 2 == 0
    matrix[["G0", "G1"]] = random.random((240, 2)) < np.where(is_amplified, 0.03, 0.7)[:, None]
    extent = random.integers(4, 21, (2, 240, 1))
    covers = (np.arange(40) >= 20 - extent[0]) & (np.arange(40) < 20 + extent[1])
    levels = pd.DataFrame(2 * covers * is_amplified[:, None], matrix.index, AMPLICON)
    panels = pd.Series(np.where(np.arange(240) % 3, "WES", "OPEN"), matrix.index, name="panel")
    matrix = matrix * 1.0
    matrix.loc[panels == "OPEN", matrix.columns[60:]] = 0
    matrix.iloc[:, 5] += matrix.sum(axis=1) == 0
    folder.mkdir(exist_ok=True)
    levels[list(matrix.columns[:40])] = 0
    levels.iloc[rows].T.to_csv(folder / "levels.csv", index_label="gene")
    panels.iloc[rows].to_csv(folder / "panels.csv")
    files = {"copy_number": folder / "levels.csv", "panel": folder / "panels.csv"}
    return distnet.read_mutations(listed(matrix.iloc[rows]), **files)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return distnet.stratify(typed(tmp_path_factory.mktemp("model"), 0, "P"), **QUICK)


@pytest.fixture(scope="module")
def placed(model, tmp_path_factory):
    return distnet.assign_subtypes(typed(tmp_path_factory.mktemp("new"), 1, "N"), model, quiet=True)


def test_a_models_amplicon_is_one_event_that_is_found_in_a_new_file(model, placed, tmp_path):
    cohort = typed(tmp_path, 0, "P")
    assert drivers_of(cohort).index.isin(AMPLICON).sum() == 1
    counted = distnet.group_frequencies(cohort, model["subtype"], genes=AMPLICON)
    assert np.count_nonzero(counted["altered"].sum("group")) == 1
    assert set(model["subtype"].values) == {1, 2}
    amplified = model["subtype"].values[0]
    assert np.mean((placed["subtype"].values == amplified) == (np.arange(240) % 2 == 0)) > 0.97


def test_a_patient_without_copy_number_is_not_taken_for_unamplified(model):
    new = distnet.assign_subtypes(
        pd.DataFrame({"sample": ["X"], "gene": ["G3"]}), model, quiet=True
    )
    assert new["subtype"].values[0] == model["subtype"].values[0]


@settings(max_examples=4, phases=[Phase.generate])
@given(st.integers(0, 230), st.integers(1, 9))
def test_a_patients_assignment_depends_on_nobody_else(model, placed, tmp_path_factory, start, size):
    few = typed(tmp_path_factory.mktemp("few"), 1, "N", slice(start, start + size))
    found = distnet.assign_subtypes(few, model, quiet=True)[["subtype", "confidence"]]
    expected = placed[["subtype", "confidence"]].sel(patient=found["patient"])
    xr.testing.assert_allclose(found.reset_coords(drop=True), expected.reset_coords(drop=True))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "n_subtypes", "gene", "assayed"),
    [
        ("cna-na/study", 1, "COR1", 100),
        ("panel-undefined/one_missing", 1, "EXT0", 100),
        ("panel-undefined/none_defined", 1, "EXT0", 100),
        ("panel-alias/old_symbol", 2, "COR1", 200),
        ("panel-alias/entrez", 2, "COR1", 200),
    ],
)
def test_studies_that_a_release_misjudged(data_dir, case, n_subtypes, gene, assayed):
    cohort = distnet.read_mutations(data_dir / "faults" / case)
    assert (findings(cohort)[0], drivers_of(cohort)["assayed"][gene]) == (n_subtypes, assayed)
