"""The whole default `grn` command beside an earlier release's.

`python -m benchmarks.grn_release DATA CHECKOUT` runs both on a bulk experiment, on 2,638 blood
cells and on `--cells` simulated ones.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path

from benchmarks.launcher import HERE, usage


def simulated(checkout: Path, n_cells: int, folder: Path) -> list[str | Path]:
    """The earlier release writes the store, so that both can read it."""
    sizes = f"--samples {n_cells} --genes 20000 --regulators 1000 --density 0.1 --matrix store"
    usage(checkout, ["simulate", "expression", *sizes.split(), "-o", folder])
    lists = ["--regulators", folder / "regulators.txt", "--prior", folder / "prior.tsv"]
    return [folder / "expression.zarr", *lists]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data")
    parser.add_argument("checkout", type=Path, help="a checkout of the earlier release")
    parser.add_argument("--cells", type=int, default=200_000)
    given = parser.parse_args()
    data = given.data.resolve()
    lists = ["--regulators", data / "references/hs_hgnc_tfs.txt"]
    lists += ["--prior", data / "single_cell/collectri.csv.gz"]
    with tempfile.TemporaryDirectory(prefix="distnet-benchmark-") as scratch:
        jobs = {
            "airway": [data / "experiments/airway/counts.csv.gz", *lists],
            "pbmc3k": [data / "single_cell/pbmc3k.h5ad", *lists],
            f"{given.cells:,} cells": simulated(given.checkout, given.cells, Path(scratch, "in")),
        }
        checkouts = {"earlier": given.checkout, "now": HERE}
        for (name, arguments), (side, checkout) in product(jobs.items(), checkouts.items()):
            command = ["grn", *arguments, "-o", Path(scratch, side), "--overwrite", "--quiet"]
            print(f"{name}, {side}: {usage(checkout, command)}", flush=True)


if __name__ == "__main__":
    main()
