"""What a stratification or an assignment says about itself, with the main finding first."""

import pandas as pd
import xarray as xr

from distnet.omics.drivers import driver_table
from distnet.report.sentences.describe import listed
from distnet.subtypes.findings import AssignmentFindings, SubtypeFindings
from distnet.subtypes.model import drivers_of
from distnet.subtypes.selection import with_k_dimension

WEAK_AGREEMENT = 0.8  # between two halves of netNMF's runs
WEAK_REPEATABILITY = 0.5  # between models of two halves of the patients
_CONTROL = "This is a control: the network was randomised."


def notes(result: xr.Dataset) -> list[str]:
    """The notes of a result of `stratify` or `assign_subtypes`."""
    is_fitted = "subtype_at_k" in result
    said = _on_stratification(with_k_dimension(result)) if is_fitted else _on_assignment(result)
    return [note for note in [*said, _on_unplaced(result)] if note]


def verdict(result: xr.Dataset) -> str:
    """What a report says in place of its finding, if there may be no subtypes to speak of."""
    found = result.attrs["findings"]
    if found.get("k") == 1 and "subtype_at_k" in result:
        return _on_one_group(with_k_dimension(result))
    if found.get("structured") is False:
        cause = (
            "Patients who were held out are predicted hardly better by these subtypes than by none."
        )
        if "run_label" in result:
            cause = (
                "This cohort shows no more structure than shuffled cohorts with the same burdens "
                "and gene frequencies."
            )
        return f"{cause} The groups below are one way to split the cohort, and may not be subtypes."
    if found.get("mismatch"):
        return (
            f"This cohort contradicts the model. {on_mismatch(result)} The subtypes below may "
            "mean nothing for these tumours."
        )
    return ""


def cautions(result: xr.Dataset) -> list[str]:
    """What must be known of the fit to read the finding."""
    given, found, said = result.attrs["parameters"], result.attrs["findings"], []
    if given.get("rewire") or given.get("shuffle_labels"):
        said.append(_CONTROL)
    if found.get("contradicted") and not found["mismatch"]:
        said.append(on_mismatch(result))
    if found.get("reproducibility") is not None and found["reproducibility"] < WEAK_AGREEMENT:
        said.append("The subtypes are not firm: another seed may move many patients.")
    if _is_unrepeatable(found.get("repeatability")):
        said.append("The subtypes are not firm: two halves of the patients give different ones.")
    return said


def on_confidence(result: xr.Dataset) -> str:
    """What `confidence` means in this result."""
    if "run_label" in result:
        return (
            "A patient's confidence is the share of those clustered with it, over all runs, who "
            "are in its subtype."
        )
    return "A patient's confidence is the probability of its subtype."


def on_mismatch(result: xr.Dataset) -> str:
    """The plainest contradiction between new patients and a model."""
    found = AssignmentFindings.of(result)
    subtype = max(found.contradicted or [], key=lambda number: found.sizes[number - 1])
    table = result[["model_frequency", "new_frequency"]].isel(group=subtype - 1).to_dataframe()
    lacking = table.loc[(table["model_frequency"] - table["new_frequency"]).nlargest(3).index]
    genes = [f"{gene} in {new:.0%} against {old:.0%}" for gene, old, new in lacking.itertuples()]
    return (
        f"The {found.sizes[subtype - 1]:,} patients who would join subtype {subtype} lack the "
        f"drivers that it has in the model's cohort: {listed(genes)}."
    )


def _on_stratification(result: xr.Dataset) -> list[str]:
    found, given = SubtypeFindings.of(result), result.attrs["parameters"]
    sizes, has_runs = [size for size in found.sizes if size], "run_label" in result
    main = f"Found {len(sizes)} subtypes of {_sizes(sizes)} patients."
    if len(sizes) < found.k:
        main = f"Only {len(sizes)} of the {found.k} subtypes have patients ({_sizes(sizes)})."
    judged = _on_shuffles(result, found) if has_runs else _on_held_out(result, found)
    lacking = found.drivers_without
    opening = [judged, main] if found.structured is False else [main, judged]
    return [
        *(opening if found.k > 1 else [_on_one_group(result)]),
        _on_drivers(result, found),
        f"Drivers were weighed without {listed(lacking)}." if lacking else "",
        _on_hypermutation(result),
        _on_network(result, found),
        *(_on_runs(result, found) if has_runs else [_on_halves(found)]),
        _CONTROL * (given["rewire"] or given["shuffle_labels"]),
    ]


def _on_assignment(result: xr.Dataset) -> list[str]:
    found = AssignmentFindings.of(result)
    subtypes = f"{found.k} subtypes receive" if found.k > 1 else "one group receives"
    said = [f"The model's {subtypes} {_sizes(found.sizes)} patients."]
    if found.mismatch:
        said.insert(0, f"This cohort contradicts the model. {on_mismatch(result)}")
    elif found.contradicted:
        said.append(on_mismatch(result))
    if found.median_fit is not None:
        said.append(
            f"The median fit of a patient's drivers to its subtype is {found.median_fit:.2f}."
        )
    elif "fit" not in result:
        said.append("This model holds no drivers, so how well the patients fit it was not checked.")
    if result.attrs["parameters"].get("linkage"):
        said.append(
            "The model's subtypes were cut from a tree, which has no rule for newcomers. Each "
            "joins the subtype it agrees with most, so some of the model's own patients would move."
        )
    return [*said, _on_hypermutation(result)]


def _sizes(numbers: list[int]) -> str:
    return listed(f"{number:,}" for number in numbers or [0])


def _on_one_group(result: xr.Dataset) -> str:
    group = f"All {result.attrs['findings']['sizes'][0]:,} patients are one group"
    if result.sizes["k"] == 1:
        return f"{group}, as k is 1."
    return (
        "No subtypes were found: none predict patients who were held out clearly better than no "
        f"subtypes do. {group}."
    )


def _on_recommended(result: xr.Dataset, k: int) -> str:
    if result.sizes["k"] == 1:
        return ""
    is_largest = k == result.indexes["k"].max()
    return f"k = {k} is recommended{', but no larger k was tried' * bool(is_largest)}. "


def _on_held_out(result: xr.Dataset, found: SubtypeFindings) -> str:
    measure = f"the log likelihood changes by {float(result['held_out'].sel(k=found.k)):+,.1f}"
    if not found.structured:
        return (
            f"These {found.k} groups may not be subtypes: they predict patients who were held out "
            f"hardly better than no subtypes do ({measure})."
        )
    return (
        f"{_on_recommended(result, found.k)}The subtypes predict patients who were held out "
        f"better than no subtypes do ({measure})."
    )


def _on_shuffles(result: xr.Dataset, found: SubtypeFindings) -> str:
    if found.structured is None:
        if result.sizes["k"] > 1:
            return f"k = {found.k} is recommended by stability alone, with no shuffled cohorts."
        if found.stability is not None and found.stability < WEAK_AGREEMENT:
            return "Any cohort can be split: --shuffles 10 tests this one against shuffled cohorts."
        return ""
    at_k, name = result.sel(k=found.k), "explained" if "explained" in result else "stability"
    shuffled = at_k[f"shuffled_{name}"].to_numpy()
    beside = (
        f"{name} {float(at_k[name]):.2f} at k = {found.k}, against {shuffled.mean():.2f} for "
        f"{len(shuffled)} shuffles"
    )
    if not found.structured:
        return (
            f"This cohort shows no more structure than its shuffles ({beside}). The subtypes "
            "may reflect only mutation burden and gene frequencies, and no k is recommended."
        )
    recommended = _on_recommended(result, found.k)
    return f"{recommended}The cohort has more structure than its shuffles: {beside}."


def _on_drivers(result: xr.Dataset, found: SubtypeFindings) -> str:
    if found.drivers is None:
        return ""
    if not found.drivers:
        return "No single gene is altered clearly more often than passengers would be."
    leading = driver_table(drivers_of(result))["gene"][: min(found.drivers, 5)]
    return f"Driver genes at q < 0.1: {found.drivers:,}, led by {listed(leading)}."


def _on_hypermutation(result: xr.Dataset) -> str:
    if "hypermutated" not in result:
        return ""
    subtypes = pd.Series(result["subtype"].to_numpy()[result["hypermutated"].to_numpy()])
    places = [f"{n:,} in subtype {s}" for s, n in subtypes[subtypes > 0].value_counts().items()]
    return f"Hypermutated tumours: {listed(places)}." if places else ""


def _on_network(result: xr.Dataset, found: SubtypeFindings) -> str:
    if "source" not in result:
        return "No network was given, so each gene counts on its own."
    if "basis" in result:
        return "To see what the network changed, compare with --no-smoothing --lambda 0."
    if not result.attrs["parameters"]["smoothing"]:
        return "The network changed nothing: smoothing is switched off."
    if not found.network_genes:
        return "The network joined no genes: no neighbourhood of rare genes is hit beyond chance."
    return (
        f"The network let {found.network_genes:,} rare genes count together with their neighbours. "
        "To see what that changed, compare with --no-smoothing."
    )


def _is_unrepeatable(repeatability: float | None) -> bool:
    return repeatability is not None and repeatability < WEAK_REPEATABILITY


def _on_halves(found: SubtypeFindings) -> str:
    if found.k == 1 or pd.isna(found.repeatability):
        return ""
    return (
        "Models fitted to two halves of the patients agree on everyone's subtype at an adjusted "
        f"Rand index of {found.repeatability:.2f} (1 is perfect, 0 is chance)."
        + " Another cohort may well give other subtypes."
        * _is_unrepeatable(found.repeatability)
    )


def _on_runs(result: xr.Dataset, found: SubtypeFindings) -> list[str]:
    said = ["One run says nothing about stability or confidence."]
    if found.reproducibility is not None and not pd.isna(found.stability):
        is_weak = found.reproducibility < WEAK_AGREEMENT
        said = [
            f"Two runs agree at an adjusted Rand index of {found.stability:.2f}, and the "
            f"subtypes from two halves of the runs at {found.reproducibility:.2f}."
            + " Another seed may move many patients: use more runs or another k."
            * is_weak
        ]
    asked = result.attrs["parameters"]["burden_threshold"]
    if found.burden_threshold is not None and found.burden_threshold < asked:
        said.append(
            f"Few patients have more than {asked} mutated genes, so runs fitted "
            f"those with more than {found.burden_threshold}."
        )
    if only_labelled := int(((result["subtype"] > 0) & ~result["fitted"]).sum()):
        said.append(f"Patients who were placed without being fitted: {only_labelled:,}.")
    if empty := int((result["iterations"] == 0).any("k").sum()):
        said.append(f"Runs that kept fewer than k patients and gave no labels: {empty:,}.")
    return said


def _on_unplaced(result: xr.Dataset) -> str:
    reasons = pd.Series(result["reason"].to_numpy()[result["subtype"].to_numpy() == 0])
    counts = ", ".join(f"{n:,} ({reason})" for reason, n in reasons.value_counts().items())
    return f"Patients with no subtype: {counts}." if counts else ""
