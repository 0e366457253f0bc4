"""What a result says of each patient beside its subtype: burden, and why it has none."""

import numpy as np
import pandas as pd
import xarray as xr

from distnet.arrays import Array
from distnet.compute.lazy import delayed_blocks, whole
from distnet.compute.steps import compute
from distnet.omics.mutations import SMALL_VARIANT, altered, burden, lazy_coverage, row_counts

HYPERMUTATED_RATIO = 4.0
LEAST_SHARE_OF_GENES = 0.01  # in an exome, about five mutations in a megabase

NO_MUTATION = "no mutated gene"
NONE_IN_NETWORK = "no mutated gene is in the network"
BELOW_THRESHOLD = "too few mutated genes to be fitted"
IN_NO_RUN = "no run labelled this patient"
NOT_ASSAYED = "none of the model's genes was assayed"


def burdens(mutations: xr.Dataset, network_genes: pd.Index | None) -> xr.Dataset:
    """`burden`, and `network_burden` if there is a network."""
    lazy = {"burden": burden(mutations).data}
    if network_genes is not None:
        lazy["network_burden"] = row_counts(altered(mutations, network_genes, SMALL_VARIANT))
    counts = zip(lazy, compute(*lazy.values()), strict=True)
    coords = {"patient": mutations["patient"].variable}
    return xr.Dataset({name: ("patient", values) for name, values in counts}, coords)


def usual_burden(mutations: xr.Dataset, drivers: xr.Dataset) -> xr.Dataset:
    """What a model keeps to tell a `hypermutated` tumour, with the flag for its own patients.

    That is one with four times the passengers of the median ordinary tumour on its panel, and as
    many as 1% of the genes. The flag describes a tumour, and enters no fit.
    """
    rate = drivers["passenger_rate"].to_numpy()
    tables = {
        "passenger_rate": ("driver", rate / max(rate.sum(), 1e-300)),
        "passenger_share": ("driver", (1 - drivers["driver_share"].to_numpy()) * (rate > 0)),
    }
    model = xr.Dataset(tables, {"driver": drivers["gene"].to_numpy()})
    passengers, seen = _passengers(mutations, model)
    is_ordinary = _relative(passengers, _median(passengers, seen) * seen) < HYPERMUTATED_RATIO
    typical = _median(passengers[is_ordinary], seen[is_ordinary])
    limit = max(HYPERMUTATED_RATIO, LEAST_SHARE_OF_GENES * np.count_nonzero(rate) / (typical + 1))
    flags = "patient", _relative(passengers, typical * seen) >= limit
    return model.assign(typical_passengers=typical, hypermutated_from=limit, hypermutated=flags)


def relative_burden(mutations: xr.Dataset, model: xr.Dataset) -> Array:
    """Each patient's passengers, as a multiple of those that are usual on its panel."""
    passengers, seen = _passengers(mutations, model)
    return _relative(passengers, float(model["typical_passengers"]) * seen)


def with_reasons(result: xr.Dataset) -> xr.Dataset:
    """Say why a patient has no subtype, and drop what served only that."""
    reasons = np.array(["", NO_MUTATION, NONE_IN_NETWORK, BELOW_THRESHOLD, IN_NO_RUN], object)
    outside, too_few = result.get("network_burden", 1) == 0, result.get("eligible", 1) == 0
    cases = np.broadcast_arrays(result["subtype"] > 0, result["burden"] == 0, outside, too_few)
    reason = reasons[np.select(cases, range(len(cases)), len(cases))]
    if "run_label" not in result:
        reason[reason != ""] = NOT_ASSAYED
    return result.assign(reason=("patient", reason)).drop_vars("eligible", errors="ignore")


def _median(passengers: Array, seen: Array) -> float:
    """The median of passengers over all genes, in which larger panels count for more."""
    passengers, seen = passengers[seen > 0], seen[seen > 0]
    if not len(seen):
        return 0.0
    return float(np.quantile(passengers / seen, 0.5, weights=seen, method="inverted_cdf"))


def _relative(passengers: Array, expected: Array) -> Array:
    """Adding one to both keeps a single passenger on a small panel from looking like a flood."""
    return (passengers + 1) / (expected + 1)


def _passengers(mutations: xr.Dataset, model: xr.Dataset) -> tuple[Array, Array]:
    """Each patient's passengers, and the share of all passengers that its panel would show."""
    genes, share = model.indexes["driver"], whole(model["passenger_share"].to_numpy())
    blocks = delayed_blocks(altered(mutations, genes, SMALL_VARIANT))
    coverage, *counts = compute(lazy_coverage(mutations, genes), *(b @ share for b in blocks))
    seen = coverage.assayed(SMALL_VARIANT) @ model["passenger_rate"].to_numpy()
    return np.concatenate(counts), seen[coverage.pattern]
