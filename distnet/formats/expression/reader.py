"""Expression, from any of its formats to one Dataset."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from distnet.errors import InputError
from distnet.formats import datasets
from distnet.formats.account import Account, examples
from distnet.formats.expression.annotated import is_annotated, read_annotated
from distnet.formats.expression.arrays import arranged, in_order
from distnet.formats.expression.delimited import read_delimited
from distnet.formats.expression.market import market_file, read_market
from distnet.formats.expression.missing import checked, completed
from distnet.formats.expression.naming import Annotated, gene_names
from distnet.formats.expression.samples import described
from distnet.formats.labels import as_index, as_names, file_labels
from distnet.formats.read_options import ExpressionReadOptions, ReadOptions
from distnet.formats.source import Source, is_own_store, is_path, read_options, stored
from distnet.options import documents

FEWEST_GENES_FOR_A_SCALE = 100


@documents(ExpressionReadOptions)
def read_expression(
    source: Source, *, regulators: Iterable[str] | None = None, **options: Any
) -> xr.Dataset:
    """Read a matrix of expression.

    Repeated genes are averaged, constant ones stay, and sparse cells stay sparse behind a lazy
    array.

    Parameters
    ----------
    source
        A table either way round, a counting tool's output, GCT, a GEO series matrix, AnnData (an
        object, h5ad or Zarr), loom, a 10x folder or HDF5 file, a list of any of those with
        different samples, or a store.
    regulators
        Known genes. They show which side has the genes, and which of their names to use.

    Returns
    -------
    xarray.Dataset
        `expression` (sample, gene), with any columns of `obs` as coordinates (sample).
    """
    reading = read_options(options)
    if (dataset := stored(source, "expression")) is not None:
        dataset = dataset.set_coords([name for name in dataset if name != "expression"])
        missing = reading.obey("missing", source)
        dataset = dataset if is_own_store(source) else checked(dataset, missing)
        return datasets.translated(dataset, reading)
    known = set(() if regulators is None else regulators)
    sources = source if isinstance(source, list | tuple) else [source]
    files = file_labels([os.fspath(item) if is_path(item) else "sample" for item in sources])
    parts, accounts = [], []
    for item, file in zip(sources, files, strict=True):
        matrix = _read(item, file, known, reading)
        parts.append(_as_dataset(matrix, known, reading.obey("missing", item)))
        accounts.append(matrix.account)
    account = Account.of_several(accounts)
    dataset = parts[0] if len(parts) == 1 else _joined(parts, [a.source for a in accounts], account)
    account.kept = {"samples": dataset.sizes["sample"], "genes": dataset.sizes["gene"]}
    return datasets.finished(dataset, "expression", account, reading)


def _read(source: Source, file: str, known: set[str], options: ReadOptions) -> Annotated:
    if url := market_file(source):
        return read_market(url, options)
    if not is_annotated(source):
        return read_delimited(source, file, known, options)
    matrix = read_annotated(source, options.obey("layer", source))
    is_anndata = matrix.account.format.startswith(("h5ad", "AnnData"))
    if is_anndata and options.obey("genes_in", source) == "rows":
        matrix.obs, matrix.var = matrix.var, matrix.obs
        matrix.genes_in_rows = not matrix.genes_in_rows
    return matrix


def _as_dataset(matrix: Annotated, known: set[str], missing: str) -> xr.Dataset:
    account, genes = matrix.account, gene_names(matrix, known)
    datasets.require_few_genes(len(genes), account.source)
    dataset = described(matrix.obs, account.source)
    if not any(genes) or not dataset.sizes["sample"]:
        raise datasets.nothing_kept(account, "named gene and sample")
    levels, is_finite = arranged(matrix.values, matrix.obs[""], genes, matrix.genes_in_rows)
    dataset = dataset.assign_coords(gene=as_index(genes[in_order(genes)]))
    dataset["expression"] = ("sample", "gene"), levels
    dataset = dataset if is_finite else completed(dataset, missing, account)
    if (names := dataset.indexes["gene"]).has_duplicates:
        repeated = names[names.duplicated()].unique()
        account.note(f"{len(repeated):,} repeated genes were averaged: {examples(repeated, 3)}.")
        dataset = datasets.with_merged_genes(dataset, dataset["gene"].values)
    return dataset


def _joined(parts: list[xr.Dataset], sources: list[str], account: Account) -> xr.Dataset:
    """The samples of all parts, with the genes and the columns of `obs` that all of them have."""
    from distnet.store.sparse import is_sparse  # Dask is slow to import

    _require_one_scale(parts, sources)
    each = [set(part["gene"].values) for part in parts]
    genes = as_names(sorted(set.intersection(*each)))
    account.leave_out("genes that some file lacks", len(set.union(*each)) - len(genes))
    if not len(genes):
        raise datasets.nothing_kept(account, "gene that is in every file")
    columns = [{(name, a.dtype == object) for name, a in part.coords.items()} for part in parts]
    shared = {name for name, _ in set.intersection(*columns)} - {"gene"}
    obs = {n: np.concatenate([part[n] for part in parts]) for n in parts[0].coords if n in shared}
    samples, matrices = obs.pop("sample"), [p["expression"].sel(gene=genes).data for p in parts]
    if any(map(is_sparse, matrices)):
        files = np.repeat(as_names(file_labels(sources)), [part.sizes["sample"] for part in parts])
        obs.setdefault("file", files)
        if as_index(samples).has_duplicates:  # each run draws on the same barcodes
            account.note("Cells share their names, so each has gained that of its file.")
            samples = files + ":" + samples
    dataset = described(obs | {"": samples}, account.source).assign_coords(gene=as_index(genes))
    levels = np.concatenate(matrices)[in_order(samples)]
    return dataset.assign(expression=(("sample", "gene"), levels))


def _require_one_scale(parts: list[xr.Dataset], sources: list[str]) -> None:
    """Otherwise every gene would tell the files apart, and so seem to regulate every other."""
    from distnet.omics.scale import survey  # Dask is slow to import

    found = {
        survey(part["expression"]).scale: source
        for part, source in zip(parts, sources, strict=True)
        if part.sizes["gene"] >= FEWEST_GENES_FOR_A_SCALE
    }
    if (logged := found.pop("logged", None)) and found:
        scale, other = found.popitem()
        what = "raw counts" if scale == "counts" else "values that are not logged"
        raise InputError(
            f"{other} holds {what}, but {logged} holds logged or scaled values. "
            "Put them on one scale."
        )
