"""A table that describes samples or cells, as `obs` does."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import examples
from distnet.formats.expression.arrays import in_order
from distnet.formats.labels import Names, as_index, match
from distnet.formats.read_options import TableOptions
from distnet.formats.source import Source, read_options
from distnet.formats.tables import open_table, typed
from distnet.formats.words import categories
from distnet.options import documents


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
    table = open_table(source, read_options(options), header=True)
    texts, known = dict(enumerate(table.whole())), set(() if samples is None else samples)
    first, decimal = table.data_columns[0], table.obey("decimal")
    names = texts.pop(max(texts, key=lambda c: (len(known.intersection(texts[c])), c == first)))
    obs = {table.columns[c]: _typed(own[names != ""], decimal) for c, own in texts.items()}
    dataset = described(obs | {"": names[names != ""]}, table.name).reset_coords()
    account = table.finish("table of samples")
    account.kept = {"samples": dataset.sizes["sample"], "columns": len(dataset)}
    return dataset.assign_attrs(account=account.as_dict())


def described(obs: Mapping[Any, Array], source: str) -> xr.Dataset:
    """The samples that `obs` names under "", in order, with its other columns as coordinates."""
    names = as_index(obs[""][order := in_order(obs[""])])
    if names.has_duplicates:
        repeated = examples(names[names.duplicated()].unique())
        raise InputError(f"{source} has more than one sample called {repeated}. Rename them.")
    taken = {name: f"obs_{name}" for name in ("sample", "gene", "expression")}
    columns = {taken.get(name, name): ("sample", own[order]) for name, own in obs.items() if name}
    return xr.Dataset(coords={"sample": names, **columns})


def _typed(cells: Names, decimal: str | None) -> Array:
    values = typed(categories(cells), decimal)
    return values.astype(np.int64) if match(cells, r"^(0|-?[1-9]\d{0,14})$").all() else values
