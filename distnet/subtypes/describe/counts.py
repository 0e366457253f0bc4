"""What a description needs of the mutations, gathered in one pass and kept in the result.

That is each gene's counts in each subtype at every k, and a sample of patients with their
alterations in the genes that figures show.
"""

from dataclasses import dataclass
from typing import Self

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from distnet.arrays import Array
from distnet.compute.steps import compute
from distnet.omics import mutations as cohort
from distnet.omics.alterations import Alteration
from distnet.omics.drivers import exposure
from distnet.omics.events import with_events
from distnet.subtypes.describe.changes import protein_changes
from distnet.subtypes.describe.labels import as_labels, labels_of

DIMS = ["counted_group", "counted_gene", "shown_patient", "shown_gene", "change"]
MAX_SHOWN_PATIENTS = 20_000
_BINS_PER_DOUBLING = 4


@dataclass(frozen=True)
class Counts:
    """Patients by (subtype, gene). Only those who were assayed for a gene count for it."""

    genes: pd.Index
    is_driver: Array  # (gene,)
    altered: Array
    assayed: Array
    passengers: Array  # how many would be altered if the gene drove no tumour

    @classmethod
    def of(cls, result: xr.Dataset, k: int | None = None) -> Self | None:
        """Those at `k`, or of the result's own subtypes; None if those were never counted."""
        if "counted_group" not in result.dims:
            return None
        names = "altered", "assayed", "passengers", "patients"
        rows = result["counted_k"].to_numpy() == (reported_k(result) if k is None else k)
        *counts, sizes = (result[f"counted_{name}"].to_numpy()[rows] for name in names)
        if k is None and not np.array_equal(sizes, labels_of(result).value_counts(sort=False)):
            return None
        is_driver = result["counted_driver"].to_numpy()
        return cls(result.indexes["counted_gene"], is_driver, *(c.astype(float) for c in counts))


@dataclass(frozen=True)
class Sample:
    """Up to 20,000 patients, drawn at random, with their alterations in every gene."""

    patients: pd.Index
    genes: pd.Index
    flags: sparse.csr_array
    pattern: Array  # each patient's row of `is_assayed`
    is_assayed: Array  # (pattern, gene)

    def shown_in(self, result: xr.Dataset, genes: Array) -> xr.Dataset:
        """The result with the sample's alterations in the genes at these positions."""
        dims = "shown_patient", "shown_gene"
        return result.assign(
            shown_alteration=(dims, self.flags[:, genes].toarray()),
            shown_assayed=(dims, self.is_assayed[:, genes][self.pattern]),
        ).assign_coords(
            shown_patient=self.patients.to_numpy(object),
            shown_gene=self.genes[genes].to_numpy(object),
        )


def reported_k(result: xr.Dataset) -> int:
    """The k that `subtype` belongs to; 0 for labels that have none."""
    return result.attrs.get("findings", {}).get("k", 0)


def shown_rows(result: xr.Dataset) -> Array:
    """The positions of the sample's patients in the result; -1 for any that were cut from it."""
    return result.indexes["patient"].get_indexer(result.indexes["shown_patient"])


def with_counts(
    result: xr.Dataset, mutations: xr.Dataset, drivers: xr.Dataset
) -> tuple[xr.Dataset, Sample]:
    """The result with the counts for each of its k, and with burden if it had none."""
    mutations = with_events(mutations, compute=True)
    patients, genes = mutations.indexes["patient"], mutations.indexes["gene"]
    place, drivers = result.indexes["patient"].get_indexer(patients), drivers.sel(gene=genes)
    group, ks, sizes = _groups(result)
    group = np.where(place[:, None] >= 0, group[place], -1)
    coverage, flags = cohort.coverage(mutations), cohort.alterations(mutations)
    is_assayed = coverage.assayed()
    rows = np.flatnonzero(place >= 0)
    if len(rows) > MAX_SHOWN_PATIENTS:  # at random, because names may follow hospital or batch
        rows = np.sort(np.random.default_rng(0).choice(rows, MAX_SHOWN_PATIENTS, replace=False))
    altered, exposures, burden, sampled = compute(
        _altered(flags, group, len(ks), coverage.pattern, is_assayed),
        exposure(drivers, mutations).data,
        None if "burden" in result else cohort.burden(mutations).data,
        cohort.select_rows(flags, rows),
        label="Counting alterations by subtype" if flags.npartitions > 1 else None,
    )
    rates = drivers["passenger_rate"].to_numpy()
    assayed, passengers = _expected(group, len(ks), coverage.pattern, is_assayed, exposures, rates)
    dims = "counted_group", "counted_gene"
    result = result.drop_dims(DIMS, errors="ignore").assign(
        counted_k=("counted_group", ks),
        counted_patients=("counted_group", sizes),
        counted_altered=(dims, altered),
        counted_assayed=(dims, assayed.astype(np.int32)),
        counted_passengers=(dims, passengers.astype(np.float32)),
        counted_driver=("counted_gene", drivers["weight"].to_numpy() > 0.5),
    )
    result = result.assign(protein_changes(mutations, drivers, group, len(ks)))
    if burden is not None:
        is_sequenced = coverage.profiled[coverage.pattern] & Alteration.SMALL_VARIANT > 0
        burden = pd.Series(burden, patients).where(is_sequenced).reindex(result.indexes["patient"])
        result = result.assign(burden=("patient", burden.to_numpy()))
    sample = Sample(patients[rows], genes, sampled, coverage.pattern[rows], is_assayed)
    return result.assign_coords(counted_gene=genes.to_numpy(object)), sample


def _groups(result: xr.Dataset) -> tuple[Array, Array, Array]:
    """Each patient's group at each k (-1 for none), and each group's k and size."""
    at_k = {}
    if "subtype_at_k" in result and "k" in result.dims:
        subtypes = result["subtype_at_k"].transpose("k", "patient").to_numpy()
        at_k = dict(zip(result["k"].to_numpy(), map(as_labels, subtypes), strict=True))
    at_k[reported_k(result)] = labels_of(result)
    ks: list[int] = []
    columns, sizes = [], []
    for k, labels in at_k.items():
        codes = labels.cat.codes.to_numpy(np.int16)
        columns.append(np.where(codes >= 0, codes + len(ks), -1))
        ks += [k] * len(labels.cat.categories)
        sizes += list(labels.value_counts(sort=False))
    return np.column_stack(columns), np.array(ks, np.int32), np.array(sizes, np.int64)


def _altered(
    flags: da.Array, group: Array, n_groups: int, pattern: Array, is_assayed: Array
) -> da.Array:
    by_block = da.blockwise(
        _count_block,
        "pgc",
        *(flags, "pc"),
        *(da.from_array(group, (flags.chunks[0], -1)), "pk"),
        *(da.from_array(pattern, (flags.chunks[0],)), "p"),
        is_assayed=dask.delayed(is_assayed),
        n_groups=n_groups,
        new_axes={"g": n_groups},
        adjust_chunks={"p": 1},
        concatenate=True,
        meta=np.empty((0, 0, 0), np.int32),
    )
    return by_block.sum(axis=0, dtype=np.int32)


def _count_block(
    flags: sparse.csr_array, group: Array, pattern: Array, is_assayed: Array, n_groups: int
) -> Array:
    patient, gene = flags.nonzero()
    counts = is_assayed[pattern[patient], gene]
    cells = group[patient[counts]].astype(np.int64) * flags.shape[1] + gene[counts, None]
    totals = np.bincount(cells[cells >= 0], minlength=n_groups * flags.shape[1])
    return totals.reshape(1, n_groups, flags.shape[1]).astype(np.int32)


def _expected(
    group: Array, n_groups: int, pattern: Array, is_assayed: Array, exposures: Array, rates: Array
) -> tuple[Array, Array]:
    """Each group's assayed patients, and Σ 1 - exp(-exposure × rate) over them."""
    exposures = np.nan_to_num(exposures)
    bins = pd.factorize(np.round(_BINS_PER_DOUBLING * np.log2(1 + exposures)))[0]
    typical = np.bincount(bins, exposures) / np.bincount(bins)
    chance = -np.expm1(-np.outer(typical, rates))
    assayed, passengers = np.zeros((2, n_groups, len(rates)))
    patient, column = np.nonzero(group >= 0)
    cells = bins[patient] * n_groups + group[patient, column], pattern[patient]
    shape = len(typical) * n_groups, len(is_assayed)
    sizes, covered = sparse.csr_array((np.ones(len(patient)), cells), shape), is_assayed * 1.0
    for row, own in enumerate(chance):
        n_assayed = sizes[row * n_groups : (row + 1) * n_groups] @ covered
        assayed += n_assayed
        passengers += n_assayed * own
    return assayed, passengers
