"""Groups of patients, and where they came from.

Groups that were found in the mutations differ in them by construction, so a test of the difference
is circular. Their origin is "learned" if that is recorded or declared, "unknown" if they are named
or numbered as clusters are, and otherwise "independent". Only the last get p-values.
"""

import itertools
import re
from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.store.candidates import along_k

MIN_SHARING = 3  # the fewest patients whose shared text is shown, as in official statistics
CLUSTERING = re.compile(
    r"(?i)sub.?(type|group|class)|clust|nmf|nbs|consensus|means|leiden|louvain|communit|partition"
    r"|mixture|lymphgen|(^|[\W_])k[\W_]?\d+$"
)
# Facts about a patient that are commonly written as numbers.
_FACT = re.compile(
    r"(?i)^group$|grade|stage|gleason|ecog|score|sex|gender|age\b|^age|year|event|status|respon"
    r"|smok|treat|therap|(^|[\W_])arm|dose|batch|plate|site|cent(er|re)|cohort|study|trial"
    r"|histolog|cancer"
)
_NUMBERED = re.compile(r"-?\d+|(?i:[cks]|class|group)[\s_.=-]*\d+")
_PLAIN = re.compile(r"-?\d\d?|[A-Z]|[IVX]{1,4}|True|False|rare value \d+")  # names nobody
_WHOLE_NUMBER = re.compile(r"^(-?\d+)\.0+$")  # as pandas writes a column that has gaps


@dataclass(frozen=True)
class Grouping:
    """The groups of a cohort's patients."""

    names: pd.Index  # in order, numbers by their value
    position: Array  # (patient,) among the names; -1 for none
    origin: str

    @classmethod
    def of(cls, groups: xr.Dataset | xr.DataArray, patients: pd.Index) -> Self:
        """From labels by patient: a DataArray, a Dataset of groups, or a result with subtypes."""
        groups = along_k(groups)  # type: ignore[type-var]
        array = groups if isinstance(groups, xr.DataArray) else labels_in(groups)
        if array.dims != ("patient",) or "patient" not in array.indexes:
            raise InputError(f"Groups must be labelled by patient alone, not by {array.dims}.")
        codes, values = pd.factorize(array.to_numpy())
        distinct, column = np.array([*map(as_label, values), ""], object), str(array.name or "")
        distinct[np.isin(distinct, no_group_labels(groups, array))] = ""
        origin = stated_origin(groups, array) or origin_of(set(distinct) - {""}, column)
        labels = np.append(distinct[codes], "")[array.indexes["patient"].get_indexer(patients)]
        names = pd.Index(sorted(set(pd.unique(labels)) - {""}, key=_numbers_by_value), dtype=object)
        if names.empty:
            raise InputError("None of the patients in the mutations has a group.")
        position = names.get_indexer(labels).astype(np.int32)
        shown = shareable(names, np.bincount(position[position >= 0]))
        return cls(pd.Index(shown, dtype=object), position, origin)

    @property
    def sizes(self) -> Array:
        return np.bincount(self.position[self.position >= 0], minlength=len(self.names))


def shareable(names: Iterable[str], sizes: Iterable[int]) -> list[str]:
    """Names of groups or categories, without the text that could tell who a patient is.

    >>> shareable(["Stage I", "twin of Jo Bloggs", "4"], [80, 1, 1])
    ['Stage I', 'rare value 1', '4']
    """
    pairs = list(zip(names, sizes, strict=True))
    taken = {name for name, size in pairs if size >= MIN_SHARING or _PLAIN.fullmatch(name)}
    spare = itertools.filterfalse(
        taken.__contains__, map("rare value {}".format, itertools.count(1))
    )
    return [name if name in taken else next(spare) for name, _ in pairs]


def as_label(value: object) -> str:
    """A group's name as text."""
    return _WHOLE_NUMBER.sub(r"\1", str(value))


def labels_in(dataset: xr.Dataset, has_k: bool = False) -> xr.DataArray:
    """The variable that holds a Dataset's groups. `has_k` says that a k will be chosen."""
    # After `result.sel(k=3)`, `subtype` is still that of the recommended k.
    if "subtype_at_k" in dataset and (has_k or "k" not in dataset.dims):
        return dataset["subtype_at_k"]
    only = list(dataset.data_vars) if len(dataset.data_vars) == 1 else []
    for name in ("subtype", "group", *only):
        if name in dataset.data_vars:
            return dataset[name]
    raise InputError(
        f"The {dataset.attrs.get('kind', 'data')} given as groups have no variable called group "
        "or subtype. Choose one, as with --group-column."
    )


def stated_origin(holder: xr.Dataset | xr.DataArray, labels: xr.DataArray) -> str | None:
    """What the attributes of the labels, or the Dataset that holds them, say."""
    if "origin" in labels.attrs:
        return str(labels.attrs["origin"])
    is_learned = _are_own(holder, labels) or holder.attrs.get("learned_from_mutations")
    return "learned" if is_learned else None


def origin_of(labels: Set[str], column: str) -> str:
    """Where nothing is recorded. The labels can only make the answer safer than their column's."""
    if CLUSTERING.search(column) or all(map(CLUSTERING.search, labels)):
        return "unknown"
    is_fact = _FACT.search(column) or (labels == {"0", "1"} and column not in ("", "value"))
    return "unknown" if all(map(_NUMBERED.fullmatch, labels)) and not is_fact else "independent"


def declared_origin(found: str, learned: bool, independent: bool) -> str:
    """The origin once the user has spoken. What is recorded as learned stays so."""
    if found == "learned" and independent:
        raise InputError(
            "--independent-groups cannot be obeyed: these groups are recorded as learned from "
            "mutations, so p-values would be circular."
        )
    return "learned" if learned else "independent" if independent else found


def no_group_labels(holder: xr.Dataset | xr.DataArray, labels: xr.DataArray) -> list[str]:
    """0 is no subtype in distnet's own results, and a group like any other elsewhere."""
    return ["0"] if _are_own(holder, labels) and labels.dtype.kind in "iuf" else []


def _are_own(holder: xr.Dataset | xr.DataArray, labels: xr.DataArray) -> bool:
    is_result = holder.attrs.get("kind") in ("subtypes", "assignment")
    is_described = re.match(r"(The s|S)ubtype (from|at)", labels.attrs.get("description", ""))
    return bool(is_described or labels.name in ["subtype_at_k", *["subtype"] * is_result])


def _numbers_by_value(name: str) -> tuple[int, str]:
    return (len(name) if name.isdecimal() else 0), name
