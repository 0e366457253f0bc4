"""The sections of a report on pathways."""

from collections.abc import Iterator
from functools import partial
from textwrap import shorten

import pandas as pd
import xarray as xr

from distnet.pathways import pathway_tables as tables
from distnet.pathways.findings import PathwayFindings
from distnet.report.content import Block, Picture, Report, Section, Table
from distnet.report.pathways import figures
from distnet.report.sentences import pathways as sentences
from distnet.report.style import shortened

MAX_GROUPS_DRAWN = 6
ADDED_GENES_NAMED = 6
SETS_DRAWN = 8
REFERENCES = (
    "Park S et al. (2016). An integrative somatic mutation analysis to identify pathways linked "
    "with survival outcomes across 19 cancer types. Bioinformatics.",
    "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate. Journal of the Royal "
    "Statistical Society B.",
)
_HEADINGS = {
    "rank": "Rank",
    "pathway": "Gene set",
    "score": "Score",
    "z": "z",
    "q": "q",
    "driving_genes": "Driving genes",
    "holds_without_leading_gene": "Holds without its leading gene",
    "repeats": "Repeats",
}
_FORMATS = {"z": ".1f", "q": ".2g"}
_FACTORISED = {
    "excess": "Each gene's excess frequency in each group over the other groups at equal burden "
    "(the Mantel-Haenszel difference), times the gene's probability of being a driver,",
    "frequency": "Each gene's mutation frequency in each group",
    "total": "The mutation matrix, divided by its total,",
}


def build(result: xr.Dataset) -> Report:
    """The report of `find_pathways`."""
    result = tables.in_memory(result)
    questions = {
        "What sets each group apart?": _overview,
        "What drives the whole cohort?": _cohort,
        "Which genes do the sets stand on?": _groups,
        "Which genes were added?": _additions,
        "Did the fit settle?": _fit,
    }
    return Report(
        "Driver pathways",
        [Section(title, list(blocks(result))) for title, blocks in questions.items()],
        _methods(result),
        REFERENCES,
        finding=sentences.finding(result),
        cautions=sentences.cautions(result),
    )


def _overview(result: xr.Dataset) -> Iterator[Block]:
    if _is_cohort_alone(result):
        return
    firsts = sentences.first_sets(result)
    if len(firsts):
        frame = _columns(firsts).drop(
            columns=["Rank", "Score", _HEADINGS["holds_without_leading_gene"]], errors="ignore"
        )
        frame.insert(0, "Group", firsts["group"])
        frame.insert(1, "Patients", firsts["patients"])
        frame.insert(2, "Stands on", firsts["finding"].mask(firsts["is_set"], "the set"))
        caption = (
            "Each group's first set. One that does not hold without its leading gene is evidence "
            "only for that gene. Percentages are shares of the group's patients."
        )
        yield Table(frame, caption, _FORMATS)
    caption = "The best gene sets of each group. Darker is closer to the group's best score."
    if sentences.why_untested(result) is None:
        caption += (
            " A dot marks a set that is altered more there than in patients of other groups with "
            f"the same burden (q < {result.attrs['parameters']['alpha']:g})."
        )
    if result.sizes["group"] > figures.MAX_GROUPS:
        caption += f" This report shows the {figures.MAX_GROUPS} largest groups."
    yield Picture(
        partial(figures.pathway_scores, result), f"{caption} pathways.tsv has every pair."
    )


def _cohort(result: xr.Dataset) -> Iterator[Block]:
    if "cohort_score" not in result:
        return
    table = tables.distinct(tables.cohort_pathways(result))
    if len(best := figures.leading_rows(result, table, SETS_DRAWN)):
        caption = "The sets that hold the cohort's frequent drivers, whatever the group."
        yield Table(_columns(best), f"{caption} cohort_pathways.tsv has them all.")


def _groups(result: xr.Dataset) -> Iterator[Block]:
    if _is_cohort_alone(result):
        return
    groups = figures.largest_groups(result)
    added = tables.added_genes(result).groupby("pathway").head(ADDED_GENES_NAMED)
    added_to = added.groupby("pathway")["gene"].agg(", ".join)
    yield (
        "A set that stands on the same genes as a better one is left out here, and counted among "
        "that one's repeats. A set that does not hold without its leading gene is evidence for "
        "that gene, not for the pathway. top_pathway_genes.tsv lists all genes of the best sets."
    )
    distinct = tables.distinct(tables.ranked_pathways(result.sel(group=groups)))
    for group, table in distinct.groupby("group", sort=False):
        best = figures.leading_rows(result, table, result.attrs["parameters"]["top"])
        name = f"Group {shortened(group)}, {table['patients'].iloc[0]:,} patients"
        if best.empty:
            yield f"{name}: no set stands out."
            continue
        if len(groups) <= MAX_GROUPS_DRAWN:
            drawn = partial(figures.top_pathways, result, str(group), SETS_DRAWN)
            yield Picture(drawn, f"{name}: its best sets, and their main genes.")
        frame = _columns(best).assign(**{"Added genes": best["pathway"].map(added_to)})
        leader = figures.short_names(result, [best["pathway"].iloc[0]])[0]
        caption = f"{name}: {leader} and the next sets"
        yield Table(frame.dropna(axis=1, how="all"), caption, _FORMATS, is_folded=True)


def _is_cohort_alone(result: xr.Dataset) -> bool:
    return result.sizes["group"] == 1 and "cohort_score" in result


def _columns(table: pd.DataFrame) -> pd.DataFrame:
    present = table[[name for name in _HEADINGS if name in table]].dropna(axis=1, how="all")
    return present.assign(pathway=table["pathway"].str.replace("_", " ")).rename(columns=_HEADINGS)


def _additions(result: xr.Dataset) -> Iterator[Block]:
    added = tables.added_genes(result).sort_values("weight", ascending=False)
    if added.empty:
        why = result.attrs["parameters"]["support"] and sentences.why_untested(result)
        yield f"None: {why or 'no gene outside a set had enough support'}."
        return
    shown = {
        "Gene": added["gene"],
        "Added to": added["pathway"].str.replace("_", " "),
        "Group": added["group"],
        "Mutated": added["frequency"],
        "p": added["p"],
        "Links": added["links"],
        "Linked members": added["neighbours"].map(
            lambda names: shorten(names, 60, placeholder=" …")
        ),
    }
    yield Table(
        pd.DataFrame(shown),
        "Genes that gained weight in a set that does not list them, the heaviest first. p is that "
        "of the gene alone in the group, corrected for all genes and groups. Links are the "
        "network's edges to the set's members. added_genes.tsv has them all.",
        {"Mutated": ".1%", "p": ".2g"},
        is_folded=len(added) > 30,
    )


def _fit(result: xr.Dataset) -> Iterator[Block]:
    found = PathwayFindings.of(result)
    if found.converged:
        yield f"Yes, after {found.iterations} iterations. objective.tsv has each."
    else:
        caption = f"The fit was stopped after {found.iterations} iterations."
        yield Picture(partial(figures.pathway_objective, result), caption)


def _methods(result: xr.Dataset) -> str:
    options, found = result.attrs["parameters"], PathwayFindings.of(result)
    factorised = _FACTORISED[options["scaling"]]
    if _is_cohort_alone(result):
        factorised = f"{_FACTORISED['frequency']}, times the gene's probability of being a driver,"
    said = [
        f"{found.gene_sets:,} gene sets over {found.genes:,} genes were ranked in "
        f"{found.groups} group{'s' * (found.groups > 1)} of {found.patients:,} patients in all, "
        f"with distnet {result.attrs['versions']['distnet']}.",
        f"{factorised} was factorised into scores and set memberships by network-regularised "
        f"non-negative tri-factorisation (NTriPath, Park et al. 2016), in {found.iterations} "
        "iterations.",
    ]
    if options["min_links"]:
        said.append(
            f"A gene could enter a set only with at least {options['min_links']} edges to its "
            f"members, more than its degree explains (p ≤ {options['link_p']:g})."
        )
    if found.why_untested is None:
        said.append(
            "The altered members of each set were summed over each group's patients and compared "
            "with their distribution under permutation of the groups among patients of equal "
            "burden (one-sided, saddlepoint approximation); p-values were adjusted over all pairs "
            "(Benjamini and Hochberg 1995)."
        )
    return " ".join(said)
