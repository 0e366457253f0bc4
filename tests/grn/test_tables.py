import numpy as np
import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

import distnet
from distnet.api.tsv import gmt_text
from distnet.cli.app import app
from distnet.grn.edge_tables import top_edges


def test_edges_are_best_first_with_ties_broken_by_the_coefficient():
    pair = ("regulator", "target")
    result = xr.Dataset(
        {
            "score": (pair, [[0.5, 0.0], [0.5, 0.0], [0.1, 1.0]]),
            "coefficient": (pair, [[0.1, 0.0], [-0.3, 0.0], [0.9, 0.0]]),
            "correlation": (pair, [[-0.2, 0.1], [0.2, 0.1], [0.9, -0.4]]),
        },
        {"regulator": ["a", "b", "c"], "target": ["x", "y"]},
    ).chunk(target=1)
    edges = top_edges(result, 2)[["TF", "target", "importance"]]
    assert edges.values.tolist() == [["c", "y", 1], ["b", "x", 0.5], ["a", "x", 0.5]]
    assert top_edges(result, 1)["TF"].tolist() == ["c", "b"]


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grn")
    planted = distnet.simulate_expression(samples=120, genes=60, regulators=12)
    planted.expression["expression"].to_pandas().T.to_csv(folder / "expression.tsv", sep="\t")
    (folder / "regulators.txt").write_text(planted.tables()["regulators.txt"])
    planted.tables()["prior.tsv"].to_csv(folder / "prior.tsv", sep="\t", index=False)
    arguments = ["grn", folder / "expression.tsv", "--regulators", folder / "regulators.txt"]
    arguments += ["--prior", folder / "prior.tsv", "-o", folder / "out", "--no-report"]
    arguments += ["--penalty", "l1/2", "--top", 4, "--at-k", 3, "--bootstraps", 2]
    run = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert run.exit_code == 0, run.output
    return folder / "out"


def test_the_command_writes_each_targets_top_edges(output):
    edges = pd.read_csv(output / "edges.tsv", sep="\t")
    assert list(edges.columns[:5]) == ["TF", "target", "importance", "coefficient", "sign"]
    assert edges["importance"].is_monotonic_decreasing
    assert edges["frequency"].isin([0, 0.5, 1]).all()
    scores = distnet.open(output)["score"].to_pandas()
    for target, rows in edges.groupby("target"):
        assert list(rows["TF"]) == list(scores[target].nlargest(4).index)
    assert len(edges) == 4 * 60


def test_the_command_writes_coefficients_and_errors(output):
    result = distnet.open(output)
    coefficients = pd.read_csv(output / "coefficients.tsv", sep="\t", index_col=[0, 1])
    assert len(coefficients) == 3 * 60
    expected = result["coefficient_at_k"].to_series().loc[coefficients.index]
    np.testing.assert_allclose(coefficients["coefficient"], expected, rtol=1e-6)
    errors = pd.read_csv(output / "fit_error.tsv", sep="\t", index_col=[0, 1])
    np.testing.assert_allclose(errors["error"].unstack(), result["error"], rtol=1e-6)


def test_regulons_are_the_significant_edges_as_a_table_and_as_gene_sets(output):
    result = distnet.open(output)
    expected = result["correlation"].where(result["q"] <= 0.05).to_series().dropna()
    table = pd.read_csv(output / "regulons.tsv", sep="\t")
    assert list(table.columns) == ["source", "target", "weight"]
    assert len(table) == len(expected) == result.attrs["findings"]["significant_edges"] > 0
    np.testing.assert_allclose(
        table.set_index(["source", "target"])["weight"][expected.index], expected, 1e-6
    )
    lines = [line.split("\t") for line in (output / "regulons.gmt").read_text().splitlines()]
    assert {(line[0], gene) for line in lines for gene in line[2:]} == set(expected.index)


def test_no_cell_of_the_gene_sets_is_a_formula():
    text = gmt_text([["=A1", "a\tb", "@x", "-", "HLA-A"], ["+B", ""]])
    assert text == "'=A1\ta b\t'@x\t-\tHLA-A\n'+B\t\n"
