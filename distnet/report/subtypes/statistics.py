"""The sentences of the methods paragraph on how subtypes were described."""

import xarray as xr

from distnet.report.sentences.describe import listed
from distnet.subtypes.describe.describe_options import DescribeOptions

_WORKS = {
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false "
    "discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal "
    "Statistical Society B 57, 289–300.",
    "Kaplan and Meier 1958": "Kaplan EL, Meier P (1958). Nonparametric estimation from incomplete "
    "observations. Journal of the American Statistical Association 53, 457–481.",
    "Cox 1972": "Cox DR (1972). Regression models and life-tables. Journal of the Royal "
    "Statistical Society B 34, 187–220.",
    "Grambsch and Therneau 1994": "Grambsch PM, Therneau TM (1994). Proportional hazards tests and "
    "diagnostics based on weighted residuals. Biometrika 81, 515–526.",
    "Harrell et al. 1982": "Harrell FE, Califf RM, Pryor DB, Lee KL, Rosati RA (1982). Evaluating "
    "the yield of medical tests. JAMA 247, 2543–2546.",
    "Mantel and Haenszel 1959": "Mantel N, Haenszel W (1959). Statistical aspects of the analysis "
    "of data from retrospective studies of disease. Journal of the National Cancer Institute 22, "
    "719–748.",
}
# What was done, by the table or variable that it left in the result.
_DONE = {
    "association": "Burden and other numbers were compared between subtypes by the Kruskal-Wallis "
    "test, and categories by the chi-square test (simulated for sparse tables). False discovery "
    "rates were controlled (Benjamini and Hochberg 1995).",
    "survival_test": "Survival curves (Kaplan and Meier 1958) were compared by the log-rank test "
    "and by likelihood-ratio tests in proportional hazards models (Cox 1972) with Efron's rule for "
    "ties, in which any burden entered as log2(1 + mutated genes).",
    "entry": "Patients joined the risk sets at their time of entry (left truncation).",
    "cox_p_proportional": "Proportionality was checked (Grambsch and Therneau 1994).",
    "survival_test_gain": "Concordance indices (Harrell et al. 1982) were computed in the fitted "
    "patients, and the limits of their difference by the infinitesimal jackknife.",
    "driver_hazard": "Each driver had its own Cox model of the patients assayed for it.",
    "comparison": "Each gene's odds ratio was pooled over strata of burden and panel (Mantel and "
    "Haenszel 1959), and tested conditionally on their margins.",
    "difference": "A subtype's markers were the genes altered more often in it than in the others, "
    "both outright and beyond the passengers expected from each patient's burden.",
    "cooccurrence": "Pairs of drivers were tested by the Cochran-Mantel-Haenszel test in strata of "
    "burden.",
    "agreement": "Agreement with known classes was measured by adjusted mutual information.",
}


def described(result: xr.Dataset) -> tuple[list[str], list[str]]:
    """The sentences, and the works that they cite."""
    sentences = [text for name, text in _DONE.items() if name in result or name in result.dims]
    if strata := DescribeOptions.of(result).strata:
        sentences.append(f"All tests and models of survival were stratified by {listed(strata)}.")
    return sentences, [work for key, work in _WORKS.items() if key in " ".join(sentences)]
