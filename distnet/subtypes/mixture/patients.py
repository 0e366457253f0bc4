"""Patients' features as the mixture reads them: sparse hits, and what was assayed in whom."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from scipy import sparse

from distnet.arrays import Array
from distnet.compute.lazy import delayed_blocks
from distnet.errors import InputError
from distnet.omics.coverage import distinct_rows
from distnet.store.sparse import regrouped, sparse_blocks, without_gaps
from distnet.subtypes.mixture.kernels.parameters import Observed

BLOCK_PATIENTS = 32_768
BURDEN_STEP, MOST_STEPS = 0.5, 8  # to either side of the usual burden
Block = Mapping[str, Any]  # the arrays of `Patients`, as tasks save them
_COLUMNS = ("exposure", "log_burden", "burden_certainty")


@dataclass(frozen=True)
class Patients:
    """Some patients. Those who were assayed alike share a pattern."""

    hits: sparse.csr_array  # (patient, feature) x
    assayed: Array  # (pattern, feature) s
    pattern: Array
    exposure: Array  # e
    log_burden: Array  # y
    burden_certainty: Array  # ρ
    passenger_rate: Array  # (feature,) r

    @classmethod
    def to_fit(cls, block: Block, passenger_rate: Array) -> Self:
        """A hit counts only where its absence would have been known, or centres would differ."""
        hits, assayed, pattern = (block[name] for name in ("hits", "assayed", "pattern"))
        hits = hits.copy()
        most = assayed[pattern.repeat(np.diff(hits.indptr)), hits.indices]
        hits.data = np.minimum(hits.data, most).astype(hits.dtype)
        columns = {name: block[name] for name in _COLUMNS}
        return cls(hits, assayed, pattern, **columns, passenger_rate=passenger_rate)

    @classmethod
    def to_place(cls, block: Block, passenger_rate: Array) -> Self:
        """Every hit counts: a mutation tells, even in a patient without copy number."""
        patients, hits = cls.to_fit(block, passenger_rate), block["hits"]
        if (patients.hits.data == hits.data).all():
            return patients
        assayed = np.maximum(patients.assayed.astype(hits.dtype)[patients.pattern], hits.toarray())
        return cls.to_fit(as_block(hits, assayed, *(block[n] for n in _COLUMNS)), passenger_rate)

    def __len__(self) -> int:
        return len(self.pattern)

    def taken(self, rows: Array) -> Self:
        return self.to_fit(rows_of(vars(self), rows), self.passenger_rate)

    @functools.cached_property
    def observed(self) -> Observed:
        counts = self.hits.data.astype(np.int64)
        starts = np.cumulative_sum(counts, include_initial=True)[self.hits.indptr]
        feature = self.hits.indices.repeat(counts).astype(np.uint32)
        expected = self.exposure.repeat(np.diff(starts)) * self.passenger_rate[feature]
        # Patients of one pattern and one step of burden share their chance of having no hit.
        step = np.round(self.log_burden / BURDEN_STEP).clip(-MOST_STEPS, MOST_STEPS)
        keys = self.pattern * (2 * MOST_STEPS + 1) + step
        _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
        assayed, step = self.assayed[self.pattern[first]], step[first] * BURDEN_STEP
        shared = assayed, step, pattern.astype(np.uint32)
        burden = self.log_burden.copy(), self.burden_certainty.copy()  # Read-only is another type.
        return Observed(starts, feature, -np.expm1(-expected), *shared, *burden)


def patient_blocks(features: xr.Dataset) -> list[Delayed]:
    """The features in blocks that depend only on the number of patients. Lazy."""
    if missing := [name for name in ("hits", "assayed", *_COLUMNS) if name not in features]:
        raise InputError(f"The features lack {', '.join(missing)}, which subtype_features gives.")
    rows = features.transpose("patient", "feature", ...)
    hits = regrouped(sparse_blocks(without_gaps(rows["hits"].data, np.uint16)), BLOCK_PATIENTS)
    assayed = da.asarray(without_gaps(rows["assayed"].data, np.uint16))
    arrays = [hits, assayed.rechunk((hits.chunks[0], -1), method="tasks")]
    arrays += [da.asarray(rows[n].data).rechunk(hits.chunks[:1], method="tasks") for n in _COLUMNS]
    return [
        dask.delayed(as_block)(*each) for each in zip(*map(delayed_blocks, arrays), strict=True)
    ]


def as_block(hits: sparse.csr_array, assayed: Array, *columns: Array) -> dict[str, Any]:
    if (assayed == assayed[:1]).all():
        pattern, patterns = np.zeros(len(assayed), np.intp), assayed[:1]
    else:
        pattern, distinct = distinct_rows(sparse.csr_array(assayed))
        patterns = distinct.toarray()
    block = {"hits": hits.sorted_indices(), "assayed": patterns.astype(float), "pattern": pattern}
    values = (np.nan_to_num(column.astype(float)) for column in columns)
    return block | dict(zip(_COLUMNS, values, strict=True))


def rows_of(block: Block, rows: Array) -> dict[str, Any]:
    used, pattern = np.unique(block["pattern"][rows], return_inverse=True)
    taken = {name: block[name][rows] for name in ("hits", *_COLUMNS)}
    return taken | {"assayed": block["assayed"][used], "pattern": pattern}


def joined(blocks: list[Block]) -> dict[str, Any]:
    assayed = np.vstack([block["assayed"][block["pattern"]] for block in blocks])
    columns = (np.concatenate([block[name] for block in blocks]) for name in _COLUMNS)
    return as_block(sparse.vstack([block["hits"] for block in blocks], "csr"), assayed, *columns)
