"""Importing users' files into stores, and describing any file, store or result."""

from collections.abc import Iterator, Sequence
from typing import Any

import xarray as xr

import distnet
from distnet.compute.progress import note, quietly, stage
from distnet.compute.run_options import PlaceOptions, RunOptions
from distnet.errors import InputError
from distnet.formats.account import describe, examples, shown
from distnet.formats.cohort.study import clinical_source
from distnet.formats.gene_table import read_gene_table
from distnet.formats.genome.annotation import read_start_sites
from distnet.formats.genome.peaks import read_manifest, read_peaks
from distnet.formats.kinds import guess_kind
from distnet.formats.obeying import require_obeyed
from distnet.formats.read_options import KINDS, ReadOptions
from distnet.formats.source import Source, as_dataset, is_path, read_options
from distnet.options import as_text, documents, resolve
from distnet.store.address import Address, absolute

IMPORTED_KINDS = ("mutations", "expression", "network")


@documents(ReadOptions, PlaceOptions)
def import_files(
    kind: str,
    sources: Source | Sequence[Source],
    output: Address,
    *,
    overwrite: bool = False,
    quiet: bool = False,
    **options: Any,
) -> xr.Dataset:
    """Read files once into a Zarr store that any analysis takes.

    Files of mutations, and the pieces of a large plain one, are read as tasks. A large matrix
    passes through the folder that TMPDIR names.

    Parameters
    ----------
    kind
        "mutations", "expression" or "network".
    sources
        Anything that the kind's reader takes. Several files become one input.
    output
        The store to write.
    overwrite, quiet
        Whether to replace a store that is there, and whether to show no notes.

    Returns
    -------
    xarray.Dataset
        The store, opened lazily.
    """
    # Zarr and Dask are slow to import, and `info` on a file needs neither.
    from distnet.compute.clusters.connect import connect, requested_cluster
    from distnet.compute.lock import locked
    from distnet.compute.threads import one_thread_per_task
    from distnet.scheduler import on_threads
    from distnet.store.reading import open_store
    from distnet.store.scratch import unwinding_on_signals
    from distnet.store.writing import check_destination, write_store

    if kind not in IMPORTED_KINDS:
        raise InputError(f"kind must be one of {', '.join(IMPORTED_KINDS)}, not {kind!r}.")
    reading, place = resolve(options, ReadOptions, PlaceOptions)
    running = RunOptions(**vars(place), quiet=quiet)
    requested_cluster(running)
    check_destination(output, kind, overwrite)
    listed: list[Source] = list(sources) if isinstance(sources, list | tuple) else [sources]
    if absolute(output) in [absolute(source) for source in listed if is_path(source)]:
        raise InputError(f"{output} is also the input. Choose another name for the new store.")
    with quietly(quiet), unwinding_on_signals():
        with connect(running), one_thread_per_task(place.threads), stage(f"Reading {kind}", None):
            dataset = _read(kind, listed[0] if len(listed) == 1 else listed, vars(reading))
        note("\n".join(describe(dataset.attrs["account"])))
        require_obeyed()
        # A cluster's workers may not see this machine's temporary files.
        with stage("Writing the store", None), on_threads(), one_thread_per_task(place.threads):
            write_store(dataset, output, overwrite, lock=locked)
        note(f"Wrote {output}")
    return open_store(output)


@documents(ReadOptions)
def info(path: Address, kind: str | None = None, **options: Any) -> str:
    """Describe a store or a result, or how a file is understood, without running anything.

    Parameters
    ----------
    path
        A file, a folder, a store or a result.
    kind
        What a file holds, such as "network"; by default its content suggests that.

    Returns
    -------
    str
        What `distnet info` prints.
    """
    reading = read_options(options)
    if (dataset := as_dataset(path)) is not None:
        held = dataset.attrs.get("kind")
        heading = f"a distnet store of {held}" if held else "a Zarr store"
        return "\n".join([f"{path}: {heading}", *_contents(dataset)])
    if kind is not None and (kind := kind.replace("-", "_")) not in KINDS:
        raise InputError(f"The kind must be one of {', '.join(KINDS)}, not {kind!r}.")
    url = absolute(path)
    found = kind or guess_kind(url, reading)
    heading = f"{path}: read as {found}" + " (--as names another kind)" * (kind is None)
    try:
        return "\n".join([heading, *_understood(found, url, options)])
    except InputError as error:
        raise InputError(f"{error}\n{heading}" if kind is None else str(error)) from None


def _read(kind: str, source: Source, options: dict[str, Any]) -> xr.Dataset:
    return getattr(distnet, f"read_{kind}")(source, **options)


def _understood(kind: str, url: str, options: dict[str, Any]) -> Iterator[str]:
    if kind in ("manifest", "peaks", "annotation", "gene_table"):
        yield _summary(kind, url, read_options(options))
        return
    dataset = _read(kind, url, options)
    yield from describe(dataset.attrs["account"])
    yield from _labels(dataset)
    if clinical := clinical_source(url):
        account = _read("clinical", clinical, options).attrs["account"]
        yield "Clinical: " + "\n".join(describe(account))


def _summary(kind: str, url: str, options: ReadOptions) -> str:
    """Of an input that is not read into a Dataset."""
    if kind == "manifest":
        regulators = read_manifest(url, options)["regulator"]
        return f"{len(regulators):,} peak files of the regulators {examples(regulators.unique())}"
    if kind == "peaks":
        peaks = read_peaks(url, options)
        bases, n_chromosomes = (peaks["end"] - peaks["start"]).sum(), peaks["chromosome"].nunique()
        return f"{len(peaks):,} peaks of {bases:,} bases, on {n_chromosomes} chromosomes"
    if kind == "annotation":
        genes = read_start_sites(url, options)["gene"]
        return (
            f"{len(genes):,} start sites of {genes.nunique():,} genes: {examples(genes.unique())}"
        )
    table = read_gene_table(url)
    others = table.meanings.keys() - table.approved
    n_ambiguous = sum(len(table.meanings[name]) > 1 for name in others)
    return (
        f"{len(table.approved):,} approved symbols and {len(others):,} other names, "
        f"{n_ambiguous:,} of them ambiguous"
    )


def _labels(dataset: xr.Dataset) -> Iterator[str]:
    for name, labels in dataset.indexes.items():
        yield f"{name} ({len(labels):,}): {examples(labels)}"


def _contents(dataset: xr.Dataset) -> Iterator[str]:
    attributes = dataset.attrs
    yield from attributes.get("notes", ())
    accounts = attributes.get("inputs", {"source": attributes.get("account", {})})
    for name, account in accounts.items():
        if "kept" in account:
            yield f"{name.capitalize()}: {account['source']}"
            yield from (f"  {line}" for line in describe(account))
    if parameters := attributes.get("parameters"):
        yield "Parameters: " + ", ".join(f"{k}={as_text(v)}" for k, v in parameters.items())
    yield "Labels:"
    yield from (f"  {line}" for line in _labels(dataset))
    yield "Variables:"
    for name, array in dataset.data_vars.items():
        shape = ", ".join(f"{dim}: {size:,}" for dim, size in array.sizes.items())
        dtype = "text" if array.dtype == object else array.dtype
        yield f"  {shown(name)} ({shape}) {dtype}. {array.attrs.get('description', '')}"
