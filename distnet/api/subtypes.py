"""Which subtypes does this cohort hold, and in which do new patients belong?"""

from collections.abc import Iterable
from typing import Any

import pandas as pd
import xarray as xr

from distnet.api.inputs import Inputs, announce, require_shared, source_of
from distnet.api.job import check_output, run_job
from distnet.api.outputs import Content
from distnet.api.selection import following_k, notes
from distnet.compute.run_options import RunOptions
from distnet.compute.scheduler import current_client
from distnet.data.drivers import find_drivers
from distnet.errors import InputError
from distnet.formats.cohort.clinical import read_clinical
from distnet.formats.cohort.mutations import read_mutations
from distnet.formats.cohort.study import clinical_source
from distnet.formats.networks.network import read_network
from distnet.formats.read_options import CohortReadOptions
from distnet.formats.source import Source
from distnet.options import BY_PRESET, chosen, documents, resolve
from distnet.report.sentences.subtypes import on_mismatch
from distnet.store.address import Address, is_local
from distnet.store.layout import is_store
from distnet.store.reading import open_store
from distnet.subtypes.assign import assign
from distnet.subtypes.compact import compact
from distnet.subtypes.describe.describe_options import DescribeOptions
from distnet.subtypes.describe.description import check_columns, describe
from distnet.subtypes.describe.files import description_tables
from distnet.subtypes.findings import AssignmentFindings
from distnet.subtypes.model import model_of
from distnet.subtypes.selection import require_fitted, with_k_dimension
from distnet.subtypes.stratify import find_subtypes
from distnet.subtypes.stratify_options import MAX_MATRIX_PATIENTS, AssignOptions, StratifyOptions
from distnet.subtypes.subtype_tables import subtype_tables
from distnet.subtypes.subtyping import require_room

_STRATIFY = StratifyOptions, DescribeOptions, CohortReadOptions, RunOptions
_ASSIGN = AssignOptions, DescribeOptions, CohortReadOptions, RunOptions


@documents(*_STRATIFY)
def stratify(
    mutations: Source,
    network: Source | None = None,
    k: int | str | Iterable[int] | None = None,
    *,
    clinical: Source | None = None,
    output: Address | None = None,
    # Stratification
    preset: str = "default",
    seed: int = 0,
    precision: str = "float32",
    execution: str = "auto",
    weights: str = BY_PRESET,
    runs: int | None = BY_PRESET,
    rank: int = 12,
    patient_share: float = 0.8,
    gene_share: float = 0.8,
    max_patients: int | None = BY_PRESET,
    burden_threshold: int = 10,
    min_fitted_share: float = BY_PRESET,
    smoothing: bool = True,
    alpha: float = 0.7,
    symmetric: bool = False,
    normalisation: bool = True,
    regularisation: float = 200.0,
    neighbours: int = 11,
    influence_offset: float = 0.01,
    max_iterations: int | None = BY_PRESET,
    residual_tolerance: float = 0.0001,
    movement_tolerance: float = 1e-08,
    epsilon: float = 1e-15,
    label_everyone: bool = BY_PRESET,
    linkage: str | None = BY_PRESET,
    consensus_matrix: bool = False,
    shuffles: int | None = None,
    shuffle_runs: int = 20,
    shuffle_labels: bool = False,
    rewire: bool = False,
    # Describing the subtypes
    covariates: str | Iterable[str] = (),
    strata: str | Iterable[str] = (),
    interaction: str | None = None,
    known: str | None = None,
    tracks: str | Iterable[str] = (),
    markers: int = 20,
    # Reading files
    gene_table: Address | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    header: str | None = None,
    keep_rows: str | Iterable[str] | None = None,
    drop_columns: str | Iterable[str] | None = None,
    patient_column: str | None = None,
    sample_type: str | Iterable[str] | None = BY_PRESET,
    genes_in: str | None = None,
    gene_column: str | None = None,
    class_column: str | None = None,
    curated: bool = False,
    panel: Address | Iterable[Address] | None = None,
    variant_classes: str | Iterable[str] | None = None,
    alterations: str | Iterable[str] | None = BY_PRESET,
    copy_number: Address | None = None,
    fusions: Address | None = None,
    gene_list: str | Iterable[str] | None = None,
    patient_list: str | Iterable[str] | None = None,
    filter: str | Iterable[str] | None = None,
    edge_columns: str | Iterable[str] | None = None,
    min_score: float | None = None,
    score_column: str | None = None,
    string_info: Address | None = None,
    organism: str | None = None,
    genetic_interactions: bool = False,
    endpoint: str | None = None,
    time_column: str | None = None,
    event_column: str | None = None,
    event_value: str | Iterable[str] | None = None,
    entry_column: str | None = None,
    start_column: str | None = None,
    date_order: str | None = None,
    time_unit: str | None = None,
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
    """Find subtypes by network-based stratification.

    Parameters
    ----------
    mutations, network
        Files, stores, DataFrames, or the Datasets that the readers return. With no network, each
        gene counts on its own.
    k
        The number of subtypes, or several (`range(2, 9)`, "2-8") from which one is recommended.
        By default 2 to 8.
    clinical
        Survival and other columns to compare the subtypes by. A study folder brings its own.
    output
        A folder for the result, its tables and its report.

    Returns
    -------
    `subtype`, `confidence`, `hypermutated` and `reason` (patient), `subtype_at_k` (k, patient),
    the drivers, the statistics of the subtypes, and the model that `assign_subtypes` uses.

    Examples
    --------
    >>> import distnet
    >>> cohort = distnet.simulate_mutations(patients=150, subtypes=3, genes=300)
    >>> result = stratify(cohort.mutations, cohort.network, 3, runs=20, quiet=True)
    >>> sorted(set(result["subtype"].values.tolist()))
    [1, 2, 3]
    """
    options = chosen(locals(), *_STRATIFY)
    if k is None:
        del options["k"]
    method, describing, reading, running = resolve(options, *_STRATIFY)
    check_output(output, running)
    _check_network(network, method)
    graph = {} if network is None else {"network": read_network(network, **vars(reading))}
    genes = graph["network"].indexes["gene"] if graph else None
    inputs = _read_cohort(mutations, clinical, genes, reading) | graph
    announce(inputs, running.quiet)
    if graph:
        require_shared(inputs, "mutations", "network", "gene")
    _check_clinical(inputs, describing)
    _check_sizes(inputs, method)

    def analyse(inputs: Inputs) -> xr.Dataset:
        cohort = compact(inputs["mutations"])
        drivers = find_drivers(cohort)
        result = find_subtypes(cohort, inputs.get("network"), drivers, method)
        return describe(result, cohort, inputs.get("clinical"), describing, drivers)

    steps: dict[str, Any] = {"analyse": analyse, "tables": _tables, "notes": notes}
    return following_k(run_job("subtypes", inputs, [method, describing], running, output, **steps))


@documents(*_ASSIGN)
def assign_subtypes(
    mutations: Source,
    model: Address | xr.Dataset,
    *,
    clinical: Source | None = None,
    output: Address | None = None,
    # Assignment
    k: int | None = None,
    allow_mismatch: bool = False,
    # Describing the subtypes
    covariates: str | Iterable[str] = (),
    strata: str | Iterable[str] = (),
    interaction: str | None = None,
    known: str | None = None,
    tracks: str | Iterable[str] = (),
    markers: int = 20,
    # Reading files
    gene_table: Address | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    header: str | None = None,
    keep_rows: str | Iterable[str] | None = None,
    drop_columns: str | Iterable[str] | None = None,
    patient_column: str | None = None,
    sample_type: str | Iterable[str] | None = BY_PRESET,
    genes_in: str | None = None,
    gene_column: str | None = None,
    class_column: str | None = None,
    curated: bool = False,
    panel: Address | Iterable[Address] | None = None,
    variant_classes: str | Iterable[str] | None = None,
    alterations: str | Iterable[str] | None = BY_PRESET,
    copy_number: Address | None = None,
    fusions: Address | None = None,
    gene_list: str | Iterable[str] | None = None,
    patient_list: str | Iterable[str] | None = None,
    filter: str | Iterable[str] | None = None,
    edge_columns: str | Iterable[str] | None = None,
    min_score: float | None = None,
    score_column: str | None = None,
    string_info: Address | None = None,
    organism: str | None = None,
    genetic_interactions: bool = False,
    endpoint: str | None = None,
    time_column: str | None = None,
    event_column: str | None = None,
    event_value: str | Iterable[str] | None = None,
    entry_column: str | None = None,
    start_column: str | None = None,
    date_order: str | None = None,
    time_unit: str | None = None,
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
    """Place patients in the subtypes of a result of `stratify`, without refitting.

    A patient's subtype does not depend on who else is placed with it. `mutations`, `clinical`
    and `output` are as for `stratify`. If the cohort's drivers contradict the model's, it stops.

    Returns
    -------
    `subtype`, `confidence`, `fit` and `reason` (patient), `run_label`, and the statistics.
    """
    choosing, describing, reading, running = resolve(chosen(locals(), *_ASSIGN), *_ASSIGN)
    check_output(output, running)
    fitted = model if isinstance(model, xr.Dataset) else open_store(model)
    require_fitted(fitted, [] if choosing.k is None else [choosing.k])
    rule, method = model_of(with_k_dimension(fitted), choosing.k or fitted.attrs["findings"]["k"])
    known = "gene" if method.weights == "equal" else "driver"
    inputs = _read_cohort(mutations, clinical, rule.indexes[known], reading) | {"model": rule}
    announce(inputs, running.quiet)
    require_shared(inputs, "mutations", "model", "gene", known)
    _check_clinical(inputs, describing)

    def analyse(inputs: Inputs) -> xr.Dataset:
        cohort, store = compact(inputs["mutations"]), fitted.attrs.get("network_store")
        result = assign(cohort, inputs["model"], method, _if_reachable(store))
        if AssignmentFindings.of(result).mismatch and not choosing.allow_mismatch:
            raise InputError(
                f"This cohort contradicts the model. {on_mismatch(result)} Is it another kind of "
                "tumour, or sequenced on a panel that is not declared? To place the patients "
                "anyway, add --allow-mismatch."
            )
        return describe(result, cohort, inputs.get("clinical"), describing)

    steps: dict[str, Any] = {"analyse": analyse, "tables": _tables, "notes": notes}
    return run_job("assignment", inputs, [method, describing], running, output, **steps)


def _read_cohort(
    mutations: Source, clinical: Source | None, genes: pd.Index | None, reading: CohortReadOptions
) -> dict[str, xr.Dataset]:
    known, settings = None if genes is None else genes.to_numpy(), vars(reading)
    inputs = {"mutations": read_mutations(mutations, genes=known, **settings)}
    clinical = clinical_source(mutations) if clinical is None else clinical
    if clinical is not None:
        patients = inputs["mutations"]["patient"].to_numpy()
        inputs["clinical"] = read_clinical(clinical, patients=patients, **settings)
    return inputs


def _check_network(network: Source | None, method: StratifyOptions) -> None:
    if isinstance(network, int | range):
        raise InputError(f"The second argument is the network. Write k={network}.")
    if network is None and (method.weights == "equal" or method.rewire or method.shuffle_labels):
        raise InputError(
            "--preset published, --weights equal, --rewire and --shuffle-labels need a --network."
        )


def _check_clinical(inputs: Inputs, describing: DescribeOptions) -> None:
    if "clinical" in inputs:
        require_shared(inputs, "mutations", "clinical", "patient")
    check_columns(inputs.get("clinical"), inputs["mutations"], describing)


def _check_sizes(inputs: Inputs, method: StratifyOptions) -> None:
    for name, what in (("mutations", "patient"), ("network", "gene")):
        if name in inputs and max(method.k) > (size := inputs[name].sizes[what]):
            raise InputError(
                f"k = {max(method.k)} is more than the {size} {what}s of "
                f"{source_of(inputs, name)}. Lower k."
            )
    n_patients = inputs["mutations"].sizes["patient"]
    if method.linkage:
        require_room(n_patients, method.n_runs, max(method.k), method.linkage)
    if method.consensus_matrix and n_patients > MAX_MATRIX_PATIENTS:
        raise InputError(
            f"--consensus-matrix writes at most {MAX_MATRIX_PATIENTS:,} patients, not "
            f"{n_patients:,}. Leave it out: run_label in result.zarr holds the same information."
        )


def _if_reachable(store: str | None) -> str | None:
    """The network store that a model was fitted with, if it can still lend its kernel."""
    if store is None or not is_local(store) or not is_store(store):
        return None
    if (client := current_client()) is None:
        return store
    from distnet.compute.clusters.checks import reachable

    return store if reachable(client, store) else None


def _tables(result: xr.Dataset) -> dict[str, Content]:
    return {**subtype_tables(result), **description_tables(result)}
