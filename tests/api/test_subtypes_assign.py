"""New patients: what was not assayed, who else is in the file, and the check on the cohort."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import distnet
from benchmarks.subtypes_accuracy import read
from distnet import InputError
from distnet.omics.alterations import Alteration
from distnet.subtypes.describe.overview import names_of
from distnet.subtypes.resemblance import resemblance

N = 300
IS_AMPLIFIED = np.arange(N) % 3 > 0


@pytest.fixture(scope="module")
def cohort():
    """Two patients in three have an amplification and a deletion. All else is passengers."""
    kinds = (np.random.default_rng(0).random((N, 200)) < 0.05).astype(np.uint8)
    kinds[:, :2] = np.outer(IS_AMPLIFIED, [Alteration.AMPLIFICATION, Alteration.DEEP_DELETION])
    return distnet.simulate_mutations(patients=N, genes=200).mutations.assign(
        mutated=(("patient", "gene"), (kinds > 0).astype(np.uint8)),
        alteration=(("patient", "gene"), kinds),
        profiled=("patient", np.full(N, 127, np.uint8)),
    )


def test_patients_without_copy_number_are_not_taken_for_wild_type(cohort):
    model = distnet.stratify(cohort, k=2, quiet=True)
    assert adjusted_rand_score(model["subtype"].values, IS_AMPLIFIED) == 1
    np.testing.assert_array_equal(model["burden"], (cohort["alteration"] == 1).sum("gene"))
    sequenced = distnet.read_mutations(cohort, alterations="mutations")
    placed = distnet.assign_subtypes(sequenced, model, quiet=True)
    assert placed["confidence"].mean() == pytest.approx(2 / 3, abs=0.03)
    assert not placed["contradicted"].any()


def test_the_published_method_uses_mutations_alone(cohort):
    network = distnet.simulate_mutations(patients=N, genes=200).network
    options = {"preset": "published", "burden_threshold": 1, "runs": 10, "quiet": True}
    found = distnet.stratify(cohort, network, 2, **options)
    assert adjusted_rand_score(found["subtype"].values, IS_AMPLIFIED) < 0.05


@pytest.fixture(scope="module")
def study(released_2):
    """It has two panels, copy number for some patients, fusions and hypermutated tumours."""
    return released_2 / "study", distnet.stratify(released_2 / "study", k=4, quiet=True)


@settings(max_examples=3)
@given(st.sets(st.integers(0, 140), min_size=1, max_size=12))
def test_a_patients_subtype_depends_on_nobody_else(study, rows):
    folder, model = study
    own = model.isel(patient=sorted(rows))
    listed = own["patient"].values.tolist()
    placed = distnet.assign_subtypes(folder, model, patient_list=listed, allow_mismatch=True)
    for name in ("subtype", "confidence", "hypermutated"):
        np.testing.assert_allclose(placed[name], own[name], 1e-6, err_msg=name)


@pytest.mark.parametrize("k", [None, 2])
def test_subtypes_keep_the_models_names(tmp_path, k):
    design = {"subtypes": 3, "genes": 240, "drivers": 8}
    model = distnet.stratify(distnet.simulate_mutations(patients=150, **design).mutations, k="2-3")
    new = distnet.simulate_mutations(patients=2, batch=1, **design).mutations
    distnet.assign_subtypes(new, model, k=k, output=tmp_path, allow_mismatch=True)
    written = pd.read_csv(tmp_path / "subtype_summary.tsv", sep="\t", index_col="subtype")["name"]
    assert written.to_dict().items() <= names_of(distnet.at_k(model, k or 3)).items()
    assert written.iloc[0] in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("n_patients", "is_contradicted"), [(3, False), (30, True)])
def test_a_few_patients_without_drivers_contradict_nothing(cohort, n_patients, is_contradicted):
    blank = cohort[["mutated"]].isel(patient=slice(n_patients), gene=slice(12)) * 0
    model = xr.Dataset(
        {"subtype_frequency": (("group", "feature"), np.full((1, 12), 0.15))},
        {"feature": blank["gene"].values},
    )
    found = resemblance(blank, np.ones(n_patients, int), model)
    assert found["contradicted"].item() == is_contradicted


def test_glioblastomas_are_placed_among_gliomas_and_kidney_tumours_are_not(data_dir):
    model = distnet.stratify(read(data_dir, "LGG")[0], quiet=True)
    mutations, tissue = read(data_dir, "five_tissues")
    brain, kidney = (
        mutations.sel(patient=tissue.index[tissue == t].values) for t in ("GBM", "KIRC")
    )
    placed = distnet.assign_subtypes(brain, model, quiet=True)
    with pytest.raises(InputError, match=r"contradicts the model.*--allow-mismatch"):
        distnet.assign_subtypes(kidney, model, quiet=True)
    forced = distnet.assign_subtypes(kidney, model, allow_mismatch=True, quiet=True)
    assert forced.attrs["notes"][0].startswith("This cohort contradicts")
    assert placed["fit"].to_series().median() > 0.2 > forced["fit"].to_series().quantile(0.75)
