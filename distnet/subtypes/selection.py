"""Which of a result's k its `subtype` and its findings speak of."""

import numpy as np
import xarray as xr

from distnet.errors import InputError
from distnet.options import as_text
from distnet.store.candidates import along_k
from distnet.store.variables import variables_of
from distnet.subtypes.findings import SubtypeFindings, counted


def with_subtypes_at(result: xr.Dataset, k: int) -> xr.Dataset:
    """Set `subtype`, `confidence` and the findings to those of this k."""
    chosen = result.drop_vars("subtype", errors="ignore").sel(k=k, drop=True)
    result = result.assign(
        subtype=chosen["subtype_at_k"].compute(), confidence=chosen["confidence_at_k"].compute()
    )
    found = result.attrs["findings"] | counted(result, k)
    found["structured"] = bool(chosen["supported"]) if "supported" in chosen else None
    for name in found.keys() | {*SubtypeFindings.__annotations__}:
        if name in result.data_vars and result[name].dims == ("k",):
            found[name] = float(chosen[name])
    result = result.assign_attrs(findings=found)
    return SubtypeFindings.of(result).added_to(result)


def narrowed(result: xr.Dataset, k: int) -> xr.Dataset:
    """The result at one of its k, without the others."""
    result = with_k_dimension(result)
    require_fitted(result, k)
    result = result.sel(k=[k]).isel(factor=slice(k), group=slice(k), missing_dims="ignore")
    parameters = result.attrs["parameters"] | {"k": [k]}
    return with_subtypes_at(result.assign_attrs(parameters=parameters), k)


def with_k_dimension(result: xr.Dataset) -> xr.Dataset:
    """A result with the dimension `k`, however users have had it or selected from it."""
    result = along_k(result)
    if "k" in result.dims or "k" not in result.coords:
        return result
    specs = variables_of("subtypes")
    names = [name for name in result.data_vars if name in specs and specs[name].dims[:1] == ("k",)]
    expanded = result[names].expand_dims("k")
    return result.drop_vars("k").assign(expanded.data_vars)


def require_fitted(result: xr.Dataset, k: int | None) -> None:
    """Refuse what is no result of `stratify`, or lacks this k."""
    name = result.encoding.get("source", "The model")
    if result.attrs.get("kind") != "subtypes":
        raise InputError(f"{name} is not a result of stratify. Give that command's output folder.")
    fitted = np.atleast_1d(along_k(result)["k"]).tolist()
    if k is not None and k not in fitted:
        raise InputError(f"{name} was fitted with k = {as_text(fitted)}, not {k}.")
