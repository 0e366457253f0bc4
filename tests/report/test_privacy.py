"""Inputs in which all that could tell who a patient is bears a mark, which no page may show."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import distnet
from tests.report.test_page import texts_of_figures

NAME, PRIVATE = "NAMEmark", "PRIVATEmark"  # a result needs the first, and never the second
RECORD = 7_340_021  # the first medical record number


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    cohort = distnet.simulate_mutations(patients=90, subtypes=2, genes=150, pathways=1)
    groups = cohort.groups["group"].to_series()
    names = (NAME + groups.index).to_numpy()
    mutated = (
        cohort.mutations["mutated"].to_pandas().set_axis(names).assign(TP53=groups.values == "1")
    )
    pairs = mutated.stack().loc[lambda cells: cells > 0].index.to_frame(name=["patient", "gene"])
    files = [folder / f"{name}.tsv" for name in names[:3]]
    for part, file in enumerate(files):
        pairs[pairs["patient"].isin(names[part::3])].to_csv(file, sep="\t", index=False)
    lone = np.arange(90) == 7
    clinical = cohort.clinical.to_dataframe().set_axis(names).rename_axis("patient")
    clinical = clinical.assign(
        mrn=RECORD + 13 * np.argsort(np.argsort(groups.to_numpy(), kind="stable")),  # by group
        surname=[f"{PRIVATE}{row}" for row in range(90)],
        comment=np.where(lone, f"twin of {PRIVATE}", "none made"),
        site=np.where(lone, f"home of {PRIVATE}", "site " + groups),
    )
    listed = [*names, f"{PRIVATE}unmatched"]
    given = {"patient_list": listed, "quiet": True}
    labels = pd.Series(np.where(lone, f"ask {PRIVATE}", "arm " + groups), names, name="arm")
    return cohort, files, clinical, labels, given


def check(folder):
    html = (folder / "report.html").read_text(encoding="utf-8")
    shown = " ".join(filter(None, [html, *texts_of_figures(html)]))
    assert NAME not in shown
    assert PRIVATE not in shown
    result = distnet.open(folder).compute()
    texts = [file.read_text(encoding="utf-8") for file in folder.glob("*.tsv")]
    texts += [shown.replace(",", ""), (folder / "summary.json").read_text(encoding="utf-8")]
    texts += [json.dumps(array.values.tolist()) for array in result.variables.values()]
    everything = " ".join(texts)
    assert PRIVATE not in everything
    numbers = set(re.findall(r"(?<![\w.+/])\d{7}\b", everything))
    assert not numbers & set(map(str, RECORD + 13 * np.arange(90)))
    return result


def test_subtypes_and_their_assignment(inputs, tmp_path):
    cohort, files, clinical, _, given = inputs
    given = given | {"clinical": clinical, "covariates": "site"}
    distnet.stratify(files, cohort.network, 2, output=tmp_path / "found", **given)
    assert list(check(tmp_path / "found")["column_name"].values) == ["site"]
    distnet.assign_subtypes(files, tmp_path / "found", output=tmp_path / "placed", **given)
    check(tmp_path / "placed")


def test_description(inputs, tmp_path):
    _, files, clinical, labels, given = inputs
    distnet.describe_subtypes(labels, files, clinical=clinical, output=tmp_path, **given)
    result = check(tmp_path)
    assert "mrn" in result.attrs["findings"]["telling_columns"]
    assert {"comparison", "driver_hazard"} <= set(result.dims)
    with pytest.raises(distnet.InputError, match="--tracks"):
        distnet.plot.oncoprint(result, tracks="mrn")


def test_pathways(inputs, tmp_path):
    cohort, files, _, labels, given = inputs
    sources = {"groups": labels, "network": cohort.network, "gene_sets": cohort.gene_sets}
    distnet.find_pathways(files, **sources, output=tmp_path, **given)
    assert NAME not in json.dumps(check(tmp_path).attrs)


def test_regulatory_network(tmp_path):
    values = np.random.default_rng(0).normal(5, 1, (30, 40))
    genes, samples = [f"G{i}" for i in range(30)], [f"{NAME}{i}" for i in range(40)]
    expression = pd.DataFrame(values, genes, samples)
    expression[f"{PRIVATE}empty"] = np.nan
    expression.to_csv(path := tmp_path / f"{NAME}.csv")
    distnet.infer_grn(path, regulators=genes[:8], output=tmp_path / "out", quiet=True)
    check(tmp_path / "out")
