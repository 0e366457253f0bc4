import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.metrics import adjusted_mutual_info_score
from typer.testing import CliRunner

import distnet
from distnet.api.describe import compare_survival, describe_subtypes, find_associations
from distnet.cli.app import app
from distnet.report.sentences.describe import notes
from distnet.subtypes.describe.describe_options import DescribeOptions
from distnet.subtypes.describe.describe_tables import table_of
from distnet.subtypes.describe.description import check_columns, describe, with_clinical
from distnet.subtypes.describe.files import description_tables
from tests.subtypes.describe.worked_examples import LOG_WHITE_CELLS, REMISSION


def by_patient(names=None, **columns):
    columns = {name: ("patient", np.asarray(values)) for name, values in columns.items()}
    size = len(next(iter(columns.values()))[1])
    return xr.Dataset(columns, {"patient": names or [f"P{i:04}" for i in range(size)]})


def described(subtype, clinical=None, covariates=(), burden=None, panel=None, **options):
    burden = 5 + np.arange(len(subtype)) % 7 if burden is None else burden
    result = by_patient(subtype=subtype, burden=burden)
    options = DescribeOptions(covariates=covariates, **options)
    check_columns(clinical, result, options)
    if panel is not None:
        result = with_clinical(result, None, by_patient(panel=panel))
    return describe(result, None, clinical, options)


def trial(**columns):
    return by_patient(**{"time": REMISSION["time"], "event": 1.0 * REMISSION["event"], **columns})


def said(result):
    return " ".join(notes(result))


def test_patients_are_matched_by_name_and_the_rest_counted():
    strangers = by_patient(["X", "P0042"], time=[1.0, 1.0], event=[1.0, 1.0], WBC=[1.0, 1.0])
    clinical = xr.concat([trial(WBC=LOG_WHITE_CELLS), strangers], "patient")
    subtype = [*REMISSION["subtype"], 0, 1]  # one with survival but no subtype, and one the reverse
    result = described(subtype, clinical.isel(patient=slice(None, None, -1)), "wbc", [3] * 44)
    tables = description_tables(result)
    assert result.attrs["findings"]["log_rank_p"] == pytest.approx(4.17e-5, rel=1e-3)
    assert tables["cox.tsv"]["hazard_ratio"].iloc[-1] == pytest.approx(np.exp(1.6909), rel=1e-4)
    summary = tables["subtype_summary.tsv"][["patients", "followed", "events", "median_survival"]]
    assert summary.to_numpy().tolist() == [[22, 21, 9, 23], [21, 21, 21, 8]]
    assert "no usable survival data: 1." in said(result)


def test_patients_without_a_covariate_leave_only_its_model():
    stage = np.array(["I", "II", ""] * 14, object)
    result = described(REMISSION["subtype"], trial(stage=stage), "stage")
    assert list(table_of(result, "survival_test")["patients"]) == [42, 42, 42, 28, 28]
    assert table_of(result, "cox")["term"].iloc[-1] == "stage: II vs I"


def test_burden_is_reported_without_a_clinical_table():
    subtype = np.repeat([1, 2], 30)
    result = described(subtype, burden=100 * subtype + np.arange(60))
    assert result.attrs["findings"]["burden_p"] < 1e-9
    assert "follow mutation burden (median mutated genes 114.5 and 244.5" in said(result)
    assert "no clear difference" in said(described(subtype))


def test_subtypes_that_follow_the_panel_are_called_out():
    subtype = np.repeat([1, 2], 30)
    panels = np.array(["small", "large"], object)
    assert "follow the sequencing panel" in said(described(subtype, panel=panels[subtype - 1]))
    assert "panel" not in said(described(subtype, panel=np.tile(panels, 30)))
    assert "panel" not in said(described(subtype, panel=panels[0 * subtype]))


def test_a_slight_link_to_the_panel_or_one_of_lone_patients_raises_no_alarm():
    subtype, panels = np.repeat([1, 2], 2000), np.array(["small", "large"], object)
    slight = described(subtype, panel=panels[np.repeat([0, 1, 0, 1], [1080, 920, 920, 1080])])
    assert slight.attrs["findings"]["panel_p"] < 1e-6
    assert "panel" not in said(slight)
    lone = np.array([*np.tile(panels, 49), "odd", "other"], object)
    assert "panel" not in said(described(np.repeat([1, 2], [97, 3]), panel=lone))


@pytest.mark.parametrize(
    "survival", [{}, {"time": np.full(42, np.nan), "event": np.full(42, np.nan)}]
)
def test_a_table_without_survival_has_its_columns_tested(survival):
    clinical = by_patient(WBC=LOG_WHITE_CELLS, **survival)
    result = described(REMISSION["subtype"], clinical)
    assert list(result["association_feature"]) == ["mutation burden", "WBC"]
    assert "urvival" not in said(result)
    with pytest.raises(distnet.InputError, match="holds none"):
        described(REMISSION["subtype"], clinical, "WBC")


def test_identifiers_are_neither_tested_nor_kept():
    names = np.array([f"Name {i}" for i in range(42)], object)
    result = described(REMISSION["subtype"], trial(name=names))
    assert "identifier" in result["association_summary"].item(1)
    assert "column" not in result.dims


def test_crossing_curves_are_called_out():
    subtype = 1 + np.arange(200) % 2
    time = np.random.default_rng(0).weibull(subtype - 0.4)
    assert "not proportional for subtype" in said(
        described(subtype, by_patient(time=time, event=np.ones(200)))
    )
    assert "not proportional" not in said(described(REMISSION["subtype"], trial()))


def test_known_classes_count_patients_without_a_subtype_as_a_group():
    subtype, classes = [1, 1, 1, 2, 2, 0, 2], [7.0, 7, 9, 9, 9, 9, np.nan]
    result = described(subtype, by_patient(Class=classes), known="class")
    cells = table_of(result, "known")[["subtype", "class", "patients"]].to_numpy().tolist()
    assert cells == [["1", "7", 2], ["1", "9", 1], ["2", "9", 2], ["none", "9", 1]]
    expected = adjusted_mutual_info_score(subtype[:6], classes[:6])
    assert result.attrs["findings"]["known_ami"] == pytest.approx(expected)


ARMS = pd.Series(REMISSION["subtype"].to_numpy(), [f"P{i:04}" for i in range(42)])


@pytest.mark.parametrize(
    "labels",
    [
        ARMS,
        ARMS.map({1: "6-MP", 2: "placebo"})[::-1],
        (ARMS - 1).rename("cluster"),
        (ARMS - 1).rename("subtype"),
        xr.DataArray(ARMS.astype(float).rename_axis("sample")),
        by_patient(subtype=[*ARMS, 0]).assign_attrs(kind="subtypes"),
    ],
)
def test_steps_take_any_labels_and_only_distnets_0_is_none(labels):
    clinical = xr.concat([trial(), by_patient(["P0042"], time=[1.0], event=[1.0])], "patient")
    found = compare_survival(labels, clinical)
    assert found.attrs["findings"]["log_rank_p"] == pytest.approx(4.17e-5, rel=1e-3)
    assert found["cox_hazard_ratio"].item() == pytest.approx(np.exp(1.5721), rel=1e-4)
    columns = find_associations(labels, trial(arm=ARMS.to_numpy(float)))
    assert columns["association_effect_size"].item() == pytest.approx(1)


def test_a_score_is_refused_as_labels():
    with pytest.raises(distnet.InputError, match="at most 50 groups"):
        compare_survival(pd.Series(np.arange(60) / 7, [f"P{i:04}" for i in range(60)]), trial())


@pytest.mark.parametrize(
    ("subtype", "clinical", "words"),
    [
        (REMISSION["subtype"], trial(event=np.zeros(42)), "no event is known"),
        ([1] * 42, trial(), "There is one subtype"),
        ([0] * 42, trial(), "no event is known"),
    ],
)
def test_cohorts_that_allow_no_test_say_so(subtype, clinical, words):
    result = described(subtype, clinical)
    assert words in said(result)
    assert "survival_tests.tsv" not in description_tables(result)


@pytest.mark.parametrize(
    ("clinical", "words"),
    [
        (None, "Add --clinical"),
        (trial(aeg=np.arange(42.0)), "no column 'age'.*aeg"),
        (trial(age=np.ones(42)), "does not vary"),
        (trial(age=np.array([f"{i} years" for i in range(42)], object)), "41 terms"),
    ],
)
def test_unusable_covariates_are_refused(clinical, words):
    with pytest.raises(distnet.InputError, match=words):
        described(REMISSION["subtype"], clinical, "age")


def test_log_rank_of_the_published_colon_subtypes(data_dir):
    folder = data_dir / "stratify"
    labels = pd.read_csv(folder / "published/COAD_clusters.csv", header=None, index_col=0)[1]
    result = compare_survival(labels, folder / "COAD_survival.txt")
    assert result.attrs["findings"]["log_rank_p"] == pytest.approx(0.00003, abs=5e-6)


@pytest.fixture(scope="module")
def cohort():
    return distnet.simulate_mutations(patients=120, subtypes=2, genes=200, pathways=1)


def test_a_clinical_table_is_added_without_refitting(cohort, tmp_path):
    given = {"k": 2, "quiet": True}
    clinical = cohort.clinical.assign(truth=cohort.groups["group"])
    columns = {"clinical": clinical, "covariates": "age", "known": "truth"}
    plain = distnet.stratify(cohort.mutations, cohort.network, **given)
    whole = distnet.stratify(cohort.mutations, cohort.network, **given, **columns)
    describe_subtypes(plain, **columns, output=tmp_path / "added", quiet=True)
    added = distnet.open(tmp_path / "added")
    assert added.attrs["findings"] == whole.attrs["findings"]
    assert added.attrs["notes"] == whole.attrs["notes"]
    assert added.attrs["findings"]["known_ami"] > added.attrs["findings"]["baseline_ami"]
    for name in ("cox", "association", "marker", "known"):
        pd.testing.assert_frame_equal(table_of(added, name), table_of(whole, name))
    assert set(cohort.pathways["withheld_gene"]) <= set(table_of(added, "marker")["gene"])

    edited = describe_subtypes(plain.assign(subtype=plain["subtype"].clip(max=1)), **columns)
    assert "marker" not in edited.dims


def test_the_command_describes_a_table_of_groups(cohort, tmp_path):
    cohort.groups["group"].to_series().to_csv(tmp_path / "groups.csv")
    cohort.clinical.to_dataframe().to_csv(tmp_path / "clinical.csv")
    command = ["describe", tmp_path / "groups.csv", "--clinical", tmp_path / "clinical.csv"]
    ended = CliRunner().invoke(app, [*map(str, command), "-o", str(tmp_path / "out")])
    bare = ["--no-report", "--threads", "1", "--quiet", "-o", str(tmp_path / "bare")]
    assert not CliRunner().invoke(app, [*map(str, command), *bare]).output
    assert {"cox.tsv", "report.html"} & {f.name for f in (tmp_path / "bare").iterdir()} == {
        "cox.tsv"
    }
    assert "time_unit" in pd.read_csv(tmp_path / "out/kaplan_meier.tsv", sep="\t")
    assert ended.exit_code == 0, ended.output
    assert len(pd.read_csv(tmp_path / "out/survival_pairs.tsv", sep="\t")) == 1
    assert "fall into 2 subtypes" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_endpoint_and_unit_label_the_times():
    clinical = trial().assign_attrs(endpoint="PFS", time_unit="weeks")
    result = described(REMISSION["subtype"], clinical)
    assert "Survival (PFS) differs" in said(result)
    assert result["time"].attrs["units"] == "weeks"
