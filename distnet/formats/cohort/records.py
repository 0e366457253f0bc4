"""One record for each patient, from a table with a row for each sample, diagnosis or visit."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from distnet.arrays import Array
from distnet.formats.cohort.samples import sample_type
from distnet.formats.labels import Coded, Names, as_arrow, barcode_type, patient_of, sorted_distinct
from distnet.formats.layouts import declared, is_word
from distnet.formats.tables import Table
from distnet.formats.words import categories


def patient_column(table: Table, cells: list[Names], known: Collection[str] | None) -> int | None:
    """By the option; else the listed column that has most of another input's `known` patients."""
    if (named := table.column_of("patient_column")) is not None:
        return named
    listed = listed_columns(table, "patient_columns", "clinical_sample_columns")
    if known is None:
        return next(iter(listed), None)
    names = pd.Index(known, dtype=object).unique()
    # Ages and row numbers would match numbered patients by chance.
    unlisted = [] if all(map(str.isdecimal, names)) else table.others(*listed)
    for columns in (listed, unlisted):
        held = {c: names.isin(patient_of(pd.unique(cells[c]))).sum() for c in columns}
        if most := max(held.values(), default=0):
            return next(column for column in columns if 2 * held[column] > most)
    return next(iter(listed), None)


def listed_columns(table: Table, *keys: str) -> list[int]:
    """The columns that lists of `[words]` name, the best first."""
    found = (table.find(name) for key in keys for name in declared()["words"][key])
    return [column for column in dict.fromkeys(found) if column is not None]


class Records:
    """A table's `cells` by column, its sorted `patients`, and each row's `position` among them.

    Rows of a tumour, of a sample that was sequenced and of the primary diagnosis speak for a
    patient before any others.
    """

    def __init__(self, table: Table, cells: list[Names], patient: int, sequenced: list[str]):
        self.table, self.cells, self.patient_column = table, cells, patient
        self.patients, self.position = sorted_distinct(patient_of(cells[patient]))
        self.rows = np.flatnonzero(self.position >= 0)
        self._tiers: list[Array] = []
        if len(self.rows) > len(self.patients):
            self._tiers = self._reasons_to_pass_over(sequenced)

    def best(self, *ranks: Array, first: Array | None = None, rows: Array | None = None) -> Array:
        """Each patient's rows that are lowest in `first`, then in tier, then in each of `ranks`."""
        rows = self.rows if rows is None else rows
        for rank in [*([] if first is None else [first]), *self._tiers, *ranks]:
            if len(rows) > len(self.patients) or self._tiers:
                rows = rows[rank[rows] == self.least(rank, rows)[self.position[rows]]]
        return rows

    def least(self, values: Array, rows: Array | None = None) -> Array:
        """Each patient's lowest value; NaN if it has none."""
        rows, lowest = self.rows if rows is None else rows, np.full(len(self.patients), np.nan)
        np.fmin.at(lowest, self.position[rows], values[rows].astype(float))
        return lowest

    def values(self, columns: list[int], time: Array | None) -> tuple[list[Names], list[int]]:
        """Each column at the last visit that has it, and those that are blank where in dispute."""
        when = [] if time is None else [time]
        for column in listed_columns(self.table, "visit_columns"):
            number = pd.Series(self.cells[column], dtype=str).str.extract(r"^\D*(\d+)\D*$")[0]
            when.append(number.to_numpy(float, na_value=np.nan))
        ages, best = [-np.nan_to_num(key, nan=-np.inf) for key in when], self.best()
        found, disputed = [], []
        for column in columns:
            text, values = categories(self.cells[column]), np.full(len(self.patients), "", object)
            rows = self.best(*ages, rows=best[text[best] != ""])
            owner = self.position[rows]
            values[owner] = text[rows]
            if (differs := values[owner] != text[rows]).any():
                values[owner[differs]] = ""
                disputed.append(column)
            found.append(values)
        return found, disputed

    def _reasons_to_pass_over(self, sequenced: list[str]) -> list[Array]:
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
