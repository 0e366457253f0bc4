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
from distnet.data.coverage import distinct_rows
from distnet.errors import InputError
from distnet.store.sparse import regrouped, sparse_blocks, without_gaps

BLOCK_PATIENTS = 32_768
_MATRICES = ("hits", "assayed")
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
    def of(cls, block: Mapping[str, Any], passenger_rate: Array) -> Self:
        names = (*_MATRICES, "pattern", *_COLUMNS)
        return cls(*(block[name] for name in names), passenger_rate)

    def __len__(self) -> int:
        return len(self.pattern)

    def taken(self, rows: Array) -> Self:
        return self.of(rows_of(vars(self), rows), self.passenger_rate)

    @functools.cached_property
    def single_hits(self) -> tuple[Array, Array, Array]:
        """Where each patient's hits start, and each one's feature and chance as a passenger."""
        counts = self.hits.data.astype(np.int64)
        starts = np.cumulative_sum(counts, include_initial=True)[self.hits.indptr]
        feature = self.hits.indices.repeat(counts).astype(np.uint32)
        expected = self.exposure.repeat(np.diff(starts)) * self.passenger_rate[feature]
        return starts, feature, -np.expm1(-expected)

    @functools.cached_property
    def per_pattern(self) -> Array:
        return np.bincount(self.pattern, minlength=len(self.assayed)).astype(float)


def patient_blocks(features: xr.Dataset) -> list[Delayed]:
    """What `Patients.of` takes, for blocks that depend only on the number of patients. Lazy."""
    if missing := [name for name in (*_MATRICES, *_COLUMNS) if name not in features]:
        raise InputError(f"The features lack {', '.join(missing)}, which subtype_features gives.")
    rows = features.transpose("patient", "feature", ...)
    hits = regrouped(sparse_blocks(without_gaps(rows["hits"].data, np.uint16)), BLOCK_PATIENTS)
    assayed = da.asarray(without_gaps(rows["assayed"].data, np.uint16))
    arrays = [hits, assayed.rechunk((hits.chunks[0], -1), method="tasks")]
    arrays += [da.asarray(rows[n].data).rechunk(hits.chunks[:1], method="tasks") for n in _COLUMNS]
    return [dask.delayed(_block)(*each) for each in zip(*map(delayed_blocks, arrays), strict=True)]


def rows_of(block: Mapping[str, Any], rows: Array) -> dict[str, Any]:
    used, pattern = np.unique(block["pattern"][rows], return_inverse=True)
    taken = {name: block[name][rows] for name in ("hits", *_COLUMNS)}
    return taken | {"assayed": block["assayed"][used], "pattern": pattern}


def joined(*blocks: Mapping[str, Any]) -> dict[str, Any]:
    assayed = np.vstack([block["assayed"][block["pattern"]] for block in blocks])
    columns = (np.concatenate([block[name] for block in blocks]) for name in _COLUMNS)
    return _block(sparse.vstack([block["hits"] for block in blocks], "csr"), assayed, *columns)


def _block(hits: sparse.csr_array, assayed: Array, *columns: Array) -> dict[str, Any]:
    if (assayed == assayed[:1]).all():
        pattern, patterns = np.zeros(len(assayed), np.intp), assayed[:1]
    else:
        pattern, distinct = distinct_rows(sparse.csr_array(assayed))
        patterns = distinct.toarray()
    hits = hits.sorted_indices()
    rows = pattern.repeat(np.diff(hits.indptr))
    hits.data = np.minimum(hits.data, patterns[rows, hits.indices]).astype(np.uint16)
    hits.eliminate_zeros()
    block = {"hits": hits, "assayed": patterns.astype(float), "pattern": pattern}
    values = (np.nan_to_num(column.astype(float)) for column in columns)
    return block | dict(zip(_COLUMNS, values, strict=True))
