"""The small tables that a result holds. The column `b` of the table `a` is the variable `a_b`."""

import dask
import numpy as np
import pandas as pd
import xarray as xr

from distnet.errors import InputError
from distnet.subtypes.describe.labels import labels_of


def with_tables(result: xr.Dataset, **tables: pd.DataFrame) -> xr.Dataset:
    """The result with these tables in place of any that it had under their names."""
    columns = {
        f"{name}_{column}": (name, values.to_numpy())
        for name, table in tables.items()
        for column, values in table.items()
    }
    return result.drop_dims(list(tables), errors="ignore").assign(columns)


def table_of(result: xr.Dataset, name: str) -> pd.DataFrame:
    """One of the small tables that a result holds.

    Parameters
    ----------
    result
        A result of `stratify`, `assign_subtypes`, `describe_subtypes` or one of its steps.
    name
        Such as "cox" or "marker".

    Returns
    -------
    pandas.DataFrame
        The table.
    """
    columns = {
        str(key).removeprefix(f"{name}_"): variable.data
        for key, variable in result.data_vars.variables.items()
        if variable.dims == (name,)
    }
    if not columns:
        raise InputError(f"This result holds no table called {name!r}.")
    return pd.DataFrame(dask.compute(columns)[0])


def patients_of(result: xr.Dataset) -> pd.DataFrame:
    """Each patient who has a subtype, by position, with what is known of burden and follow-up."""
    names = [name for name in ("burden", "time", "event", "entry") if name in result]
    columns = {name: result[name].to_numpy() for name in names}
    return pd.DataFrame({"subtype": labels_of(result), **columns}).dropna(subset="subtype")


def median_time(time: pd.Series, survival: pd.Series) -> float:
    """When a curve first reaches a half; midway, if it rests at exactly a half for a while."""
    reaches, passes = time[survival < 0.5 + 1e-9].min(), time[survival < 0.5 - 1e-9].min()
    return float(reaches if np.isnan(passes) else (reaches + passes) / 2)
