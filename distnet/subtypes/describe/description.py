"""Describing subtypes, in two stages.

The first keeps in the result what is needed of the mutations and the clinical table. The second
makes the tables from the result alone, so it can be repeated for another k.
"""

import dataclasses

import numpy as np
import xarray as xr

from distnet.arrays import Array
from distnet.compute.progress import stage
from distnet.errors import InputError
from distnet.omics.drivers import find_drivers
from distnet.omics.events import with_events
from distnet.subtypes.describe import columns, markers
from distnet.subtypes.describe.association import with_associations, with_tested_columns
from distnet.subtypes.describe.comparison import with_comparison
from distnet.subtypes.describe.cooccurrence import with_cooccurrence
from distnet.subtypes.describe.counts import Counts, reported_k, with_counts
from distnet.subtypes.describe.describe_options import DescribeOptions
from distnet.subtypes.describe.findings import AssociationFindings
from distnet.subtypes.describe.known import BASELINE_GENES, with_known
from distnet.subtypes.describe.labels import origin_of_subtypes
from distnet.subtypes.describe.overview import GENES_IN_NAME, with_names
from distnet.subtypes.describe.survival import with_driver_hazards, with_survival

SHOWN_DRIVERS = 200
PAIRED_DRIVERS = 20


def check_columns(
    clinical: xr.Dataset | None, cohort: xr.Dataset, options: DescribeOptions
) -> None:
    """Refuse options that name clinical columns which cannot be used for the cohort's patients."""
    if not options.named_columns:
        return
    if clinical is not None:
        named = columns.columns_in(clinical, cohort.indexes["patient"], options.named_columns)
    elif "tested" in cohort.dims or "column" in cohort.dims:  # a result that was described before
        named, clinical = columns.columns_of(cohort), cohort
    else:
        raise InputError(
            f"{options.named_columns[0]!r} would be a column of a clinical table. "
            "Add --clinical FILE."
        )
    columns.require_usable(named, options)
    has_survival = "time" in clinical and clinical["time"].notnull().any()
    if (options.adjusting or options.strata) and not has_survival:
        raise InputError(
            "--covariates, --strata and --interaction are for survival, and the clinical table "
            "holds none. Name its columns with --time-column and --event-column."
        )


def describe(
    result: xr.Dataset,
    mutations: xr.Dataset | None,
    clinical: xr.Dataset | None,
    options: DescribeOptions,
    drivers: xr.Dataset | None = None,
) -> xr.Dataset:
    """Add all that the inputs say about a result's subtypes. Patients are matched by name."""
    with stage("Describing the subtypes", None):
        parameters = result.attrs.get("parameters", {}) | dataclasses.asdict(options)
        result = with_clinical(result.assign_attrs(parameters=parameters), clinical, mutations)
        if mutations is not None:
            mutations = with_events(mutations, compute=True)
            result = with_mutations(result, mutations, options.markers, drivers)
        if origin_of_subtypes(result) != "independent":
            result = result.drop_dims("comparison", errors="ignore")
        elif mutations is not None:
            result = with_comparison(result, mutations)
        return _with_tables(with_driver_hazards(result))


def describe_again(result: xr.Dataset) -> xr.Dataset:
    """Remake the tables after `subtype` and the finding `k` have changed."""
    is_released = "marker" in result.dims and "counted_group" not in result.dims
    if is_released and result["marker_subtype"].to_numpy().max() == reported_k(result):
        return result  # release 0.1's tables cannot all be remade, and these are of this k
    return _with_tables(result.drop_dims(markers.TABLES, errors="ignore"))


def with_clinical(
    result: xr.Dataset, clinical: xr.Dataset | None, mutations: xr.Dataset | None = None
) -> xr.Dataset:
    """Test a clinical table's columns, and keep its survival and what models and figures use.

    That is the columns that options name, any panel, and the categories that differ most. No number
    is kept unless it is named, since any might be that of a patient's record.
    """
    patients, options = result.indexes["patient"], DescribeOptions.of(result)
    table = columns.columns_of(result)
    panel = table.pop(columns.PANEL, None)
    if mutations is not None and "panel" in mutations:
        panel = columns.aligned(mutations, "panel", patients).rename(columns.PANEL)
    if clinical is not None:
        result = columns.with_follow_up(result, clinical)
        table = columns.columns_in(clinical, patients)
    if clinical is not None or "tested" not in result.dims:
        result = with_tested_columns(result, table)
    telling = AssociationFindings.of(with_associations(result)).telling_columns
    tracks = [name for name in telling if name in table and table[name].dtype == "category"]
    # Release 0.1 named its covariates but kept no columns.
    wanted = [*options.named_columns * bool(table), *tracks * (not options.tracks)]
    kept = {name: table[name] for name in columns.find(table, wanted)}
    if panel is not None and panel.nunique() > 1:
        kept[columns.PANEL] = panel
    return columns.with_columns(result, kept)


def with_mutations(
    result: xr.Dataset, mutations: xr.Dataset, top: int, drivers: xr.Dataset | None = None
) -> xr.Dataset:
    """Keep the counts and the sample, and test the drivers' pairs, which no k changes."""
    if drivers is None:
        network = result[["source", "target", "gene"]] if "source" in result else None
        drivers = find_drivers(mutations, network)
    result, sample = with_counts(result, mutations, drivers)
    carriers = np.bincount(sample.flags.indices, minlength=len(sample.genes))
    by_frequency = np.argsort(-carriers, kind="stable")
    more, less = _differing(result, top)
    # A driver of one small subtype can go unnoticed in the whole cohort.
    is_driver = result["counted_driver"].to_numpy().copy()
    is_driver[[gene for genes in more for gene in genes[:GENES_IN_NAME]]] = True
    frequent = by_frequency[is_driver[by_frequency]]
    shown = [by_frequency[:BASELINE_GENES], frequent[:SHOWN_DRIVERS], *more, *less]
    result = sample.shown_in(result, np.unique(np.concatenate(shown)))
    return with_cooccurrence(result, sample.genes[frequent[:PAIRED_DRIVERS]])


def _differing(result: xr.Dataset, top: int) -> tuple[list[Array], list[Array]]:
    """The genes altered more, and those altered less, in each subtype at each k."""
    more, less = [], []
    for k in np.unique(result["counted_k"]):
        if (counts := Counts.of(result, k)) is not None:
            scores, rows = markers.contrast(counts), range(len(counts.altered))
            more += [markers.leading(scores, row, top) for row in rows]
            less += [markers.leading(scores, row, top, sign=-1) for row in rows]
    return more, less


def _with_tables(result: xr.Dataset) -> xr.Dataset:
    options, kept = DescribeOptions.of(result), columns.columns_of(result)
    result = with_associations(with_survival(result))
    known = columns.find(kept, [options.known])
    result = with_known(result, kept[known[0]] if known else None)
    if (counts := Counts.of(result)) is not None:
        return with_names(markers.with_markers(result, counts, options.markers))
    is_outdated = "counted_group" in result.dims  # the subtypes were edited since
    outdated = [*markers.TABLES, "comparison"] * is_outdated
    return result.drop_dims(outdated, errors="ignore")
