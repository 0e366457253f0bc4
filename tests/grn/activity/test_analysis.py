"""Activities from files to tables, on planted counts."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

import distnet
from distnet import InputError, plot
from distnet.cli.app import app
from distnet.report.page import render_report

RANDOM = np.random.default_rng(0)
GENES = [f"g{index:03d}" for index in range(200)]
SAMPLES = pd.DataFrame(
    {"drug": ["no", "<b>yes"] * 4, "mouse": np.repeat(["m1", "m2", "m3", "m4"], 2)},
    pd.Index([f"s{index}" for index in range(8)], name="sample"),
)
# g000 is switched on while its mRNA falls. It represses half of its targets. g003 has too few.
REGULONS = pd.DataFrame(
    [("g000", gene, (-1) ** at) for at, gene in enumerate(GENES[10:30])]
    + [
        (own, gene, 1)
        for own in ("g001", "g002", "absent")
        for gene in RANDOM.choice(GENES[30:], 9)
    ]
    + [("g003", gene, 1) for gene in ["g003", *GENES[10:14]]],
    columns=["source", "target", "weight"],
)
EFFECT = np.zeros(200)
EFFECT[0], EFFECT[10:30] = -1, (-1) ** np.arange(20)
LEVELS = RANDOM.normal(5, 1, 200) + np.outer(np.arange(8) % 2, EFFECT) + RANDOM.random((8, 1))
LEVELS += RANDOM.normal(0, 0.3, (4, 200)).repeat(2, axis=0)
COUNTS = pd.DataFrame(RANDOM.poisson(np.exp(LEVELS)), SAMPLES.index, GENES)
DESIGN = {"sample_table": SAMPLES, "compare": "drug", "replicate": "mouse", "quiet": True}


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("activities")
    COUNTS.T.rename_axis("gene").to_csv(folder / "counts.csv")
    SAMPLES.to_csv(folder / "samples.csv")
    REGULONS.to_csv(folder / "regulons.csv", index=False)
    arguments = ["activities", folder / "counts.csv", "--regulons", folder / "regulons.csv"]
    arguments += ["--sample-table", folder / "samples.csv", "--compare", "drug"]
    arguments += ["--replicate", "mouse", "-o", folder / "out"]
    run = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert run.exit_code == 0, run.output
    return folder / "out"


def test_the_targets_decide_and_the_own_mrna_stands_beside_them(output):
    table = pd.read_csv(output / "activity_by_group.tsv", sep="\t", index_col=[0, 1]).loc["<b>yes"]
    first = table.iloc[0]
    assert first.name == "g000"
    assert first["activity_q"] < 0.05 < table["activity_q"].iloc[1:].min()
    assert first["activity_difference"] > 0 > first["expression_difference"]
    assert set(first["leading_targets"].split(", ")) < set(GENES[10:30])
    assert table.loc["g003", "measured_targets"] == 4
    assert table.isna().loc["g003", "activity_difference"]
    assert table.isna().loc["absent", "expression_difference"]


def test_the_report_leads_with_the_comparison_and_names_no_replicate(output):
    page = (output / "report.html").read_text()
    assert "paired tests over 4 replicates" in page[: page.index("<nav>")]
    assert "<b>yes" not in page
    result = distnet.open(output)
    (axes,) = plot.activity_by_replicate(result, regulators=["g000"]).axes
    means = pd.read_csv(output / "activity_by_replicate.tsv", sep="\t").query("regulator == 'g000'")
    drawn = np.concatenate([line.get_xdata() for line in axes.lines])
    assert sorted(drawn) == pytest.approx(sorted(means["activity"]))
    assert len(axes.collections[0].get_segments()) == 4


def test_the_command_the_steps_and_a_network_have_one_definition(output):
    result, folder = distnet.open(output), output.parent
    activity = distnet.regulator_activities(folder / "counts.csv", folder / "regulons.csv")
    steps = distnet.compare_activities(activity, SAMPLES["drug"], replicate=SAMPLES["mouse"])
    for name, array in {"activity": activity, **steps}.items():
        np.testing.assert_array_equal(result[name], array, err_msg=name)
    network = distnet.infer_grn(COUNTS, GENES[:4], prior=REGULONS, **DESIGN)
    for name in ("activity", "activity_difference", "activity_p", "expression_difference"):
        xr.testing.assert_allclose(network[name], result[name].sel(regulator=GENES[:4]), atol=1e-6)
    assert not any("co-expression" in note for note in network.notes)
    assert any(
        "only co-expression" in n for n in distnet.infer_grn(COUNTS, GENES[:4], **DESIGN).notes
    )


def test_every_scale_gives_nearly_the_same_activities():
    shares = COUNTS.div(COUNTS.sum(axis=1), axis=0)
    expected = distnet.regulator_activities(COUNTS, REGULONS).values
    for values in (shares, shares * 1e6, np.log2(1 + shares * 1e6), np.log(shares) + 3):
        found = distnet.regulator_activities(values, REGULONS).values
        np.testing.assert_allclose(found, expected, atol=0.1)
    with pytest.raises(InputError, match="--normalise no"):
        distnet.regulator_activities(COUNTS - 30.5, REGULONS).compute()


def test_a_list_of_changes_is_scored_as_it_is():
    changes = pd.DataFrame([EFFECT], ["drug"], GENES)
    with pytest.raises(InputError, match="--changes"):
        distnet.find_activities(changes, REGULONS, quiet=True)
    result = distnet.find_activities(100 * changes, REGULONS, changes=True, quiet=True)
    assert result["activity"].sel(regulator="g000").values == pytest.approx(100 * 20 / 30**0.5)
    assert "vary most" in render_report(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compare": None}, "replicate is the unit"),
        ({"replicate": "rat"}, "no column called rat"),
        ({"min_targets": 50}, "lower --min-targets"),
        ({"split_by": "sample"}, "nothing to compare"),
    ],
)
def test_what_cannot_be_done_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        distnet.find_activities(COUNTS, REGULONS, **DESIGN | options)


def test_networks_can_be_split_by_groups_that_a_covariate_hides():
    samples = SAMPLES.assign(batch=SAMPLES["drug"])
    options = {"regress_out": "batch", "prior": REGULONS, "quiet": True}
    counts = pd.concat([COUNTS, COUNTS.rename(index=str.upper) + 1])
    options["sample_table"] = pd.concat([samples, samples.rename(index=str.upper)])
    result = distnet.infer_grn(counts, GENES[:4], split_by="drug", **options)
    assert result["activity_difference"].isnull().all()
    assert "2 comparisons are left out" in render_report(result)
    with pytest.raises(InputError, match="cannot be told apart from batch"):
        distnet.infer_grn(counts, GENES[:4], compare="drug", **options)
