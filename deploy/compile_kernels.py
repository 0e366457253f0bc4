"""Compile the kernels by running each kind of job on a little simulated data.

The image does this as it is built. Elsewhere it spares the workers of a first job the wait.
"""

import contextlib
import tempfile

import distnet
from distnet.cli.app import app

COHORT = "cohort/mutations.zarr --network cohort/network.tsv"
STRATIFY = f"stratify {COHORT} --runs 4 --clinical cohort/clinical.tsv"
PATHWAYS = f"pathways {COHORT} --groups cohort/groups.tsv --gene-sets cohort/gene_sets.gmt"
GRN = "grn {0}/expression.zarr --regulators {0}/regulators.txt --prior {0}/prior.tsv"
COMMANDS = [
    f"{analysis} {variant}"
    for analysis in (f"{STRATIFY} -k 4", PATHWAYS, GRN.format("bulk"))
    for variant in ("", "--execution blocked", "--preset published")
]
COMMANDS += [
    f"{STRATIFY} -k 3 --weights equal --max-iterations 5 --shuffles 3",
    GRN.format("cells"),
]
COMMANDS += [f"{GRN.format('bulk')} --precision float64"]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        distnet.simulate_mutations(output="cohort", patients=200, genes=400, matrix="store")
        distnet.simulate_expression(output="bulk", genes=150, matrix="store")
        distnet.simulate_expression(output="cells", genes=150, density=0.1, matrix="store")
        for number, command in enumerate(COMMANDS):
            app([*command.split(), "--quiet", "-o", f"result-{number}"], standalone_mode=False)
