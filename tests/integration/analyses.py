"""The three analyses as commands, and their comparison with the local result."""

from dataclasses import dataclass
from pathlib import Path

import xarray as xr

import distnet

# stratify has enough runs to be caught in mid-job.
ARGUMENTS = {
    "stratify": "{}/cohort/mutations.zarr --network {}/cohort/network.tsv -k 4 --runs 200",
    "pathways": "{}/cohort/mutations.zarr --network {}/cohort/network.tsv "
    "--groups {}/cohort/groups.tsv --gene-sets {}/cohort/gene_sets.gmt",
    "grn": "{}/cells/expression.zarr --regulators {}/cells/regulators.txt "
    "--prior {}/cells/prior.tsv",
}


@dataclass(frozen=True)
class Analyses:
    folder: Path

    def arguments(self, name, output, inputs=None):
        words = [word.format(inputs or self.folder) for word in ARGUMENTS[name].split()]
        return [name, *words, "--no-report", "-o", str(output)]

    def assert_as_local(self, name, output):
        local = self.folder / name
        xr.testing.assert_equal(distnet.open(output), distnet.open(local))
        tables = list(local.glob("*.tsv"))
        assert tables
        for table in tables:
            assert (output / table.name).read_bytes() == table.read_bytes()


def saved_runs(output):
    """The checkpoints of stratify's runs."""
    return list(output.glob(".distnet-work/parts/runs*/*.npz"))
