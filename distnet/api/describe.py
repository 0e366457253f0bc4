"""What sets groups of patients apart, whether distnet or another tool made them."""

from collections.abc import Iterable
from typing import Any

import xarray as xr

from distnet.api import selection
from distnet.api.inputs import Inputs, announce, require_shared
from distnet.api.job import check_output, run_job
from distnet.api.outputs import Content
from distnet.compute.progress import quietly
from distnet.compute.run_options import RunOptions
from distnet.errors import InputError
from distnet.formats.cohort.clinical import read_clinical
from distnet.formats.cohort.groups import read_groups
from distnet.formats.cohort.mutations import read_mutations
from distnet.formats.cohort.study import clinical_source
from distnet.formats.networks.network import read_network
from distnet.formats.read_options import ClinicalReadOptions, CohortReadOptions, GroupReadOptions
from distnet.formats.source import Source, as_dataset
from distnet.omics.events import with_events
from distnet.omics.groups import declared_origin
from distnet.options import documents, resolve
from distnet.pathways.pathway_options import GroupOptions
from distnet.report.sentences.describe import notes
from distnet.store.address import Address
from distnet.subtypes.compact import compact
from distnet.subtypes.describe import columns, description
from distnet.subtypes.describe.association import with_associations
from distnet.subtypes.describe.describe_options import DescribeOptions
from distnet.subtypes.describe.files import description_tables
from distnet.subtypes.describe.labels import from_groups, origin_of_subtypes
from distnet.subtypes.describe.survival import with_survival
from distnet.subtypes.selection import with_k_dimension
from distnet.subtypes.subtype_tables import subtype_tables

_DESCRIBE = DescribeOptions, GroupOptions, CohortReadOptions, GroupReadOptions, RunOptions
_RESULTS = ("subtypes", "assignment", "description")


@documents(ClinicalReadOptions)
def compare_survival(
    labels: Source,
    clinical: Source,
    *,
    covariates: str | Iterable[str] = (),
    strata: str | Iterable[str] = (),
    interaction: str | None = None,
    **options: Any,
) -> xr.Dataset:
    """Kaplan-Meier curves, log-rank tests and Cox models of any labels.

    The Cox models are h(t) = h₀(t)·exp(β_subtype + γ·x), with x empty, log₂(1 + burden) if `labels`
    is a result that has it, the `covariates`, or both. Each is checked for proportional hazards,
    and has its concordance index with and without subtype. All allow for delayed entry.

    Parameters
    ----------
    labels
        A result, or anything that `read_groups` takes, such as a Series by patient.
    clinical
        Anything that `read_clinical` takes.
    covariates
        Columns to adjust for.
    strata
        Columns within whose values patients are compared, each with its own h₀.
    interaction
        A column whose effect may differ between subtypes.

    Returns
    -------
    xarray.Dataset
        The tables `kaplan_meier`, `survival_test`, `pairwise` and `cox`: see `table_of`.

    Examples
    --------
    >>> import distnet
    >>> cohort = distnet.simulate_mutations(patients=200, subtypes=3, genes=300)
    >>> found = compare_survival(cohort.groups, cohort.clinical, covariates=["age"])
    >>> distnet.table_of(found, "survival_test")["model"].tolist()
    ['log-rank', 'subtype', 'subtype + age']
    """
    design = {"covariates": covariates, "strata": strata, "interaction": interaction}
    (describing,) = resolve(design, DescribeOptions)
    result, table = _with_table(labels, clinical, describing, options)
    result = columns.with_follow_up(result, table).assign_attrs(parameters=vars(describing))
    if "time" not in result:
        raise InputError(
            "The clinical table holds no survival. find_associations tests its columns."
        )
    named = columns.columns_in(table, result.indexes["patient"], describing.named_columns)
    return with_survival(columns.with_columns(result, named))


def find_associations(labels: Source, clinical: Source) -> xr.Dataset:
    """Test each clinical column against any labels, as in `compare_survival`.

    Numbers get the Kruskal-Wallis test, with ε² = H / (n − 1) as the effect size, and text the
    chi-square test, with Cramér's V².

    Parameters
    ----------
    labels, clinical
        As for `compare_survival`.

    Returns
    -------
    xarray.Dataset
        The table `association`: see `table_of`.

    Examples
    --------
    >>> import distnet
    >>> cohort = distnet.simulate_mutations(patients=200, subtypes=3, genes=300)
    >>> table = distnet.table_of(find_associations(cohort.groups, cohort.clinical), "association")
    >>> table.set_index("feature").loc["age", "test"]
    'Kruskal-Wallis'
    """
    result, table = _with_table(labels, clinical, DescribeOptions(), {})
    return with_associations(description.with_clinical(result, table))


def find_markers(
    labels: Source, mutations: Source, network: Source | None = None, *, top: int = 20
) -> xr.Dataset:
    """The `top` genes altered more, and less, in each group than elsewhere, allowing for burden.

    A gene's z is the signed root of the deviance from P(altered) = θ + (1 − θ)·π with one θ for all
    groups. It is the smaller of two: with π = 0, and with π each patient's chance of a passenger
    from `find_drivers`.

    Parameters
    ----------
    labels
        As for `compare_survival`.
    mutations, network
        Anything that their readers take.
    top
        The most markers for each group.

    Returns
    -------
    xarray.Dataset
        The tables `marker`, `difference`, `cooccurrence` and, with a network, `subnetwork`. For
        groups that owe nothing to the mutations, also `comparison`: each gene's odds ratio, p and
        q.

    Examples
    --------
    >>> import distnet
    >>> cohort = distnet.simulate_mutations(patients=200, subtypes=3, genes=300)
    >>> markers = distnet.table_of(find_markers(cohort.groups, cohort.mutations), "marker")
    >>> bool((markers["frequency"] > markers["frequency_elsewhere"]).all())
    True
    """
    inputs = {"groups": _labels(labels), "mutations": read_mutations(mutations)}
    require_shared(inputs, "groups", "mutations", "patient")
    result = inputs["groups"]
    if network is not None:
        result = _with_network(result, read_network(network))
    (options,) = resolve({"markers": top}, DescribeOptions)
    with quietly(True):
        return description.describe(result, inputs["mutations"], None, options)


@documents(*_DESCRIBE)
def describe_subtypes(
    labels: Source,
    mutations: Source | None = None,
    *,
    clinical: Source | None = None,
    network: Source | None = None,
    output: Address | None = None,
    **options: Any,
) -> xr.Dataset:
    """Describe any labels as `stratify` describes its own, without fitting anything.

    Parameters
    ----------
    labels
        A result of `stratify`, `assign_subtypes` or `at_k`, which keeps all that is not given
        anew; or anything that `read_groups` takes.
    mutations, clinical, network
        Each adds what it can. A result has its mutations and its network already.
    output
        A folder for the result, its tables and its report.

    Returns
    -------
    xarray.Dataset
        The labels as `subtype` (patient), and the tables that describe them: see `table_of`.

    Examples
    --------
    >>> import distnet
    >>> cohort = distnet.simulate_mutations(patients=200, subtypes=3, genes=300)
    >>> found = describe_subtypes(cohort.groups, clinical=cohort.clinical, quiet=True)
    >>> found.sizes["pairwise"]
    3
    """
    _, grouping, reading, naming, running = resolve(options, *_DESCRIBE)
    check_output(output, running)
    inputs, settings = {}, vars(reading)
    if mutations is not None:
        inputs["mutations"] = read_mutations(mutations, **settings)
        clinical = clinical_source(mutations) if clinical is None else clinical
    if (result := _result_in(labels)) is None:
        patients = inputs["mutations"]["patient"].to_numpy() if inputs else None
        groups = read_groups(labels, k=grouping.k, patients=patients, **vars(naming))
        result, inputs = from_groups(groups), {"groups": groups} | inputs
    elif grouping.k is not None:
        result = selection.at_k(result, grouping.k)
    kind, stated = result.attrs["kind"], (grouping.learned_groups, grouping.independent_groups)
    origin = declared_origin(origin_of_subtypes(result), *stated)
    if kind == "description":
        result = result.assign(subtype=result["subtype"].assign_attrs(origin=origin))
    if network is not None:
        if kind != "description":
            raise InputError("A result keeps the network that it was fitted with. Give no other.")
        inputs["network"] = read_network(network, **settings)
    if clinical is not None:
        inputs["clinical"] = read_clinical(clinical, patients=result["patient"].data, **settings)
    announce(inputs, running.quiet)
    for name in sorted(inputs.keys() & {"mutations", "clinical"}):
        require_shared({"groups": result} | inputs, "groups", name, "patient")
    describing = _continued_options(result, inputs, options)
    account = {"account": inputs["groups"].attrs["account"]} if "groups" in inputs else {}
    inputs["groups" if account else "subtypes"] = result.drop_attrs(deep=False).assign_attrs(
        account
    )

    def analyse(inputs: Inputs) -> xr.Dataset:
        described = inputs["groups" if account else "subtypes"].drop_attrs(deep=False)
        described = described.assign_attrs(result.attrs)
        if "network" in inputs:
            described = _with_network(described, inputs["network"])
        cohort = inputs.get("mutations")
        cohort = None if cohort is None else compact(with_events(cohort, compute=True))
        return description.describe(described, cohort, inputs.get("clinical"), describing)

    told = notes if kind == "description" else selection.notes
    found = run_job(
        kind, inputs, [describing], running, output, analyse, _tables, told, result.attrs
    )
    if output is None:
        found.update(found.drop_dims("run", errors="ignore").compute().data_vars)
    return found


def _continued_options(
    result: xr.Dataset, inputs: Inputs, given: dict[str, Any]
) -> DescribeOptions:
    """Options that are not given stay as they were, unless they name an old table's columns."""
    earlier, clinical = DescribeOptions.of(result), inputs.get("clinical")
    kept = vars(earlier) if clinical is None else {"markers": earlier.markers}
    options = DescribeOptions.among(kept | given)
    if options.markers > earlier.markers and "mutations" not in inputs:
        raise InputError("More markers than the result has need the mutations. Give them too.")
    if clinical is not None or given.keys() & vars(earlier).keys():
        description.check_columns(clinical, result, options)
    return options


def _tables(result: xr.Dataset) -> dict[str, Content]:
    is_fitted = result.attrs["kind"] != "description"
    return {**description_tables(result), **(subtype_tables(result) if is_fitted else {})}


def _result_in(labels: Source) -> xr.Dataset | None:
    dataset = None if isinstance(labels, xr.DataArray) else as_dataset(labels)
    is_result = dataset is not None and dataset.attrs.get("kind") in _RESULTS
    return with_k_dimension(dataset) if dataset is not None and is_result else None


def _labels(labels: Source) -> xr.Dataset:
    """The subtypes alone, with burden if they come from a result."""
    if (result := _result_in(labels)) is None:
        return from_groups(read_groups(labels))
    origin = origin_of_subtypes(result)
    result = result.assign(subtype=result["subtype"].assign_attrs(origin=origin))
    result = result[[name for name in ("subtype", "burden") if name in result]]
    return (
        result.reset_coords(drop=True)
        .compute()
        .drop_attrs(deep=False)
        .assign_attrs(kind="description")
    )


def _with_table(
    labels: Source, clinical: Source, options: DescribeOptions, reading: dict[str, Any]
) -> tuple[xr.Dataset, xr.Dataset]:
    result = _labels(labels)
    table = read_clinical(clinical, patients=result["patient"].data, **reading)
    require_shared({"groups": result, "clinical": table}, "groups", "clinical", "patient")
    description.check_columns(table, result, options)
    return result, table


def _with_network(result: xr.Dataset, network: xr.Dataset) -> xr.Dataset:
    result = result.drop_dims(["edge", "gene"], errors="ignore")
    return result.merge(network[["source", "target", "gene"]], combine_attrs="override")
