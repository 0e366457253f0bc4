"""What release 0.1.0 wrote opens whole, and the published methods still give its numbers."""

import numpy as np
import pytest
import xarray as xr

import distnet
from distnet.omics.network import edge_positions, pair_positions

STORES = ["mutations.zarr", "network.zarr", "expression.zarr"]
RESULTS = ["subtypes", "published", "assignment", "pathways", "grn", "evaluation"]


def positions_in_pathways(result):
    added = {"added_set": "gene_set", "added_gene": "gene", "added_group": "group"}
    found = {name: result.indexes[dim].get_indexer(result[name]) for name, dim in added.items()}
    return found | dict(
        zip(["member_set", "member_gene"], result["member"].values.nonzero(), strict=True)
    )


@pytest.mark.filterwarnings("ignore:Object at .* is not recognized")
@pytest.mark.parametrize("name", [*STORES, *(f"{result}/result.zarr" for result in RESULTS)])
def test_every_array_and_attribute_opens(released, name):
    opened = distnet.open(released / name).compute()
    stored = xr.open_zarr(
        released / name, consolidated=False, mask_and_scale=False, decode_timedelta=False
    )
    assert stored.attrs.pop("distnet")["format"] == 1
    assert opened.attrs == stored.attrs
    positions = {}
    if "edge" in opened.dims:
        positions = dict(zip(["source", "target"], edge_positions(opened), strict=True))
    if "pair_target" in opened:
        ends = ["regulator_index", "target_index"]
        positions = dict(zip(ends, pair_positions(opened), strict=True))
    if "member" in opened:
        positions = positions_in_pathways(opened)
        stored = stored.drop_vars("driver")  # now text, which the tests of pathways compare
    for key, array in stored.variables.items():
        found = positions[key] if key in positions else opened[key].values
        np.testing.assert_equal(found.tolist(), array.values.tolist())


def test_an_old_store_equals_its_file_read_today(released):
    for kind, read in (("network", distnet.read_network), ("mutations", distnet.read_mutations)):
        xr.testing.assert_equal(
            read(released / f"{kind}.zarr"), read(released / f"cohort/{kind}.tsv")
        )


def assert_same(found, expected, *names):
    for name in names:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-4, atol=1e-7, err_msg=name)


def test_published_subtypes(released):
    files = released / "mutations.zarr", released / "cohort/network.tsv"
    found = distnet.stratify(*files, 3, runs=8, preset="published", burden_threshold=1, quiet=True)
    assert_same(found, distnet.open(released / "published"), "subtype", "run_label", "residual")


def test_published_pathways(released):
    files = ["mutations.zarr", "cohort/groups.tsv", "network.zarr", "cohort/gene_sets.gmt"]
    found = distnet.find_pathways(*(released / f for f in files), preset="published", quiet=True)
    expected = distnet.open(released / "pathways_published")
    assert_same(found, expected, "association", "membership", "objective")


@pytest.mark.parametrize("penalty", ["l0", "l1/2", "l1"])
def test_published_networks(released, penalty):
    files = released / "expression.zarr", released / "cells/regulators.txt"
    options = {"prior": released / "cells/prior.tsv", "preset": "published", "penalty": penalty}
    expected = distnet.open(released / f"grn_published_{penalty.replace('/', '_')}")
    assert_same(distnet.infer_grn(*files, quiet=True, **options), expected, "score", "coefficient")
