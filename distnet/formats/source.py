"""What a reader can be given, and the Datasets and stores that need no parsing."""

import copy
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.datasets import holds_only
from distnet.formats.files import forget_downloads, is_web
from distnet.formats.labels import as_index, as_names
from distnet.formats.read_options import ReadOptions
from distnet.formats.tables import as_text
from distnet.omics.network import pair_positions
from distnet.options import resolve
from distnet.store import address
from distnet.store.variables import ANY_NAME, validated, variables_of

# A path or URL, a DataFrame, a Dataset, or whatever else the reader's docstring names.
Source = Any


def read_options(given: Mapping[str, Any]) -> ReadOptions:
    return resolve(given, ReadOptions)[0]


def is_path(source: Source) -> bool:
    return isinstance(source, str | PathLike)


def is_folder(source: Source) -> bool:
    if not is_path(source):
        return False
    url = address.absolute(source)
    return url.endswith(".zarr") if is_web(url) else address.filesystem(url).isdir(url)


def is_anndata_folder(source: Source) -> bool:
    """Whether this is a Zarr store that AnnData wrote."""
    if not is_folder(source) or is_web(url := address.absolute(source)):
        return False
    return {"obs", "var"} <= address.names_in(url)


def as_dataset(source: Source) -> xr.Dataset | None:
    """The Dataset that a source is or stores, if any."""
    if isinstance(source, xr.Dataset):
        return source
    if not is_folder(source) or is_anndata_folder(source):
        return None
    from distnet.store.reading import find_store, open_store  # Zarr and Dask are slow to import

    is_named_store = address.absolute(source).endswith(".zarr")
    return open_store(source) if is_named_store or find_store(source) else None


def is_own_store(source: Source) -> bool:
    """Whether a source is the address of a store that distnet wrote, and so has checked."""
    from distnet.store.layout import is_store

    return is_path(source) and is_store(address.absolute(source))


def stored(
    source: Source, kind: str, tidied: Callable[[xr.Dataset], xr.Dataset] | None = None
) -> xr.Dataset | None:
    """The Dataset of this kind that a source is or stores; None if it has yet to be parsed.

    One that distnet did not store is `tidied` and then checked.
    """
    forget_downloads()
    if isinstance(source, xr.DataArray):
        source = source.to_dataset(name=next(iter(variables_of(kind))))
    dataset = as_dataset(source)
    if dataset is None:
        return None
    name = dataset.encoding.get("source", "the Dataset")
    if (found := dataset.attrs.get("kind", kind)) != kind:
        raise InputError(f"{name} holds {found}, where {kind.replace('_', ' ')} should be.")
    if not is_own_store(source):
        dataset = _checked(dataset, kind, tidied)
    return dataset.assign_attrs(kind=kind, account=_account(dataset, name).as_dict())


def _account(dataset: xr.Dataset, name: str) -> Account:
    """That of the reader that made the Dataset, unless the user has selected from it since."""
    sizes = {f"{dim}s".replace("_", " "): size for dim, size in dataset.sizes.items()}
    account = Account(**copy.deepcopy(dataset.attrs.get("account", {"source": name})))
    if not account.kept or any(account.kept.get(what, n) != n for what, n in sizes.items()):
        return Account(name, "Dataset", sizes)
    if name.endswith(".zarr"):
        account.note(f"Imported from {account.source}.")
        account.source, account.format = name, "store"
    return account


def _checked(
    dataset: xr.Dataset, kind: str, tidied: Callable[[xr.Dataset], xr.Dataset] | None
) -> xr.Dataset:
    """A Dataset that the user may have built or changed, as the readers would return it."""
    dataset = _with_known_variables(dataset, kind)
    dataset = tidied(dataset) if tidied else dataset
    for spec in variables_of(kind).values():
        if spec.name in dataset.data_vars and set(dataset[spec.name].dims) == set(spec.dims):
            array = dataset[spec.name].transpose(*spec.dims)
            dataset = dataset.assign({spec.name: _as_specified(array, spec.dtype, dataset)})
    dataset = validated(dataset, kind)
    for dim in map(str, dataset.sizes.keys() - {"edge", "pair", "negative"}):
        if dim not in dataset.coords:
            raise InputError(f"A Dataset of {kind} needs the names of its {dim}s as a coordinate.")
        names = as_index(as_names(map(as_text, dataset[dim].values.tolist())))
        if names.has_duplicates:
            repeated = examples(names[names.duplicated()])
            raise InputError(f"The Dataset of {kind} repeats the {dim} {repeated}.")
        dataset = dataset.assign_coords({dim: names})
        if kind not in ("network", "edges") and not names.is_monotonic_increasing:
            dataset = dataset.isel({dim: names.argsort()})
    if kind == "edges":
        regulator, target = pair_positions(dataset)
        if not (is_kept := (regulator >= 0) & (target >= 0)).all():
            dataset = dataset.isel(pair=is_kept)
    return dataset


def _with_known_variables(dataset: xr.Dataset, kind: str) -> xr.Dataset:
    """A lone matrix may have any name, and coordinates that merely describe it are set aside."""
    specs = variables_of(kind)
    main = next(iter(specs.values()))
    matrices = [name for name, a in dataset.data_vars.items() if set(a.dims) == set(main.dims)]
    if len(main.dims) == 2 and len(matrices) == 1 and matrices[0] not in specs:
        dataset = dataset.rename_vars({matrices[0]: main.name})
    free_dims = specs[ANY_NAME].dims if ANY_NAME in specs else None
    extras = [name for name in dataset.coords if name not in dataset.dims]
    unknown = [name for name in extras if name not in specs and dataset[name].dims != free_dims]
    return dataset.drop_vars(unknown).reset_coords()


def _as_specified(array: xr.DataArray, dtype: str, dataset: xr.Dataset) -> xr.DataArray:
    if array.name in ("mutated", "member") and (array.dtype != np.uint8 or not array.chunks):
        if array.dtype.kind not in "biuf" or not holds_only(_is_mark, array.data, dataset):
            raise InputError(f"In a Dataset, {array.name} must hold only 0 and 1.")
        return array.astype(np.uint8, copy=False)
    if dtype == "O" and array.dtype.kind in "UT":  # as Zarr holds text
        return array.astype(object)
    return array.astype(float) if dtype == "f" and array.dtype.kind in "biu" else array


def _is_mark(values: Array) -> Array:
    return (values == 0) | (values == 1)
