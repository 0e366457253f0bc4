"""A table that describes samples or cells, as `obs` does."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from distnet.errors import InputError
from distnet.formats.account import examples
from distnet.formats.datasets import labelled
from distnet.formats.labels import Names, as_index, match
from distnet.formats.read_options import TableOptions
from distnet.formats.source import Source, read_options
from distnet.formats.tables import numbers_or_text, open_table
from distnet.formats.words import categories
from distnet.options import documents

_OWN_NAMES = ("sample", "gene", "expression")


@documents(TableOptions)
def read_sample_table(
    source: Source, samples: Iterable[str] | None = None, **options: Any
) -> xr.Dataset:
    """Read a table that describes samples.

    Parameters
    ----------
    source
        A file, a DataFrame or a Series.
    samples
        Known samples. The column that has the most of them names the rows, or else the first.

    Returns
    -------
    xarray.Dataset
        Each other column (sample): True and False, numbers with NaN, or text with "" if missing.
    """
    source = source.to_frame() if isinstance(source, pd.Series) else source
    table = open_table(source, reading := read_options(options), header=True)
    texts, known = dict(enumerate(table.whole())), set(() if samples is None else samples)
    first = table.data_columns[0]
    key = max(texts, key=lambda column: (len(known.intersection(texts[column])), column == first))
    names = texts.pop(key)
    require_distinct(names[names != ""], table.name)
    order = np.argsort(names)[np.count_nonzero(names == "") :]
    variables = {}
    for column in texts:
        cells = texts[column][order]
        values = numbers_or_text(categories(cells), reading.decimal)
        if match(cells, r"^(0|-?[1-9]\d{0,14})$").all():
            values = values.astype(np.int64)
        elif (is_truth := match(cells, "(?i)^(true|false)$")).any() and not any(values[~is_truth]):
            is_true = match(cells, "(?i)^true$")
            values = is_true if is_truth.all() else np.where(is_truth, is_true, np.nan)
        if title := table.columns[column]:
            variables[obs_name(title)] = ("sample", values)
    account = table.finish("table of samples")
    account.kept = {"samples": len(order), "columns": len(variables)}
    return labelled(variables, sample=names[order]).assign_attrs(account=account.as_dict())


def obs_name(column: str) -> str:
    """A column's name in a Dataset, which has uses of its own for a few."""
    return f"obs_{column}" if column in _OWN_NAMES else column


def require_distinct(samples: Names, source: str) -> None:
    names = as_index(samples)
    if names.has_duplicates:
        repeated = examples(names[names.duplicated()].unique())
        raise InputError(f"{source} has more than one sample called {repeated}. Rename them.")
