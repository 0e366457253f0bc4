"""Single cells with their annotation: AnnData (as h5ad, Zarr or an object), loom and 10x HDF5."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.account import Account, examples, shown
from distnet.formats.expression.arrays import (
    Compressed,
    Values,
    container,
    from_rows,
    in_memory,
    modest,
    unwritten,
    whole,
)
from distnet.formats.expression.naming import no_layer, text
from distnet.formats.files import (
    HDF5_MAGIC,
    first_bytes,
    opened,
    readable,
    require_modest_expansion,
)
from distnet.formats.labels import as_names
from distnet.formats.source import Source, is_anndata_folder, is_folder, is_path
from distnet.store import address
from distnet.store.scratch import scratch_path

_TYPES = {"b": bool, "i": np.int64, "u": np.int64, "f": float}
_LOOM_CELLS = ("CellID", "obs_names", "cell_names", "Barcode")
_LOOM_GENES = ("Gene", "var_names", "gene_names", "Accession")


@dataclass
class Annotated:
    """A matrix with the columns that describe its cells and its genes. "" is that of the names."""

    format: str
    values: Values
    obs: dict[str, Array]
    var: dict[str, Array]
    genes_in_rows: bool = False  # as `values` has them
    no_genes: dict[str, Array] = field(default_factory=dict)  # by the reason
    unwritten: list[str] = field(default_factory=list)  # chunks of Zarr
    genome: str | None = None  # that is asked for


def is_annotated(source: Source) -> bool:
    """Whether a source is HDF5, AnnData's Zarr or, without importing anndata, an AnnData."""
    if is_folder(source):
        return is_anndata_folder(source)
    if is_path(source):
        return first_bytes(os.fspath(source)).startswith(HDF5_MAGIC)
    return hasattr(source, "obs_names") and hasattr(source, "var_names")


def read_annotated(source: Source, layer: str | None) -> tuple[Annotated, Account]:
    """`X` or a layer. Sparse cells of a file are not read yet."""
    if not is_path(source):
        cells = _from_object(source, layer)
        return cells, Account("the AnnData", cells.format)
    name = os.fspath(source)
    url = address.absolute(source) if is_folder(source) else _local_copy(name)
    with container(url, name) as root:
        read = _from_loom if "row_attrs" in root else _from_anndata if "obs" in root else _from_10x
        cells = read(root, url, name, layer)
        if any(
            len({len(column) for column in part.values()}) > 1 for part in (cells.obs, cells.var)
        ):
            raise ValueError("the columns about its cells or genes differ in length")
    return cells, Account(name, cells.format)


def _from_object(data: Any, layer: str | None) -> Annotated:
    layers = {name: data.layers[name] for name in data.layers if name}
    owner = data.raw if layer == "raw" and layer not in layers else data
    values = getattr(owner, "X", None) if layer is None or owner is not data else layers.get(layer)
    if values is None:
        raise no_layer("The AnnData", layer, [*layers, *["raw"] * (data.raw is not None)])
    obs = _frame_columns(data.obs_names, getattr(data, "obs", {}))
    var = _frame_columns(owner.var_names, owner.var)
    return Annotated(f"AnnData, {shown(layer or 'X')}", in_memory(values), obs, var)


def _frame_columns(index: Any, frame: Mapping[Any, pd.Series]) -> dict[str, Array]:
    columns = {"": text(index)}
    for name, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            values = _decoded(column.cat.codes.to_numpy(), column.cat.categories.to_numpy())
        else:
            is_truth = column.dtype == object and pd.api.types.infer_dtype(column) == "boolean"
            dtype = bool if is_truth else _TYPES.get(column.dtype.kind, object)
            values = column.astype(object).where(column.notna(), 0).to_numpy(dtype)
            values = _with_gaps(_plain(values), column.isna().to_numpy())
        columns[str(name)] = values
    return columns


def _from_anndata(root: Any, url: str, name: str, layer: str | None) -> Annotated:
    layers = list(root["layers"].keys()) if "layers" in root else []
    is_raw = layer == "raw" and layer not in layers
    raw = "raw." if "raw.X" in root else "raw/"  # before anndata 0.7
    key = f"{raw}X" if is_raw else f"layers/{layer}" if layer else "X"
    if key not in root:
        raise no_layer(name, layer, layers + ["raw"] * (f"{raw}X" in root))
    obs, var = _frame(root, "obs"), _frame(root, f"{raw}var" if is_raw else "var")
    node, shape = root[key], (len(obs[""]), len(var[""]))
    is_dense = hasattr(node, "shape")
    stated = node.shape if is_dense else node.attrs.get("shape", node.attrs.get("h5sparse_shape"))
    _require_shape(stated, shape)
    format = f"{'h5ad' if hasattr(root, 'filename') else 'AnnData in Zarr'}, {shown(layer or 'X')}"
    if is_dense:
        absent = unwritten(modest(node), is_full=True)
        return Annotated(format, from_rows(node), obs, var, unwritten=absent)
    layout = text([node.attrs.get("encoding-type", node.attrs.get("h5sparse_format"))])[0]
    is_by_gene = {"csr": False, "csc": True}[layout[:3]]
    values = Compressed.of(node, url, name, key, shape[::-1] if is_by_gene else shape)
    return Annotated(format, values, obs, var, is_by_gene)


def _frame(root: Any, key: str) -> dict[str, Array]:
    """The columns of `obs` or `var`, in any of anndata's encodings."""
    frame = root[key]
    if hasattr(frame, "dtype"):  # an array of records, before anndata 0.7
        records = whole(frame)
        index, *others = frame.dtype.names
        columns = {"": text(records[index])}
        for name in others:
            if (categories := f"uns/{name}_categories") in root:
                columns[name] = _decoded(records[name], whole(root[categories]))
            elif records[name].ndim == 1:
                columns[name] = _plain(records[name])
        return columns
    index = text([frame.attrs["_index"]])[0]
    names = text(frame.attrs.get("column-order", sorted(set(frame.keys()) - {index})))
    columns = {name: _column(frame, name) for name in names if _is_column(frame[name])}
    return columns | {"": text(_column(frame, index, True))}


def _is_column(node: Any) -> bool:
    return node.ndim == 1 if hasattr(node, "dtype") else "codes" in node or "mask" in node


def _column(frame: Any, name: str, is_full: bool = False) -> Array:
    node = frame[name]
    if hasattr(node, "dtype"):
        if "categories" in node.attrs:  # anndata 0.7
            return _decoded(whole(node), whole(frame["__categories"][name]))
        return _plain(whole(node, is_full))
    if "categories" in node:
        return _decoded(whole(node["codes"]), _column(node, "categories", True))
    return _with_gaps(_column(node, "values", is_full), whole(node["mask"]))


def _decoded(codes: Array, categories: Array) -> Array:
    """Categories are text, even the numbers of clusters, unless they are True and False."""
    is_truth = categories.dtype == bool
    names = np.append(categories, False) if is_truth else as_names([*text(categories), ""])
    return _with_gaps(names[codes], codes < 0)


def _with_gaps(values: Array, is_missing: Array) -> Array:
    """What is missing is "" among text, and otherwise NaN, beside which True is 1."""
    gap = "" if values.dtype == object else np.nan
    return np.where(is_missing, gap, values) if is_missing.any() else values


def _plain(values: Array) -> Array:
    dtype = _TYPES.get(values.dtype.kind)
    return values.astype(dtype) if dtype else text(values)


def _from_loom(root: Any, url: str, name: str, layer: str | None) -> Annotated:
    key = f"layers/{layer}" if layer else "matrix"
    if layer and key not in root:
        raise no_layer(name, layer, list(root.get("layers", ())))
    var, obs = _attributes(root["row_attrs"]), _attributes(root["col_attrs"])
    for columns, keys, what in ((var, _LOOM_GENES, "genes"), (obs, _LOOM_CELLS, "cells")):
        textual = [key for key, values in columns.items() if values.dtype == object]
        distinct = [key for key in textual if 2 * len(set(columns[key])) > len(columns[key])]
        if not (found := [key for key in keys if key in columns] or distinct):
            raise InputError(f"{name} has no attribute that names its {what}, such as {keys[0]}.")
        columns[""] = text(columns.pop(found[0]))
    _require_shape(root[key].shape, (len(var[""]), len(obs[""])))
    values = from_rows(modest(root[key]), sparse=True)
    return Annotated(f"loom, {shown(layer or 'matrix')}", values, obs, var, genes_in_rows=True)


def _attributes(group: Any) -> dict[str, Array]:
    """Loom also keeps embeddings here, which are no columns."""
    return {
        name: _plain(whole(node))
        for name, node in group.items()
        if getattr(node, "ndim", 0) == 1 and not node.dtype.names
    }


def _from_10x(root: Any, url: str, name: str, layer: str | None) -> Annotated:
    """Cell Ranger 3 writes one group, `matrix`. Before that it wrote one for each genome."""
    groups = [key for key in root if f"{key}/barcodes" in root]
    if not groups:
        raise InputError(f"{name} is HDF5, but neither h5ad, loom nor a 10x matrix.")
    if layer not in groups and len(groups) > 1:
        raise InputError(f"{name} has several genomes. --layer can name {examples(groups)}.")
    group = root[key := str(layer if layer in groups else groups[0])]
    keys = {"": "gene_names", "id": "genes"}
    if "features" in group:
        keys = {"": "features/name", "id": "features/id", "feature_types": "features/feature_type"}
    var = {column: text(whole(group[key])) for column, key in keys.items()}
    obs = {"": text(whole(group["barcodes"]))}
    _require_shape(group["shape"][:], (len(var[""]), len(obs[""])))
    values = Compressed.of(group, url, name, key, (len(obs[""]), len(var[""])))
    return Annotated("10x HDF5", values, obs, var, genome=None if layer in groups else layer)


def _require_shape(stated: Any, shape: tuple[int, int]) -> None:
    if tuple(stated) != shape:
        raise ValueError(f"its matrix is {tuple(map(int, stated))}, but its names are {shape}")


def _local_copy(url: str) -> str:
    """HDF5 is read out of order, which is slow in a compressed or remote file."""
    path = readable(url)
    if address.is_local(path) and address.filesystem(path).cat_file(path, 0, 4) == HDF5_MAGIC:
        return address.absolute(path)
    require_modest_expansion(url)
    with opened(url) as stream, open(copy := scratch_path("cells.h5"), "wb") as file:
        shutil.copyfileobj(stream, file)
    return copy
