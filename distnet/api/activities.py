"""Which regulators changed?"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import pandas as pd
import xarray as xr

from distnet.api.inputs import announce, require_shared
from distnet.api.job import check_output, run_job
from distnet.compute.run_options import RunOptions
from distnet.errors import InputError
from distnet.formats.expression.reader import read_expression
from distnet.formats.expression.samples import read_sample_table
from distnet.formats.networks.edges import read_edges
from distnet.formats.overlap import require_overlap
from distnet.formats.read_options import ExpressionReadOptions
from distnet.formats.source import Source
from distnet.grn.activity.analysis import activity_tables, analyse_activities
from distnet.grn.covariates import column_of, compared_groups, covariate_matrix
from distnet.grn.grn_options import ActivityOptions, ComparisonOptions
from distnet.grn.samples import matrix_of
from distnet.options import chosen, documents, resolve
from distnet.report.sentences.activities import notes
from distnet.store.address import Address

_OPTIONS = ActivityOptions, ExpressionReadOptions, RunOptions


@documents(*_OPTIONS)
def find_activities(
    expression: Source,
    regulons: Source,
    *,
    sample_table: Source | None = None,
    output: Address | None = None,
    # Method
    normalise: str = "auto",
    compare: str | None = None,
    replicate: str | None = None,
    regress_out: str | Iterable[str] = (),
    split_by: str | None = None,
    min_targets: int = 5,
    changes: bool = False,
    # Reading files
    gene_table: Address | Iterable[Address] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    header: str | None = None,
    keep_rows: str | Iterable[str] | None = None,
    drop_columns: str | Iterable[str] | None = None,
    gene_column: str | None = None,
    genes_in: str | None = None,
    weight_column: str | None = None,
    layer: str | None = None,
    missing: str = "auto",
    keep_columns: str | Iterable[str] | None = None,
    # Running
    threads: int | None = None,
    workers: int | None = None,
    memory: str | None = None,
    scheduler: str | None = None,
    cluster: Address | None = None,
    overwrite: bool = False,
    report: bool = True,
    quiet: bool = False,
) -> xr.Dataset:
    """Read each regulator's activity from its known targets, and compare groups of samples.

    Parameters
    ----------
    expression
        Raw counts, unlogged or logged values: a file, a store, a DataFrame, AnnData or a Dataset.
    regulons
        Pairs of regulator and target with any signs and weights, such as CollecTRI, or GMT.
    sample_table
        Columns about the samples, beside those of `obs`, for the options that name one.
    output
        A folder for the result, its tables and its report.

    Returns
    -------
    xarray.Dataset
        `activity` (sample, regulator), and for bulk samples `regulator_expression` and the two
        `combined`. With `compare`, the variables of `compare_activities` and the `leading_targets`.

    Examples
    --------
    >>> import distnet
    >>> planted = distnet.simulate_expression(genes=300, regulators=30)
    >>> is_high = planted.expression["expression"].sel(gene="TF01", drop=True) > 0
    >>> samples = planted.expression.assign_coords(TF01=is_high.astype(int))
    >>> result = find_activities(samples, planted.truth, compare="TF01", quiet=True)
    >>> result["activity_difference"].sel(compared_group="1").to_series().idxmax()
    'TF01'
    """
    method, reading, running = resolve(chosen(locals(), *_OPTIONS), *_OPTIONS)
    check_output(output, running)
    settings = vars(reading)
    pairs = read_edges(regulons, **settings)
    known = {*pairs["regulator"].values, *pairs["target"].values}
    matrix = read_expression(expression, regulators=known, **settings)
    inputs = {"expression": with_columns(matrix, sample_table, method, settings), "regulons": pairs}
    announce(inputs, running.quiet)
    require_shared(inputs, "regulons", "expression", "target", "gene")
    if not (method.compare or method.split_by) and method.regress_out:
        raise InputError("regress_out acts on a comparison. Name its groups with --compare.")
    analyse = partial(analyse_activities, options=method)
    return run_job("activities", inputs, [method], running, output, analyse, activity_tables, notes)


def add_activities(cells: Any, result: xr.Dataset | xr.DataArray, key: str = "activity") -> None:
    """Write the regulators' activities into `cells.obsm[key]` of an AnnData, as a DataFrame.

    Parameters
    ----------
    cells
        An AnnData. Its cells are matched by name.
    result
        From `find_activities`, `infer_grn` or `regulator_activities`.
    key
        The name in `obsm`.

    Returns
    -------
    None
        The AnnData is changed in place.
    """
    activity = result.get("activity") if isinstance(result, xr.Dataset) else result
    if activity is None:
        raise InputError("This result has no activities. Run infer_grn again.")
    table = activity.transpose("sample", "regulator").to_pandas()
    names = pd.Index(cells.obs_names).astype(str).str.strip()
    if len(absent := names.difference(table.index)):
        raise InputError(
            f"{len(absent):,} of the cells are not in the result, such as {absent[0]}."
        )
    cells.obsm[key] = table.loc[names].set_axis(cells.obs_names).rename_axis(columns=None)


def with_columns(
    expression: xr.Dataset,
    table: Source | None,
    method: ComparisonOptions,
    settings: dict[str, Any],
) -> xr.Dataset:
    """The expression with just the columns that the options name, once they prove usable."""
    grouping = [name for name in (method.split_by, method.compare) if name]
    if method.replicate and not grouping:
        raise InputError("replicate is the unit of a comparison. Name its groups with --compare.")
    if table is not None:
        if not grouping and not method.regress_out:
            raise InputError("Name the sample table's columns in regress_out, split_by or compare.")
        samples = expression["sample"].values
        columns = read_sample_table(table, samples, **settings)
        listed = columns["sample"].values
        require_overlap(listed, "the sample table", samples, "the expression", what="samples")
        columns = columns.map(lambda column: column.astype(str) if column.dtype == bool else column)
        fills = {name: "" for name, column in columns.items() if column.dtype.kind in "OUT"}
        columns = columns.reindex(sample=samples, fill_value=fills)
        expression = expression.assign_coords({name: v.variable for name, v in columns.items()})
    matrix = matrix_of(expression)
    covariate_matrix(matrix, method.regress_out)
    for name in grouping:
        compared_groups(matrix, name)
    named = filter(None, (*method.regress_out, *grouping, method.replicate))
    used = {column_of(matrix, name).name for name in named}
    return expression.drop_vars(matrix.coords.keys() - used - {"sample", "gene"})
