"""What is said about the regulators' activities, and about the expression behind them."""

import pandas as pd
import xarray as xr

from distnet.grn.activity.analysis import activity_table
from distnet.grn.activity.contrasts import CONFOUNDED, PAIRED, UNPAIRED, UNTESTED
from distnet.grn.findings import ActivityFindings, Preparation

SIGNIFICANT = 0.05
REGULATORS_NAMED = 5
COMPARISONS_NAMED = 10
_LEADING = {
    "activity_difference": "activity rises most for {}",
    "combined_difference": "with the regulators' own mRNA counted too, {} lead",
}


def notes(result: xr.Dataset) -> list[str]:
    return [*coverage(result), *preparation(result), *rising(result), *cautions(result)]


def preparation(result: xr.Dataset) -> list[str]:
    """What was done to the expression first."""
    found, lines = Preparation.of(result), []
    if found.normalised_to:
        why = f"The values are {_scale(found)}, so each" if _scale(found) else "Each"
        lines.append(
            f"{why} sample was normalised to a total of {found.normalised_to:,.0f}, and logged."
        )
    removed = ["depth (the number of genes detected)"] * found.depth_regressed
    removed += [f"{name} (as {kind})" for name, kind in found.regressed_out.items()]
    if removed:
        lines.append(f"Regressed out: {', '.join(removed)}.")
    return lines


def _scale(found: Preparation) -> str:
    return "raw counts" if found.looks_like_counts else "not logged" * found.looks_unlogged


def coverage(result: xr.Dataset) -> list[str]:
    """Which regulators have an activity, and which samples were compared."""
    found = ActivityFindings.of(result)
    line = (
        f"{found.regulators_with_activity:,} of the {result.sizes['regulator']:,} regulators have "
        f"the {result.attrs['parameters']['min_targets']} measured targets that an activity needs."
    )
    left_out = f"{found.uncompared_samples:,} samples are in no comparison."
    return [line] + [left_out] * bool(found.uncompared_samples)


def rising(result: xr.Dataset) -> list[str]:
    """How the groups were compared, and for each of a few, the regulators that rise most in it."""
    found = ActivityFindings.of(result)
    if not found.comparisons.keys() - {CONFOUNDED}:
        return []
    table, lines = activity_table(result), []
    if table["activity_difference"].isna().all():
        lines.append("No regulator has enough targets for an activity.")
    elif tests := [kind for kind in (PAIRED, UNPAIRED) if kind in found.comparisons]:
        count = table["regulator"][table["activity_q"] <= SIGNIFICANT].nunique()
        differ = f"{count:,} regulators differ" if count > 1 else "One regulator differs"
        lines.append(
            f"{differ if count else 'No regulator differs'} in activity at q ≤ 0.05, in "
            f"{' and '.join(tests)} tests over {found.replicates:,} replicates."
        )
    groups = table.groupby([name for name in ("compared_group", "group") if name in table])
    for labels, rows in groups if len(groups) <= COMPARISONS_NAMED else ():
        said = [
            words.format(names)
            for column, words in _LEADING.items()
            if (names := _leaders(rows, column))
        ]
        lines += [f"In {' within '.join(map(str, labels))}, {'; '.join(said)}."] * bool(said)
    return lines


def _leaders(rows: pd.DataFrame, column: str) -> str:
    """Where there are tests, only those that pass one."""
    tests = ["activity_q"] + ["expression_q"] * (column == "combined_difference")
    rows = rows[(rows[column] > 0) & ~(rows[tests].min(axis=1) > SIGNIFICANT)]
    return ", ".join(rows.nlargest(REGULATORS_NAMED, column)["regulator"])


def cautions(result: xr.Dataset) -> list[str]:
    prepared, found, lines = Preparation.of(result), ActivityFindings.of(result), []
    if _scale(prepared) and not prepared.normalised_to:
        lines.append(
            f"The values seem to be {_scale(prepared)}, and were taken as they are, so depth can "
            "drive the results. --normalise yes corrects that."
        )
    if found.activities_from == "co-expression":
        lines.append(
            "With no prior, a regulon is only co-expression: the genes that vary with the "
            "regulator's mRNA. Its activity cannot show a regulator that is switched on as a "
            "protein. --prior reads activities from known targets."
        )
    if "activity_difference" in result and found.activities_from is None:
        lines.append(
            "An earlier release made these activities. They are mostly the regulators' own mRNA, "
            "and their p-values count every sample as a replicate. Run the analysis again."
        )
    if count := found.comparisons.get(UNTESTED):
        lines.append(
            f"{count:,} of the comparisons have too few replicates for p-values."
            if found.replicates
            else "There are no p-values, since cells, or a thousand samples, are not taken to be "
            "independent. Name the donors or animals with --replicate COLUMN, or give --replicate "
            "sample if each sample is one."
        )
    if count := found.comparisons.get(CONFOUNDED):
        lines.append(
            f"{count:,} comparisons are left out: what is regressed out hides their groups."
        )
    return lines


def methods(result: xr.Dataset) -> list[str]:
    found, used = ActivityFindings.of(result), result.attrs["parameters"]
    if found.activities_from is None:
        return []
    targets = "known" if found.activities_from == "prior" else "co-expressed"
    lines = [
        f"A regulator's activity in a sample is the signed sum of its {targets} targets' "
        + (
            "changes, less what as many average genes would give."
            if used.get("changes")
            else "centred and scaled expression, less what other genes and a change of depth would "
            "give. Its own mRNA is no part of it."
        )
    ]
    if found.replicates:
        unit = f"each {used['replicate']}'s mean" if used["replicate"] else "each sample"
        lines.append(
            f"Each group was compared with the others, with {unit} as the unit, by t tests with "
            "moderated variances (Smyth 2004), paired where most replicates were on both sides. "
            "P-values were adjusted by Benjamini and Hochberg's method."
        )
    return lines
