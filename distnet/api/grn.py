"""Who regulates each gene?"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import xarray as xr

from distnet.api.activities import with_columns
from distnet.api.inputs import Inputs, announce, require_shared
from distnet.api.job import check_output, run_job
from distnet.api.tsv import gmt_text
from distnet.compute.run_options import RunOptions
from distnet.formats.expression.reader import read_expression
from distnet.formats.networks.edges import read_edges
from distnet.formats.networks.names import read_names
from distnet.formats.read_options import ExpressionReadOptions
from distnet.formats.source import Source
from distnet.grn.alignment import align, settle_options
from distnet.grn.analysis import infer
from distnet.grn.edge_tables import tables
from distnet.grn.grn_options import GrnOptions
from distnet.options import BY_PRESET, chosen, documents, resolve
from distnet.report.sentences.grn import notes
from distnet.store.address import Address

_OPTIONS = GrnOptions, ExpressionReadOptions, RunOptions


@documents(*_OPTIONS)
def infer_grn(
    expression: Source,
    regulators: Source,
    *,
    targets: Source | None = None,
    prior: Source | None = None,
    sample_table: Source | None = None,
    output: Address | None = None,
    # Method
    preset: str = "default",
    seed: int = 0,
    precision: str = "float32",
    execution: str = "auto",
    normalise: str = BY_PRESET,
    regress_depth: str = BY_PRESET,
    regress_out: str | Iterable[str] = (),
    split_by: str | None = None,
    compare: str | None = None,
    replicate: str | None = None,
    min_targets: int = 5,
    regulon_q: float = 0.05,
    penalty: str = "l0",
    sparsities: int | str | Iterable[int] = BY_PRESET,
    iterations: int = BY_PRESET,
    settling: float | None = BY_PRESET,
    tolerance: float = 1e-06,
    start: str = BY_PRESET,
    standardise: bool = BY_PRESET,
    scoring: str = BY_PRESET,
    correlation_weight: float = BY_PRESET,
    ridge_weight: float = BY_PRESET,
    half_support: float = BY_PRESET,
    prior_weight: float = BY_PRESET,
    prior_trust: float | None = None,
    bootstraps: int = 0,
    bootstrap_k: int = BY_PRESET,
    at_k: int | None = None,
    shuffled_control: bool = False,
    signs: str = BY_PRESET,
    top: int = BY_PRESET,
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
    """Score every regulator for every target by sparse regression.

    Parameters
    ----------
    expression
        Raw counts, unlogged or logged values: a file, a store, a DataFrame, AnnData or a Dataset.
    regulators, targets
        Lists of genes, or files of them. By default every gene is a target.
    prior
        Pairs of regulator and target, such as those from `build_prior`. The regulators'
        activities are then read from these targets, with any signs and weights.
    sample_table
        Columns about the samples, beside those of `obs`, for the options that name one.
    output
        A folder for the result, its tables and its report.

    Returns
    -------
    xarray.Dataset
        `score`, `q`, `sign`, `coefficient` and `correlation` (regulator, target), `activity`
        (sample, regulator), and the fits' `error`. With `split_by`, the networks lie along `group`.

    Examples
    --------
    >>> import distnet
    >>> planted = distnet.simulate_expression(genes=300, regulators=30)
    >>> result = infer_grn(planted.expression, planted.regulators, prior=planted.prior, quiet=True)
    >>> best = result["score"].sel(target="G001").to_series().idxmax()
    >>> best in set(planted.tables()["gold.tsv"].query("target == 'G001'")["regulator"])
    True
    """
    options = chosen(locals(), *_OPTIONS)
    method, reading, running = resolve(options, *_OPTIONS)
    check_output(output, running)
    settings = vars(reading)
    # The lists come first: they are quick to read, and they show which way round a matrix is.
    lists = {"regulators": read_names(regulators, **settings)}
    known = lists["regulators"]["gene"].to_numpy()
    if targets is not None:
        lists["targets"] = read_names(targets, **settings)
    if prior is not None:
        lists["prior"] = read_edges(prior, regulators=known, **settings)
    inputs = {"expression": read_expression(expression, regulators=known, **settings)} | lists
    inputs["expression"] = with_columns(inputs["expression"], sample_table, method, settings)
    announce(inputs, running.quiet)
    _check_names(inputs)
    genes, left_out = align(**inputs)
    for name, counts in left_out.items():
        account = inputs[name].attrs.get("account", {})
        account = account | {"left_out": account.get("left_out", {}) | counts}
        inputs[name] = inputs[name].assign_attrs(account=account)
    method = settle_options(method, options, genes, inputs["expression"].sizes["sample"])
    analyse = partial(infer, options=method)
    return run_job("grn", inputs, [method], running, output, analyse, _tables, notes)


def _tables(result: xr.Dataset) -> dict[str, Any]:
    written = tables(result)
    regulons, q = written["regulons.tsv"], result.attrs["parameters"]["regulon_q"]
    names = regulons["source"]
    if "group" in regulons and len(regulons):
        names = names + " (" + regulons["group"] + ")"
    by_name = regulons["target"].groupby(names.to_numpy(), sort=False)
    sets = ([name, f"co-expressed at q <= {q:g}", *targets] for name, targets in by_name)
    return written | {"regulons.gmt": gmt_text(sets)}


def _check_names(inputs: Inputs) -> None:
    for listed in ("regulators", "targets"):
        if listed in inputs:
            require_shared(inputs, listed, "expression", "gene")
    if "prior" in inputs:
        require_shared(inputs, "prior", "regulators", "regulator", "gene")
        require_shared(inputs, "prior", "expression", "target", "gene")
