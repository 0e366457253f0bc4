"""Which pathways drive each group of patients?"""

from collections.abc import Iterable
from functools import partial

import xarray as xr

from distnet.api.inputs import Inputs, announce, require_shared
from distnet.api.job import check_output, run_job
from distnet.compute.run_options import RunOptions
from distnet.formats.cohort.groups import read_groups
from distnet.formats.cohort.mutations import read_mutations
from distnet.formats.networks.gene_sets import read_gene_sets
from distnet.formats.networks.names import read_names
from distnet.formats.networks.network import read_network
from distnet.formats.read_options import PathwayReadOptions
from distnet.formats.source import Source
from distnet.omics.groups import declared_origin
from distnet.options import BY_PRESET, chosen, documents, resolve
from distnet.pathways.analysis import MATRICES, analyse
from distnet.pathways.pathway_options import GroupOptions, PathwayOptions
from distnet.pathways.pathway_tables import pathway_tables
from distnet.report.sentences.pathways import notes
from distnet.store.address import Address
from distnet.store.sparse import dense_view, is_sparse, sparse_blocks

_OPTIONS = PathwayOptions, GroupOptions, PathwayReadOptions, RunOptions


@documents(*_OPTIONS)
def find_pathways(
    mutations: Source,
    groups: Source,
    network: Source,
    gene_sets: Source,
    *,
    genes: Source | Iterable[str] | None = None,
    output: Address | None = None,
    # Method
    preset: str = "default",
    seed: int = 0,
    precision: str = BY_PRESET,
    execution: str = "auto",
    ridge: float = BY_PRESET,
    lambda_s: float = BY_PRESET,
    lambda_v: float = BY_PRESET,
    lambda_prior: float = BY_PRESET,
    lambda_network: float = BY_PRESET,
    laplacian: str = BY_PRESET,
    centrality: float = BY_PRESET,
    min_links: int = BY_PRESET,
    link_p: float = 0.001,
    iterations: int = BY_PRESET,
    tolerance: float = BY_PRESET,
    kappa: float = 1e-06,
    kappa_tolerance: float = 1e-10,
    epsilon: float = 1e-10,
    negligible: float = BY_PRESET,
    added_weight: float = BY_PRESET,
    scaling: str = BY_PRESET,
    zero_weight: float = BY_PRESET,
    support: bool = BY_PRESET,
    alpha: float = 0.05,
    stratum_size: int = 10,
    stratum_width: float = 1.25,
    top: int = 20,
    # Groups
    k: int | None = None,
    learned_groups: bool = False,
    independent_groups: bool = False,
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
    group_column: str | None = None,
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
    """Find the gene sets that set each group of patients apart, and those that drive them all.

    This composes `group_frequencies`, `find_drivers`, `scale_frequencies`, `tri_factorise` and
    `compare_gene_sets`.

    Parameters
    ----------
    mutations, network, gene_sets
        Files, stores, DataFrames, or the Datasets that the readers return.
    groups
        Each patient's group: anything that `read_groups` takes, such as a result of `stratify`.
    genes
        The genes to analyse, instead of all that are in a set or in the network.
    output
        A folder for the result, its tables and its report.

    Returns
    -------
    xarray.Dataset
        `association`, `rank`, `same_as`, `leading_gene`, `z`, `p` and `q` (group, gene_set),
        `cohort_score` (gene_set), `membership` (gene, gene_set), and the added genes.

    Examples
    --------
    >>> import distnet
    >>> cohort = distnet.simulate_mutations(pathways=1)
    >>> inputs = cohort.mutations, cohort.groups, cohort.network, cohort.gene_sets
    >>> best = find_pathways(*inputs, quiet=True).attrs["findings"]["top_pathway"]
    >>> list(best.values()) == list(cohort.pathways["pathway"])
    True
    """
    method, grouping, reading, running = resolve(chosen(locals(), *_OPTIONS), *_OPTIONS)
    check_output(output, running)
    settings = vars(reading)
    inputs = {
        "gene_sets": read_gene_sets(gene_sets, **settings),
        "network": read_network(network, **settings),
    }
    if genes is not None:
        inputs["genes"] = read_names(genes, **settings)
    known_genes = inputs["gene_sets"]["gene"].to_numpy()
    inputs = {"mutations": read_mutations(mutations, genes=known_genes, **settings)} | inputs
    patients = inputs["mutations"]["patient"].to_numpy()
    inputs["groups"] = read_groups(groups, k=grouping.k, patients=patients, **settings)
    announce(inputs, running.quiet)
    _check_names(inputs)
    inputs["mutations"] = _compressed(inputs["mutations"])
    found = inputs["groups"]["group"].attrs["origin"]
    origin = declared_origin(found, grouping.learned_groups, grouping.independent_groups)
    recorded = method, GroupOptions(k=grouping.k, learned_groups=origin != "independent")
    find = partial(analyse, options=method, origin=origin)
    return run_job("pathways", inputs, recorded, running, output, find, pathway_tables, notes)


def _compressed(mutations: xr.Dataset) -> xr.Dataset:
    """A job keeps a copy of what is derived lazily. A sparse one is far quicker to go through."""
    lazy = (mutations[name] for name in MATRICES if name in mutations and mutations[name].chunks)
    dense = (array for array in lazy if not is_sparse(array.data))
    return mutations.assign({a.name: a.copy(data=dense_view(sparse_blocks(a.data))) for a in dense})


def _check_names(inputs: Inputs) -> None:
    require_shared(inputs, "mutations", "groups", "patient")
    for other in ("mutations", "network", "genes"):
        if other in inputs:
            require_shared(inputs, other, "gene_sets", "gene")
