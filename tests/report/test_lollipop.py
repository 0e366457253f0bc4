import numpy as np
import pytest
import xarray as xr
from matplotlib.colors import to_hex

import distnet
from distnet.errors import InputError
from distnet.report.page import render_report
from tests.omics.test_drivers import with_variants


@pytest.fixture(scope="module")
def mutations():
    hot, cut = [12] * 30 + [61] * 6, np.arange(20, 500, 20)
    return with_variants([(0, "missense", hot), (0, "nonsense", [61]), (1, "nonsense", cut)])


def described(mutations, dropped=()):
    """Group A has the carriers of codon 12."""
    is_hot = np.array(["G0\tmissense\t12\t" in text for text in mutations["variants"].values])
    groups = xr.DataArray(np.where(is_hot, "A", "B").astype(object), mutations["patient"].coords)
    return distnet.describe_subtypes(groups, mutations=mutations.drop_vars(dropped), quiet=True)


def test_sticks_count_each_codons_carriers_by_subtype(mutations):
    result = described(mutations)
    axes = distnet.plot.lollipop(result, "G0", colours={"A": "#ff0000", "B": "#0000ff"}).axes[0]
    sticks = {
        (to_hex(lines.get_color()[0]), start[0], end[1] - start[1])
        for lines in axes.collections[:2]
        for start, end in lines.get_segments()
    }
    assert sticks == {("#ff0000", 12, 30), ("#0000ff", 61, 6), ("#0000ff", 61, -1)}
    assert "along their proteins" in render_report(result)
    with pytest.raises(InputError, match="G0, G1"):
        distnet.plot.lollipop(result, "G2")


def test_without_positions_it_says_what_it_needs(mutations):
    result = described(mutations, "variants")
    with pytest.raises(InputError, match="protein changes"):
        distnet.plot.lollipop(result)
