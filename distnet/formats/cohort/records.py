"""One record for each patient, from a table with a row for each sample, diagnosis or visit."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from distnet.arrays import Array
from distnet.formats.cohort.samples import sample_type
from distnet.formats.cohort.survival import columns_named
from distnet.formats.labels import Coded, Names, as_arrow, barcode_type, patient_of, sorted_distinct
from distnet.formats.layouts import declared, is_word
from distnet.formats.tables import Table
from distnet.formats.words import categories


def patient_column(table: Table, cells: list[Names], known: Collection[str] | None) -> int | None:
    """By the option; else the listed column that has most of another input's `known` patients."""
    if (named := table.column_of("patient_column")) is not None:
        return named
    listed = listed_columns(table, "patient_columns", "clinical_sample_columns")
    names = pd.Index([] if known is None else known, dtype=object).unique()
    # Ages and row numbers would match numbered patients by chance.
    unlisted = [] if all(map(str.isdecimal, names)) else table.others(*listed)
    for columns in (listed, unlisted) if len(names) else ():
        held = {c: names.isin(patient_of(pd.unique(cells[c]))).sum() for c in columns}
        if most := max(held.values(), default=0):
            return next(column for column in columns if 2 * held[column] > most)
    return next(iter(listed), None)


def listed_columns(table: Table, *keys: str) -> list[int]:
    """The columns that lists of `[words]` name, the best first."""
    return columns_named(table, [name for key in keys for name in declared()["words"][key]])


class Records:
    """A table's `cells` by column, its sorted `patients`, and each row's `position` among them.

    Rows of a tumour, of a sample that was sequenced and of the primary diagnosis speak for a
    patient before any others: those are its `tiers`, in each of which False is better.
    """

    def __init__(self, table: Table, cells: list[Names], patient: int, sequenced: list[str]):
        self.table, self.cells, self.patient_column = table, cells, patient
        self.patients, self.position = sorted_distinct(patient_of(cells[patient]))
        self.rows = np.flatnonzero(self.position >= 0)
        self.tiers = self._tiers(sequenced) if len(self.rows) > len(self.patients) else []

    def best(self, rows: Array, *ranks: Array) -> Array:
        """Of these rows, each patient's that are lowest in each of the `ranks` in turn."""
        for rank in ranks if self.tiers else ():
            rows = rows[rank[rows] == self.least(rank, rows)[self.position[rows]]]
        return rows

    def least(self, values: Array, rows: Array) -> Array:
        """Each patient's lowest value in these rows; NaN if it has none."""
        lowest = np.full(len(self.patients), np.nan)
        np.fmin.at(lowest, self.position[rows], values[rows].astype(float))
        return lowest

    def values(self, columns: list[int], *times: Array) -> list[Names]:
        """Each column at the last visit that has it, and blank where that is in dispute."""
        for column in listed_columns(self.table, "visit_columns"):
            number = pd.Series(self.cells[column], dtype=str).str.extract(r"^\D*(\d+)\D*$")[0]
            times += (number.to_numpy(float, na_value=np.nan),)
        found, disputed, best = [], [], self.best(self.rows, *self.tiers)
        for column in columns:
            text, values = categories(self.cells[column]), np.full(len(self.patients), "", object)
            rows = self.best(best[text[best] != ""], *map(latest_first, times))
            values[owner := self.position[rows]] = text[rows]
            if (differs := values[owner] != text[rows]).any():
                values[owner[differs]] = ""
                disputed.append(column)
            found.append(values)
        if disputed:
            names = self.table.listed(disputed)
            self.table.account.note(f"Left blank where a patient's rows disagree: {names}.")
        return found

    def _tiers(self, sequenced: list[str]) -> list[Array]:
        table, cells = self.table, self.cells
        samples = cells[[*listed_columns(table, "clinical_sample_columns"), self.patient_column][0]]
        types = barcode_type(samples)
        for column in listed_columns(table, "sample_type_columns"):
            written = Coded.of([as_arrow(cells[column])]).map(sample_type, object)
            types = np.where(types == "", written, types)
        wanted = table.obey("sample_type") if (types != "").any() else None
        diagnoses = listed_columns(table, "primary_diagnosis_columns")
        return [
            np.isin(types, ["normal", "control", "cell line", "xenograft"]),
            ~np.isin(types, list(map(sample_type, wanted or ()))),
            ~pd.Index(samples).isin(sequenced),
            *(~is_word(cells[column], "primary_diagnosis") for column in diagnoses),
            types != "primary",
        ]


def latest_first(time: Array) -> Array:
    """A rank in which the unknown comes last."""
    return -np.nan_to_num(time, nan=-np.inf)
