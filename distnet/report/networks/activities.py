"""The report of the regulators' activities, whose sections also open a network's."""

from functools import partial

import pandas as pd
import xarray as xr

from distnet.grn.activity.analysis import activity_table
from distnet.report.content import Block, Picture, Report, Section, Table
from distnet.report.networks.activity_figures import activity_by_group, activity_by_replicate
from distnet.report.sentences import activities as sentences

SPLITS_SHOWN = 6
ROWS_SHOWN = 10
SMYTH_2004 = (
    "Smyth GK (2004). Linear models and empirical Bayes methods for assessing differential "
    "expression in microarray experiments. Stat Appl Genet Mol Biol 3:3."
)
_HEADINGS = {
    "compared_group": "Group",
    "regulator": "Regulator",
    "activity_difference": "Activity",
    "activity_q": "q",
    "expression_difference": "Own mRNA",
    "combined_difference": "Combined",
    "measured_targets": "Targets",
    "leading_targets": "Those that add most",
}
_FORMATS = {"Activity": "+.2f", "q": ".2g", "Own mRNA": "+.2f", "Combined": "+.1f"}


def build(result: xr.Dataset) -> Report:
    """The report of a result of `find_activities`."""
    methods = " ".join(sentences.preparation(result) + sentences.methods(result))
    opening, references = " ".join(sentences.rising(result)), [SMYTH_2004] * ("Smyth" in methods)
    sections = comparison_sections(result) or [
        Section("Which regulators vary most between the samples?", [_most_variable(result)])
    ]
    cautions = sentences.cautions(result)
    return Report("Regulator activities", sections, methods, references, opening or None, cautions)


def comparison_sections(result: xr.Dataset) -> list[Section]:
    """A section for the comparison, or for that within each group of the split."""
    if "activity_difference" not in result:
        return []
    table = activity_table(result)
    if "group" not in table:
        return [Section("Which regulators differ between the groups?", _blocks(result, table))]
    parts = list(table.groupby("group"))
    sections = [
        Section(f"Which regulators differ within {name}?", _blocks(result, rows, str(name)))
        for name, rows in parts[:SPLITS_SHOWN]
    ]
    others = f"This page shows {SPLITS_SHOWN} of {len(parts)}. activity_by_group.tsv has them all."
    return [*sections, Section("And the other groups?", [others] * (len(parts) > SPLITS_SHOWN))]


def _blocks(result: xr.Dataset, table: pd.DataFrame, group: str | None = None) -> list[Block]:
    blocks: list[Block] = []
    if table["activity_difference"].notna().any():
        caption = (
            "A regulator's activity is read from its targets. Regulators that share targets move "
            "together, so a high one need not be the cause."
        )
        blocks.append(Picture(partial(activity_by_group, result, group=group), caption))
        if "replicate_activity" in result:
            caption = (
                "Each point is one replicate. On the right are the targets that add most to the "
                "regulator's difference."
            )
            blocks.append(Picture(partial(activity_by_replicate, result, group=group), caption))
    captions = {
        "activity_difference": "Each group's largest rises in activity.",
        "combined_difference": "Each group's leaders by targets and own mRNA together.",
    }
    is_long = table["compared_group"].nunique() > 2
    for column, caption in captions.items():
        if column in table and table[column].notna().any():
            rows = table.sort_values(["compared_group", column], ascending=[True, False])
            rows = rows.groupby("compared_group").head(ROWS_SHOWN).dropna(axis=1, how="all")
            shown = rows[[name for name in _HEADINGS if name in rows]].rename(columns=_HEADINGS)
            blocks.append(
                Table(shown, caption, _FORMATS, is_long or column != "activity_difference")
            )
    return blocks


def _most_variable(result: xr.Dataset) -> Table:
    size = ((result["activity"] ** 2).mean("sample", skipna=False) ** 0.5).rename("Typical size")
    table = xr.merge([size, result["measured_targets"].rename("Targets")]).to_dataframe()
    table = table.dropna().nlargest(2 * ROWS_SHOWN, "Typical size").rename_axis("Regulator")
    caption = "The root mean square of each activity. --compare tests it between groups."
    return Table(table.reset_index(), caption, {"Typical size": ".2f"})
