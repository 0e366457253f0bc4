"""The dimension of a result that was fitted at several k.

`subtype` and its statistics belong to one k. Were the others along a dimension called `k`, then
`result.sel(k=2)` would put those labels under the wrong one. So users get them along
`candidate_k`. `k` is then a plain variable, which can be read but not selected by.
"""

from typing import TypeVar

import xarray as xr

CANDIDATE = "candidate_k"
Labelled = TypeVar("Labelled", xr.Dataset, xr.DataArray)


def with_candidates(result: xr.Dataset) -> xr.Dataset:
    """A Dataset as users get it."""
    if "subtype" not in result or result.sizes.get("k", 1) == 1:
        return result
    return result.rename(k=CANDIDATE).assign(k=(CANDIDATE, result["k"].to_numpy()))


def along_k(data: Labelled) -> Labelled:
    """A result, or one of its variables, with its candidates called `k`."""
    if CANDIDATE not in data.coords:
        return data
    return data.drop_vars("k", errors="ignore").rename({CANDIDATE: "k"})
