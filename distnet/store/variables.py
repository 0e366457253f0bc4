"""Variable specifications, which drive validation and the descriptions in stores."""

import functools
import importlib
import pkgutil
from dataclasses import dataclass

import xarray as xr

from distnet.errors import InputError
from distnet.store import specs
from distnet.store.candidates import CANDIDATE

ANY_NAME = "*"
_DTYPE_KINDS = {"i": "iu", "f": "f", "b": "b", "O": "OUT"}
_DTYPE_NAMES = {"i": "whole numbers", "f": "real numbers", "b": "booleans", "O": "text"}


@dataclass(frozen=True)
class Variable:
    """One array of a store. `ANY_NAME` as the name admits the user's own columns."""

    name: str
    dims: tuple[str, ...]
    dtype: str  # one or more of the letters i, f, b and O
    description: str
    required: bool = True
    per: str | None = None  # a dimension that may come first


@functools.cache
def variables_of(kind: str) -> dict[str, Variable]:
    """The variables of one kind of store, by name."""
    return {
        variable.name: variable
        for module in pkgutil.iter_modules(specs.__path__, f"{specs.__name__}.")
        for variable in importlib.import_module(module.name).KINDS.get(kind, ())
    }


def validated(dataset: xr.Dataset, kind: str) -> xr.Dataset:
    """Check a Dataset against its kind, and return it with each variable described."""
    expected = variables_of(kind)
    if not expected:
        raise InputError(f"distnet has no kind of store called {kind!r}.")
    for variable in expected.values():
        if variable.required and variable.name not in dataset.variables:
            dims = ", ".join(variable.dims)
            raise InputError(f"A Dataset of {kind} needs the variable {variable.name} ({dims}).")
    described = dataset.copy().assign_attrs(kind=kind)
    for name, array in described.variables.items():
        if name in described.dims and name not in expected:
            continue
        spec = expected.get(str(name), expected.get(ANY_NAME))
        if spec is None:
            raise InputError(f"A Dataset of {kind} has no variable called {name}.")
        _check(str(name), array, spec)
        array.attrs["description"] = spec.description
    return described


def _check(name: str, array: xr.Variable, spec: Variable) -> None:
    dims = tuple("k" if dim == CANDIDATE else dim for dim in array.dims)
    if dims not in (spec.dims, (spec.per, *spec.dims)):
        raise InputError(f"{name} must have the dimensions {spec.dims}, not {array.dims}.")
    if not any(array.dtype.kind in _DTYPE_KINDS[letter] for letter in spec.dtype):
        wanted = " or ".join(_DTYPE_NAMES[letter] for letter in spec.dtype)
        raise InputError(f"{name} must hold {wanted}, not {array.dtype}.")
