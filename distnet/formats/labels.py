"""Names of patients and genes: numbering them as they stream by, and what they look like."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Names = NDArray[np.object_]

_BARCODE = r"(?i)^(TCGA)[-._]([0-9A-Z]{2})[-._]([0-9A-Z]{4})([-._].*)?$"
_NORMAL_BARCODE = r"(?i)^TCGA[-._][0-9A-Z]{2}[-._][0-9A-Z]{4}[-._]1[0-9]([A-Z]|$|[-._])"
_MONTH = r"(jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])"
_DATE = (
    rf"(?i)^(\d\d?[-. ]+{_MONTH}([-. ]\d+)?|{_MONTH}[- ]\d\d"
    r"|\d{4}-\d\d-\d\d( 00:00:00)?|\d\d?[/.]\d\d?[/.]\d{2,4})$"
)


class Labels:
    """Gives each distinct name a number, in order of appearance."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = defaultdict(itertools.count().__next__)

    def __len__(self) -> int:
        return len(self._codes)

    def encode(self, names: pa.Array) -> NDArray[np.int32]:
        encoded = pc.dictionary_encode(names)
        distinct = encoded.dictionary.to_numpy(zero_copy_only=False)
        codes = np.fromiter(map(self._codes.__getitem__, distinct), np.int32, len(distinct))
        return codes[encoded.indices.to_numpy()]

    @property
    def names(self) -> Names:
        """The name of each number."""
        return as_names(self._codes)


def as_names(names: Iterable[str]) -> Names:
    return np.fromiter(names, dtype=object)


def as_arrow(names: Any) -> pa.Array:
    return pa.array(names, pa.string())


def as_index(names: Names) -> pd.Index:
    """A coordinate that keeps its names as Python strings."""
    return pd.Index(names, dtype=object)


def sorted_distinct(names: Names) -> tuple[Names, NDArray[np.int32]]:
    """The distinct names in order, and where each name went; an empty name goes to -1."""
    given = as_arrow(names)
    distinct = pc.unique(given.filter(pc.not_equal(given, ""))).sort()
    positions = pc.index_in(given, value_set=distinct).fill_null(-1)
    return distinct.to_numpy(zero_copy_only=False), positions.to_numpy()


def patient_of(samples: Names) -> Names:
    """A TCGA barcode names its patient in its first 12 characters. Other names stay."""
    patients = samples.copy()
    for index in np.flatnonzero(match(samples, _BARCODE)):
        patients[index] = re.sub(r"[._]", "-", samples[index][:12].upper())
    return patients


def is_normal_sample(samples: Names) -> NDArray[np.bool_]:
    """TCGA numbers its normal tissues from 10 to 19."""
    return match(samples, _NORMAL_BARCODE)


def date_like(genes: Names) -> Names:
    """Symbols such as MARCH1 and SEPT2 that a spreadsheet has turned into dates."""
    return genes[match(genes, _DATE)]


def match(names: Any, pattern: str) -> NDArray[np.bool_]:
    return pc.match_substring_regex(as_arrow(names), pattern).to_numpy(zero_copy_only=False)
