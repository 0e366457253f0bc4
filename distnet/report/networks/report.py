"""The report of an inferred network."""

from functools import partial

import pandas as pd
import xarray as xr

from distnet.grn.edge_tables import each_network, top_edges
from distnet.grn.evaluation.hubs import hub_edges
from distnet.grn.findings import GrnFindings
from distnet.options import as_text
from distnet.report.content import Block, Picture, Report, Section, Table
from distnet.report.networks.activities import comparison_sections
from distnet.report.networks.figures import (
    draw_target_counts,
    effects,
    fit_error,
    neighbourhood,
    target_counts,
)
from distnet.report.sentences import activities
from distnet.report.sentences import grn as sentences
from distnet.scheduler import loaded

GROUPS_SHOWN = 6
EDGES_SHOWN = 20
QIN_2014 = (
    "Qin J, Hu Y, Xu F, Yalamanchili HK, Wang J (2014). Inferring gene regulatory networks by "
    "integrating ChIP-seq/chip and transcriptome data via LASSO-type regularization methods. "
    "Methods 67:294–303."
)
FIT_ERROR_CAPTION = (
    "How much of a target's expression its K regulators leave unexplained, averaged over the "
    "targets. Above 1, as after a start from the prior, is worse than no fit. More regulators fit "
    "better whether or not their edges are real."
)
_EDGE_HEADINGS = {
    "TF": "Regulator",
    "target": "Target",
    "importance": "Score",
    "q": "q",
    "effect": "Effect",
    "correlation": "Correlation",
    "in_prior": "In the prior",
    "frequency": "Bootstraps that select it",
}


def build(result: xr.Dataset) -> Report:
    """The report of a result of `infer_grn`."""
    found, networks = GrnFindings.of(result), list(each_network(result))
    finding = sentences.significance(found)
    sections = comparison_sections(result)
    for label, network in networks[:GROUPS_SHOWN]:
        counts, where = target_counts(network), "".join(f" in {name}" for name in label.values())
        sections += [
            Section(f"Which regulators have most targets{where}?", _busiest(network, counts)),
            Section(f"Which edges are strongest{where}?", _strongest(network)),
        ]
        busiest = counts["targets"][counts["targets"] > 0].head(3)
        if len(busiest) and len(networks) <= 2:
            names = ", ".join(f"{name} ({count:,})" for name, count in busiest.items())
            finding.append(f"The regulators with most targets{where} are {names}.")
    error = Picture(partial(fit_error, result), FIT_ERROR_CAPTION)
    sections += [
        Section("How far can the edges be trusted?", _trust(result, found)),
        Section("How closely is the expression fitted?", [error]),
    ]
    cautions = sentences.cautions(result)
    if len(networks) > GROUPS_SHOWN:
        cautions.append(f"This page shows {GROUPS_SHOWN} groups' networks. edges.tsv has them all.")
    opening = " ".join(activities.rising(result) + finding) or None
    return Report(
        "Gene regulatory network", sections, _methods(result), [QIN_2014], opening, cautions
    )


def _busiest(network: xr.Dataset, counts: pd.DataFrame) -> list[Block]:
    if not counts["targets"].any():
        return []
    busiest = counts.index[0]
    caption = "Each regulator's edges with q ≤ 0.05. They are counted from the expression alone."
    if "q" not in network:
        caption = (
            f"For how many of the {network.sizes['target']:,} targets each regulator is among the "
            f"{hub_edges(network)} that correlate best."
        )
    table = counts[counts["targets"] > 0].reset_index().rename(columns=str.capitalize)
    blocks: list[Block] = [
        Picture(partial(draw_target_counts, counts), caption),
        Table(table, "All regulators with a target", is_folded=True),
    ]
    if loaded((network["score"].sel(regulator=busiest) > 0).any()):
        caption = (
            f"The neighbourhood of the busiest regulator, {busiest}. Thicker lines score higher. "
            'To draw another: distnet.plot.neighbourhood(result, "name").'
        )
        blocks.append(Picture(partial(neighbourhood, network, busiest), caption))
    return blocks


def _strongest(network: xr.Dataset) -> list[Block]:
    # The best edges of all can only belong to the targets whose own best edges are best.
    by_target = loaded(network["score"].max("regulator")).to_series()
    targets = by_target.nlargest(EDGES_SHOWN, keep="all").index
    edges = top_edges(network.sel(target=sorted(targets)), EDGES_SHOWN).head(EDGES_SHOWN)
    if edges.empty:
        return ["No pair scores above zero."]
    edges["effect"] = effects(edges)
    return [
        Table(
            edges[[name for name in _EDGE_HEADINGS if name in edges]].rename(
                columns=_EDGE_HEADINGS
            ),
            "The first rows of edges.tsv. The score ranks edges; it is not a probability. Only a "
            "signed prior can say that a regulator activates or represses.",
            {"Score": ".3f", "q": ".2g", "Correlation": ".2f", "Bootstraps that select it": ".0%"},
        )
    ]


def _trust(result: xr.Dataset, found: GrnFindings) -> list[Block]:
    if not found.significant_edges:
        return list(sentences.significance(found))
    said = (
        f"{sentences.significance(found)[0]} Each of those pairs varies together, both by itself "
        "and beside the other regulators; that does not show which gene drives the other."
    )
    if (known := found.significant_in_prior) is not None:
        expected = found.significant_edges * found.prior_pairs / result["in_prior"].size
        said += f" The prior holds {known:,} of them; of as many random pairs, {expected:,.1f}."
    return [said]


def _methods(result: xr.Dataset) -> str:
    found, used = GrnFindings.of(result), result.attrs["parameters"]
    start = {"prior": "the correlation on the prior's pairs", "zero": "zero"}
    score = {
        "size": "its mean absolute coefficient over K",
        "entry": "the reciprocal of the smallest K at which its coefficient was not zero",
    }
    settled = " or until it settled" * bool(used.get("settling") and used["standardise"])
    said = [
        *activities.preparation(result),
        f"With distnet, the {'standardised ' * used['standardise']}expression of each of "
        f"{found.targets:,} targets in {found.samples:,} samples was regressed on that of "
        f"{found.regulators:,} regulators, itself excluded, by iterative "
        f"{used['penalty'].upper()} thresholding (Qin et al. 2014).",
        f"Each sparsity K ({as_text(used['sparsities']).replace(',', ', ')}) was fitted for up to "
        f"{used['iterations']} iterations{settled}, starting from "
        f"{start.get(used['start'], 'the least-norm solution')}.",
        f"A pair was scored by {score[used['scoring']]}.",
    ]
    if weight := used["correlation_weight"]:
        said.append(f"To this was added {weight:g} times the absolute correlation.")
    if weight := used.get("ridge_weight"):
        said.append(f"A ridge regression's absolute coefficient was added with weight {weight:g}.")
    if used.get("half_support"):
        said.append(
            "Pairs of rarely detected genes were weighted by the samples that support them."
        )
    if used.get("activity_weight", 0) != 0:  # before release 0.3
        said.append("A second fit, on activities from the prior, and the prior itself were added.")
    elif weight := found.prior_weight:
        said.append(
            f"A pair gained {weight:.2g} for being in the prior, and more where the prior gives "
            "its regulator the genes that behave like its target, where either has many pairs "
            "there, and where the target varies much."
        )
    if found.groups:
        said.append(f"Each group of {used['split_by']} was fitted on its own.")
    if "q" in result:
        said.append(
            "Each pair was tested by the weaker of its correlation and its ridge coefficient, and "
            "p-values were adjusted over all pairs by Benjamini and Hochberg's method."
        )
    if used["bootstraps"]:
        said.append(f"Selection frequencies are from {used['bootstraps']:,} resamples.")
    return " ".join(said + activities.methods(result))
