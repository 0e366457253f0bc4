"""The dimension of a result that was fitted at several k.

`subtype` and its statistics belong to one k. Were the others along a dimension called `k`, then
`result.sel(k=2)` would put those labels under the wrong one. So users get them along
`candidate_k`, where that selection is an error, and a result has `k` only if it has just one.
"""

from typing import TypeVar

import xarray as xr

CANDIDATE = "candidate_k"
Labelled = TypeVar("Labelled", xr.Dataset, xr.DataArray)


def with_candidates(result: xr.Dataset) -> xr.Dataset:
    """A Dataset as users get it."""
    has_several = "subtype" in result and result.sizes.get("k", 1) > 1
    return result.rename(k=CANDIDATE) if has_several else result


def along_k(data: Labelled) -> Labelled:
    """A result, or one of its variables, with its candidates called `k`."""
    return data.rename({CANDIDATE: "k"}) if CANDIDATE in data.coords else data
