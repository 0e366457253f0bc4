import re
import shlex

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from distnet.cli.app import app
from distnet.errors import InputError
from distnet.formats.cohort.clinical import read_clinical
from tests.formats.contents import left_out, notes, survival

A, B = "TCGA-AA-0001", "TCGA-AA-0002"
LAYOUTS = {
    "cBioPortal": (
        "#Patient|Months|Status\n#Id|Overall|Overall\n#STRING|NUMBER|STRING\n#1|1|1\n"
        f"PATIENT_ID|OS_MONTHS|OS_STATUS\n{A}|10.5|1:DECEASED\n{B}|20|0:LIVING",
        "months",
    ),
    "cBioPortal's download": (
        f"Study ID|Patient ID|Overall Survival (Months)|Overall Survival Status\n"
        f"x|{A}|10.5|DECEASED\nx|{B}|20|LIVING",
        "months",
    ),
    "only PFS": (
        f"PATIENT_ID|PFS_MONTHS|PFS_STATUS\n{A}|10.5|1:Progressed\n{B}|20|0:Not Progressed",
        "months",
    ),
    "PFS beside an empty OS": (
        f"PATIENT_ID|OS_MONTHS|OS_STATUS|PFS_MONTHS|PFS_STATUS\n{A}|||10.5|1:x\n{B}|||20|0:y",
        "months",
    ),
    "TCGA-CDR": (
        "|bcr_patient_barcode|death_days_to|vital_status|OS|OS.time\n"
        f"1|{A}|3|Dead|1|10.5\n2|{B}|#N/A|Alive|0|20",
        "days",
    ),
    "Xena": (
        f"sample|_PATIENT|OS|OS.time\n{A}-11|{A}|1|10.5\n{A}-01|{A}|1|10.5\n{B}-01|{B}|0|20",
        "days",
    ),
    "old Xena": (f"sampleID|_OS|_OS_IND\n{A}-01|10.5|1\n{B}-01|20|0\n{B}-11||", "days"),
    "pyNBS": (
        "|vital_status|days_to_death|days_to_last_followup|overall_survival\n"
        f"{A}|1|10.5|0|10.5\n{B}|0|0|20|20",
        "days",
    ),
    "GDC": (
        "case_submitter_id|vital_status|days_to_death|days_to_last_follow_up\n"
        f"{A}|Dead|10.5|3\n{B}|Alive|'--|20",
        "days",
    ),
    "biotab": (
        "bcr_patient_barcode|vital_status|last_contact_days_to|death_days_to\n"
        "bcr_patient_barcode|vital_status|days_to_last_followup|days_to_death\n"
        f"CDE_ID:1|CDE_ID:2|CDE_ID:3|CDE_ID:4\n{A}|Dead|[Not Available]|10.5\n{B}|Alive|20|[x]",
        "days",
    ),
    "a short identifier": (
        f"patient_id|bcr_patient_barcode|time|event\n1|{A}|10.5|1\n2|{B}|20|0",
        "days",
    ),
    "Firehose": (
        f"Hybridization REF|{A.lower()}|{B.lower()}\nComposite Element REF|value|value\n"
        "vital_status|1|0\ndays_to_death|10.5|NA\ndays_to_last_followup|NA|20",
        "days",
    ),
    "LinkedOmics": (f"attrib_name|{A}|{B}\nage|50|60\noverall_survival|10.5|20\nstatus|1|0", ""),
    "SEER": (
        f"Patient ID|Survival months|Vital status recode (study cutoff used)\n"
        f"{A}|0010.5|Dead\n{B}|0020|Alive",
        "months",
    ),
    "CDISC": (f"USUBJID|PARAMCD|AVAL|CNSR\n{A}|OS|10.5|0\n{B}|OS|20|2", ""),
    "CoMMpass": (f"PUBLIC_ID|ttcos|censos\n{A}|10.5|1\n{B}|20|0", "days"),
    "CGGA": (f"CGGA_ID|OS|Censor (alive=0; dead=1)\n{A}|10.5|1\n{B}|20|0", "days"),
    "clinicians' words": (f"id|Follow-up (months)|Outcome\n{A}|10.5|DOD\n{B}|20|NED", "months"),
    "a column for each patient": (f"x|{A}|{B}\nvital_status|dead|alive\nOS|10.5|20", ""),
    "causes of death": (f"id|OS months|vital status\n{A}|10.5|DOC\n{B}|20|AWD", "months"),
    "unusual names": (f"id|FU (months)|outcome\n{A}|10.5|died\n{B}|20|alive", "months"),
    "TARGET": (
        f"USI|Vital Status|Overall Survival Time in Days\n{A}|Dead|10.5\n{B}|Alive|20",
        "days",
    ),
    "ICGC": (
        "icgc_donor_id|donor_vital_status|donor_survival_time|donor_interval_of_last_followup\n"
        f"{A}|deceased|10.5|9\n{B}|alive||20",
        "days",
    ),
    "no status": (f"id|days_to_death|days_to_last_followup\n{A}|10.5|\n{B}||20", "days"),
    "visits": (f"id|time|event\n{A}|10.5|1\n{B}|20|0\n{A}|4|0\n{B}|7|0", ""),
    "R's survival": (f"id|futime|fustat\n{A.replace('-', '.')}|10.5|TRUE\n{B}|20|FALSE", ""),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_time_and_event(write, layout):
    text, unit = LAYOUTS[layout]
    clinical = read_clinical(write(text.replace("|", "\t")))
    assert survival(clinical) == {A: (10.5, 1), B: (20, 0)}
    assert clinical.attrs["time_unit"] == unit


def test_unusable_survival_is_missing_and_counted(write):
    rows = "a,0,1\nb,-Inf,1\nc,-3,0\nd,,1\ne,5,[Not Available]\nf,5,1\nf,6,1\n"
    clinical = read_clinical(write("patient,time,event\n" + rows))
    assert survival(clinical) == {"a": (0, 1)} | dict.fromkeys("bcdef")
    assert np.isnan(clinical["event"][1:]).all()
    assert left_out(clinical) == {
        "further rows of a patient": 1,
        "survivals without a time": 1,
        "negative or infinite times": 2,
        "survivals without a status": 1,
        "survivals on which a patient's rows disagree": 1,
    }


def test_other_columns_are_numbers_or_text(write):
    text = "patient;OS;OS.time;age;stage;site;time\nb;1;5;61,5;None;007;1\na;0;7;#N/A;NA;12;2\n"
    clinical = read_clinical(write(text))
    np.testing.assert_array_equal(clinical["age"], [np.nan, 61.5])
    assert list(clinical["stage"].values) == ["", "None"]
    assert list(clinical["site"].values) == ["12", "007"]
    assert list(clinical["time"].values) == [7, 5]
    assert list(clinical["time_7"].values) == [2, 1]


def test_the_endpoint_or_the_columns_can_be_named():
    columns = {"OS": 0, "OS.time": 9, "PFI": 1, "PFI.time": 4, "weeks seen": 2, "relapsed": True}
    frame = pd.DataFrame(columns, index=["a"])
    assert survival(read_clinical(frame)) == {"a": (9, 0)}
    assert survival(read_clinical(frame, endpoint="pfi")) == {"a": (4, 1)}
    assert read_clinical(frame, endpoint="pfi").attrs["endpoint"] == "PFI"
    named = read_clinical(frame, time_column="weeks seen", event_column="relapsed")
    assert survival(named) == {"a": (2, 1)}
    assert named.attrs["time_unit"] == "weeks"
    with pytest.raises(InputError, match=r"hold DSS\. Add --endpoint OS, or --endpoint PFI"):
        read_clinical(frame, endpoint="DSS")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,t_days,u_days,died\na,5,6,1\n", {}, "--time-column u_days --event-column died"),
        ("id,vital_status,days_to_death\na,Dead,5\nb,Alive,\n", {}, "follow_up.tsv"),
        ("id,time,event\na,5,1\nb,6,\nc,7,\n", {}, "2 patients without an event lack a status"),
        ("id,diagnosed,death date\na,01/02/2020,03/04/2021\n", {}, "--date-order"),
        ("id,surgery,time,event\na,2020-01-01,2020-02-01,1\n", {}, "--start-column"),
        ("patient,time,event\na,5,0\nb,5,1\nc,5,2\n", {}, "holds 0, 1, 2"),
        ("patient,time,event\na,,1\n", {}, "no usable survival"),
        ("patient,time,event\na,>60,1\n", {}, "line 2: '>60'"),
        ("time,event\n5,1\n", {}, "--patient-column"),
        (
            "id,t,censored\na,5,1\n",
            {"time_column": "t", "event_column": "censored"},
            "--event-value 1",
        ),
        ("id,time,event\na,5,1\nb,6,0\n", {"event_value": "Dead"}, "Dead is not in event"),
        ("id,time,event\na,5,1\nb,6,-1\n", {}, "holds -1, 1"),
        ("id,PFS_MONTHS,vital_status\na,5,Dead\n", {}, "--time-column PFS_MONTHS"),
        ("id,DFS_months,DFS_status\na,5,DOD\nb,6,AWD\n", {}, "--event-value DOD"),
        ("id,time,event\na,3,1\nb,4,1\nc,0,0\nd,0,0\n", {}, "little but those who died"),
        ("USUBJID,PARAMCD,AVAL,CNSR\na,OS,5,0\na,PFS,3,0\n", {}, "PARAMCD=OS, or"),
        ("id,time,event,entry\na,5,1,2015\n", {}, "--entry-column none"),
        ("record_id,tt_os_dx_mos,os_dx_status\na,5,1\n", {}, "dx_cpt_rep_mos"),
    ],
)
def test_survival_is_never_guessed(write, text, options, message):
    with pytest.raises(InputError, match=message):
        read_clinical(write(text), **options)


def test_a_table_without_survival_keeps_its_columns(write):
    clinical = read_clinical(write("patient,age,vital_status\na,5,Dead\n"))
    assert survival(clinical) == {"a": None}
    assert (clinical["age"].item(), clinical.attrs["endpoint"]) == (5, "")


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y"])
def test_dates_become_days(form):
    dates = {
        "birth": ["1950-01-01", "1951-01-01"],
        "Date of diagnosis": ["2020-01-02", "2020-03-25"],
        "last seen": ["2020-01-05", "2020-04-04"],
        "date_of_death": ["2020-02-01", None],
    }
    frame = pd.DataFrame({name: pd.to_datetime(v).strftime(form) for name, v in dates.items()})
    clinical = read_clinical(frame.assign(patient=["a", "b"]))
    assert survival(clinical) == {"a": (30, 1), "b": (10, 0)}
    assert clinical.attrs["time_unit"] == "days"


def test_dates_may_have_lost_their_format_in_a_spreadsheet(write):
    text = "id,diagnosis_date,death_date\na,43831,2020-01-11\n"
    assert survival(read_clinical(write(text))) == {"a": (10, 1)}


def test_the_patients_are_in_the_column_that_matches_the_mutations():
    frame = pd.DataFrame({"patient_id": [1, 2], "lab": ["x", "y"], "age": [7, 8]})
    assert list(read_clinical(frame, patients=["x", "z"])["patient"].values) == ["x", "y"]
    assert list(read_clinical(frame, patients=["1", "7", "8"])["patient"].values) == ["1", "2"]


@pytest.mark.parametrize("step", [1, -1])
def test_gdcs_rows_give_the_primary_diagnosis_and_the_last_visit(write, step):
    header = (
        "cases.case_id,cases.submitter_id,demographic.vital_status,demographic.days_to_death,"
        "diagnoses.days_to_last_follow_up,diagnoses.diagnosis_is_primary_disease,stage,drug"
    )
    rows = ["u,a,Dead,30,'--,false,IV,x", "u,a,Dead,30,'--,true,I,y", "u,a,Dead,30,'--,true,I,z"]
    rows += ["v,b,Alive,'--,'--,false,III,x", "v,b,Alive,'--,'--,true,'--,y"]
    path = write("\n".join([header, *rows[::step]]), "clinical.tsv")
    with pytest.raises(InputError, match="without an event lack a time"):
        read_clinical(path)
    visits = "cases.submitter_id\tfollow_ups.days_to_follow_up\nb\t9\nb\t80\nb\t'--\na\t20\n"
    write(visits, "follow_up.tsv")
    clinical = read_clinical(path)
    assert survival(clinical) == {"a": (30, 1), "b": (80, 0)}
    assert list(clinical["stage"].values) == ["I", ""]
    assert list(clinical["drug"].values) == ["", "y"]


def test_a_column_has_its_value_at_the_last_visit_that_gives_one():
    frame = pd.DataFrame({"patient": "a", "visit": ["V2", "V10", "V1"], "ecog": [1, None, 0]})
    assert read_clinical(frame)["ecog"].item() == 1


def test_a_dataset_needs_no_survival_either(write):
    clinical = read_clinical(write("patient,OS_MONTHS,OS_STATUS,age\nA,3,1,50\nB,4,0,60\n"))
    ages = read_clinical(clinical[["age"]])
    assert ages["age"].values.tolist() == [50, 60]
    assert (ages["time"].count(), ages.attrs["endpoint"]) == (0, "")


UPSIDE_DOWN = {
    "1 for the living": ("overall_survival_months,overall_survival", "0", "1"),
    "1 and 2": ("time,status", "1", "2"),
    "0:Dead": ("OS_MONTHS,OS_STATUS", "0:Dead", "1:Alive"),
    "0:Recurred": ("DFS_MONTHS,DFS_STATUS", "0:Recurred", "1:DiseaseFree"),
    "0:unlisted": ("OS_MONTHS,OS_STATUS", "0:Gone", "1:Here"),
    "vital status in digits": ("OS_MONTHS,vital_status", "0", "1"),
    "survival status in digits": ("survival time,survival status", "no", "yes"),
    "censored": ("time,censored", "FALSE", "TRUE"),
    "alive": ("time,alive", "0", "1"),
    "unlisted words": ("time,event", "verstorben", "lebt"),
}


@pytest.mark.parametrize("case", UPSIDE_DOWN)
def test_a_doubtful_status_is_refused_with_the_option_that_reads_it(write, case):
    header, dead, alive = UPSIDE_DOWN[case]
    path = write(f"patient,{header}\na,3,{dead}\nb,9,{alive}\nc,8,{alive}\n")
    with pytest.raises(InputError) as refusal:
        read_clinical(path)
    assert dead in [
        shlex.split(v)[0] for v in re.findall("--event-value ([^,]+)", str(refusal.value))
    ]
    assert survival(read_clinical(path, event_value=dead)) == {
        "a": (3, 1),
        "b": (9, 0),
        "c": (8, 0),
    }


def test_a_status_that_the_vital_status_contradicts_is_refused(write):
    path = write("patient,OS.time,OS,vital_status\na,3,0,Dead\nb,9,1,Alive\n")
    with pytest.raises(InputError, match=r"opposite of vital_status\. Add --event-value 0"):
        read_clinical(path)


FAULTS = {
    "alive-with-death-days/clinical.tsv": ({}, [(820, 0), None, (150, 1), (1200, 0)]),
    "first-row-prior-diagnosis/clinical.tsv": ({}, [(300, 1), (800, 0), (90, 1)]),
    "header-rows-biotab/patient.txt": ({}, [(400, 0), (120, 1)]),
    "inverted-event-overall-survival/clinical.csv": (
        {"event_value": "0"},
        [(131.2, 0), (22.4, 1), (96, 0), (58.7, 1), (150.3, 0)],
    ),
    "other-event-column-efs/clinical.csv": ({}, [(14, 1), (58, 0), (66, 0), (49, 0)]),
    "portal-status-progression/clinical.tsv": ({}, [(5.2, 1), (31, 0), (27.4, 0)]),
    "stated-coding-in-header/clinical.tsv": (
        {"time_column": "months", "event_column": "Outcome (1=dead, 2=alive)", "event_value": "1"},
        [(9, 1), (61, 0), (47, 0), (14, 1), (70, 0)],
    ),
    "status-word-recurrence-free/clinical.tsv": ({}, [(7, 1), (60, 0), (44, 0), (15, 1)]),
    "wrong-id-short-patient-id/clinical.csv": ({}, [(90, 0), (400, 0), (120, 1)]),
}


@pytest.mark.parametrize("case", FAULTS)
def test_files_that_were_misread(data_dir, case):
    path, (options, expected) = data_dir / "faults" / case, FAULTS[case]
    assert list(survival(read_clinical(path, **options)).values()) == expected
    flags = [part for n, v in options.items() for part in (f"--{n.replace('_', '-')}", v)]
    shown = CliRunner().invoke(app, ["info", str(path), "--as", "clinical", *flags])
    assert f"{sum(pair[1] for pair in expected if pair)} events" in shown.output
    if options:
        with pytest.raises(InputError, match="--event-"):
            read_clinical(path, **{n: v for n, v in options.items() if n != "event_value"})


@pytest.mark.parametrize(
    ("file", "options", "counts"),
    [
        ("files/clinical/TCGA-CDR.tsv.gz", {}, (11160, 11094, 3592)),
        ("files/clinical/TCGA-CDR.tsv.gz", {"endpoint": "PFI"}, (11160, 10907, 3983)),
        ("files/clinical/tcga_laml_annot.tsv", {}, (200, 188, 122)),
        ("studies/nsclc_pd1_msk_2018", {}, (240, 240, 198)),
    ],
)
def test_public_tables_give_their_counts(data_dir, file, options, counts):
    kept = read_clinical(data_dir / file, **options).attrs["account"]["kept"]
    assert tuple(kept.values()) == counts


def test_genie_has_ages_with_bounds_and_booleans(data_dir):
    clinical = read_clinical(data_dir / "faults/genie-clinical/study")
    assert clinical["AGE_AT_SEQ_REPORT"].values[:3].tolist() == [89, 18, 51]
    assert (clinical["DEAD"].dtype, clinical["INT_DOD"].dtype) == (bool, float)


def test_a_category_has_its_commonest_spelling(write):
    clinical = read_clinical(write("id,sex,her2\na,FEMALE,HER2+\nb,Female,HER2-\nc,Female,HER2-\n"))
    assert clinical["sex"].values.tolist() == ["Female"] * 3
    assert clinical["her2"].values.tolist() == ["HER2+", "HER2-", "HER2-"]


def test_booleans_stay_so_and_ranges_stay_text(write):
    clinical = read_clinical(write("id,fit,gaps,age,band\na,True,TRUE,>89,<60\nb,False,,55,>60\n"))
    assert clinical["fit"].values.tolist() == [True, False]
    np.testing.assert_array_equal(clinical["gaps"], [1, np.nan])
    assert clinical["age"].values.tolist() == [89, 55]
    assert clinical["band"].values.tolist() == ["<60", ">60"]


@pytest.mark.parametrize(
    ("header", "options", "entry"),
    [
        ("time,event,entry", {}, 12),
        ("OS_MONTHS,OS_STATUS,sequenced", {"entry_column": "sequenced"}, 12),
        ("tt_os_dx_mos,os_dx_status,dx_cpt_rep_mos", {}, 12),
        ("tt_os_dx_mos,os_dx_status,dx_cpt_rep_days", {}, 12 * 12 / 365.25),
    ],
)
def test_entry_is_on_the_scale_of_the_time(write, header, options, entry):
    path = write(f"id,{header}\na,30,1,12\nb,40,0,0\nc,0.2,1,12\nd,9,0,\n")
    clinical = read_clinical(path, **options)
    np.testing.assert_allclose(clinical["entry"], [entry, 0, np.nan, np.nan])
    assert survival(clinical) == {"a": (30, 1), "b": (40, 0), "c": None, "d": None}
    assert sum(left_out(clinical).values()) == 2
    without = read_clinical(path, entry_column="none")
    assert "entry" not in without
    assert without["time"].count() == 4


@pytest.mark.parametrize("known", [None, ["s1", "s3"]])
def test_a_studys_samples_may_hold_the_start_or_the_entry(write, tmp_path, known):
    patients = "PATIENT_ID\tINT_CONTACT\tINT_DOD\tDEAD\nq\t20500\t20600\tTrue\np\t9000\t\tFalse\n"
    samples = "PATIENT_ID\tSAMPLE_ID\tAGE_AT_SEQ_REPORT_DAYS\tseen\n"
    samples += "q\ts1\t20000\t20050\np\ts3\t8000\t8000\n"
    write(patients, "data_clinical_patient.txt")
    write(samples, "data_clinical_sample.txt")
    clinical = read_clinical(tmp_path, patients=known, entry_column="seen")
    q, p = known or "qp"
    assert survival(clinical) == {q: (600, 1), p: (1000, 0)}
    assert clinical["entry"].to_series().to_dict() == {q: 50, p: 0}


def test_a_study_is_read_without_a_survival_that_it_cannot_give(write, tmp_path):
    write("PATIENT_ID\tOS_MONTHS\tOS_STATUS\nq\t5\t0:Dead\n", "data_clinical_patient.txt")
    assert "--event-value 0:Dead" in notes(clinical := read_clinical(tmp_path))
    assert survival(clinical) == {"q": None}


@pytest.mark.parametrize("form", [lambda frame: frame, xr.Dataset.from_dataframe])
def test_a_dataset_gets_the_checks_of_a_table(form):
    def table(event):
        return form(
            pd.DataFrame({"time": [5, -999, 7], "event": event}, pd.Index([*"abc"], name="patient"))
        )

    expected = {"a": (5, 1), "b": None, "c": (7, 0)}
    assert survival(clinical := read_clinical(table([1, 0, 0]))) == expected
    assert left_out(read_clinical(clinical)) == {"negative or infinite times": 1}
    with pytest.raises(InputError, match="--event-value 2"):
        read_clinical(table([2, 1, 1]))
    assert survival(read_clinical(table([2, 1, 1]), event_value="2")) == expected


ROWS = st.tuples(
    st.sampled_from("abcd"),
    st.sampled_from(["Primary", "Metastasis", "Normal"]),
    st.sampled_from(["3", "7", "-1", ""]),
    st.sampled_from(["0:LIVING", "1:DECEASED", ""]),
    st.sampled_from(["I", "II", ""]),
)


@given(st.lists(ROWS, min_size=1, max_size=12), st.randoms())
def test_nothing_depends_on_order_or_names_of_samples_or_on_unlisted_columns(rows, random):
    def read(frame):
        try:
            return read_clinical(frame)[["time", "event", "stage"]].drop_attrs()
        except InputError:
            return xr.Dataset()

    frame = pd.DataFrame(
        rows, columns=["patient", "sample_type", "OS_MONTHS", "OS_STATUS", "stage"]
    )
    frame["sample"] = [f"S{row}" for row in range(len(frame))]
    other = frame.assign(flag=random.choices(["0", "1", "Dead", "germline"], k=len(frame)))
    other["sample"] = random.sample(list(frame["sample"]), len(frame))
    other = other.iloc[random.sample(range(len(other)), len(other))].reset_index(drop=True)
    xr.testing.assert_identical(read(frame), read(other[random.sample(list(other), 7)]))


def test_a_name_with_two_units_states_none(write):
    table = write("patient,months_from_day0,event\nP1,5,1\nP2,7,0\n")
    clinical = read_clinical(table, time_column="months_from_day0", event_column="event")
    assert clinical.attrs["time_unit"] == ""


@pytest.mark.parametrize(("yes", "no"), [("relapse", "none"), ("+", "-"), ("Dead", "-")])
def test_a_word_for_no_event_is_not_a_missing_status(write, yes, no):
    table = write(f"patient,time,event\nP1,5,{yes}\nP2,7,{no}\nP3,9,NA\n")
    with pytest.raises(InputError, match="--event-value"):
        read_clinical(table)
    found = survival(read_clinical(table, event_value=yes))
    assert found == {"P1": (5, 1), "P2": (7, 0), "P3": None}


@pytest.mark.parametrize("gap", ["None", "-", "Not available"])
def test_a_missing_status_is_not_censored(write, gap):
    table = write(f"patient,time,event\nP1,5,2\nP2,7,1\nP3,9,{gap}\n")
    assert survival(read_clinical(table, event_value="2"))["P3"] is None


@pytest.mark.parametrize("living", [0, -999])
def test_a_stand_in_for_the_day_of_death_is_no_death(write, living):
    rows = f"P1,100,\nP2,{living},300\nP3,{living},400\n"
    with pytest.raises(InputError, match="lack a status"):
        read_clinical(write(f"patient,days_to_death,days_to_last_followup\n{rows}"))


def test_a_table_in_which_the_dead_mostly_lack_a_time_is_refused(write):
    rows = "P1,100,Alive\nP2,,Dead\nP3,,Dead\nP4,50,Dead\nP5,70,Alive\n"
    with pytest.raises(InputError, match="2 patients with an event lack its time"):
        read_clinical(write(f"patient,days_to_last_followup,vital_status\n{rows}"))
