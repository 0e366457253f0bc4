"""The regulators' activities and their comparison, alone or as part of a network's result."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from distnet.arrays import Array
from distnet.compute.steps import compute
from distnet.errors import InputError
from distnet.grn.activity.comparison import COMPARED, Comparison, are_replicates
from distnet.grn.activity.scores import EACH, OF_CELLS, Signatures, combine_evidence, score_samples
from distnet.grn.findings import ActivityFindings, Preparation
from distnet.grn.grn_options import ActivityOptions, ComparisonOptions
from distnet.grn.preparation import prepare
from distnet.grn.samples import row_blocks

LEADING_TARGETS = 5
_COLUMNS = (
    *("activity_difference", "activity_p", "activity_q"),
    *("expression_difference", "expression_p", "expression_q"),
    *("combined_difference", "measured_targets", "leading_targets"),
)


def analyse_activities(inputs: Mapping[str, xr.Dataset], options: ActivityOptions) -> xr.Dataset:
    """The activities of `regulons` in `expression`."""
    matrix, prepared = prepare(inputs["expression"], options)
    regulons, comparison = inputs["regulons"], comparison_of(matrix, options, prepared)
    regulators = regulons.indexes["regulator"]
    result, found = activities(matrix, regulons, regulators, comparison, options, prepared)
    if not found.regulators_with_activity:
        raise InputError(
            f"No regulator has {options.min_targets} targets whose expression varies. Check that "
            "the regulons are of this species, or lower --min-targets."
        )
    return prepared.added_to(found.added_to(result.assign_attrs(kind="activities")))


def comparison_of(
    matrix: xr.DataArray, options: ComparisonOptions, prepared: Preparation
) -> Comparison | None:
    """What the options ask to compare. Its refusals should come before any long work."""
    if (groups := options.compare or options.split_by) is None:
        return None
    split_by = None if options.split_by == groups else options.split_by
    design = options.replicate, options.regress_out, split_by
    comparison = Comparison(matrix, groups, *design, prepared.looks_like_cells)
    if options.compare:  # networks may be split by what cannot be compared
        comparison.require_distinct_groups()
    return comparison


def activities(
    matrix: xr.DataArray,
    regulons: xr.Dataset,
    regulators: pd.Index,
    comparison: Comparison | None,
    options: ComparisonOptions,
    prepared: Preparation,
    moments: Any = None,
) -> tuple[xr.Dataset, ActivityFindings]:
    """The variables of a result that are about activities, and their findings."""
    changes, are_cells = getattr(options, "changes", False), prepared.looks_like_cells
    given = matrix, regulons, regulators, options.min_targets, changes
    activity, lazy = score_samples(*given, eager=True, moments=moments)
    result = activity.reset_coords(drop=True).assign_attrs({OF_CELLS: are_cells}).to_dataset()
    if are_replicates(len(matrix), are_cells):  # one cell's count of one mRNA says nothing
        result["regulator_expression"] = activity["regulator_expression"].variable
        result["combined"] = combine_evidence(activity)
    (signatures,), found = compute(lazy), ActivityFindings()
    result["measured_targets"] = "regulator", signatures.n_targets
    if comparison is not None:
        lazy_sums = comparison.sums(activity), comparison.differences(row_blocks(matrix))
        sums, of_genes = compute(*lazy_sums, label="Comparing the groups")
        result.update(comparison.tested(sums, regulators.to_numpy(object)))
        leading = [_leading_targets(own, signatures, matrix["gene"].values) for own in of_genes]
        result["leading_targets"] = comparison.laid_out(np.array(leading, object), "")
        found = comparison.findings()
    n_scored = int(np.isfinite(signatures.overlap).all(axis=0).sum() * signatures.unit.any())
    return result, dataclasses.replace(
        found, activities_from="prior", regulators_with_activity=n_scored
    )


def _leading_targets(difference: Array, signatures: Signatures, genes: Array) -> list[str]:
    """For each regulator, the targets that add most to its activity's rise, or to its fall."""
    weights = signatures.weights.tocsc()
    direction = np.sign(difference @ weights - difference @ signatures.trends @ signatures.overlap)
    regulator = np.repeat(np.arange(weights.shape[1]), np.diff(weights.indptr))
    added = weights.data * difference[weights.indices] * direction[regulator]
    order = np.lexsort((-added, regulator))
    best = (own[:LEADING_TARGETS] for own in np.split(order, weights.indptr[1:-1]))
    return [", ".join(genes[weights.indices[own[added[own] > 0]]]) for own in best]


def activity_tables(result: xr.Dataset) -> dict[str, Any]:
    """The tables about activities, by file name."""
    tables = {}
    if "activity_difference" in result:
        tables["activity_by_group.tsv"] = activity_table(result)
    if "replicate_activity" in result and result.attrs["parameters"]["replicate"]:
        tables["activity_by_replicate.tsv"] = replicate_table(result)
    if "combined" in result and result.attrs["kind"] == "activities":
        table = result[["activity", "regulator_expression", "combined"]].to_dataframe(EACH)
        table = table.dropna(subset="combined").reset_index()
        tables["activity_by_sample.tsv"] = table.sort_values(
            ["sample", "activity"], ascending=[True, False]
        )
    return tables


def activity_table(result: xr.Dataset) -> pd.DataFrame:
    """Each group's regulators, from the one whose activity rises most in it."""
    columns = [name for name in _COLUMNS if name in result]
    dims = [dim for dim in COMPARED if dim in result["activity_difference"].dims]
    table = result[columns].reset_coords(drop=True).to_dataframe(dims).reset_index()
    table = table.dropna(subset=[name for name in columns if "difference" in name], how="all")
    rising = [True] * (len(dims) - 1) + [False]
    table = table.sort_values([*dims[:-1], "activity_difference"], ascending=rising)
    single = {name: np.float32 for name in columns if "difference" in name}
    return table.astype(single)[[*dims[-2:], *columns, *dims[:-2]]]


def replicate_table(result: xr.Dataset) -> pd.DataFrame:
    """Each replicate's mean activities in each group."""
    means = result["replicate_activity"].to_dataframe().dropna().reset_index()
    labels = {
        name: result[f"unit_{name}"].values[means["unit"]]
        for name in ("compared_group", "replicate", "group")
        if f"unit_{name}" in result
    }
    return pd.DataFrame(labels).assign(
        regulator=means["regulator"], activity=means["replicate_activity"]
    )
