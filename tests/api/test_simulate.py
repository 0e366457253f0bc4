import numpy as np
import pytest
import xarray as xr

import distnet


@pytest.mark.parametrize(("matrix", "suffix"), [("auto", "tsv"), ("store", "zarr")])
def test_cohort_files_read_back_as_the_cohort(tmp_path, matrix, suffix):
    cohort = distnet.simulate_mutations(output=tmp_path, patients=60, matrix=matrix, quiet=True)
    read = {
        "mutations": distnet.read_mutations(tmp_path / f"mutations.{suffix}"),
        "gene_sets": distnet.read_gene_sets(tmp_path / "gene_sets.gmt"),
        "network": distnet.read_network(tmp_path / "network.tsv"),
        "groups": distnet.read_groups(tmp_path / "groups.tsv"),
        "clinical": distnet.read_clinical(tmp_path / "clinical.tsv"),
    }
    for name, dataset in read.items():
        expected = getattr(cohort, name)
        xr.testing.assert_equal(dataset.reindex_like(expected, fill_value=0), expected)
    assert read["clinical"].attrs["time_unit"] == "days"


@pytest.mark.parametrize(("matrix", "suffix"), [("auto", "tsv"), ("store", "zarr")])
def test_expression_files_read_back(tmp_path, matrix, suffix):
    design = {"samples": 20, "genes": 50, "regulators": 10}
    simulated = distnet.simulate_expression(output=tmp_path, matrix=matrix, quiet=True, **design)
    read = distnet.read_expression(tmp_path / f"expression.{suffix}")
    np.testing.assert_allclose(read["expression"], simulated.expression["expression"], atol=1e-4)
    assert distnet.read_edges(tmp_path / "gold.tsv").sizes["pair"] == simulated.truth.sizes["pair"]
