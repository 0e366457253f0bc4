"""Any patient's label under each run."""

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed

from distnet.arrays import Array
from distnet.compute.lazy import as_list
from distnet.compute.memory import require_memory
from distnet.compute.steps import persist
from distnet.omics.mutations import MAX_BLOCK_PATIENTS
from distnet.subtypes.netnmf.kernels.labels import NO_LABEL, label
from distnet.subtypes.netnmf.kernels.tall_products import aligned_rows
from distnet.subtypes.netnmf.labelled import by_patient
from distnet.subtypes.netnmf.preparation import kernel_bytes
from distnet.subtypes.netnmf.profiles import normalise, smoothed
from distnet.subtypes.stratify_options import NetnmfOptions

_PIECE_VALUES = 2**20  # a piece of profiles stays in cache while every run labels it


def label_patients(profiles: xr.DataArray, runs: xr.Dataset) -> xr.DataArray:
    """Each patient's largest non-negative loading on each run's basis.

    Parameters
    ----------
    profiles
        An array (patient, gene), made as the runs' own were. Absent genes and NaN are 0.
    runs
        As from `fit_runs`.

    Returns
    -------
    xarray.DataArray
        A lazy array (k, run, patient). A profile with one value throughout, as of a patient with no
        mutation, has the label -1.
    """
    blocks, ks = by_patient(profiles, runs.indexes["gene"]), runs["k"].to_numpy()
    padded = da.asarray(runs["basis"].transpose("k", "run", "factor", "gene").data)
    bases = [dask.delayed(np.ascontiguousarray)(padded[at, :, :k]) for at, k in enumerate(ks)]
    labels = da.blockwise(
        labels_of_block,
        "krp",
        blocks,
        "pg",
        bases=as_list(bases),
        new_axes={"k": len(ks), "r": runs.sizes["run"]},
        concatenate=True,
        meta=np.empty((0, 0, 0), np.int8),
    )
    coords = {"k": ks, "run": runs["run"].variable, "patient": profiles["patient"].variable}
    return xr.DataArray(labels, coords, ("k", "run", "patient"), "run_label")


def label_mutations(
    mutated: da.Array, kernel: Delayed, runs: xr.Dataset, options: NetnmfOptions
) -> da.Array:
    """Smooth, normalise and label sparse blocks over the runs' genes, in one pass that is kept."""
    coords = {"patient": np.arange(len(mutated)), "gene": runs["gene"].variable}
    profiles = xr.DataArray(smoothed(mutated, kernel, options.precision), coords)
    if options.normalisation:
        profiles = normalise(profiles, runs["reference"])
    return persist("labels", label_patients(profiles, runs).data, label="Labelling")[0]


def labels_of_block(profiles: Array, bases: list[Array]) -> Array:
    """Labels (k, run, patient) under the bases (run, factor, gene) of each k."""
    n_genes, pieces = bases[0].shape[2], []
    size = max(_PIECE_VALUES // n_genes, 96)
    for piece in np.split(profiles[:, :n_genes], range(size, len(profiles), size)):
        aligned = aligned_rows(len(piece), n_genes, bases[0].dtype)
        values = aligned[:, :n_genes]
        np.copyto(values, piece, where=~np.isnan(piece))
        labels = np.array([label(aligned, of_one_k) for of_one_k in bases])
        pieces.append(np.where(np.ptp(values, axis=1) == 0, np.int8(NO_LABEL), labels))
    return np.concatenate(pieces, axis=2)


def require_room_for_labelling(n_genes: int, options: NetnmfOptions) -> None:
    """Each worker holds the kernel, and the bases of every run and k."""
    bases = options.runs * sum(options.ks) * n_genes * np.dtype(options.precision).itemsize
    labels = options.runs * len(options.ks) * MAX_BLOCK_PATIENTS
    what = f"the bases of {options.runs:,} runs on a network of {n_genes:,} genes"
    require_memory(kernel_bytes(n_genes, options) + 2 * (bases + labels), what)
