"""A cohort with planted subtypes and pathways, made block by block when it is read.

Each subtype owns a few modules of the network. Its patients have driver mutations scattered over
those modules, and passengers anywhere. Each such module is also a gene set, short of its most
often mutated gene, which a pathway analysis should add.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from distnet.arrays import Array
from distnet.omics.network import network_from
from distnet.simulate.cohort_options import CohortOptions
from distnet.simulate.network import draw_edges
from distnet.store.chunks import rows_per_chunk

EDGES_PER_GENE = 8
MEDIAN_SET_SIZE = 35
MEDIAN_SURVIVAL_DAYS = (2400, 600)  # of the first and the last subtype
LONGEST_FOLLOW_UP_DAYS = 3650
_TRUTH, _NETWORK, _GENE_SETS, _SUBTYPES, _MUTATIONS, _SURVIVAL = range(6)


@dataclass(frozen=True)
class SimulatedCohort:
    """Inputs for the analyses, as the readers would return them, and the truth.

    `groups` holds each patient's true subtype, from "1". `pathways` has a row for each planted
    pathway: its `group`, the name of its set (`pathway`) and its `withheld_gene`.
    """

    mutations: xr.Dataset
    network: xr.Dataset
    gene_sets: xr.Dataset
    clinical: xr.Dataset
    groups: xr.Dataset
    pathways: pd.DataFrame


@dataclass(frozen=True)
class _Truth:
    options: CohortOptions
    modules: Array  # (module, member); the first are planted, their commonest driver first
    passenger_share: NDArray[np.float64]  # (gene,)
    planted_sets: Array  # the gene set of each planted module
    burdens: Array | None


def simulate_cohort(options: CohortOptions, burdens: ArrayLike | None = None) -> SimulatedCohort:
    """Draw a cohort. `burdens`, if given, are resampled for the numbers of passengers."""
    truth = _draw_truth(options, burdens)
    genes, sets = _names("G", options.genes), _names("SET", options.gene_sets)
    patients = _names(f"B{options.batch}P" if options.batch else "P", options.patients)
    rows = rows_per_chunk(options.genes, 1)
    subtype = np.concatenate(
        [_subtypes(options, block) for block in range(-(-options.patients // rows))]
    )
    mutated = _lazy(partial(_mutation_block, truth), options.patients, options.genes)
    member = _lazy(partial(_gene_set_block, truth), options.gene_sets, options.genes)
    labels = np.arange(1, options.subtypes + 1).astype(str).astype(object)
    planted = {
        "group": np.repeat(labels, options.pathways),
        "pathway": sets[truth.planted_sets],
        "withheld_gene": genes[truth.modules[: len(truth.planted_sets), 0]],
    }
    return SimulatedCohort(
        mutations=_dataset(
            "mutations", {"mutated": (("patient", "gene"), mutated)}, patient=patients, gene=genes
        ),
        network=_dataset("network", _network(truth, genes), gene=genes),
        gene_sets=_dataset(
            "gene_sets", {"member": (("gene_set", "gene"), member)}, gene_set=sets, gene=genes
        ),
        clinical=_dataset("clinical", _clinical(options, subtype), patient=patients).assign_attrs(
            time_unit="days"
        ),
        groups=_dataset("groups", {"group": ("patient", labels[subtype])}, patient=patients),
        pathways=pd.DataFrame(planted).head(None if options.drivers else 0),
    )


def _random(options: CohortOptions, *stream: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(options.seed, spawn_key=stream))


def _draw_truth(options: CohortOptions, burdens: ArrayLike | None) -> _Truth:
    random = _random(options, _TRUTH)
    in_modules = options.genes - options.genes % options.module_size
    modules = random.permutation(options.genes)[:in_modules].reshape(-1, options.module_size)
    rate = random.lognormal(sigma=0.7, size=options.genes)
    planted_sets = random.permutation(options.gene_sets)[: options.subtypes * options.pathways]
    resampled = None if burdens is None else np.asarray(burdens, np.int64)
    return _Truth(options, modules, rate / rate.sum(), planted_sets, resampled)


def _network(truth: _Truth, genes: Any) -> dict[str, Any]:
    options = truth.options
    n_edges = options.edges or min(EDGES_PER_GENE * options.genes, options.most_edges)
    source, target = draw_edges(truth.modules, options.genes, n_edges, _random(options, _NETWORK))
    network = network_from(genes, source, target)
    return {end: network[end].variable for end in ("source", "target")}


def _block_range(n_rows: int, n_genes: int, block: int) -> range:
    rows = rows_per_chunk(n_genes, 1)
    return range(n_rows)[block * rows : (block + 1) * rows]


def _subtypes(options: CohortOptions, block: int) -> Array:
    """The subtypes of a block of patients; the first is half as common again as the last."""
    share = np.linspace(1.5, 1, options.subtypes)
    size = len(_block_range(options.patients, options.genes, block))
    random = _random(options, _SUBTYPES, options.batch, block)
    return random.choice(options.subtypes, size, p=share / share.sum())


def _mutation_block(truth: _Truth, block: int) -> NDArray[np.uint8]:
    options = truth.options
    subtype, random = _subtypes(options, block), _random(options, _MUTATIONS, options.batch, block)
    patients = np.arange(len(subtype))
    mutated = np.zeros((len(patients), options.genes), np.uint8)

    if truth.burdens is None:
        spread = random.lognormal(sigma=options.burden_spread, size=len(patients))
        burden = np.ceil(options.passengers * spread)
    else:
        burden = random.choice(truth.burdens, len(patients))
    carrier = np.repeat(patients, np.minimum(burden, options.genes).astype(np.int64))
    mutated[carrier, random.choice(options.genes, len(carrier), p=truth.passenger_share)] = 1

    driver_share = 1 / np.sqrt(np.arange(1, options.module_size + 1))
    for pathway in range(options.pathways):
        carrier = np.repeat(patients, random.poisson(options.drivers, len(patients)))
        hit = random.choice(options.module_size, len(carrier), p=driver_share / driver_share.sum())
        mutated[carrier, truth.modules[subtype[carrier] * options.pathways + pathway, hit]] = 1
    return mutated


def _gene_set_block(truth: _Truth, block: int) -> NDArray[np.uint8]:
    """Planted sets, and decoys: half of a module that drives nothing, with genes from anywhere."""
    options, random = truth.options, _random(truth.options, _GENE_SETS, block)
    sets = _block_range(options.gene_sets, options.genes, block)
    planted = dict(zip(truth.planted_sets.tolist(), truth.modules, strict=False))
    idle_modules = truth.modules[len(planted) :]
    member = np.zeros((len(sets), options.genes), np.uint8)
    for row, gene_set in zip(member, sets, strict=True):
        if gene_set in planted:
            row[planted[gene_set][1:]] = 1
            continue
        size = int(np.ceil(random.lognormal(np.log(MEDIAN_SET_SIZE / 2), 0.8)))
        row[random.integers(options.genes, size=size)] = 1
        if len(idle_modules):
            row[random.permutation(random.choice(idle_modules))[::2]] = 1
    return member


def _clinical(options: CohortOptions, subtype: Array) -> dict[str, Any]:
    """Exponential survival that worsens from subtype to subtype, and an age that is noise."""
    random = _random(options, _SURVIVAL, options.batch)
    median = np.geomspace(*MEDIAN_SURVIVAL_DAYS, options.subtypes)[subtype]
    death = random.exponential(median / np.log(2))
    last_seen = random.uniform(0, LONGEST_FOLLOW_UP_DAYS, len(subtype))
    return {
        "time": ("patient", np.ceil(np.minimum(death, last_seen))),
        "event": ("patient", (death <= last_seen).astype(float)),
        "age": ("patient", random.normal(62, 10, len(subtype)).round()),
    }


def _lazy(make_block: Callable[[int], NDArray[np.uint8]], n_rows: int, n_genes: int) -> da.Array:
    chunks = da.core.normalize_chunks((rows_per_chunk(n_genes, 1), -1), (n_rows, n_genes))
    return da.map_blocks(
        partial(_block_at, make_block), chunks=chunks, meta=np.empty((0, 0), np.uint8)
    )


def _block_at(
    make_block: Callable[[int], NDArray[np.uint8]], block_id: tuple[int, int]
) -> NDArray[np.uint8]:
    return make_block(block_id[0])


def _names(prefix: str, count: int) -> NDArray[np.object_]:
    width = len(str(count))
    return np.array([f"{prefix}{number:0{width}}" for number in range(1, count + 1)], object)


def _dataset(kind: str, variables: dict[str, Any], **labels: NDArray[np.object_]) -> xr.Dataset:
    return xr.Dataset(variables, coords=labels, attrs={"kind": kind})
