"""The tri-factorisation beside the original's products, and the pathway analysis at scale."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

import distnet
from benchmarks.harness import Ratio, ScaleRow, Usage, best_time, measured
from benchmarks.projection import projected
from distnet.omics.groups import Grouping
from distnet.omics.network import adjacency
from distnet.pathways import schedules, solver
from distnet.pathways.factorisation import fit_terms
from distnet.pathways.frequencies import group_frequencies
from distnet.pathways.gene_sets import member_matrix
from distnet.pathways.pathway_options import PathwayOptions
from distnet.pathways.scaling import scale_frequencies
from distnet.simulate.cohort import SimulatedCohort
from tests.oracles.pathways import ntripath

GB = 10**9


def kernels(data: Path) -> Iterator[Ratio]:
    folder = data / "pathways"
    mutations = distnet.read_mutations(folder / "mutations.tsv.gz").compute()
    groups = distnet.read_groups(folder / "cancer_types.tsv")
    genes = distnet.read_names(folder / "genes.txt").indexes["gene"].sort_values()
    edges = adjacency(distnet.read_network(folder / "network.tsv.gz"), genes)
    member = member_matrix(distnet.read_gene_sets(folder / "kegg.gmt"), genes)
    matrix = sparse.csr_array(mutations["mutated"].reindex(gene=genes, fill_value=0).to_numpy())
    group = Grouping.of(groups, mutations.indexes["patient"]).position
    arguments = matrix.astype(float), group, edges, member.toarray().T
    baseline = best_time(lambda: ntripath(*arguments), repeats=1)
    what = "the original's patients × genes products"
    frequencies = group_frequencies(mutations, groups, genes=genes).compute()

    def factorise(target: xr.Dataset, options: PathwayOptions) -> None:
        terms = fit_terms(target, np.diff(member.indptr), options.kappa)
        blocks = schedules.split_sets(len(genes), member.shape[0], options.precision)
        schedules.solve_whole(blocks, solver.pose(terms, member, edges, options), options)

    variants = {
        "as published, float32": PathwayOptions.published(precision="float32"),
        "as published, float64": PathwayOptions.published(),
        "of the default": PathwayOptions(iterations=20, tolerance=0),
    }
    for name, options in variants.items():
        scaling = {"scaling": options.scaling, "zero_weight": options.zero_weight}
        target = scale_frequencies(frequencies, **scaling)
        seconds = best_time(partial(factorise, target, options), repeats=5)
        yield Ratio(f"KEGG, 20 iterations {name}", what, baseline, seconds, 60, 150)
    seconds = best_time(lambda: _command(folder, "kegg.gmt"), 2, time.perf_counter)
    yield Ratio("KEGG, the default command with its test and report", what, baseline, seconds)


def _command(folder: Path, gene_sets: str, *flags: str) -> None:
    files = {"groups": "cancer_types.tsv", "network": "network.tsv.gz", "gene-sets": gene_sets}
    with tempfile.TemporaryDirectory() as output:
        command = [sys.executable, "-m", "distnet", "pathways", folder / "mutations.tsv.gz", *flags]
        command += [f"--{flag}={folder / name}" for flag, name in files.items()]
        subprocess.run([*command, "--quiet", "-o", output], check=True)


def scale(folder: Path, size: float) -> Iterator[ScaleRow]:
    yield _many_patients(folder / "patients", round(1_000_000 * size))
    yield from _many_sets(folder / "sets", round(30_000 * size))
    if data := os.environ.get("DISTNET_TEST_DATA"):
        yield _ppi_modules(Path(data) / "pathways", folder / "modules")


def _many_patients(folder: Path, patients: int) -> ScaleRow:
    """As many genes and sets as KEGG has."""
    design = {"genes": 5300, "gene_sets": 186, "passengers": 30}
    few = distnet.simulate_mutations(patients=patients // 10, **design)
    with measured() as baseline:
        _find(few, folder / "few", memory="2GB")
    cohort = distnet.simulate_mutations(patients=patients, **design)
    with measured() as usage:
        result = _find(cohort, folder / "many", memory="2GB")
    found = _planted_on_top(result, cohort)
    return ScaleRow(
        f"pathways and their test, {patients:,} patients, simulated as they are read",
        usage,
        "a tenth of the patients",
        baseline.seconds,
        f"{found:.0%} of planted sets on top",
        found == 1 and usage.seconds < 300 and max(usage.client_bytes, usage.worker_bytes) < 2 * GB,
    )


def _many_sets(folder: Path, n_sets: int) -> Iterator[ScaleRow]:
    """By default most of V is zero and is not stored. With `min_links=0` all of it is."""
    cohort = distnet.simulate_mutations(patients=2000, genes=18_000, gene_sets=n_sets)
    options = {"memory": "4GB", "iterations": 20, "tolerance": 0, "execution": "blocked"}
    membership = np.ones((18_000, n_sets // 100), np.float32)
    one_pass = 100 * best_time(lambda: np.multiply(membership, 1.0001))
    for name, more in {"default": {}, "dense V": {"min_links": 0}}.items():
        with measured() as usage:
            result = _find(cohort, folder / name, **options, **more)
        found = _planted_on_top(result, cohort)
        yield ScaleRow(
            f"pathways, 18,000 genes × {n_sets:,} sets, 20 iterations, {name}",
            usage,
            "20 multiplications of V by a number",
            20 * one_pass,
            f"{found:.0%} of planted sets on top",
            found == 1 and max(usage.client_bytes, usage.worker_bytes) < 2 * GB,
        )


def _ppi_modules(folder: Path, output: Path) -> ScaleRow:
    """The command on threads gives the time and memory; a run on workers, the projection."""
    flags = "--preset=published", f"--genes={folder / 'genes.txt'}"
    baseline = best_time(lambda: _command(folder, "kegg.gmt", *flags), 1, time.perf_counter)
    with measured() as usage:
        _command(folder, "ppi_modules.gmt.gz", *flags)
    names = "mutations.tsv.gz", "cancer_types.tsv", "network.tsv.gz", "ppi_modules.gmt.gz"
    options = {"preset": "published", "genes": folder / "genes.txt", "workers": 2, "quiet": True}
    with projected() as projection:
        distnet.find_pathways(*(folder / name for name in names), output=output, **options)
    # The command is a child of this process.
    usage = Usage(usage.seconds, client_bytes=usage.worker_bytes, projection=projection)
    job = "pathways, the 4,620 PPI modules as published, on threads"
    holds = usage.client_bytes < 1.5 * GB
    return ScaleRow(job, usage, "the 186 KEGG sets", baseline, "to stay under 1.5 GB", holds)


def _find(cohort: SimulatedCohort, output: Path, **options: Any) -> xr.Dataset:
    inputs = cohort.mutations, cohort.groups, cohort.network, cohort.gene_sets
    return distnet.find_pathways(*inputs, output=output, workers=2, quiet=True, **options)


def _planted_on_top(result: xr.Dataset, cohort: SimulatedCohort) -> float:
    rank, planted = result["rank"].to_pandas(), cohort.pathways
    each = len(planted) / len(rank)
    return np.mean([rank.loc[row.group, row.pathway] <= each for row in planted.itertuples()])
