import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from distnet.errors import InputError
from distnet.formats.cohort.groups import read_groups
from distnet.store.variables import variables_of

PATIENTS = [f"P{index:02}" for index in range(20)]
AT_K = {2: [0] + [1] * 12 + [2] * 7, 3: [0] + [1] * 8 + [2] * 7 + [3] * 4}


def expected(k):
    return {patient: str(n) for patient, n in zip(PATIENTS, AT_K[k], strict=True) if n}


def labels(groups):
    return groups["group"].to_series().to_dict()


@pytest.fixture
def result():
    described = {"description": variables_of("subtypes")["subtype"].description}
    return xr.Dataset(
        {
            "subtype": ("patient", AT_K[3], described),
            "confidence": ("patient", np.ones(20)),
            "subtype_at_k": (("k", "patient"), list(AT_K.values())),
        },
        {"patient": PATIENTS, "k": [2, 3]},
        {"kind": "subtypes"},
    )


WAYS = {
    "result": lambda r: r,
    "array": lambda r: r["subtype"],
    "renamed array": lambda r: r["subtype"].rename("group"),
    "renamed dataset": lambda r: r["subtype"].to_dataset(name="group"),
    "masked array": lambda r: r["subtype"].where(r["subtype"] > 0),
    "array of one k": lambda r: r["subtype_at_k"].sel(k=3),
    "read twice": read_groups,
    "array of what was read": lambda r: read_groups(r)["group"],
}


@pytest.mark.parametrize("way", WAYS)
def test_own_subtypes_are_never_independent_and_zero_is_no_group(result, way):
    groups = read_groups(WAYS[way](result))
    assert labels(groups) == expected(3)
    assert groups.attrs["learned_from_mutations"]


@pytest.mark.parametrize(
    "form",
    [
        lambda series: series,
        lambda series: series.astype(float).rename("cluster"),
        lambda series: series.rename("k3").to_frame(),
        lambda series: series.to_frame().assign(confidence=1),
        pd.Series.to_dict,
        xr.DataArray,
    ],
)
def test_zero_is_a_group_where_nothing_records_otherwise(form):
    groups = read_groups(form(pd.Series(AT_K[3], PATIENTS, name="subtype")))
    assert labels(groups) == expected(3) | {"P00": "0"}
    assert groups.attrs["learned_from_mutations"]


def test_a_result_is_announced_as_one(result):
    assert read_groups(result).attrs["account"]["format"] == "result"
    assert read_groups(result["subtype"]).attrs["account"]["format"] == "DataArray"


def test_k_is_chosen_in_a_result(result):
    for groups in (
        read_groups(result, k=2),
        read_groups(result.sel(k=2)),
        read_groups(result.rename(k="candidate_k"), k=2),
        read_groups(result["subtype_at_k"], k=2),
    ):
        assert labels(groups) == expected(2)
        assert groups["group"].attrs["origin"] == "learned"
    with pytest.raises(InputError, match="k = 2, 3"):
        read_groups(result, k=5)
    for single in (result["subtype"], result["subtype"].to_series(), read_groups(result)):
        with pytest.raises(InputError, match="one grouping"):
            read_groups(single, k=2)


def test_k_is_chosen_in_the_table_of_all(result, tmp_path):
    path = tmp_path / "subtypes_by_k.tsv"
    table = result["subtype_at_k"].T.to_pandas().add_prefix("k").replace(0, np.nan)
    table.to_csv(path, sep="\t")
    for groups in (read_groups(path, k=2), read_groups(path, group_column="k2")):
        assert labels(groups) == expected(2)
        assert groups["group"].attrs["origin"] == "learned"
    with pytest.raises(InputError, match="with -k"):
        read_groups(path)
    summary = {"files": [path.name], "findings": {"k": 3}}
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    assert labels(read_groups(path)) == expected(3)


@pytest.mark.parametrize(
    ("column", "values", "origin"),
    [
        ("subtype", [1, 2, 3], "unknown"),
        ("Cluster", [0, 1, 2], "unknown"),
        ("nmf_class", ["C1", "C2", "C3"], "unknown"),
        ("group", ["Subtype 1", "Subtype 2", "Subtype 3"], "unknown"),
        ("anything", [1, 2, 3], "unknown"),
        ("subtype", ["Basal", "Her2", "LumA"], "unknown"),
        ("NMF cluster", ["hot", "cold", "mild"], "unknown"),
        ("anything", ["C1", "C2", "C3"], "unknown"),
        ("histology", ["ductal", "lobular", "mixed"], "independent"),
        ("change", [-1, 0, 1], "unknown"),
        ("group", [0, 1, 2], "independent"),
        ("tumor_grade", [1, 2, 3], "independent"),
        ("metastatic", [0, 1, 1], "independent"),
    ],
)
def test_origin_is_told_from_the_labels_and_their_column(column, values, origin):
    groups = read_groups(pd.DataFrame({"patient": PATIENTS[:3], column: values}))
    assert groups["group"].attrs["origin"] == origin
    assert list(groups["group"].values) == list(map(str, values))


def test_a_clinical_column_beside_the_subtypes_is_independent(result):
    table = result[["subtype", "confidence"]].to_dataframe().assign(sex=["f", "m"] * 10)
    assert not read_groups(table, group_column="sex").attrs["learned_from_mutations"]


@pytest.mark.parametrize("none", ["-1", "No subtype", "unassigned"])
def test_other_tools_unassigned_patients_have_no_group(none):
    groups = read_groups(pd.Series(["0", "1", none], PATIENTS[:3], name="cluster"))
    assert labels(groups) == {"P00": "0", "P01": "1"}


@pytest.mark.parametrize(
    "text",
    [
        "patient,group\nP1,1\nP2,2\nP3,\n",
        "P1\t1\nP2\t2.0\nP3\tNA\n",
        "cluster;sample\n1;P1\n2;P2\n2;P2\nNA;P3\n",
        ",anything\nP1,1\nP2,2\nP3,\n",
    ],
)
def test_a_patient_without_a_group_is_left_out(write, text):
    groups = read_groups(write(text))
    assert labels(groups) == {"P1": "1", "P2": "2"}
    assert groups.attrs["account"]["left_out"] == {"rows without a group": 1}


def test_groups_are_never_guessed(write):
    path = write("patient,stage,sex\nP1,II,not\xa0stated\n")
    with pytest.raises(InputError, match=r"--group-column \S*stage, or --group-column \S*sex"):
        read_groups(path)
    assert labels(read_groups(path, group_column="Sex")) == {"P1": "not stated"}
    with pytest.raises(InputError, match="more than one group: TCGA-AA-0001"):
        read_groups({"TCGA-AA-0001-01": "a", "TCGA-AA-0001-06": "b"})
