"""What a stratification or an assignment says about itself, with the main finding first."""

import dataclasses
from typing import Any

import pandas as pd
import xarray as xr

from distnet.report.sentences.describe import listed
from distnet.subtypes.findings import AssignmentFindings, SubtypeFindings
from distnet.subtypes.stratify_options import ONLY_WITH_EQUAL_WEIGHTS, StratifyOptions

WEAK_AGREEMENT = 0.8


def notes(result: xr.Dataset) -> list[str]:
    said = _on_stratification(result) if "stability" in result else _on_assignment(result)
    return [note for note in [*said, _on_unplaced(result)] if note]


def verdict(result: xr.Dataset) -> str:
    """What a report says in place of its finding, if there may be no subtypes to speak of."""
    found = result.attrs["findings"]
    if found.get("structured") is False:
        return (
            "This cohort shows no more structure than shuffled cohorts with the same burdens and "
            "gene frequencies. The groups below are one way to split it, and may not be subtypes."
        )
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
        said.append("This is a control: the network was randomised.")
    if found.get("contradicted") and not found["mismatch"]:
        said.append(on_mismatch(result))
    if found.get("reproducibility") is not None and found["reproducibility"] < WEAK_AGREEMENT:
        said.append("The subtypes are not firm: another seed may move many patients.")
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
    found, options = SubtypeFindings.of(result), result.attrs["parameters"]
    sizes = [size for size in found.sizes if size]
    main = f"Found {len(sizes)} subtypes of {_sizes(sizes)} patients."
    if len(sizes) < found.k:
        main = f"The runs tell only {len(sizes)} of {found.k} subtypes apart ({_sizes(sizes)})."
    verdict = _on_choice(result, found)
    return [
        *([verdict, main] if found.structured is False else [main, verdict]),
        _on_drivers(result, found),
        _on_hypermutation(result),
        _on_network(result, found),
        _on_agreement(found),
        *_on_fitting(result, found, options),
    ]


def _on_assignment(result: xr.Dataset) -> list[str]:
    found = AssignmentFindings.of(result)
    said = [f"The model's {found.k} subtypes receive {_sizes(found.sizes)} patients."]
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


def _on_choice(result: xr.Dataset, found: SubtypeFindings) -> str:
    at_k, has_choice = result.sel(k=found.k), result.sizes["k"] > 1
    if found.structured is None:
        if has_choice:
            return f"k = {found.k} is recommended by stability alone, with no shuffled cohorts."
        if found.stability < WEAK_AGREEMENT:
            return "Any cohort can be split: --shuffles 10 tests this one against shuffled cohorts."
        return ""
    if "explained" in at_k:
        shuffled = at_k["shuffled_explained"].to_numpy()
        measure = f"{found.k} subtypes explain {float(at_k['explained']):.1%} of its variance"
        beside = f"{measure}, against {shuffled.mean():.1%} for {len(shuffled)} shuffles"
    else:
        shuffled = at_k["shuffled_stability"].to_numpy()
        measure = f"stability {found.stability:.2f} at k = {found.k}"
        beside = f"{measure}, against {shuffled.mean():.2f} for {len(shuffled)} shuffles"
    if not found.structured:
        return (
            f"This cohort shows no more structure than its shuffles ({beside}). The subtypes "
            "may reflect only mutation burden and gene frequencies, and no k is recommended."
        )
    recommended = f"k = {found.k} is recommended. " if has_choice else ""
    is_largest = has_choice and found.k == result.indexes["k"].max()
    more = " No larger k was tried." if is_largest else ""
    return f"{recommended}The cohort has more structure than its shuffles: {beside}.{more}"


def _on_drivers(result: xr.Dataset, found: SubtypeFindings) -> str:
    if found.drivers is None:
        return ""
    if not found.drivers:
        return "No single gene is altered clearly more often than passengers would be."
    leading = result["driver_evidence"].to_series().nlargest(min(found.drivers, 5)).index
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
    if found.network_moved is None:
        return "To see what the network changed, compare with --no-smoothing --lambda 0."
    if not result.attrs["parameters"]["smoothing"]:
        return "The network changed nothing: smoothing is switched off."
    if not found.network_genes:
        return "The network changed nothing: no neighbourhood of rare genes is hit beyond chance."
    return (
        f"The network joined {found.network_genes:,} rare genes. Without it, "
        f"{found.network_moved:.0%} of the patients would change subtype "
        f"(adjusted Rand index {found.network_agreement:.2f})."
    )


def _on_agreement(found: SubtypeFindings) -> str:
    if pd.isna(found.stability):
        return "One run says nothing about stability or confidence."
    is_weak = found.reproducibility < WEAK_AGREEMENT
    return (
        f"Two runs agree at an adjusted Rand index of {found.stability:.2f}, and the "
        f"subtypes from two halves of the runs at {found.reproducibility:.2f}."
        + (" Another seed may move many patients: use more runs or another k." if is_weak else "")
    )


def _on_fitting(result: xr.Dataset, found: SubtypeFindings, options: dict[str, Any]) -> list[str]:
    said, asked = [], options["burden_threshold"]
    if found.burden_threshold is not None and found.burden_threshold < asked:
        said.append(
            f"Few patients have more than {asked} mutated genes, so runs fitted "
            f"those with more than {found.burden_threshold}."
        )
    if only_labelled := int(((result["subtype"] > 0) & ~result["fitted"]).sum()):
        said.append(f"Patients who were placed without being fitted: {only_labelled:,}.")
    if empty := int((result["iterations"] == 0).any("k").sum()):
        said.append(f"Runs that kept fewer than k patients and gave no labels: {empty:,}.")
    if options["rewire"] or options["shuffle_labels"]:
        said.append("This is a control: the network was randomised.")
    usual = {field.name: field.default for field in dataclasses.fields(StratifyOptions)}
    idle = [name for name in ONLY_WITH_EQUAL_WEIGHTS if options[name] != usual[name]]
    if idle and options.get("weights") == "drivers":
        said.append(f"These options act only with --weights equal: {listed(idle)}.")
    return said


def _on_unplaced(result: xr.Dataset) -> str:
    reasons = pd.Series(result["reason"].to_numpy()[result["subtype"].to_numpy() == 0])
    counts = ", ".join(f"{n:,} ({reason})" for reason, n in reasons.value_counts().items())
    return f"Patients with no subtype: {counts}." if counts else ""
