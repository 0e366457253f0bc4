"""Subtypes as the statistics see them: ordered categories, missing where a patient has none.

A Dataset holds them in `subtype`, as numbers from 1 with 0 for none, or as text with "" for none.
"""

import re

import numpy as np
import pandas as pd
import xarray as xr

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.omics.groups import shareable

MAX_GROUPS = 50


def from_groups(groups: xr.Dataset) -> xr.Dataset:
    """The start of a description, from what `read_groups` returns."""
    codes, names = pd.factorize(groups["group"].to_numpy(), sort=True)
    if len(names) > MAX_GROUPS:
        raise InputError(
            f"The labels take {len(names):,} different values, and at most {MAX_GROUPS} groups "
            "can be described. Cut a score into classes first, or merge the rare labels."
        )
    names = np.array(shareable(names, np.bincount(codes)), object)
    is_numbered = all(re.fullmatch(r"[1-9][0-9]{0,8}", name) for name in names)
    subtype = names.astype(np.int32 if is_numbered else object)[codes]
    variable = "patient", subtype, {"origin": groups["group"].attrs["origin"]}
    return xr.Dataset(
        {"subtype": variable}, {"patient": groups["patient"]}, {"kind": "description"}
    )


def origin_of_subtypes(result: xr.Dataset) -> str:
    """Whether they were "learned" from the mutations, are "independent", or that is "unknown"."""
    is_fitted = result.attrs.get("kind") != "description"
    return "learned" if is_fitted else result["subtype"].attrs.get("origin", "unknown")


def labels_of(result: xr.Dataset) -> pd.Series:
    """Each patient's subtype, by position."""
    return as_labels(result["subtype"].to_numpy())


def as_labels(subtype: Array) -> pd.Series:
    none = "" if subtype.dtype.kind in "OUT" else 0
    names = pd.Index(sorted(set(pd.unique(subtype).tolist()) - {none}, key=reading_order))
    return pd.Series(pd.Categorical.from_codes(names.get_indexer(subtype), names), name="subtype")


def reading_order(name: object) -> tuple[str, str]:
    """A key by which C2 comes before C10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), str(name).casefold()), str(name)
