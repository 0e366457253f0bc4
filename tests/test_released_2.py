"""What release 0.2.0 wrote opens whole, and still reports and places patients as it did."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import distnet
from distnet.report.page import render_report

STORES = ["mutations", "study", "network", "expression", "gene_sets", "clinical", "groups"]
STORES += ["names", "edges", "drivers"]
MODELS = ["subtypes", "subtypes_no_network", "subtypes_study", "equal", "equal_unsmoothed"]
MODELS += ["published"]
RESULTS = [*MODELS, "assignment", "description", "pathways", "pathways_published"]
RESULTS += ["grn", "grn_compared", "grn_published", "evaluation"]


def assert_holds(found, stored):
    """A migration may add to a mapping, and must keep what it had."""
    if not isinstance(stored, dict):
        assert found == stored
        return
    for key, value in stored.items():
        assert_holds(found[key], value)


@pytest.mark.parametrize(
    "name", [*(f"{store}.zarr" for store in STORES), *(f"{r}/result.zarr" for r in RESULTS)]
)
def test_every_array_and_attribute_opens(released_2, name):
    opened = distnet.open(released_2 / name).compute()
    stored = xr.open_zarr(
        released_2 / name, consolidated=False, mask_and_scale=False, decode_timedelta=False
    )
    assert stored.attrs.pop("distnet")["format"] == 2
    assert_holds(opened.attrs, stored.attrs)
    for key, array in stored.variables.items():
        np.testing.assert_equal(opened[key].values.tolist(), array.values.tolist(), err_msg=key)


@pytest.mark.parametrize(
    "name",
    ["subtypes", "equal", "assignment", "description", "pathways", "grn_compared", "evaluation"],
)
def test_a_result_still_has_its_report(released_2, name):
    assert "data:image/svg+xml" in render_report(distnet.open(released_2 / name))


@pytest.mark.parametrize("name", MODELS)
def test_a_model_places_new_patients_as_it_did(released_2, name):
    new = released_2 / ("new_study.zarr" if name == "subtypes_study" else "new_mutations.zarr")
    table = pd.read_csv(released_2 / f"{name}_placements.tsv", sep="\t", index_col="patient")
    for k, expected in table.groupby("k"):
        found = distnet.assign_subtypes(new, released_2 / name, k=k, quiet=True)
        found = found.sel(patient=expected.index)
        for column in ("subtype", "hypermutated"):
            np.testing.assert_array_equal(found[column], expected[column], err_msg=column)
        for column in ("confidence", "fit"):
            np.testing.assert_allclose(found[column], expected[column], atol=1e-6, err_msg=column)


@pytest.mark.parametrize("name", ["subtypes", "equal"])
def test_a_result_turns_to_another_k_and_is_written_again(released_2, name, tmp_path):
    old, new = distnet.open(released_2 / name), released_2 / "new_mutations.zarr"
    turned = distnet.describe_subtypes(old, k=2, output=tmp_path, quiet=True)
    np.testing.assert_array_equal(turned["subtype"], old["subtype_at_k"].sel(candidate_k=2))
    assert turned.attrs["findings"]["stability"] == old["stability"].sel(candidate_k=2)
    table = pd.read_csv(released_2 / f"{name}_placements.tsv", sep="\t").query("k == 2")
    placed = distnet.assign_subtypes(new, tmp_path, quiet=True)
    np.testing.assert_array_equal(placed["subtype"], table["subtype"])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("equal", {"k": "2-3", "weights": "equal", "shuffles": 3, "shuffle_runs": 3}),
        ("equal_unsmoothed", {"k": 3, "weights": "equal", "smoothing": False}),
        ("published", {"k": 3, "preset": "published", "burden_threshold": 1}),
    ],
)
def test_netnmf_gives_the_same_subtypes(released_2, name, options):
    files = released_2 / "mutations.zarr", released_2 / "network.zarr"
    found = distnet.stratify(files[0], distnet.open(files[1]).drop_encoding(), runs=8, **options)
    expected = distnet.open(released_2 / name)
    for variable in ("subtype", "subtype_at_k", "run_label", "iterations"):
        np.testing.assert_array_equal(found[variable], expected[variable], err_msg=variable)
    # With k-means, the halves of the runs that give `reproducibility` are other random ones.
    measures = {"confidence_at_k", "stability", "p", *["reproducibility"] * (name == "published")}
    for variable in measures & {*expected}:
        np.testing.assert_allclose(found[variable], expected[variable], 1e-4, err_msg=variable)
