"""Names of patients and genes: numbering them as they stream by, and what they look like."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from distnet.arrays import Array

Names = NDArray[np.object_]

_PATIENT = r"TCGA[-._][0-9A-Z]{2}[-._][0-9A-Z]{4}|TARGET[-._][0-9]{2}[-._][0-9A-Z]{6}"
_BARCODE = rf"(?i)^(?P<patient>{_PATIENT})(?:[-._](?:(?P<type>[0-9]{{2}})(?:[A-Z._-]|$))?.*)?$"
_TYPE_CODES = {
    **dict.fromkeys(("01", "03", "09"), "primary"),
    "05": "new primary",
    **dict.fromkeys(("02", "04", "40", "41", "42"), "recurrence"),
    **dict.fromkeys(("06", "07"), "metastasis"),
    **dict.fromkeys(map(str, range(10, 20)), "normal"),
    "20": "control",
    **dict.fromkeys(("50", "85", "86"), "cell line"),
    **dict.fromkeys(("60", "61"), "xenograft"),
}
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


@dataclass(frozen=True)
class Coded:
    """A column as its distinct cells, so that each is judged once however many rows have it."""

    words: pa.Array
    codes: Array

    @classmethod
    def of(cls, parts: Sequence[pa.Array]) -> Self:
        encoded = pa.chunked_array(parts, pa.string()).dictionary_encode().chunks
        if not encoded:
            return cls(as_arrow([]), np.zeros(0, np.int32))
        codes = np.concatenate([part.indices.to_numpy() for part in encoded])
        return cls(encoded[-1].dictionary, codes)

    @property
    def cells(self) -> pa.Array:
        return self.words.take(self.codes)

    def matches(self, pattern: str) -> Array:
        return match(self.words, pattern)[self.codes]

    def take(self, rows: Array) -> Self:
        return replace(self, codes=self.codes[rows])

    def split(self, function: Callable[[str], list[str]]) -> tuple[Self, Array]:
        """A row for each part of each cell, and the row from which it came."""
        parts = pa.array(map(function, self.words.to_pylist()), pa.list_(pa.string()))
        distinct = self.of([parts.values])
        each = pa.ListArray.from_arrays(parts.offsets, distinct.codes).take(self.codes)
        rows = each.value_parent_indices().to_numpy()
        return replace(distinct, codes=each.flatten().to_numpy()), rows

    def map(self, function: Callable[[str], Any], dtype: Any) -> Array:
        return np.array([function(word) for word in self.words.to_pylist()], dtype)[self.codes]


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


def is_barcode(names: Names) -> NDArray[np.bool_]:
    """Whether each is TCGA's or TARGET's name for a patient, or for a sample of one."""
    return match(names, _BARCODE)


def patient_of(samples: Names) -> Names:
    """A barcode names its patient in its first three fields. Other names stay."""
    patients, barcodes = samples.copy(), is_barcode(samples)
    found = pc.extract_regex(as_arrow(samples[barcodes]), _BARCODE).field("patient")
    patients[barcodes] = pc.replace_substring_regex(pc.utf8_upper(found), "[._]", "-").to_pylist()
    return patients


def barcode_type(samples: Names) -> Names:
    """The type of sample, such as primary or normal, by a barcode's fourth field; or empty."""
    types, barcodes = np.full(len(samples), "", dtype=object), is_barcode(samples)
    codes = pc.extract_regex(as_arrow(samples[barcodes]), _BARCODE).field("type").to_pylist()
    types[barcodes] = [_TYPE_CODES.get(code, "") for code in codes]
    return types


def is_normal_sample(samples: Names) -> NDArray[np.bool_]:
    return barcode_type(samples) == "normal"


def file_labels(urls: list[str]) -> list[str]:
    """The first of the files' stems, names and folders that tells all of them apart."""
    ending = r"(?i)([._]?(matrix)?\.mtx|\.(maf|txt|tsv|csv|gz|xlsx))+$"
    paths = [re.sub(ending, "", url).split("/")[::-1] for url in urls]
    choices = [[path[0].partition(".")[0] for path in paths], *map(list, zip(*paths, strict=False))]
    distinct = (names for names in choices if len(set(names) - {""}) == len(set(urls)))
    return next(distinct, urls)


def date_like(genes: Names) -> Names:
    """Symbols such as MARCH1 and SEPT2 that a spreadsheet has turned into dates."""
    return genes[match(genes, _DATE)]


def match(names: Any, pattern: str) -> NDArray[np.bool_]:
    return pc.match_substring_regex(as_arrow(names), pattern).to_numpy(zero_copy_only=False)
