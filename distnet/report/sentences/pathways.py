"""What a pathway result says."""

import re
from collections.abc import Iterator

import pandas as pd
import xarray as xr

from distnet.pathways.findings import PathwayFindings
from distnet.pathways.pathway_tables import cohort_pathways, ranked_pathways
from distnet.pathways.ranking import CLEAR_Z

GROUPS_NAMED = 4
_UNTESTED = {
    "one group": "the test compares a group with the others, and there is only one",
    "learned groups": "the groups were learned from these mutations, so any test would be circular",
    "unknown origin": "the groups are named or numbered like clusters, and if they were found in "
    "these mutations any test would be circular. If they were not, give --independent-groups",
}


def notes(result: xr.Dataset) -> list[str]:
    """The finding, what must be read with it, and then the bookkeeping."""
    found, options = PathwayFindings.of(result), result.attrs["parameters"]
    said = [finding(result), *cautions(result)]
    if found.why_untested is None:
        said.append(
            f"In {found.significant_pairs:,} of {result['q'].size:,} pairs, the group has more "
            f"alterations in the set than other groups at equal burden (q < {options['alpha']:g})."
        )
    if found.added_genes:
        caveat = "" if options["support"] else " They need not have any support in the mutations."
        said.append(f"Genes added to sets: {found.added_genes:,}.{caveat}")
    return said + [f"Left out, as {why}: {count:,}." for why, count in found.left_out.items()]


def finding(result: xr.Dataset) -> str:
    """Two or three sentences on what sets each group apart and what drives them all."""
    found = PathwayFindings.of(result)
    if "cohort_score" not in result:
        firsts = first_sets(result)
        best = [f"{row.finding} in {group_name(row.group)}" for row in firsts.itertuples()]
        nothing = "No gene set scores above zero in any group."
        return f"The best score is owed to {_listed(best)}." if best else nothing
    sentences = list(_apart(result, found)) if found.groups > 1 else []
    if found.cohort_pathway is None:
        sentences.append("No gene set scores above zero in the cohort as a whole.")
    else:
        first = cohort_pathways(result).iloc[0]
        genes = " and ".join(first["driving_genes"].split(", ")[:2])
        sentences.append(f"The cohort as a whole is led by {genes}, in the set {first['pathway']}.")
    return " ".join(sentences)


def cautions(result: xr.Dataset) -> list[str]:
    """What limits the finding."""
    found, options, said = PathwayFindings.of(result), result.attrs["parameters"], []
    if why := why_untested(result):
        no_additions = ", and no gene is added to a set" if options["support"] else ""
        said.append(f"There are no p-values{no_additions}: {why}.")
    if missed := [f"{gene} ({100 * share:.3g}%)" for gene, share in found.missed_drivers.items()]:
        said.append(
            f"No gene set holds {_listed(missed)}, so the ranking misses the cohort's most "
            f"frequent driver{'s' * (len(missed) > 1)}. Try another collection of sets too."
        )
    isolated = result["group"][(result["comparable_patients"] < result["patients"] / 2).values]
    if isolated.size and found.groups > 1:
        said.append(
            f"Little can be said of {_listed([*map(group_name, isolated.values)])}: most patients "
            "there have no match in another group for their burden and panel."
        )
    if options["tolerance"] and not found.converged:
        said.append(f"The fit was still changing after {found.iterations} iterations: allow more.")
    return said


def why_untested(result: xr.Dataset) -> str | None:
    """Why there are no p-values, if so."""
    why = PathwayFindings.of(result).why_untested
    return why and _UNTESTED[why]


def group_name(group: str) -> str:
    return f"group {group}" if group.isdecimal() else group


def first_sets(result: xr.Dataset) -> pd.DataFrame:
    """The first set of each group that has one, with its `finding`.

    That is the set if it holds without its leading gene, and otherwise that gene.
    """
    firsts = ranked_pathways(result, top=1)
    firsts = firsts[firsts["group"].isin(list(PathwayFindings.of(result).top_pathway))]
    is_set = firsts["holds_without_leading_gene"].fillna(False).astype(bool)
    finding = firsts["pathway"].where(is_set, "the gene " + firsts["leading_gene"])
    return firsts.assign(finding=finding, is_set=is_set)[is_set | (firsts["leading_gene"] != "")]


def _apart(result: xr.Dataset, found: PathwayFindings) -> Iterator[str]:
    firsts, alpha = first_sets(result), result.attrs["parameters"]["alpha"]
    firsts = firsts[firsts["z"] >= CLEAR_Z if found.why_untested else firsts["q"] < alpha]
    clauses: list[str] = []
    for row in firsts.nlargest(GROUPS_NAMED, "z").sort_index().itertuples():
        if row.is_set:
            aside = ", ".join(re.sub(r" \((.*?)\)", r" in \1", row.driving_genes).split(", ")[:2])
        else:
            share = result["frequency"].sel(group=row.group, gene=row.leading_gene)
            aside = f"in {100 * float(share):.3g}%"
        verb = "by" if clauses else "is set apart by"
        clauses.append(
            f"{group_name(row.group)} {verb} {row.finding}" + f" ({aside})" * bool(aside)
        )
    if not clauses:
        yield "No group is clearly set apart from the others by a gene set."
        return
    if (more := len(firsts) - len(clauses)) > 0:
        clauses.append(f"and {more} more by a set or a gene each")
    sentence = "; ".join(clauses)
    yield f"{re.sub(r'^group ', 'Group ', sentence)}."
    if unclear := [*map(group_name, result.indexes["group"].difference(firsts["group"]))]:
        yield f"The best set is not clear of chance in {_listed(sorted(unclear))}."


def _listed(names: list[str]) -> str:
    more = f" (and {len(names) - GROUPS_NAMED} more)" if len(names) > GROUPS_NAMED else ""
    return ", ".join(names[:GROUPS_NAMED]) + more
