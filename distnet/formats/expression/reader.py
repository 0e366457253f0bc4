"""Expression, from any of its formats to one Dataset."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from distnet.errors import InputError
from distnet.formats.account import Account, examples
from distnet.formats.datasets import (
    finished,
    labelled,
    nothing_kept,
    require_few_genes,
    translated,
    with_merged_genes,
)
from distnet.formats.expression.annotated import Annotated, is_annotated, read_annotated
from distnet.formats.expression.delimited import read_delimited
from distnet.formats.expression.joining import joined
from distnet.formats.expression.market import market_file, read_market
from distnet.formats.expression.missing import completed, is_finite
from distnet.formats.expression.naming import gene_names
from distnet.formats.expression.samples import obs_name, require_distinct
from distnet.formats.labels import Names, file_labels, sorted_distinct
from distnet.formats.read_options import ExpressionReadOptions, ReadOptions
from distnet.formats.source import Source, is_own_store, is_path, read_options, stored
from distnet.options import documents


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
        return translated(dataset if is_own_store(source) else _checked(dataset, missing), reading)
    known = set(() if regulators is None else regulators)
    sources = source if isinstance(source, list | tuple) else [source]
    files = file_labels([os.fspath(item) if is_path(item) else "sample" for item in sources])
    parts = [_read_one(*each, known, reading) for each in zip(sources, files, strict=True)]
    account = Account.of_several([account for _, account in parts])
    datasets, names = [dataset for dataset, _ in parts], [own.source for _, own in parts]
    dataset = datasets[0] if len(parts) == 1 else joined(datasets, names, account)
    account.kept = {"samples": dataset.sizes["sample"], "genes": dataset.sizes["gene"]}
    return finished(dataset, "expression", account, reading)


def _checked(dataset: xr.Dataset, missing: str) -> xr.Dataset:
    """A Dataset of the user's making. What is derived lazily is computed once, here."""
    from distnet.compute.scheduler import read_here  # Dask is slow to import
    from distnet.compute.steps import persist
    from distnet.store.origins import is_plain_read
    from distnet.store.sparse import is_view

    levels, absent = dataset["expression"], dataset.encoding.get("unwritten", [])
    if levels.chunks and not is_plain_read(levels.data) and not is_view(levels.data):
        with read_here(dataset):
            (held,) = persist("expression", levels.data)
        dataset = dataset.assign(expression=levels.copy(data=held))
    account, is_complete = Account(**dataset.attrs["account"]), is_finite(dataset)
    if absent and not is_complete and missing == "auto":
        raise InputError(
            f"{account.source} lacks the chunk {absent[0]}, so it is damaged. If none of those "
            "values was measured, add --missing mean or --missing drop."
        )
    _note_unwritten(absent, account)
    dataset = dataset if is_complete else completed(dataset, missing, account)
    return dataset.assign_attrs(account=account.as_dict())


def _note_unwritten(chunks: list[str], account: Account) -> None:
    if chunks:
        account.note(
            f"{len(chunks):,} chunks of the matrix are absent ({examples(chunks, 3)}) and read as "
            "empty. Zarr leaves out chunks of zeros; if these were not, the store is damaged."
        )


def _read_one(
    source: Source, file: str, known: set[str], options: ReadOptions
) -> tuple[xr.Dataset, Account]:
    if url := market_file(source):
        matrix, account = read_market(url, options.obey("layer", url), options)
    elif is_annotated(source):
        matrix, account = read_annotated(source, options.obey("layer", source))
    else:
        matrix, account = read_delimited(source, file, known, options)
    if matrix.format.startswith(("h5ad", "AnnData")) and options.obey("genes_in", source) == "rows":
        matrix.obs, matrix.var = matrix.var, matrix.obs
        matrix.genes_in_rows = not matrix.genes_in_rows
    if url or is_annotated(source):
        account.leave_out("samples without a name", (matrix.obs[""] == "").sum())
    _note_unwritten(matrix.unwritten, account)
    genes = gene_names(matrix.var, matrix.no_genes, known, matrix.genome, account)
    return _assembled(matrix, genes, account, options.obey("missing", source)), account


def _assembled(matrix: Annotated, genes: Names, account: Account, missing: str) -> xr.Dataset:
    require_few_genes(len(genes), account.source)
    samples = matrix.obs.pop("")
    sample_names, sample_at = sorted_distinct(samples)
    require_distinct(samples[samples != ""], account.source)
    # Repeats of a gene get columns of their own, which are merged afterwards.
    order = np.argsort(genes, kind="stable")
    order = order[genes[order] != ""]
    gene_at = np.full(len(genes), -1)
    gene_at[order] = np.arange(len(order))
    if not len(order) or not len(sample_names):
        raise nothing_kept(account, "named gene and sample")
    is_complete = matrix.values.is_finite()
    levels = matrix.values.assemble(sample_at, gene_at, matrix.genes_in_rows)
    rows = np.argsort(sample_at)[len(samples) - len(sample_names) :]
    variables = {"expression": (("sample", "gene"), levels)}
    dataset = labelled(variables, sample=sample_names, gene=genes[order]).assign_coords(
        {obs_name(name): ("sample", values[rows]) for name, values in matrix.obs.items()}
    )
    if not is_complete:
        dataset = completed(dataset, missing, account)
    names = dataset.indexes["gene"]
    if names.has_duplicates:
        repeated = names[names.duplicated()].unique()
        account.note(f"{len(repeated):,} repeated genes were averaged: {examples(repeated, 3)}.")
        dataset = with_merged_genes(dataset, dataset["gene"].values)
    return dataset
