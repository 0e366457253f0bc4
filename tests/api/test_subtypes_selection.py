"""Turning to another k, and models that release 0.1 stored."""

import numpy as np
import pytest
import xarray as xr

import distnet
from distnet import InputError

QUICK = {"runs": 5, "quiet": True, "report": False}


@pytest.fixture(scope="module")
def cohort():
    return distnet.simulate_mutations(patients=120, subtypes=4, genes=240, drivers=8)


@pytest.fixture(scope="module")
def folder(cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("several") / "result"
    given = {"clinical": cohort.clinical, "output": folder}
    distnet.stratify(cohort.mutations, cohort.network, "2-4", **given, **QUICK)
    return folder


@pytest.fixture(scope="module")
def result(folder):
    return distnet.open(folder)


def test_at_k_is_what_asking_for_that_k_gives(result, cohort):
    asked = distnet.stratify(cohort.mutations, cohort.network, 2, clinical=cohort.clinical, **QUICK)
    turned = distnet.at_k(result, 2)
    assert result.attrs["findings"]["k"] == 4
    for name in ("subtype", "confidence", "held_out", "marker_gene"):
        np.testing.assert_array_equal(turned[name], asked[name])
    assert turned.attrs["notes"] == asked.attrs["notes"]
    assert turned.attrs["findings"] == asked.attrs["findings"]
    xr.testing.assert_equal(turned.sel(k=2)["subtype"], turned["subtype_at_k"].sel(k=2))


@pytest.mark.parametrize(
    "derived",
    [
        lambda result: result,
        lambda result: result[["subtype", "subtype_at_k"]],
        lambda result: result[["subtype", "held_out"]].where(result["confidence"].compute() > 0.5),
        lambda result: xr.merge([result[["subtype"]], result[["subtype_at_k"]]]),
    ],
)
def test_no_selection_puts_the_subtypes_under_another_k(result, folder, released_2, derived):
    stored = xr.open_zarr(folder / "result.zarr", consolidated=False, decode_timedelta=False)
    old = distnet.open(released_2 / "subtypes").rename(stability="held_out")
    for each in (result, stored, old):
        assert type(each) is xr.Dataset
        for select in (derived(each).sel, derived(each).isel):
            with pytest.raises((KeyError, ValueError), match="k"):
                select(k=2)


def test_each_candidate_has_its_subtypes(result):
    assert result["k"].values.tolist() == result["candidate_k"].values.tolist() == [2, 3, 4]
    labels = result["subtype_at_k"].sel(candidate_k=3)
    np.testing.assert_array_equal(labels, distnet.at_k(result, 3)["subtype"])
    np.testing.assert_array_equal(distnet.read_groups(result, k=3)["group"].astype(int), labels)
    with pytest.raises(InputError, match="fitted with k = 2-4, not 7"):
        distnet.at_k(result, 7)


def test_a_turned_result_plots_and_serves_as_a_model(result, cohort):
    turned = distnet.at_k(result, 2)
    assert distnet.plot.survival(turned).axes
    placed = distnet.assign_subtypes(cohort.mutations, turned.sel(k=2), quiet=True)
    np.testing.assert_array_equal(placed["subtype"], turned["subtype"])
    with pytest.raises(InputError, match="fitted with k = 2, not 4"):
        distnet.assign_subtypes(cohort.mutations, result.sel(candidate_k=2))


@pytest.mark.parametrize("k", [2, 3])
def test_a_released_model_places_patients_as_it_did(released, k):
    model = distnet.open(released / "subtypes")
    placed = distnet.assign_subtypes(released / "mutations.zarr", model, k=k, quiet=True)
    turned = distnet.at_k(model, k)
    for name in ("subtype", "confidence", "run_label", "reason"):
        np.testing.assert_array_equal(placed[name], turned[name])
    assert "fit" not in placed
