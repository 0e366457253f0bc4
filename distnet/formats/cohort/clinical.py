"""Clinical tables: survival and covariates, from cBioPortal, GDC, Xena, GENIE or anyone."""

import itertools
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.cohort.dates import DATE
from distnet.formats.cohort.follow_up import follow_up, row_times, usable
from distnet.formats.cohort.records import Records, patient_column
from distnet.formats.cohort.statuses import MAX_STATUSES
from distnet.formats.cohort.study import Study
from distnet.formats.cohort.survival import Survival, SurvivalError, chosen_survival, hinted
from distnet.formats.datasets import finished, labelled, nothing_kept
from distnet.formats.labels import Names, as_arrow, as_names, is_barcode, match, patient_of
from distnet.formats.layouts import words
from distnet.formats.limits import MAX_CLINICAL_COLUMNS
from distnet.formats.read_options import ClinicalReadOptions, ReadOptions
from distnet.formats.references import resolved
from distnet.formats.source import Source, as_dataset, read_options, stored
from distnet.formats.tables import MISSING, Table, numbers_or_text, open_table
from distnet.options import documents

_RESERVED = ("patient", "time", "event", "entry")
_ASKING = ("endpoint", "time_column", "event_column", "event_value", "entry_column", "start_column")
_BOUND = r"^([<>]=?|[≤≥]) *"


@documents(ClinicalReadOptions)
def read_clinical(
    source: Source, *, patients: Iterable[str] | None = None, **options: Any
) -> xr.Dataset:
    """Read each patient's survival and other clinical columns.

    Parameters
    ----------
    source
        A table, a DataFrame, a Dataset or a cBioPortal study folder.
    patients
        Those of another input, such as the mutations. They show which column names the patients.

    Returns
    -------
    `time`, `event` and, with delayed entry, `entry`: NaN where unusable. Then the other columns.
    Times keep their unit, which is `attrs["time_unit"]`. `attrs["endpoint"]` is "OS", "PFS" and so
    on, or the event's column; or empty without survival.
    """
    reading, source = read_options(options), resolved(source, "clinical")
    is_asked = any(getattr(reading, name) for name in _ASKING)
    known, stated = None if patients is None else as_names(patients), {}
    if (dataset := as_dataset(source)) is not None:
        if not is_asked and _is_as_read(dataset):
            return _checked(source, reading)
        if dataset.attrs.get("kind", "clinical") != "clinical" or len(dataset.dims) != 1:
            raise InputError(
                "A clinical Dataset has one dimension, the patients, and is no result."
            )
        source, stated = dataset.to_dataframe(), dataset.attrs
    study = Study.at(source)
    sources = [source]
    if study:
        sources = study.clinical_tables() or [f"{study.url}/data_clinical_patient.txt"]
    tables = [_opened(own, known, reading) for own in sources]
    sequenced = (study and study.assayed_samples("mutations")) or []
    records = {table: _records(table, known, sequenced) for table in tables}
    account = Account(study.url, "cBioPortal study") if study else tables[0].account
    try:
        dataset = _read(records, _survival(records), account)
    except SurvivalError as error:
        if is_asked or not study:
            raise
        account = Account(study.url, account.format, notes=[f"Survival was not read. {error}"])
        dataset = _read(records, None, account)
    for own in records.values():
        own.table.account.leave_out("rows without a patient", len(own.position) - len(own.rows))
        own.table.account.leave_out("further rows of a patient", len(own.rows) - len(own.patients))
        own.table.finish("clinical table")
        if study:
            account.add(own.table.account)
    dataset.attrs["time_unit"] = dataset.attrs["time_unit"] or stated.get("time_unit", "")
    return finished(dataset, "clinical", _counted(dataset, account), reading)


def _is_as_read(dataset: xr.Dataset) -> bool:
    """Whether it has survival in numbers, with 0 and 1 for the event. Others go as tables do."""
    names = {"time", "event"} | {"entry"} & set(dataset)
    are_numbers = all(name in dataset and dataset[name].dtype.kind in "biuf" for name in names)
    return are_numbers and bool(dataset["event"].fillna(0).isin([0, 1]).all())


def _checked(source: Source, options: ReadOptions) -> xr.Dataset:
    dataset = stored(source, "clinical")
    assert dataset is not None
    account = Account(**dataset.attrs["account"])
    table = pd.DataFrame(
        {name: dataset[name].to_numpy() for name in _RESERVED[1:] if name in dataset}
    )
    # What a reader found unusable is blank, and has been counted.
    if len(rows := table.dropna(how="all")):
        table = usable(rows, account).reindex(table.index)
        dataset = dataset.assign({n: dataset[n].copy(data=table[n].to_numpy()) for n in table})
    unit = options.obey("time_unit") or dataset.attrs.get("time_unit", "")
    return dataset.assign_attrs(time_unit=unit, account=_counted(dataset, account).as_dict())


def _counted(dataset: xr.Dataset, account: Account) -> Account:
    account.keep("patients", dataset.sizes["patient"])
    account.keep("with usable survival", dataset["time"].count())
    account.keep("events", dataset["event"].sum())
    if not account.kept["with usable survival"]:
        account.note("It has no survival, unless --time-column and --event-column name some.")
    return account


def _opened(source: Source, known: Collection[str] | None, options: ReadOptions) -> Table:
    """Firehose and LinkedOmics have a column for each patient, and are turned."""
    table = open_table(source, options, header=True, kind="clinical")
    names = as_names(table.columns[1:])
    are_patients = is_barcode(names) | pd.Index(names).isin([] if known is None else known)
    if table.titles[0] in words("clinical_corners") or 2 * are_patients.sum() > len(names):
        titles, *patients = table.whole()
        turned = open_table(
            pd.DataFrame(patients, pd.Index(names, name="patient"), titles), options
        )
        turned.name = turned.account.source = table.name
        table = turned
    if len(table.columns) > MAX_CLINICAL_COLUMNS:
        limit = f"{MAX_CLINICAL_COLUMNS:,} columns, which is the limit for a clinical table"
        raise InputError(f"{table.name} has over {limit}.")
    return table


def _records(table: Table, known: Collection[str] | None, sequenced: list[str]) -> Records:
    cells = table.whole()
    if (column := patient_column(table, cells, known)) is None:
        column = table.data_columns[0]
        if table.titles[column] and not any(p in table.titles[column] for p in ("id", "name")):
            distinct = [c for c in table.data_columns if len(set(cells[c])) == len(cells[c])]
            remedies = ({"patient_column": table.columns[c]} for c in distinct[:3] or [column])
            raise table.refusal("No column is known to name the patients.", *remedies)
    if not len((records := Records(table, cells, column, sequenced)).patients):
        raise nothing_kept(table.account, "patient")
    return records


def _survival(records: Mapping[Table, Records]) -> Survival | None:
    """The first layout whose times are not all blank. What only looks like survival is refused."""
    if found := chosen_survival(list(records)):
        times = (
            (own, records[own.table].cells[own.roles.get("time", own.roles.get("death", []))[0][1]])
            for own in found
        )
        return next((own for own, cells in times if not match(cells, MISSING).all()), found[0])
    for table, own in records.items():
        if table.options.endpoint:
            break
        values = {c: _typed(own.cells[c], None) for c in hinted(table, "time")}
        dated = [c for c in values if match(own.cells[c], f"^({DATE.pattern})$").any()]
        events = [c for c in hinted(table, "event") if len(set(own.cells[c])) <= MAX_STATUSES]
        times_ = [c for c in values if values[c].dtype == float or c in dated]
        names = (
            {"time_column": table.columns[time], "event_column": table.columns[event]}
            for time, event in itertools.product(times_, events)
            if time != event
        )
        if remedies := list(itertools.islice(names, 4)):
            cause = "It may hold survival, in no layout that distnet knows."
            raise SurvivalError(table.name, cause, *remedies, {"endpoint": "none"})
    return None


def _read(
    records: Mapping[Table, Records], survival: Survival | None, account: Account
) -> xr.Dataset:
    """The tables side by side: a study has one of patients and one of samples."""
    *_, samples = records.values()
    owners = pd.Series([], dtype=object)
    if len(records) > 1 and samples.table.find("PATIENT_ID") not in (None, samples.patient_column):
        # The other inputs go by sample.
        (names,), _ = samples.values([samples.table.require("patients", "PATIENT_ID")], None)
        owners = pd.Series(patient_of(names), samples.patients)
    patients = owners.index if len(owners) else _united(records.values())
    outcome = pd.DataFrame({"time": np.nan, "event": np.nan}, patients)
    attrs, rows, used = {"time_unit": "", "endpoint": ""}, {}, []
    if survival is not None:
        rows = row_times(survival, records)
        outcome, attrs = follow_up(survival, rows, records, owners)
        outcome = usable(outcome, account).reindex(patients)
        used = [survival.roles[r][0] for r in survival.roles.keys() & {"time", "event", "entry"}]
    variables = {name: outcome[name].to_numpy() for name in outcome}
    for table, own in records.items():
        skipped = [own.patient_column, table.find("SAMPLE_ID") if len(records) > 1 else None]
        others = table.others(*skipped, *(column for held, column in used if held is table))
        columns = [column for column in others if table.columns[column]]
        texts, disputed = own.values(
            columns, rows["time"] if survival and survival.table is table else None
        )
        place = pd.Index(own.patients).get_indexer(
            owners if own is not samples and len(owners) else patients
        )
        for column, text in zip(columns, texts, strict=True):
            name = table.columns[column]
            while name in _RESERVED or (name in variables and len(records) == 1):
                name += f"_{column + 1}"
            variables.setdefault(name, _typed(np.append(text, "")[place], table))
        if disputed:
            account.note(f"Left blank where a patient's rows disagree: {table.listed(disputed)}.")
    by_patient = {name: ("patient", values) for name, values in variables.items()}
    return labelled(by_patient, patient=patients.to_numpy(object)).assign_attrs(attrs)


def _united(records: Iterable[Records]) -> pd.Index:
    first, *others = (pd.Index(own.patients, dtype=object) for own in records)
    return first.union(others[0]) if others else first


def _typed(text: Names, table: Table | None) -> Array:
    """Booleans, numbers or text. Among numbers, a bound such as the age >89 stands for itself."""
    codes, distinct = pd.factorize(text)
    is_true, is_false = (match(distinct, f"(?i)^{word}$") for word in ("true", "false"))
    if (is_true | is_false).all():
        return is_true[codes]
    if (is_true | is_false).any() and (is_true | is_false | match(distinct, MISSING)).all():
        return np.where(is_true | is_false, is_true, np.nan)[codes]
    bare = distinct
    if match(distinct, r"^\d").any():
        bare = pc.replace_substring_regex(as_arrow(distinct), _BOUND, "").to_numpy(False)
    numbers = numbers_or_text(bare, table and table.obey("decimal"))
    if table and numbers.dtype == float and (bounds := distinct[bare != distinct]).size:
        table.account.note(f"Read as the number of their bound: {examples(sorted(bounds))}.")
    return text if numbers.dtype == object else numbers[codes]
