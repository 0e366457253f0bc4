"""The methods paragraph, written from the parameters that a result records."""

from typing import Any

import xarray as xr

from distnet.options import as_text

_STRATIFICATION = (
    "Hofree M, Shen JP, Carter H, Gross A, Ideker T (2013). Network-based stratification of tumor "
    "mutations. Nature Methods 10, 1108–1115.",
    "Huang JK, Jia T, Carlin DE, Ideker T (2018). pyNBS: a Python implementation for network-based "
    "stratification of tumor mutations. Bioinformatics 34, 2859–2861.",
)
_SURVIVAL = (
    "Kaplan EL, Meier P (1958). Nonparametric estimation from incomplete observations. Journal of "
    "the American Statistical Association 53, 457–481.",
    "Cox DR (1972). Regression models and life-tables. Journal of the Royal Statistical Society B "
    "34, 187–220.",
)
_FALSE_DISCOVERIES = (
    "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. Journal of the Royal Statistical Society B 57, 289–300."
)


def describe(result: xr.Dataset) -> tuple[str, list[str]]:
    """The paragraph, and the works that it cites."""
    given, findings = result.attrs["parameters"], result.attrs["findings"]
    opening = "Subtypes were found by"
    if result.attrs["kind"] == "assignment":
        opening = "Patients were placed, without refitting, in subtypes found earlier by"
    sentences = [
        f"{opening} network-based stratification (Hofree et al. 2013; Huang et al. 2018) with "
        f"distnet {result.attrs['versions']['distnet']}.",
        *_profiles(given),
        *_runs(given, findings),
        "Mutation burden was compared between subtypes by the Kruskal-Wallis test.",
    ]
    references = [*_STRATIFICATION]
    if result.sizes["association"] > 1:
        sentences.append(
            "So were other numeric features, and categories by the chi-square test (simulated for "
            "sparse tables). The false discovery rate was controlled as by Benjamini and Hochberg "
            "(1995)."
        )
        references.append(_FALSE_DISCOVERIES)
    if "survival_test" in result.dims:
        sentences.append(
            "Survival was estimated as by Kaplan and Meier (1958), and compared by the log-rank "
            "test and by likelihood-ratio tests in proportional hazards models (Cox 1972) with "
            "Efron's rule for ties, in which burden entered as log2(1 + mutated genes)."
        )
        references += _SURVIVAL
    if "marker" in result.dims:
        sentences.append(
            f"A subtype's markers were the genes, at most {given['markers']}, whose mean score "
            "most exceeded that in the other subtypes."
        )
    return " ".join(sentences), references


def _profiles(given: dict[str, Any]) -> list[str]:
    controls = {
        "shuffle_labels": "As a control, the network's gene names were shuffled.",
        "rewire": "As a control, the network was rewired, keeping each gene's degree.",
    }
    symmetric = ", symmetric normalisation" * given["symmetric"]
    smoothing = f"smoothed over the network (α = {given['alpha']:g}{symmetric})"
    return [
        *(sentence for name, sentence in controls.items() if given[name]),
        f"Each patient's mutations were {smoothing if given['smoothing'] else 'not smoothed'} and "
        f"{'' if given['normalisation'] else 'not '}quantile-normalised.",
    ]


def _runs(given: dict[str, Any], findings: dict[str, Any]) -> list[str]:
    cap = f" (at most {given['max_patients']:,})" if given["max_patients"] else ""
    sentences = [
        f"Each of {given['runs']:,} runs drew {given['patient_share']:.0%} of the patients{cap} "
        f"and {given['gene_share']:.0%} of the genes, and was fitted by network-regularised "
        f"non-negative matrix factorisation (λ = {given['regularisation']:g}, "
        f"{given['neighbours']} neighbours, seed {given['seed']})."
    ]
    if (threshold := findings.get("burden_threshold")) is not None:
        sentences.append(f"It fitted patients with more than {threshold} of those genes mutated.")
    if given["label_everyone"]:
        sentences.append("Every patient was then labelled under every run.")
    consensus = "k-means on the principal components of the run labels"
    if given["linkage"]:
        consensus = f"{given['linkage']} linkage on the consensus matrix"
    sentences.append(f"The runs were combined into {findings['k']} subtypes by {consensus}.")
    if findings.get("structured") is not None:
        sentences.append(
            f"Agreement between runs at k = {as_text(given['k'])} was compared with that in "
            f"{given['shuffles']} shuffled cohorts, which kept each patient's burden and each "
            "gene's frequency."
        )
    return sentences
