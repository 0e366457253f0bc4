"""Labelling patients under a model whose runs are tables of values and centres.

An alteration of the gene f, in a tumour with the relative burden b, is worth

    value_f · θ_f / (θ_f + (1 − θ_f)(1 − exp(−b · noise_f)))

and a gene that was not assayed is worth `feature_unknown`. The mixed genes are multiplied by the
matrix `mixing`, and cut to a length. Beyond a limit of burden only the last column counts.
"""

import dask.array as da
import numpy as np
import xarray as xr
from scipy import sparse

from distnet.arrays import Array, Arrays
from distnet.compute.steps import persist, share
from distnet.omics.mutations import SMALL_VARIANT, Coverage, alterations, lazy_coverage
from distnet.store.specs.subtypes import CENTRE_TABLES

_NO_LABEL = -1


def nearest_centres(mutations: xr.Dataset, model: xr.Dataset, burden: Array) -> da.Array:
    """Labels (k, run, patient), for the model's one k. `burden` is relative."""
    genes, names = model.indexes["feature"], [table.name for table in CENTRE_TABLES]
    tables = {name: model[name].to_numpy() for name in (*names, "centre", "hypermutated_from")}
    tables |= {"burden": burden, "feature": genes.get_indexer(mutations.indexes["gene"])}
    labels = da.blockwise(
        _nearest,
        "krp",
        *(flags := alterations(mutations), "pg"),
        *(da.arange(len(flags), chunks=flags.chunks[:1]), "p"),
        model=share(**tables),
        coverage=lazy_coverage(mutations, genes),
        new_axes={"k": 1, "r": model.sizes["run"]},
        concatenate=True,
        meta=np.empty((0, 0, 0), np.int8),
    )
    return persist("labels", labels, label="Labelling")[0]


def _nearest(flags: sparse.csr_array, rows: Array, model: Arrays, coverage: Coverage) -> Array:
    pattern, centres = coverage.pattern[rows], model["centre"].astype(np.float64)
    values = _values(flags, model["burden"][rows], coverage.assayed()[pattern], model)
    scores = np.matmul(values, centres.swapaxes(1, 2)) - (centres**2).sum(axis=2)[:, None] / 2
    # Rounding in float32 makes equal centres tie, wherever the patient lies in its block.
    labels = scores.astype(np.float32).argmax(axis=2)
    # On a panel it is common to find nothing, but an empty exome has no place.
    is_blank = (np.diff(flags.indptr) == 0) & (coverage.is_exome | (coverage.profiled == 0))[
        pattern
    ]
    return np.where(is_blank, _NO_LABEL, labels).astype(np.int8)[None]


def _values(flags: sparse.csr_array, burden: Array, is_assayed: Array, model: Arrays) -> Array:
    cells = flags.tocoo()
    gene = model["feature"][cells.col]
    patient, kinds, gene = (each[gene >= 0] for each in (cells.row, cells.data, gene))
    theta, is_mixed = model["feature_prior"][gene], model["feature_mixed"]
    by_chance = -np.expm1(-burden[patient] * model["feature_noise"][gene]) * (
        kinds & SMALL_VARIANT > 0
    )
    values = (model["feature_unknown"] * ~is_assayed).astype(np.float32)
    values[patient, gene] = model["feature_value"][gene] * theta / (theta + (1 - theta) * by_chance)
    mixed = sparse.csr_array(values[:, is_mixed]) @ model["mixing"][np.ix_(is_mixed, is_mixed)]
    excess = np.linalg.norm(mixed, axis=1, keepdims=True) / model["mixed_length"]
    values[:, is_mixed] = mixed / np.maximum(excess, 1)
    beyond = burden[:, None] / model["hypermutated_from"]
    last = (model["burden_step"] + np.log(np.maximum(beyond, 1))) * (beyond >= 1)
    return np.hstack([values * (beyond < 1), last]).astype(np.float32)
