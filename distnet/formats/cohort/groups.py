"""Groups of patients: cancer types, subtypes, or any other column."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.cohort.records import patient_column
from distnet.formats.cohort.study import Study
from distnet.formats.cohort.survival import given
from distnet.formats.datasets import computed, finished, labelled, nothing_kept
from distnet.formats.labels import (
    Names,
    as_names,
    is_normal_sample,
    match,
    patient_of,
    sorted_distinct,
)
from distnet.formats.layouts import is_word, match_layout
from distnet.formats.read_options import GroupReadOptions, ReadOptions
from distnet.formats.source import Source, as_dataset, is_path, read_options
from distnet.formats.tables import Table, as_text, open_table
from distnet.formats.words import categories
from distnet.omics.groups import (
    CLUSTERING,
    as_label,
    labels_in,
    no_group_labels,
    origin_of,
    stated_origin,
)
from distnet.options import documents
from distnet.store import address
from distnet.store.candidates import along_k

_COLUMN_OF_K = re.compile(r"k\d+")  # as in subtypes_by_k.tsv


@documents(GroupReadOptions)
def read_groups(
    source: Source, *, k: int | None = None, patients: Iterable[str] | None = None, **options: Any
) -> xr.Dataset:
    """Read each patient's group. A patient without one is left out.

    Parameters
    ----------
    source
        A table, a Series, DataArray or dict by patient, a cBioPortal study folder, or the result
        of `stratify` or `assign_subtypes`.
    k
        Which of the subtypings that it holds.
    patients
        Those of the mutations. They show which column of a table names the patients.

    Returns
    -------
    xarray.Dataset
        `group` (patient). The `origin` in its attributes is "learned" for distnet's own subtypes,
        "unknown" for what is named or numbered like clusters, and otherwise "independent". Unless
        it is the last, `attrs["learned_from_mutations"]` is true.
    """
    reading = read_options(options)
    if isinstance(source, dict | pd.Series):
        series = pd.Series(source)
        source = xr.DataArray(
            series.to_numpy(), {"patient": series.index.to_numpy()}, name=series.name
        )
    if (data := source if isinstance(source, xr.DataArray) else as_dataset(source)) is not None:
        kind = "result" if is_path(source) or "kind" in data.attrs else type(data).__name__
        account = Account(address.absolute(source) if is_path(source) else f"the {kind}", kind)
        if data.attrs.get("kind") == "groups" and "account" in data.attrs:
            account = Account(**data.attrs["account"] | {"notes": [], "left_out": {}})
        samples, cells, column, origin = _from_xarray(data, reading, k)
    else:
        table = _opened(source, reading)
        samples, cells, column, origin = _from_table(table, k, patients)
        account = table.finish("table of groups")
    labels, position = sorted_distinct(categories(cells))
    labels = as_names(map(as_label, labels))
    # Tools that find clusters of dense points call the rest -1.
    is_none = is_word(labels, "no_group") | (labels == "-1") & bool(CLUSTERING.search(column))
    is_none |= match(labels, r"^#.*[!?]$")  # a spreadsheet's errors
    if is_none.any():
        account.note(f"Read as no group: {examples(labels[is_none])}.")
    origin = origin or origin_of(set(labels[~is_none]), column)
    groups = _one_for_each_patient(
        samples, np.append(np.where(is_none, "", labels), "")[position], account
    )
    groups["group"].attrs["origin"] = origin
    groups.attrs["learned_from_mutations"] = origin != "independent"
    return finished(groups, "groups", account, reading)


def _from_xarray(
    data: xr.Dataset | xr.DataArray, options: ReadOptions, k: int | None
) -> tuple[Names, Names, str, str | None]:
    """The patients, their labels, the labels' name, and their origin if it is recorded."""
    data = along_k(data)  # type: ignore[type-var]
    if isinstance(data, xr.DataArray):
        array = data
    elif (column := options.obey("group_column")) is None:
        array = labels_in(data, k is not None)
    elif column in data.data_vars:
        array = data[column]
    else:
        raise InputError(f"The Dataset given as groups has no variable called {column}.")
    if "k" in array.dims or k is not None:
        offered = np.atleast_1d(array.coords.get("k", [])).tolist()
        k = offered[0] if k is None and len(offered) == 1 else k
        _require_k(k, offered, "The result")
        array = array.sel(k=k) if "k" in array.dims else array
    if array.ndim != 1 or array.dims[0] not in array.coords:
        raise InputError(f"Groups need one dimension, labelled with patients, not {array.dims}.")
    codes, values = pd.factorize(computed(array, data) if array.chunks else array.to_numpy())
    labels = as_names([*(as_label(as_text(value)) for value in values.tolist()), ""])
    labels[np.isin(labels, no_group_labels(data, array))] = ""
    names = as_names(map(as_text, array[array.dims[0]].values.tolist()))
    return names, labels[codes], str(array.name or ""), stated_origin(data, array)


def _opened(source: Source, options: ReadOptions) -> Table:
    if not (study := Study.at(source)):
        return open_table(source, options, kind="groups")
    # The table of samples has the cancer types, and that of patients most other columns.
    tables = [
        open_table(url, options, True) for url in study.clinical_tables()[::-1] or [study.url]
    ]
    return next((table for table in tables if _listed_group(table) is not None), tables[0])


def _listed_group(table: Table) -> int | None:
    if given(table, "group_column"):
        return table.column_of("group_column")
    layout = match_layout(table, "groups")
    return layout.columns.get("group") if layout else None


def _from_table(
    table: Table, k: int | None, known: Iterable[str] | None
) -> tuple[Names, Names, str, str | None]:
    cells, group = table.whole(), _listed_group(table)
    patient = patient_column(table, cells, None if known is None else as_names(known))
    by_k = {int(n[1:]): i for i, n in enumerate(table.columns) if _COLUMN_OF_K.fullmatch(n)}
    is_own = table.columns[0] == "patient" and 1 < len(by_k) == len(table.columns) - 1
    if (named := given(table, "group_column")) and group is None:
        table.require("groups", named, option="--group-column")
    if k is not None or (group is None and len(by_k) > 1):
        k = k or _recommended_k(table)
        _require_k(k, list(by_k), table.name)
        group = by_k[k]
    others = table.others(patient, group)
    if patient is None and others:
        patient = others.pop(0)
    if patient is None or (group is None and len(others) != 1):
        remedies = ({"group_column": table.columns[c] or c + 1} for c in others[:6])
        raise table.refusal("It does not show a column of patients and one of groups.", *remedies)
    group = others[0] if group is None else group
    is_own |= {"subtype", "confidence"} <= set(table.columns) and table.columns[group] == "subtype"
    return cells[patient], cells[group], table.columns[group], "learned" if is_own else None


def _recommended_k(table: Table) -> Any:
    """That of the result whose table this is, if the table still lies in its folder."""
    if table.is_frame:
        return None
    folder, _, name = address.absolute(table.name).rpartition("/")
    summary = address.read_json(f"{folder}/summary.json")
    return summary["findings"].get("k") if name in summary.get("files", ()) else None


def _require_k(k: int | None, offered: list[int], source: str) -> None:
    if not offered:
        raise InputError(f"{source} holds one grouping, so k = {k} cannot be chosen.")
    if k not in offered:
        listed = ", ".join(map(str, offered))
        raise InputError(f"{source} holds subtypes for k = {listed}. Choose one of them with -k.")


def _one_for_each_patient(samples: Names, groups: Names, account: Account) -> xr.Dataset:
    is_kept = account.kept_despite(
        {
            "rows without a patient": samples == "",
            "rows without a group": groups == "",
            "normal samples": is_normal_sample(samples),
        }
    )
    if not is_kept.any():
        raise nothing_kept(account, "patient with a group")
    patients, position = sorted_distinct(patient_of(samples[is_kept]))
    group_of = np.empty(len(patients), dtype=object)
    group_of[position] = groups[is_kept]
    if len(disputed := np.unique(position[group_of[position] != groups[is_kept]])):
        raise InputError(
            f"{account.source} puts {len(disputed):,} patients in more than one group: "
            f"{examples(patients[disputed])}. Keep one row for each."
        )
    names = sorted(set(group_of))
    account.keep("patients", len(patients))
    account.keep("groups", len(names))
    account.note(f"Groups: {examples(names)}.")
    if len({name.casefold() for name in names}) < len(names):
        account.note("Some groups differ only in letter case, and stay apart.")
    return labelled({"group": ("patient", group_of)}, patient=patients)
