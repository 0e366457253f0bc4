"""The methods paragraph, written from the parameters that a result records."""

from typing import Any

import xarray as xr

from distnet.options import as_text
from distnet.report.subtypes.statistics import described

_STRATIFICATION = (
    "Hofree M, Shen JP, Carter H, Gross A, Ideker T (2013). Network-based stratification of tumor "
    "mutations. Nature Methods 10, 1108–1115.",
    "Huang JK, Jia T, Carlin DE, Ideker T (2018). pyNBS: a Python implementation for network-based "
    "stratification of tumor mutations. Bioinformatics 34, 2859–2861.",
)
_EXPECTATION = (
    "Dempster AP, Laird NM, Rubin DB (1977). Maximum likelihood from incomplete data via the EM "
    "algorithm. Journal of the Royal Statistical Society B 39, 1–38.",
)
_CONTROLS = {
    "shuffle_labels": "As a control, the network's gene names were shuffled.",
    "rewire": "As a control, the network was rewired, keeping each gene's degree.",
}


def describe(result: xr.Dataset) -> tuple[str, list[str]]:
    """The paragraph, and the works that it cites."""
    program, given = f"distnet {result.attrs['versions']['distnet']}", result.attrs["parameters"]
    statistics, cited = described(result)
    if result.attrs["kind"] == "description":
        return " ".join([f"The groups were described with {program}.", *statistics]), cited
    opening = "Subtypes were found by"
    if result.attrs["kind"] == "assignment":
        opening = "Patients were placed, without refitting, in subtypes found earlier by"
    has_runs = "run_label" in result
    method, details = _by_runs(result) if has_runs else _by_mixture(result)
    controls = [sentence for name, sentence in _CONTROLS.items() if given[name]]
    sentences = [f"{opening} {method}, with {program}.", *controls, *details, *statistics]
    return " ".join(sentences), [*(_STRATIFICATION if has_runs else _EXPECTATION), *cited]


def _by_mixture(result: xr.Dataset) -> tuple[str, list[str]]:
    given, found = result.attrs["parameters"], result.attrs["findings"]
    sentences = [
        "In this model a gene is altered either as a driver, with a chance that depends on the "
        "patient's subtype and burden, or as a passenger, at a rate that rises with burden and "
        "is zero for curated events. Genes that were not assayed in a patient were treated as "
        "unknown. Each patient was given its most probable subtype."
    ]
    if genes := found.get("network_genes"):
        sentences.append(f"Neighbours in the network shared that chance in {genes:,} rare genes.")
    if "held_out" in result:
        tried = as_text(result["k"].to_numpy().tolist())
        sentences.append(
            f"The model was fitted from {given['runs']:,} starts (seed {given['seed']}). Its "
            f"likelihood in held-out patients was found at k = {tried}, "
            "and compared with that of one subtype."
        )
    return "a mixture model of driver alterations, fitted by EM (Dempster et al. 1977)", sentences


def _by_runs(result: xr.Dataset) -> tuple[str, list[str]]:
    given, found = result.attrs["parameters"], result.attrs["findings"]
    method = "network-based stratification (Hofree et al. 2013; Huang et al. 2018)"
    cap = f" (at most {given['max_patients']:,})" if given["max_patients"] else ""
    drawn = f"Each of {given['runs']:,} runs drew {given['patient_share']:.0%} of the patients{cap}"
    if given.get("weights") == "drivers":  # the default of release 0.2
        method = f"a variant of {method}"
        sentences = [
            f"{drawn}, and divided them by their likely drivers and any hypermutation, with a "
            f"non-negative factorisation and k-means (seed {given['seed']})."
        ]
    else:
        sentences = _of_netnmf(given, drawn, found.get("burden_threshold"))
    consensus = "k-means on the principal components of the run labels"
    if given["linkage"]:
        consensus = f"{given['linkage']} linkage on the consensus matrix"
    sentences.append(f"The runs were combined into {found['k']} subtypes by {consensus}.")
    if "p" in result:
        sentences.append(
            f"The result at k = {as_text(given['k'])} was compared with that of "
            f"{given['shuffles']} shuffled cohorts with the same burdens and gene frequencies."
        )
    return method, sentences


def _of_netnmf(given: dict[str, Any], drawn: str, threshold: int | None) -> list[str]:
    symmetric = ", symmetric normalisation" * given["symmetric"]
    smoothing = f"smoothed over the network (α = {given['alpha']:g}{symmetric})"
    sentences = [
        f"Each patient's mutations were {smoothing if given['smoothing'] else 'not smoothed'} and "
        f"{'' if given['normalisation'] else 'not '}quantile-normalised.",
        f"{drawn} and {given['gene_share']:.0%} of the genes, and was fitted by "
        f"network-regularised non-negative matrix factorisation (λ = {given['regularisation']:g}, "
        f"{given['neighbours']} neighbours, seed {given['seed']}).",
    ]
    if threshold is not None:
        sentences.append(f"It fitted patients with more than {threshold} of those genes mutated.")
    if given["label_everyone"]:
        sentences.append("Every patient was then labelled under every run.")
    return sentences
