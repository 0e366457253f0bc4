"""Single cells with their annotation: AnnData (as h5ad, Zarr or an object), loom and 10x HDF5."""

import os
import shutil
from typing import Any

import pandas as pd

from distnet.errors import InputError
from distnet.formats.account import Account, examples, shown
from distnet.formats.expression.arrays import (
    Compressed,
    absent_chunks,
    as_cells,
    container,
    level_type,
)
from distnet.formats.expression.missing import note_unwritten
from distnet.formats.expression.naming import Annotated, as_column, no_layer, text
from distnet.formats.files import (
    HDF5_MAGIC,
    first_bytes,
    opened,
    readable,
    require_modest_expansion,
)
from distnet.formats.layouts import declared, normalised
from distnet.formats.source import Source, is_anndata_folder, is_folder, is_path
from distnet.store import address
from distnet.store.scratch import scratch_path


def is_annotated(source: Source) -> bool:
    """Whether a source is HDF5, AnnData's Zarr or, without importing anndata, an AnnData."""
    if is_folder(source):
        return is_anndata_folder(source)
    if is_path(source):
        return first_bytes(os.fspath(source)).startswith(HDF5_MAGIC)
    return hasattr(source, "obs_names") and hasattr(source, "var_names")


def read_annotated(source: Source, layer: str | None) -> Annotated:
    """`X` or a layer. Sparse cells of a file are not read yet."""
    if not is_path(source):
        return _from_object(source, layer)
    name = os.fspath(source)
    url = address.absolute(source) if is_folder(source) else _local_copy(name)
    with container(url, name) as root:
        read = _from_loom if "row_attrs" in root else _from_anndata if "obs" in root else _from_10x
        return read(root, url, name, layer)


def _from_object(data: Any, layer: str | None) -> Annotated:
    from scipy import sparse

    layers = [name for name in data.layers if name]
    owner = data.raw if layer == "raw" and layer not in layers else data
    values = data.layers.get(layer) if layer and owner is data else getattr(owner, "X", None)
    if values is None:
        raise no_layer("The AnnData", layer, layers + ["raw"] * (data.raw is not None))
    if sparse.issparse(values):
        values = sparse.csr_array(values, dtype=level_type(values.dtype))
    else:
        values = as_cells(values)
    obs, var = (
        {"": text(names)} | {str(name): as_column(column) for name, column in frame.items()}
        for names, frame in [(data.obs_names, data.obs), (owner.var_names, owner.var)]
    )
    return Annotated(Account("the AnnData", f"AnnData, {shown(layer or 'X')}"), values, obs, var)


def _from_anndata(root: Any, url: str, name: str, layer: str | None) -> Annotated:
    layers = list(root["layers"].keys()) if "layers" in root else []
    is_raw = layer == "raw" and layer not in layers
    raw = "raw." if "raw.X" in root else "raw/"  # before anndata 0.7
    key = f"{raw}X" if is_raw else f"layers/{layer}" if layer else "X"
    if key not in root:
        raise no_layer(name, layer, layers + ["raw"] * (f"{raw}X" in root))
    node, obs, var = root[key], _frame(root, "obs"), _frame(root, f"{raw * is_raw}var")
    format = "h5ad" if hasattr(root, "filename") else "AnnData in Zarr"
    account = Account(name, f"{format}, {shown(layer or 'X')}")
    if hasattr(node, "shape"):
        _require_shape(node.shape, obs, var)
        note_unwritten(absent_chunks(node, is_full=True), account)
        return Annotated(account, as_cells(node), obs, var)
    shape = _require_shape(node.attrs.get("shape", node.attrs.get("h5sparse_shape")), obs, var)
    layout = text([node.attrs.get("encoding-type", node.attrs.get("h5sparse_format"))])[0]
    is_by_gene = {"csr": False, "csc": True}[layout[:3]]
    values = Compressed(node, url, name, shape[::-1] if is_by_gene else shape)
    return Annotated(account, values, obs, var, is_by_gene)


def _frame(root: Any, key: str) -> dict[str, Any]:
    """The columns of `obs` or `var`, in any of anndata's encodings."""
    frame, columns = root[key], {}
    if hasattr(frame, "dtype"):  # an array of records, before anndata 0.7
        records, (index, *names) = _values(frame), frame.dtype.names
        for name in names:
            if (categories := f"uns/{name}_categories") in root:
                columns[name] = pd.Categorical.from_codes(records[name], text(root[categories][:]))
            elif records[name].ndim == 1:
                columns[name] = records[name]
        return {name: as_column(own) for name, own in columns.items()} | {"": text(records[index])}
    index = text([frame.attrs["_index"]])[0]
    for name in text(frame.attrs.get("column-order", sorted(set(frame.keys()) - {index}))):
        if "categories" in (node := frame[name]).attrs:  # anndata 0.7
            categories = _values(frame["__categories"][name])
            columns[name] = pd.Categorical.from_codes(_values(node), categories)
        elif node.ndim == 1 if hasattr(node, "dtype") else "codes" in node or "mask" in node:
            columns[name] = _values(node)
    names = text(_values(frame[index], is_full=True))
    return {name: as_column(own) for name, own in columns.items()} | {"": names}


def _values(node: Any, is_full: bool = False) -> Any:
    """An array, or a group that holds categories or a column with gaps."""
    if hasattr(node, "dtype"):
        absent_chunks(node, is_full)
        return (values := node[:]).astype(object if values.dtype.kind in "ST" else values.dtype)
    if "codes" in node:
        return pd.Categorical.from_codes(_values(node["codes"]), _values(node["categories"], True))
    return pd.Series(_values(node["values"], is_full)).mask(_values(node["mask"]))


def _from_loom(root: Any, url: str, name: str, layer: str | None) -> Annotated:
    key, sides = f"layers/{layer}" if layer else "matrix", []
    if layer and key not in root:
        raise no_layer(name, layer, list(root.get("layers", ())))
    for group, listed in declared()["loom_names"].items():
        columns = {  # embeddings are kept here too
            title: as_column(_values(node))
            for title, node in root[group].items()
            if getattr(node, "ndim", 0) == 1 and not node.dtype.names
        }
        found = [own for one in listed for own in columns if normalised(own) == normalised(one)]
        if not found:
            raise InputError(f"{name} has no names in {group}. Call that attribute {listed[0]}.")
        sides.append({"": text(columns.pop(found[0]))} | columns)
    var, obs = sides
    _require_shape(root[key].shape, var, obs)
    absent_chunks(root[key])
    account = Account(name, f"loom, {shown(layer or 'matrix')}")
    return Annotated(account, as_cells(root[key], sparse=True), obs, var, genes_in_rows=True)


def _from_10x(root: Any, url: str, name: str, layer: str | None) -> Annotated:
    """Cell Ranger 3 writes one group, `matrix`. Before that it wrote one for each genome."""
    groups = [key for key in root if f"{key}/barcodes" in root]
    if not groups:
        raise InputError(f"{name} is HDF5, but neither h5ad, loom nor a 10x matrix.")
    if layer not in groups and len(groups) > 1:
        raise InputError(f"{name} has several genomes. --layer can name {examples(groups)}.")
    group, genome = (root[layer], None) if layer in groups else (root[groups[0]], layer)
    keys = {"": "gene_names", "id": "genes"}
    if "features" in group:
        keys = {"": "features/name", "id": "features/id", "feature_types": "features/feature_type"}
    var = {column: text(_values(group[key])) for column, key in keys.items()}
    obs = {"": text(_values(group["barcodes"]))}
    values = Compressed(group, url, name, _require_shape(group["shape"][:], var, obs)[::-1])
    return Annotated(Account(name, "10x HDF5"), values, obs, var, genome=genome)


def _require_shape(stated: Any, *sides: dict[str, Any]) -> tuple[int, ...]:
    shape = tuple(map(int, stated))
    if [{size} for size in shape] != [set(map(len, side.values())) for side in sides]:
        raise ValueError(f"its matrix is {shape}, which its names or annotations do not fit")
    return shape


def _local_copy(url: str) -> str:
    """HDF5 is read out of order, which is slow in a compressed or remote file."""
    path = readable(url)
    if address.is_local(path) and address.filesystem(path).cat_file(path, 0, 4) == HDF5_MAGIC:
        return address.absolute(path)
    require_modest_expansion(url)
    with opened(url) as stream, open(copy := scratch_path("cells.h5"), "wb") as file:
        shutil.copyfileobj(stream, file)
    return copy
