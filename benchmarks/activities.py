"""Regulators' activities beside decoupler's ULM.

`python -m benchmarks.activities DATA` prints their accuracy on known perturbations. With
`--peer PYTHON`, an interpreter that has decoupler, it also times both, on `--cells` cells too.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import xarray as xr

import distnet
from benchmarks.harness import Ratio

# From the same file to activities in memory: the peer writes nothing, and draws no report.
ULM = """
import sys, anndata, decoupler, numpy as np, pandas as pd
matrix, regulons = sys.argv[1:]
if matrix.endswith("h5ad"):
    data = anndata.read_h5ad(matrix)
    counts = data.X
    counts.data *= np.repeat(1e4 / np.ravel(counts.sum(axis=1)), np.diff(counts.indptr))
    np.log1p(counts.data, out=counts.data)
else:
    data = pd.read_csv(matrix, index_col=0).T
    data = np.log1p(data.div(data.sum(axis=1), axis=0) * 1e6)
decoupler.mt.ulm(data, pd.read_csv(regulons), bsize=5000)
"""


def perturbation_aurocs(folder: Path) -> dict[str, float]:
    """How well each kind of evidence ranks each experiment's perturbed regulator among all."""
    expression = distnet.read_expression(folder / "expression.tsv.xz", genes_in="rows")
    activity = distnet.regulator_activities(expression, folder / "prior.tsv").compute()
    listed = (folder / "regulators.txt").read_text().split()
    activity = activity.isel(regulator=activity["regulator"].isin(listed))
    known = pd.read_csv(folder / "perturbed.tsv", sep="\t")
    known = known[known["regulator"].isin(activity["regulator"].values)]
    pairs = pd.read_csv(folder / "prior.tsv", sep="\t")
    weights = pairs.assign(sign=pairs.get("sign", 1)).pivot(
        index="target", columns="regulator", values="sign"
    )
    weights = weights.reindex(expression["gene"].values, columns=activity["regulator"].values)
    weights = weights.fillna(0) - weights.fillna(0).mean()
    # Within one sample, ULM's t ranks as this does.
    ulm = expression["expression"].values @ (weights / np.linalg.norm(weights, axis=0)).to_numpy()

    def auroc(evidence: xr.DataArray) -> float:
        signed = evidence.fillna(0).to_pandas().loc[known["sample"]]
        ranks = signed.mul(known["direction"].to_numpy(), axis=0).rank(axis=1).to_numpy()
        own = ranks[np.arange(len(known)), signed.columns.get_indexer(known["regulator"])]
        return float(np.mean(own - 1) / (ranks.shape[1] - 1))

    return {
        "combined": auroc(distnet.combine_evidence(activity)),
        "activity": auroc(activity),
        "own mRNA": auroc(activity["regulator_expression"]),
        "ULM": auroc(activity.copy(data=ulm)),
    }


def speeds(data: Path, peer: str, n_cells: int, folder: Path) -> Iterator[Ratio]:
    regulons, cells = data / "single_cell/collectri.csv.gz", folder / "cells.h5ad"
    airway = data / "experiments/airway"
    write_cells(data / "single_cell/pbmc3k.h5ad", n_cells, cells)
    designs = {
        airway / "counts.csv.gz": ["--sample-table", airway / "samples.csv", "--compare", "dex"],
        cells: ["--compare", "cell_type"],
    }
    for matrix, design in designs.items():
        command = [sys.executable, "-m", "distnet", "activities", matrix, "--regulons", regulons]
        command += [*design, "-o", folder / "out", "--overwrite", "--quiet"]
        repeats = 1 if matrix == cells else 2  # the first compiles kernels
        yield Ratio(
            f"activities, whole command: {f'{n_cells:,} cells' if matrix == cells else 'airway'}",
            "decoupler's ULM",
            min(cpu_seconds([peer, "-c", ULM, matrix, regulons]) for _ in range(repeats)),
            min(cpu_seconds(command) for _ in range(repeats)),
            at_least=2,
        )


def write_cells(source: Path, n_cells: int, path: Path) -> None:
    """An h5ad file with the cells of another, repeated."""
    with h5py.File(source) as old, h5py.File(path, "w") as new:
        for name in old:
            old.copy(name, new)
        new.attrs.update(old.attrs)
        rows = np.arange(n_cells) % old["X"].attrs["shape"][0]
        starts = np.append(0, np.cumsum(np.diff(old["X/indptr"][:])[rows]))
        arrays = {name: np.resize(old[name][:], starts[-1]) for name in ("X/data", "X/indices")}
        arrays |= {
            "X/indptr": starts.astype(np.int32),
            "obs/cell_type/codes": old["obs/cell_type/codes"][:][rows],
            "obs/_index": np.array([f"cell{i:07d}" for i in range(n_cells)], h5py.string_dtype()),
        }
        for name, values in arrays.items():
            del new[name]
            new.create_dataset(name, data=values).attrs.update(old[name].attrs)
        new["X"].attrs["shape"] = n_cells, old["X"].attrs["shape"][1]


def cpu_seconds(command: list[str | Path]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data")
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--cells", type=int, default=200_000)
    given = parser.parse_args()
    names = "tf_perturbations", "yeast_knockout"
    aurocs = {name: perturbation_aurocs(given.data / "experiments" / name) for name in names}
    print(pd.DataFrame(aurocs).round(3), flush=True)
    with tempfile.TemporaryDirectory(prefix="distnet-benchmark-") as folder:
        for row in speeds(given.data, given.peer, given.cells, Path(folder)) if given.peer else ():
            print(f"{row.work}: {row.seconds:.1f} s; {row.baseline}: {row.baseline_seconds:.1f} s")


if __name__ == "__main__":
    main()
