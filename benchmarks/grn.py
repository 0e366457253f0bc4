"""Regulatory networks: the path kernel, the default beside GRNBoost2, and large jobs.

`python -m benchmarks.grn 1000000` runs the job on single cells with that many.
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sklearn
import xarray as xr

import distnet
from benchmarks import grnboost2
from benchmarks.harness import Ratio, ScaleRow, Usage, best_time, measured
from distnet.formats.networks.names import read_names
from distnet.grn.kernels.block import Regressions, fit_block
from distnet.grn.kernels.path import Schedule
from distnet.grn.kernels.penalties import CODES
from distnet.omics.network import pair_positions
from distnet.simd import BITS
from distnet.simulate.expression import SimulatedExpression
from distnet.store.writing import write_store
from tests.oracles import grn as oracle

SPARSITIES = np.arange(1, 101)
# At least, and the aim.
RATIOS = {"l0": (60, 120), "l1/2": (40, 80), "l1": (40, 130 if BITS == 512 else 80)}
WORKER_BYTES = 2e9


def kernels(data: Path) -> Iterator[Ratio]:
    folder = data / "grn" / "mesc"
    regulators = read_names(folder / "regulators.txt").indexes["gene"]
    targets = read_names(folder / "targets.txt").indexes["gene"]
    expression = distnet.read_expression(folder / "expression.tsv.gz", regulators=regulators)
    prior = distnet.read_edges(folder / "prior.tsv")
    table = expression["expression"].to_pandas()
    yield from _paths(table, regulators, targets[::50], prior)

    sample = targets[::100]
    boosting = best_time(lambda: [grnboost2.importances(table, regulators, t) for t in sample], 1)
    infer = partial(distnet.infer_grn, expression, regulators, prior=prior, threads=1, quiet=True)
    infer(targets=sample)  # compiles
    yield Ratio(
        "grn: the default on all 4,000 mesc targets",
        f"GRNBoost2 on scikit-learn {sklearn.__version__}, from {len(sample)} targets",
        boosting * len(targets) / len(sample),
        best_time(partial(infer, targets=targets), 1),
        at_least=20,
    )


def _paths(
    table: pd.DataFrame, regulators: pd.Index, targets: pd.Index, prior: xr.Dataset
) -> Iterator[Ratio]:
    """The mean time of a target. The baseline's does not depend on the target, so it fits one."""
    in_prior = np.zeros((prior.sizes["target"], prior.sizes["regulator"]))
    in_prior[pair_positions(prior)[::-1]] = 1
    in_prior = pd.DataFrame(in_prior, prior["target"].values, prior["regulator"].values)
    a, b = oracle.scaled(table[regulators].to_numpy(), table[targets].to_numpy())
    starts = oracle.correlations(b, a) * in_prior.reindex(targets, columns=regulators).fillna(0)
    starts = starts.to_numpy()
    regressions = Regressions(a.T @ a, b.T @ a, (b**2).sum(axis=0), regulators.get_indexer(targets))
    for penalty, (at_least, aim) in RATIOS.items():
        schedule = Schedule(CODES[penalty], SPARSITIES, 200, 1e-6)
        yield Ratio(
            f"grn: one mesc target, {penalty.upper()}, K = 1..100",
            "a NumPy loop with argpartition",
            best_time(partial(_plain_path, a, b[:, 0], starts[0], penalty), 2),
            best_time(partial(fit_block, regressions, starts, schedule, np.float32)) / len(targets),
            at_least,
            aim,
        )


def _plain_path(a: np.ndarray, b: np.ndarray, start: np.ndarray, penalty: str) -> None:
    a, b = np.ascontiguousarray(a), np.ascontiguousarray(b)
    for k in SPARSITIES:
        oracle.solve(a, b, start, k, penalty, largest=oracle.largest_by_partition)


def scale(folder: Path, size: float) -> Iterator[ScaleRow]:
    yield _papers_size(folder, size)
    yield _yeasts_size(folder, size)
    # Cells and genes both shrink with the size.
    yield _single_cells(folder, round(200_000 * size), max(2000, round(20_000 * size)))


def _papers_size(folder: Path, size: float) -> ScaleRow:
    n_targets = round(19_978 * size)
    planted = distnet.simulate_expression(samples=245, regulators=939, genes=939 + n_targets)
    targets = planted.truth["target"].values
    usage, recall = _run(planted, folder / "paper", targets=targets, preset="published")
    values = planted.expression["expression"]
    a, b = oracle.scaled(values.sel(gene=planted.regulators["gene"]).values, values[:, 0].values)
    a, b = a.astype(float), b.astype(float)
    return ScaleRow(
        f"grn, published: 245 samples × 939 regulators × {n_targets:,} targets, K = 1..100",
        usage,
        "a NumPy loop on two cores, from one target",
        best_time(partial(_plain_path, a, b, np.zeros(939), "l0"), 1) * n_targets / 2,
        f"{recall:.1%} of the planted edges are in their target's top 10",
        holds=usage.seconds < 360 and _fits(usage),
    )


def _yeasts_size(folder: Path, size: float) -> ScaleRow:
    """A small matrix with many targets, where fits and tables are all the work."""
    n_targets = round(5_600 * size)
    planted = distnet.simulate_expression(samples=173, regulators=536, genes=536 + n_targets)
    usage, recall = _run(planted, folder / "yeast")
    table, regulators = planted.expression["expression"].to_pandas(), planted.regulators["gene"]
    boost = partial(grnboost2.importances, table, regulators.to_index(), table.columns[0])
    return ScaleRow(
        f"grn: 173 samples × 536 regulators × {table.shape[1]:,} targets, as in yeast",
        usage,
        "GRNBoost2 on two cores, from one target",
        best_time(boost, 1) * table.shape[1] / 2,
        f"{recall:.1%} of the planted edges are in their target's top 10",
        holds=_fits(usage),
    )


def _single_cells(folder: Path, n_cells: int, n_genes: int = 20_000) -> ScaleRow:
    simulate = partial(distnet.simulate_expression, genes=n_genes, regulators=1000, density=0.1)
    few, _ = _run(simulate(samples=max(3, n_cells // 100)), folder / "few")
    usage, recall = _run(simulate(samples=n_cells), folder / "cells")
    return ScaleRow(
        f"grn: {n_cells:,} sparse cells × {n_genes:,} genes, 1,000 regulators",
        usage,
        "the same on a hundredth of the cells",
        few.seconds,
        f"{recall:.1%} of the planted edges are in their target's top 10",
        holds=recall >= 0.95 and _fits(usage),
    )


def _run(planted: SimulatedExpression, stem: Path, **options: Any) -> tuple[Usage, float]:
    """Infer from a store on two workers. Returns the usage, and the recall of the top ten."""
    write_store(planted.expression, store := stem.with_suffix(".zarr"))
    settings = {"workers": 2, "memory": "2GB", "report": False, "quiet": True} | options
    with measured() as usage:
        distnet.infer_grn(store, planted.regulators, prior=planted.prior, output=stem, **settings)
    edges = pd.read_csv(stem / "edges.tsv", sep="\t", usecols=["TF", "target"])
    gold = planted.tables()["gold.tsv"].rename(columns={"regulator": "TF"})
    return usage, len(gold.merge(edges.groupby("target").head(10))) / len(gold)


def _fits(usage: Usage) -> bool:
    return max(usage.client_bytes, usage.worker_bytes) < WORKER_BYTES


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="distnet-benchmark-") as scratch:
        row = _single_cells(Path(scratch), int(sys.argv[1]))
    peak = max(row.usage.client_bytes, row.usage.worker_bytes) / 1e9
    print(f"{row.job}\n{row.usage.seconds:.0f} s, {peak:.2f} GB at most; {row.outcome}")
    print(row.usage.projection)
