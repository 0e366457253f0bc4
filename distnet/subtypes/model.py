"""How a result keeps its drivers, and what placing new patients needs of it."""

import dataclasses
from typing import Any

import xarray as xr

from distnet.omics.drivers import COLUMNS, REASONS
from distnet.store.variables import variables_of
from distnet.subtypes.selection import require_fitted
from distnet.subtypes.stratify_options import NetnmfOptions, StratifyOptions

# A result's dimension `gene` is the network's, so these lie along `driver`.
_KEPT_AS = {name: f"driver_{name.removeprefix('driver_')}" for name in (*COLUMNS, *REASONS)}


def as_kept(drivers: xr.Dataset) -> xr.Dataset:
    """What `find_drivers` gave, under the names that a result has for it."""
    return drivers[list(_KEPT_AS)].rename(_KEPT_AS | {"gene": "driver"}).drop_attrs(deep=False)


def drivers_of(result: xr.Dataset) -> xr.Dataset:
    """The reverse of `as_kept`."""
    names = {own: name for name, own in _KEPT_AS.items() if own in result}
    return result[list(names)].reset_coords(drop=True).compute().rename(names | {"driver": "gene"})


def model_of(result: xr.Dataset) -> tuple[xr.Dataset, StratifyOptions]:
    """What placing patients needs of a result at its own k, and the options it was made by."""
    k, saved = result.attrs["findings"]["k"], result.attrs["parameters"]
    require_fitted(result, k)
    names = [name for name in result.data_vars if result[name].dims[:1] == ("naming",)]
    model = result[[name for name in variables_of("subtype_model") if name in result] + names]
    if "gene" in result.coords:
        model = model.assign_coords(gene=result["gene"].variable)
    if "basis" not in model:  # only netNMF smooths new patients
        model = model.drop_dims("edge", errors="ignore")
    model = model.sel(k=k, drop=True).isel(factor=slice(k), group=slice(k), missing_dims="ignore")
    model.attrs, model.encoding = {"kind": "subtype_model"}, dict(result.encoding)
    options = NetnmfOptions if "vote" in model else StratifyOptions
    known = {field.name for field in dataclasses.fields(options)} & saved.keys()
    # Release 0.1 had only equal weights, and did not say so.
    given: dict[str, Any] = {"weights": "equal"} | {name: saved[name] for name in known}
    return model, options(**given | {"k": k})
