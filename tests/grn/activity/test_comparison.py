"""The tests between groups, against SciPy's and statsmodels'."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xarray as xr
from scipy import stats

from distnet import InputError
from distnet.grn.activity.comparison import Comparison, compare_activities
from distnet.grn.activity.contrasts import moderated

N = 240
RANDOM = np.random.default_rng(0)
CELLS = pd.DataFrame(
    {
        "y": RANDOM.normal(size=N),
        "donor": RANDOM.choice(list("abcdef"), N),
        "stim": RANDOM.choice(["ctrl", "stim"], N),
        "kind": RANDOM.choice(["B", "T", "NK"], N),
        "size": RANDOM.normal(size=N),
    }
).rename(index="c{:03d}".format)


def labelled(table, of_cells=True):
    coords = {name: ("sample", table[name].to_numpy()) for name in table}
    coords |= {"sample": table.index.to_numpy(), "regulator": ["X"]}
    activity = xr.DataArray(table[["y"]].to_numpy(), coords, ("sample", "regulator"))
    return activity.chunk(sample=37).assign_attrs(of_cells=of_cells)


def compared(table, groups="stim", group="stim", of_cells=True, **options):
    found = compare_activities(labelled(table, of_cells), groups, **options)
    return [found[f"activity_{n}"].sel(compared_group=group).item() for n in ("difference", "p")]


def unpaired_p(inside, outside):
    t = stats.ttest_ind(inside, outside, equal_var=False).statistic
    return 2 * stats.t.sf(abs(t), min(len(inside), len(outside)) - 1)


def test_bulk_samples_are_replicates_and_cells_are_not():
    inside, outside = (CELLS["y"][(CELLS["kind"] == "T") == side] for side in (True, False))
    expected = inside.mean() - outside.mean(), unpaired_p(inside, outside)
    assert compared(CELLS, "kind", "T", of_cells=False) == pytest.approx(expected)
    assert compared(CELLS, "kind", "T", replicate="sample") == pytest.approx(expected)
    assert compared(CELLS, "kind", "T") == pytest.approx([expected[0], np.nan], nan_ok=True)


@pytest.mark.parametrize("table", [CELLS, CELLS.query("donor != 'a' or kind != 'T'")])
def test_donors_on_both_sides_are_paired(table):
    means = table.groupby(["donor", table["kind"] == "T"])["y"].mean().unstack().dropna()
    expected = (means[True] - means[False]).mean(), stats.ttest_rel(means[True], means[False])[1]
    assert compared(table, "kind", "T", replicate="donor") == pytest.approx(expected)


def test_donors_on_one_side_are_the_units_and_cannot_be_regressed_out():
    table = CELLS.assign(stim=np.where(CELLS["donor"] < "c", "ctrl", "stim"))
    means = table.groupby(["stim", "donor"])["y"].mean()
    p = unpaired_p(means["stim"], means["ctrl"])
    assert compared(table, replicate="donor")[1] == pytest.approx(p)
    assert compared(table, replicate="donor", regress_out="donor")[1] == pytest.approx(p)
    with pytest.raises(InputError, match=r"cannot be told apart from donor.*--replicate"):
        compared(table, regress_out="donor")


@pytest.mark.parametrize("of_cells", [True, False])
def test_a_donors_effect_is_not_taken_for_the_stimulus(of_cells):
    is_high = (CELLS["donor"] < "d").to_numpy()
    stim = np.where(np.random.default_rng(1).random(N) < 0.1 + 0.8 * is_high, "stim", "ctrl")
    table = CELLS.assign(stim=stim, y=CELLS["y"] + 10 * is_high + CELLS["size"])
    fit = smf.ols("y ~ stim + donor + size", table).fit()
    difference, _ = compared(table, of_cells=of_cells, regress_out=["donor", "size"])
    assert difference == pytest.approx(fit.params["stim[T.stim]"])
    assert abs(difference) < 0.5 < 5 < compared(table, of_cells=of_cells)[0]


def test_each_split_is_compared_as_it_would_be_alone():
    table = CELLS.query("kind != 'B' or stim == 'ctrl'")
    options = {"replicate": "donor", "regress_out": "size"}
    found = compare_activities(labelled(table), "stim", split_by="kind", **options)
    own = found.sel(group="T", compared_group="stim", regulator="X")
    expected = compared(table.query("kind == 'T'"), **options)
    assert [own["activity_difference"], own["activity_p"]] == pytest.approx(expected)
    assert found["activity_difference"].sel(group="B").isnull().all()


def test_the_differences_of_genes_are_those_of_the_test():
    activity = labelled(CELLS)
    comparison = Comparison(activity, "stim", "donor", ["size"], "kind", True)
    found = compare_activities(
        activity, "stim", replicate="donor", regress_out="size", split_by="kind"
    )
    differences = comparison.differences(activity.data).compute()
    np.testing.assert_allclose(differences.ravel(), found["activity_difference"].values.ravel())


@pytest.mark.parametrize("prior_freedom", [2, 1000])
def test_moderated_variances_keep_the_rate_of_false_findings(prior_freedom):
    random = np.random.default_rng(0)
    spreads = np.sqrt(prior_freedom / random.chisquare(prior_freedom, 40_000))
    values = random.normal(size=(3, len(spreads))) * spreads
    variances, freedom = moderated(2 * values.var(axis=0, ddof=1), 2)
    p = 2 * stats.t.sf(np.abs(values.mean(axis=0)) / np.sqrt(variances / 3), freedom)
    assert 3.5 < freedom <= 6
    assert 0.02 < (p < 0.05).mean() < 0.055
