"""Clinical tables: survival and covariates, from cBioPortal, GDC, Xena, GENIE or anyone."""

import dataclasses
import itertools
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.cohort.dates import DATE
from distnet.formats.cohort.follow_up import follow_up, usable
from distnet.formats.cohort.records import Records, patient_column
from distnet.formats.cohort.statuses import MAX_STATUSES
from distnet.formats.cohort.study import Study
from distnet.formats.cohort.survival import (
    Survival,
    SurvivalError,
    chosen_survival,
    hinted,
    refusal,
)
from distnet.formats.datasets import finished, nothing_kept
from distnet.formats.labels import Names, as_arrow, as_index, as_names, is_barcode, match
from distnet.formats.layouts import is_word, normalised, words
from distnet.formats.limits import MAX_CLINICAL_COLUMNS
from distnet.formats.read_options import ClinicalReadOptions, ReadOptions
from distnet.formats.references import resolved
from distnet.formats.source import Source, as_dataset, read_options, stored
from distnet.formats.tables import MISSING, Table, open_table, typed
from distnet.options import documents

_RESERVED = ("patient", "time", "event", "entry")
_ASKING = ("endpoint", "time_column", "event_column", "event_value", "entry_column", "start_column")
_MOST_CATEGORIES = 100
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
    xarray.Dataset
        `time`, `event` and, with delayed entry, `entry`: NaN where unusable. Then the other
        columns. Times keep their unit, which is `attrs["time_unit"]`. `attrs["endpoint"]` is "OS",
        "PFS" and so on, or the event's column; or empty without survival.
    """
    reading, source = read_options(options), resolved(source, "clinical")
    is_asked = any(getattr(reading, name) for name in _ASKING)
    known, unit = as_names([] if patients is None else patients), ""
    if (dataset := as_dataset(source)) is not None:
        if not is_asked and _is_as_read(dataset):
            return _checked(source, reading)
        if dataset.attrs.get("kind", "clinical") != "clinical" or len(dataset.dims) != 1:
            raise InputError("A clinical Dataset has the patients as its one dimension.")
        source, unit = dataset.to_dataframe(), dataset.attrs.get("time_unit", "")
    study = Study.at(source)
    table = _joined(study, reading) if study else _opened(source, known, reading)
    if len(table.columns) > MAX_CLINICAL_COLUMNS:
        limit = f"{MAX_CLINICAL_COLUMNS:,} columns, which is the limit for a clinical table"
        raise InputError(f"{table.name} has over {limit}.")
    records = _records(table, known, (study and study.assayed_samples("mutations")) or [])
    try:
        dataset = _read(records, _survival(records))
    except SurvivalError as error:
        if is_asked or not study:  # a study's table is read unasked, along with its mutations
            raise
        table.account.left_out, table.account.notes = {}, [f"Survival was not read. {error}"]
        dataset = _read(records, None)
    account = table.finish("clinical table")
    if study:
        account.format, dataset = (
            "cBioPortal study",
            dataset.drop_vars("SAMPLE_ID", errors="ignore"),
        )
    account.leave_out("rows without a patient", len(records.position) - len(records.rows))
    account.leave_out("further rows of a patient", len(records.rows) - len(records.patients))
    dataset.attrs["time_unit"] = dataset.attrs["time_unit"] or unit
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


def _opened(source: Source, known: Names, options: ReadOptions) -> Table:
    """Firehose and LinkedOmics have a column for each patient, and are turned."""
    table = open_table(source, options, header=True, kind="clinical")
    corner, *top = table.lines.head[0]
    are_patients = is_barcode(as_names(top)) | as_index(as_names(top)).isin(known)
    if normalised(corner) not in words("clinical_corners") and 2 * are_patients.sum() <= len(top):
        return table
    table = open_table(source, options, header=True, n_titles=0)
    (titles, *patients), names = table.whole(), pd.Index(table.columns[1:], name="patient")
    return _remade(pd.DataFrame(patients, names, titles), table.name, table)


def _joined(study: Study, options: ReadOptions) -> Table:
    """A study's table of patients beside that of their samples. Either may hold any role."""
    urls = study.clinical_tables() or [f"{study.url}/data_clinical_patient.txt"]
    tables = [open_table(url, options, header=True, kind="clinical") for url in urls]
    if len(tables) == 1:
        return tables[0]
    frames = [pd.DataFrame(dict(zip(t.columns, t.whole(), strict=True))) for t in tables]
    patients, samples = (
        frame.set_index(table.columns[table.require("patients", "PATIENT_ID")])
        for frame, table in zip(frames, tables, strict=True)
    )
    joined = patients.join(
        samples[samples.columns.difference(patients.columns, False)], how="outer"
    )
    return _remade(joined.rename_axis("PATIENT_ID"), study.url, *tables)


def _remade(frame: pd.DataFrame, name: str, *sources: Table) -> Table:
    """A table of rows that were read from others, whose options have had their effect."""
    spent = dict.fromkeys(("header", "sheet", "keep_rows", "drop_columns"))
    table = open_table(frame, dataclasses.replace(sources[0].options, **spent))
    table.name = table.account.source = name
    for source in sources:
        table.account.add(source.account)
    return table


def _records(table: Table, known: Names, sequenced: list[str]) -> Records:
    cells = table.whole()
    if (column := patient_column(table, cells, known)) is None:
        column = table.data_columns[0]
        if table.titles[column] and not any(p in table.titles[column] for p in ("id", "name")):
            distinct = [c for c in table.data_columns if len(set(cells[c])) == len(cells[c])]
            distinct = [c for c in distinct if c not in hinted(table, "time")]
            remedies = ({"patient_column": table.columns[c]} for c in distinct[:3] or [column])
            raise table.refusal("No column is known to name the patients.", *remedies)
    if not len((records := Records(table, cells, column, sequenced)).patients):
        raise nothing_kept(table.account, "patient")
    return records


def _survival(records: Records) -> Survival | None:
    """The first layout whose times are not all blank. What only looks like survival is refused."""
    table, cells = records.table, records.cells
    if found := chosen_survival(table):
        times = (own.roles.get("time") or own.roles["death"] for own in found)
        has_times = [not match(cells[columns[0]], MISSING).all() for columns in times]
        return found[np.argmax(has_times)]
    pattern = rf"^(\d+([.,]\d+)?|{DATE.pattern})$"
    timed = [c for c in hinted(table, "time") if match(cells[c], pattern).any()]
    events = [c for c in hinted(table, "event") if len(set(cells[c])) <= MAX_STATUSES]
    remedies = [
        {"time_column": table.columns[time], "event_column": table.columns[event]}
        for time, event in itertools.product(timed, events)
        if time != event
    ]
    if remedies and not table.obey("endpoint"):
        cause = "It may hold survival, in no layout that distnet knows."
        raise refusal(table.name, cause, *remedies[:4], {"endpoint": "none"})
    return None


def _read(records: Records, survival: Survival | None) -> xr.Dataset:
    table, nothing = records.table, ("patient", np.full(len(records.patients), np.nan))
    dataset = xr.Dataset(
        {"time": nothing, "event": nothing}, attrs={"time_unit": "", "endpoint": ""}
    )
    used, times, variables = [records.patient_column], list[Array](), {}
    if survival is not None:
        dataset, *times = follow_up(survival, records)
        is_dated = "dated" in survival.facts
        used += [own[0] for role, own in survival.roles.items() if role in _RESERVED or is_dated]
    columns = [column for column in table.others(*used) if table.columns[column]]
    for column, text in zip(columns, records.values(columns, *times), strict=True):
        name = table.columns[column]
        while name in _RESERVED or name in variables:
            name += f"_{column + 1}"
        variables[name] = "patient", _typed(text, table)
    return dataset.assign(variables).assign_coords(patient=as_index(records.patients))


def _typed(text: Names, table: Table) -> Array:
    """Booleans, numbers or text. Among numbers, a bound such as the age >89 stands for itself."""
    codes, distinct = pd.factorize(text)
    if len(distinct) <= _MOST_CATEGORIES:  # FEMALE and Female are one, spelt as most rows have it
        codes, distinct = np.argsort(order := np.argsort(distinct))[codes], distinct[order]
        keys = [unicodedata.normalize("NFKC", word).casefold().rstrip(".") for word in distinct]
        distinct = distinct[pd.Series(np.bincount(codes)).groupby(keys).transform("idxmax")]
    bare = np.where(is_word(distinct, "no_number"), "", distinct)
    if match(distinct, r"^\d").any():
        bare = pc.replace_substring_regex(as_arrow(bare), _BOUND, "").to_numpy(False)
    numbers = typed(bare, table.obey("decimal"))
    if numbers.dtype == float and (bounds := distinct[match(distinct, _BOUND)]).size:
        table.account.note(f"Read as the number of their bound: {examples(sorted(bounds))}.")
    return (distinct if numbers.dtype == object else numbers)[codes]
