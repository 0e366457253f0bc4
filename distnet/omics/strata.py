"""Which patients may be compared: those with about the same burden, who were assayed alike."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from distnet.arrays import Array


def burden_strata(burden: Array, assay: Array, size: int, width: float) -> Array:
    """Number the patients' strata: one assay and one burden, or neighbouring ones if too few."""
    step = int(burden.max()) + 1
    keys, key_of, counts = np.unique(assay * step + burden, return_inverse=True, return_counts=True)
    stratum, held, opened_with = np.zeros(len(keys), np.int64), size, (0, 0)
    for index, (this_assay, value) in enumerate(zip(*np.divmod(keys, step), strict=True)):
        if held >= size or this_assay != opened_with[0] or value > opened_with[1] * width:
            stratum[index], held, opened_with = 1, 0, (this_assay, value)
        held += counts[index]
    return (np.cumsum(stratum) - 1)[key_of]


@dataclass(frozen=True)
class Strata:
    """Each patient's group and stratum, both -1 for a patient without a group."""

    group: Array
    stratum: Array
    table: Array  # (group, stratum) numbers of patients

    @classmethod
    def within(cls, group: Array, burden: Array, assay: Array, size: int, width: float) -> Self:
        """Patients who share a number in `assay` may be compared."""
        assay, has_group = assay.astype(np.int64), group >= 0
        stratum = np.full(len(group), -1, np.int32)
        stratum[has_group] = burden_strata(burden[has_group], assay[has_group], size, width)
        shape = group.max() + 1, stratum.max() + 1
        cell = np.ravel_multi_index((group[has_group], stratum[has_group]), shape)
        return cls(group, stratum, np.bincount(cell, minlength=np.prod(shape)).reshape(shape))

    @property
    def shares(self) -> Array:
        """Each group's share of each stratum, and a last column of zeros for the stratum -1."""
        return np.pad(self.table / self.table.sum(0), ((0, 0), (0, 1)))

    @property
    def comparable(self) -> Array:
        """How many patients of each group share a stratum with another group."""
        return (self.table * (self.table < self.table.sum(0))).sum(1)
