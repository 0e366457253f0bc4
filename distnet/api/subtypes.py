"""Which subtypes does this cohort hold, and in which do new patients belong?"""

import dataclasses
from collections.abc import Iterable
from typing import Any

import pandas as pd
import xarray as xr

from distnet.api.inputs import Inputs, announce, require_shared, source_of
from distnet.api.job import check_output, run_job
from distnet.api.outputs import Content
from distnet.api.selection import at_k, notes
from distnet.compute.run_options import RunOptions
from distnet.errors import InputError
from distnet.formats.cohort.clinical import read_clinical
from distnet.formats.cohort.mutations import read_mutations
from distnet.formats.cohort.study import clinical_source
from distnet.formats.networks.network import read_network
from distnet.formats.read_options import CohortReadOptions
from distnet.formats.source import Source
from distnet.omics.drivers import find_drivers
from distnet.omics.events import with_events, with_rules
from distnet.omics.mutations import is_curated
from distnet.options import BY_PRESET, chosen, documents, resolve
from distnet.report.sentences.subtypes import on_mismatch
from distnet.scheduler import current_client
from distnet.store.address import Address, is_local
from distnet.store.candidates import with_candidates
from distnet.store.layout import is_store
from distnet.store.reading import open_store
from distnet.subtypes.assign import assign
from distnet.subtypes.compact import compact
from distnet.subtypes.controls import as_used
from distnet.subtypes.describe.describe_options import DescribeOptions
from distnet.subtypes.describe.description import check_columns, describe
from distnet.subtypes.describe.files import description_tables
from distnet.subtypes.findings import AssignmentFindings, SubtypeFindings
from distnet.subtypes.model import model_of
from distnet.subtypes.netnmf.consensus import require_room
from distnet.subtypes.selection import require_fitted, with_k_dimension
from distnet.subtypes.stratify import find_subtypes
from distnet.subtypes.stratify_options import (
    MAX_MATRIX_PATIENTS,
    AssignOptions,
    NetnmfOptions,
    StratifyOptions,
)
from distnet.subtypes.subtype_tables import subtype_tables

_STRATIFY = StratifyOptions, DescribeOptions, CohortReadOptions, RunOptions
_ASSIGN = AssignOptions, DescribeOptions, CohortReadOptions, RunOptions


@documents(*_STRATIFY, also=NetnmfOptions)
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
    precision: str = BY_PRESET,
    execution: str = "auto",
    weights: str = BY_PRESET,
    runs: int = BY_PRESET,
    max_patients: int | None = BY_PRESET,
    smoothing: bool = True,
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
    gene_table: Address | Iterable[Address] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    header: str | None = None,
    keep_rows: str | Iterable[str] | None = None,
    drop_columns: str | Iterable[str] | None = None,
    gene_column: str | None = None,
    patient_column: str | None = None,
    sample_type: str | Iterable[str] | None = BY_PRESET,
    genes_in: str | None = None,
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
    weight_column: str | None = None,
    min_score: float | None = None,
    organism: str | None = None,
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
    **netnmf: Any,
) -> xr.Dataset:
    """Find a cohort's subtypes, by a mixture model of its drivers or by netNMF.

    Parameters
    ----------
    mutations, network
        Files, stores, DataFrames, or the Datasets that the readers return. With no network, each
        gene counts on its own.
    k
        The number of subtypes, or several (`range(2, 9)`, "2-8") from which one is chosen. By
        default as many as the cohort supports, which may be 1; for netNMF, 2 to 8.
    clinical
        Survival and other columns to compare the subtypes by. A study folder brings its own.
    output
        A folder for the result, its tables and its report.
    **netnmf
        With `preset="published"` or `weights="equal"`, the options below from `patient_share` on.

    Returns
    -------
    xarray.Dataset
        `subtype`, `confidence` and `hypermutated` (patient), the drivers, the statistics of the
        subtypes, and the model that `assign_subtypes` uses. If several k were tried, `subtype_at_k`
        and the measures of each lie along `candidate_k`, and `at_k` turns the result to any of
        them.

    Examples
    --------
    >>> import distnet
    >>> cohort = distnet.simulate_mutations(patients=150, subtypes=3, genes=300)
    >>> result = stratify(cohort.mutations, cohort.network, quiet=True)
    >>> sorted(set(result["subtype"].values.tolist()))
    [1, 2, 3]
    """
    given = chosen(locals(), *_STRATIFY) | netnmf
    method, describing, reading, running = _with_method(given)
    check_output(output, running)
    _check_network(network, method)
    graph = {} if network is None else {"network": read_network(network, **vars(reading))}
    genes = graph["network"].indexes["gene"] if graph else None
    inputs = _read_cohort(mutations, clinical, genes, reading) | graph
    announce(inputs, running.quiet)
    if graph and (method.weights == "equal" or not is_curated(inputs["mutations"])):
        require_shared(inputs, "mutations", "network", "gene")
    _check_clinical(inputs, describing)
    _check_sizes(inputs, method)

    def analyse(inputs: Inputs) -> xr.Dataset:
        cohort = compact(with_events(inputs["mutations"], compute=True))
        network, store = as_used(inputs["network"], method) if graph else (None, None)
        drivers = find_drivers(cohort, network if method.smoothing else None)
        result = find_subtypes(cohort, network, drivers, method, store)
        result = describe(result, cohort, inputs.get("clinical"), describing, drivers)
        return with_candidates(result)

    return run_job(
        "subtypes", inputs, [method, describing], running, output, analyse, _tables, notes
    )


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
    gene_table: Address | Iterable[Address] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    header: str | None = None,
    keep_rows: str | Iterable[str] | None = None,
    drop_columns: str | Iterable[str] | None = None,
    gene_column: str | None = None,
    patient_column: str | None = None,
    sample_type: str | Iterable[str] | None = BY_PRESET,
    genes_in: str | None = None,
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
    weight_column: str | None = None,
    min_score: float | None = None,
    organism: str | None = None,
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

    A patient's subtype does not depend on who else is placed with it, and what was not assayed
    counts neither way. If the cohort's drivers contradict the model's, it stops.

    Parameters
    ----------
    mutations, clinical, output
        As for `stratify`.
    model
        A result of `stratify`, or its output folder.

    Returns
    -------
    xarray.Dataset
        `subtype`, `confidence`, `fit` and `hypermutated` (patient), and the statistics of the
        subtypes, which have the model's names.
    """
    choosing, describing, reading, running = resolve(chosen(locals(), *_ASSIGN), *_ASSIGN)
    check_output(output, running)
    fitted = with_k_dimension(model if isinstance(model, xr.Dataset) else open_store(model))
    require_fitted(fitted, choosing.k)
    if choosing.k not in (None, fitted.attrs["findings"]["k"]):
        fitted = at_k(fitted, choosing.k or 0)
    rule, method = model_of(fitted)
    if SubtypeFindings.of(fitted).curated:  # or events would be read under other names
        reading = dataclasses.replace(reading, curated=True)
    known = "gene" if "basis" in rule else "driver"
    inputs = _read_cohort(mutations, clinical, rule.indexes[known], reading) | {"model": rule}
    announce(inputs, running.quiet)
    require_shared(inputs, "mutations", "model", "gene", known)
    _check_clinical(inputs, describing)

    def analyse(inputs: Inputs) -> xr.Dataset:
        cohort = compact(with_rules(inputs["mutations"], inputs["model"]))
        store = _if_reachable(fitted.attrs.get("network_store"))
        result = assign(cohort, inputs["model"], method, store)
        if AssignmentFindings.of(result).mismatch and not choosing.allow_mismatch:
            raise InputError(
                f"This cohort contradicts the model. {on_mismatch(result)} Is it another kind of "
                "tumour, or sequenced on a panel that is not declared? To place the patients "
                "anyway, add --allow-mismatch."
            )
        return describe(result, cohort, inputs.get("clinical"), describing)

    return run_job(
        "assignment", inputs, [method, describing], running, output, analyse, _tables, notes
    )


def _with_method(
    given: dict[str, Any],
) -> tuple[StratifyOptions, DescribeOptions, CohortReadOptions, RunOptions]:
    """The options of the method that `weights` names. Those of the other are an error."""
    shared = vars(StratifyOptions()).keys()
    (method,) = resolve({name: given[name] for name in given.keys() & shared}, StratifyOptions)
    if method.weights == "equal":
        return resolve(given, NetnmfOptions, *_STRATIFY[1:])
    unused = given.keys() & vars(NetnmfOptions()).keys() - shared
    if "precision" in given and method.precision != "float64":
        unused.add("precision")
    if unused:
        raise InputError(
            f"The mixture model has no use for {', '.join(sorted(unused))}. Leave that out, or "
            "run netNMF with --weights equal or --preset published."
        )
    return resolve(given | {"precision": "float64"}, *_STRATIFY)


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
    k, n_patients = max(method.k or [1]), inputs["mutations"].sizes["patient"]
    limits = {"mutations": "patient"}
    if isinstance(method, NetnmfOptions):
        limits["network"] = "gene"
        _check_netnmf(method, n_patients)
    for name, what in limits.items():
        if k > (size := inputs[name].sizes[what]):
            source = source_of(inputs, name)
            raise InputError(f"k = {k} is more than the {size} {what}s of {source}. Lower k.")


def _check_netnmf(method: NetnmfOptions, n_patients: int) -> None:
    if method.runs < 2 and (method.shuffles or len(method.ks) > 1):
        raise InputError("Comparing several k, or shuffles, takes at least 2 runs.")
    if method.linkage:
        require_room(n_patients, method.runs, max(method.ks), method.linkage)
    elif not method.label_everyone:
        raise InputError("Without label_everyone, give a linkage: k-means needs every label.")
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
