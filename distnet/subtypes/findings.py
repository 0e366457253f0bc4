"""What stratification and assignment found."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from distnet.findings import Findings


@dataclass(frozen=True, kw_only=True)
class PlacementFindings(Findings):
    """Who went where."""

    k: int
    sizes: list[int]
    patients: int
    unplaced: int
    hypermutated: int | None = None


@dataclass(frozen=True, kw_only=True)
class SubtypeFindings(PlacementFindings):
    """Of `stratify`. What its method does not measure is None."""

    structured: bool | None
    curated: bool = False
    drivers: int | None = None
    drivers_without: list[str] | None = None  # evidence that the cohort could not give
    repeatability: float | None = None
    network_genes: int | None = None
    stability: float | None = None
    reproducibility: float | None = None
    burden_threshold: int | None = None
    execution: str | None = None


@dataclass(frozen=True, kw_only=True)
class AssignmentFindings(PlacementFindings):
    """Of `assign_subtypes`. A model from release 0.1 holds no drivers to compare."""

    median_fit: float | None = None
    contradicted: list[int] | None = None
    mismatch: bool | None = None


def counted(result: xr.Dataset, k: int) -> dict[str, Any]:
    """The fields of `PlacementFindings`."""
    unplaced, *sizes = np.bincount(result["subtype"], minlength=k + 1).tolist()
    flagged = int(result["hypermutated"].sum()) if "hypermutated" in result else None
    counts = {"patients": result.sizes["patient"], "unplaced": unplaced, "hypermutated": flagged}
    return {"k": k, "sizes": sizes} | counts
