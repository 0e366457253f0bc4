"""From the frequencies to the matrix that is factorised."""

import numpy as np
import xarray as xr

from distnet.pathways.pathway_options import PathwayOptions

# Below this weight a gene is a passenger. Were it only damped, it would still lead the sets of a
# group that has nothing else to show.
LEAST_WEIGHT = 0.05
MOST_DOUBT = 1e-4  # no verdict from the whole cohort is surer than this


def scale_frequencies(
    frequencies: xr.Dataset,
    drivers: xr.Dataset | None = None,
    *,
    scaling: str = PathwayOptions.scaling,
    zero_weight: float = PathwayOptions.zero_weight,
) -> xr.Dataset:
    """Make the matrix B that `tri_factorise` takes, and the weight W of each entry.

    With C patients altered among n assayed, and w the gene's weight as a driver:

        "excess"     B = w max(excess, 0)      W = (C + zero_weight (n - C)) / n
        "frequency"  B = w frequency           W as above
        "total"      B = w C / ΣC              W = C + zero_weight (n - C)

    A single group has no excess over others, so its frequencies stand in.

    Parameters
    ----------
    frequencies
        From `group_frequencies`.
    drivers
        From `find_drivers`. In each group, the odds of a gene's `weight` are raised by its
        `specificity` there, and a weight below 0.05 becomes 0. Without `drivers`, w is 1.
    scaling, zero_weight
        The form above, and the weight of a patient without an alteration.

    Returns
    -------
    xarray.Dataset
        `factorised` and `fit_weight` (group, gene). "total" is the published form, and adds each
        group's `patients` and the fit's `constant`.

    Examples
    --------
    >>> import distnet
    >>> from distnet.pathways.frequencies import group_frequencies
    >>> cohort = distnet.simulate_mutations(patients=200, subtypes=2, genes=300)
    >>> counted = group_frequencies(cohort.mutations, cohort.groups)
    >>> round(float(scale_frequencies(counted, scaling="total")["factorised"].sum()), 6)
    1.0
    """
    scaling = PathwayOptions(scaling=scaling, zero_weight=zero_weight).scaling
    counts, assayed = frequencies["altered"], frequencies["assayed"]
    weight, published = counts + zero_weight * (assayed - counts), {}
    if scaling == "total":
        total = np.maximum(counts.sum(), 1)
        data = counts / total
        published = {"patients": frequencies["patients"], "constant": counts.sum() / total**2}
    else:
        has_others = scaling == "excess" and frequencies.sizes["group"] > 1
        data = frequencies["excess"].clip(min=0) if has_others else frequencies["frequency"]
        weight = weight / np.maximum(assayed, 1)
    if drivers is not None:
        driving = drivers["weight"].reindex(gene=frequencies["gene"], fill_value=0)
        # A driver of one group can pass for a passenger in the whole cohort.
        driving = driving.fillna(0).clip(min=MOST_DOUBT)
        driving = driving / (driving + (1 - driving) * np.exp(-frequencies["specificity"]))
        data = data * driving.where(driving >= LEAST_WEIGHT, 0)
    return xr.Dataset({"factorised": data.where(weight > 0, 0), "fit_weight": weight, **published})


def pooled(frequencies: xr.Dataset, name: str) -> xr.Dataset:
    """The frequencies of all groups as one."""
    totals = frequencies[["altered", "assayed", "patients"]].sum("group")
    carriers = (frequencies["frequency"] * frequencies["assayed"]).sum("group")
    totals["frequency"] = carriers / np.maximum(totals["assayed"], 1)
    totals["specificity"] = frequencies["specificity"].max("group")
    return totals.expand_dims(group=np.array([name], object))
