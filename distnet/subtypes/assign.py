"""Placing new patients in a saved model's subtypes, by the pass that placed its own."""

import numpy as np
import xarray as xr

from distnet.arrays import Array
from distnet.omics.mutations import SMALL_VARIANT, altered
from distnet.subtypes.centres import nearest_centres
from distnet.subtypes.findings import AssignmentFindings, counted
from distnet.subtypes.mixture.placing import place_patients
from distnet.subtypes.netnmf.consensus import place
from distnet.subtypes.netnmf.labelling import label_mutations, require_room_for_labelling
from distnet.subtypes.netnmf.preparation import kernel_of
from distnet.subtypes.patients import burdens, relative_burden, with_reasons
from distnet.subtypes.resemblance import resemblance
from distnet.subtypes.stratify_options import NetnmfOptions, StratifyOptions

MOST_CONTRADICTED = 0.25  # of the patients: a few strays in a small subtype prove nothing


def assign(
    mutations: xr.Dataset, model: xr.Dataset, options: StratifyOptions, store: str | None = None
) -> xr.Dataset:
    """Place each patient, and compare the cohort with the model's if that holds drivers."""
    (k,), result = options.k or (), burdens(mutations, model.indexes.get("gene"))
    burden = np.ones(result.sizes["patient"])
    if "driver" in model.dims:
        burden = relative_burden(mutations, model)
        result["hypermutated"] = "patient", burden >= float(model["hypermutated_from"])
    if isinstance(options, NetnmfOptions):
        result = result.merge(_by_votes(mutations, model, options, store, burden))
    else:
        result = result.merge(place_patients(mutations, model))
    names = {name: array for name, array in model.items() if array.dims[:1] == ("naming",)}
    result = with_reasons(result).assign(names).assign_coords(k=[k])
    result = result.assign_attrs(kind="assignment", parameters=vars(options))
    if "subtype_frequency" not in model:
        return AssignmentFindings(**counted(result, k)).added_to(result)

    subtype = result["subtype"].to_numpy()
    result = result.assign(resemblance(mutations, subtype, model))
    contradicted, is_placed = np.flatnonzero(result["contradicted"]) + 1, subtype > 0
    return AssignmentFindings(
        **counted(result, k),
        median_fit=float(np.median(result["fit"][is_placed])) if is_placed.any() else None,
        contradicted=contradicted.tolist(),
        mismatch=bool(np.isin(subtype, contradicted).sum() > MOST_CONTRADICTED * is_placed.sum()),
    ).added_to(result)


def _by_votes(
    mutations: xr.Dataset,
    model: xr.Dataset,
    options: NetnmfOptions,
    store: str | None,
    burden: Array,
) -> xr.Dataset:
    """Label the patients under every run of the model, and apply its consensus."""
    if "basis" in model:
        require_room_for_labelling(model.sizes["gene"], options)
        kernel = kernel_of(model[["source", "target", "gene"]].compute(), options, store, True)
        runs = model[["reference"]].assign(basis=model["basis"].expand_dims(k=list(options.ks)))
        mutated = altered(mutations, model.indexes["gene"], SMALL_VARIANT)
        labels = label_mutations(mutated, kernel, runs, options)
    else:
        labels = nearest_centres(mutations, model, burden)
    rule = {name: model[name].to_numpy() for name in ("vote", "composition")}
    (groups,), (confidence,) = place(labels, [rule])
    variables = {
        "subtype": ("patient", groups + 1),
        "confidence": ("patient", confidence),
        "run_label": (("k", "run", "patient"), labels),
    }
    return xr.Dataset(variables, {"run": np.arange(model.sizes["run"])})
