"""Clinical columns: lined up with a result's patients, checked, and kept in it.

A result keeps only those that its models and figures use. Text is replaced here, before anything is
made of it, wherever so few patients share it that it could tell who they are.
"""

import difflib
import json
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.omics.groups import shareable
from distnet.subtypes.describe.describe_options import DescribeOptions
from distnet.subtypes.describe.labels import MAX_GROUPS

PANEL = "sequencing panel"
FOLLOW_UP = ["time", "event", "entry"]
MAX_TERMS = 30
MAX_INTERACTING = 6
Columns = Mapping[str, pd.Series]


def aligned(table: xr.Dataset, name: str, patients: pd.Index) -> pd.Series:
    """A variable in the order of `patients`: numbers or categories, NaN where unknown."""
    return _at(table, name, table.indexes["patient"].get_indexer(patients))


def _at(table: xr.Dataset, name: str, rows: Array) -> pd.Series:
    values = table[name].to_numpy()
    if values.dtype.kind in "iuf":
        return pd.Series(np.append(values, np.nan)[rows], name=name).where(np.isfinite)
    codes, levels = pd.factorize(values, sort=True)
    codes = np.append(np.where(values == "", -1, codes), -1)[rows]
    return with_shareable_levels(pd.Series(pd.Categorical.from_codes(codes, levels), name=name))


def with_shareable_levels(values: pd.Series) -> pd.Series:
    """A column of categories without the unused ones, and with the rare ones unnamed."""
    if values.dtype != "category":
        return values
    values = values.cat.remove_unused_categories()
    sizes = values.value_counts(sort=False)
    return values.cat.rename_categories(shareable(sizes.index.astype(str), sizes))


def columns_in(
    clinical: xr.Dataset, patients: pd.Index, wanted: Iterable[str] | None = None
) -> dict[str, pd.Series]:
    """The columns of a clinical table besides survival: all, or those that are wanted."""
    names = [str(name) for name in clinical.data_vars if name not in FOLLOW_UP]
    rows = clinical.indexes["patient"].get_indexer(patients)
    return {n: _at(clinical, n, rows) for n in (names if wanted is None else find(names, wanted))}


def with_follow_up(result: xr.Dataset, clinical: xr.Dataset) -> xr.Dataset:
    """The result with the table's `time`, `event` and `entry`, in place of any that it had."""
    result = result.drop_vars(FOLLOW_UP, errors="ignore")
    if "time" not in clinical or "event" not in clinical or clinical["time"].isnull().all():
        return result
    rows = clinical.indexes["patient"].get_indexer(result.indexes["patient"])
    table = pd.DataFrame({n: _at(clinical, n, rows) for n in FOLLOW_UP if n in clinical})
    table = table.where(table.notna().all(axis=1))
    result = result.assign({name: ("patient", table[name].to_numpy()) for name in table})
    endpoint = clinical.attrs.get("endpoint")
    result["time"].attrs = {
        "units": clinical.attrs.get("time_unit", ""),
        "long_name": f"Survival ({endpoint})" if endpoint else "Survival",
    }
    return result


def with_columns(result: xr.Dataset, columns: Columns) -> xr.Dataset:
    """The result with these columns in place of any it had. Categories are kept as codes."""
    result = result.drop_dims("column", errors="ignore")
    if not columns:
        return result
    rows, categories = [], []
    for values in columns.values():
        is_text = values.dtype == "category"
        rows.append(values.cat.codes.where(values.notna()) if is_text else values)
        categories.append(json.dumps(list(values.cat.categories) if is_text else None))
    return result.assign(
        column_name=("column", np.array(list(columns), object)),
        column_categories=("column", np.array(categories, object)),
        column_value=(("column", "patient"), np.array(rows, float)),
    )


def columns_of(result: xr.Dataset) -> dict[str, pd.Series]:
    """The columns that a result keeps."""
    if "column" not in result.dims:
        return {}
    columns = {}
    parts = result["column_name"], result["column_categories"], result["column_value"]
    for name, categories, values in zip(*(part.to_numpy() for part in parts), strict=True):
        if (levels := json.loads(categories)) is not None:
            values = pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), levels)
        columns[name] = with_shareable_levels(pd.Series(values, name=name, copy=False))
    return columns


def find(
    columns: Collection[str], wanted: Iterable[str | None], is_kept: bool = False
) -> list[str]:
    """The distinct columns of these names, in any letter case: a table's, or those kept."""
    spellings, found = {name.lower(): name for name in columns}, []
    for name in filter(None, wanted):
        if name.lower() in spellings:
            found.append(name if name in columns else spellings[name.lower()])
        elif is_kept:
            raise InputError(
                f"This result does not hold the column {name!r}: it keeps only those that its "
                "figures use. Describe it again with --clinical, and name the column (for the "
                "oncoprint, in --tracks)."
            )
        else:
            closest = difflib.get_close_matches(name.lower(), spellings, n=10, cutoff=0)
            raise InputError(
                f"The clinical table has no column {name!r}. The closest, besides survival: "
                f"{', '.join(map(spellings.__getitem__, closest)) or 'none'}."
            )
    return list(dict.fromkeys(found))


def require_usable(columns: Columns, options: DescribeOptions) -> None:
    """Refuse named columns that never vary, or that have too many categories."""
    for name in find(columns, options.named_columns, is_kept=True):
        if columns[name].nunique() < 2:
            raise InputError(
                f"The column {name!r} does not vary among the cohort's patients. Leave it out."
            )
    n_terms = 0
    for name in find(columns, options.adjusting):
        if name in find(columns, options.strata):
            raise InputError(f"The column {name!r} has no effect within its own --strata.")
        values = columns[name]
        n_terms += values.nunique() - 1 if values.dtype == "category" else 1
        if n_terms > MAX_TERMS:
            raise InputError(
                f"With the column {name!r}, the covariates need {n_terms:,} terms, and a Cox model "
                f"takes {MAX_TERMS}. Each category of a text column is a term: merge some, give "
                "the column as --strata, or leave it out."
            )
    for name in find(columns, [options.interaction]):
        if columns[name].dtype == "category" and columns[name].nunique() > MAX_INTERACTING:
            raise InputError(
                f"--interaction takes a number, or at most {MAX_INTERACTING} categories. Merge "
                f"some of the {columns[name].nunique()} in {name!r}."
            )
    for name in find(columns, [options.known]):
        if (n_classes := columns[name].nunique()) > MAX_GROUPS:
            raise InputError(
                f"The column {name!r} has {n_classes:,} different values. --known takes a column "
                f"of at most {MAX_GROUPS} classes."
            )
