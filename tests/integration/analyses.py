"""The three analyses as commands, and their comparison with the local result."""

import io
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import distnet

_SUBTYPES = "stratify {}/cohort/mutations.zarr --network {}/cohort/network.tsv -k 4"
_NETNMF = f"{_SUBTYPES} --weights equal"
_PATHWAYS = (
    "pathways {}/cohort/mutations.zarr --network {}/cohort/network.tsv "
    "--groups {}/cohort/groups.tsv --gene-sets {}/cohort/gene_sets.gmt"
)
_GRN = (
    "grn {}/cells/expression.zarr --regulators {}/cells/regulators.txt --prior {}/cells/prior.tsv"
)
COMMANDS = {
    "mixture": _SUBTYPES,
    # Enough runs to be caught in mid-job.
    "stratify": f"{_NETNMF} --runs 200 --max-iterations 60",
    # In float32 it stops where only rounding is left, at another iteration on each processor.
    "pathways": f"{_PATHWAYS} --precision float64",
    # In float32, thresholding meets near ties that processors decide differently.
    "grn": f"{_GRN} --precision float64",
    "published": f"{_SUBTYPES} --preset published --runs 6",
    "blocked-stratify": f"{_NETNMF} --execution blocked --runs 3 --max-iterations 6",
    "blocked-mixture": f"{_SUBTYPES} --execution blocked",
    "blocked-pathways": f"{_PATHWAYS} --execution blocked --iterations 20 --tolerance 0",
    "blocked-grn": f"{_GRN} --precision float64 --execution blocked --iterations 5",
}
ANALYSES = ["mixture", "pathways", "grn"]
# float32 keeps seven digits, of which an iterated solver loses some.
ROUNDING = 1e-3


@dataclass(frozen=True)
class Analyses:
    folder: Path

    def arguments(self, name, output, inputs=None):
        words = [word.format(inputs or self.folder) for word in COMMANDS[name].split()]
        return [*words, "--no-report", "-o", str(output)]

    def local(self, name):
        """The folder that this machine's threads make."""
        from distnet.cli.app import app

        if not (output := self.folder.with_name(f"local-{name}")).exists():
            app([*self.arguments(name, output), "--quiet"], standalone_mode=False)
        return output

    def assert_as_local(self, name, output):
        """Equal to the last bit, as on one type of processor."""
        xr.testing.assert_equal(distnet.open(output), distnet.open(self.local(name)))
        for ours, theirs in self._tables(name, output):
            assert ours == theirs

    def assert_agrees_with_local(self, name, output):
        """The same labels, counts and rows, and floats to rounding, as on mixed processors."""
        result, local = distnet.open(output), distnet.open(self.local(name))
        assert result.variables.keys() == local.variables.keys()
        for variable in local.variables:
            _assert_agree(result[variable].to_numpy(), local[variable].to_numpy(), variable)
        for texts in self._tables(name, output):
            ours, theirs = (pd.read_csv(io.StringIO(text), sep="\t") for text in texts)
            assert list(ours) == list(theirs)
            if "importance" in theirs:  # edges of equal importance may come in either order
                _assert_agree(*(t["importance"].to_numpy() for t in (ours, theirs)), "the order")
                ours, theirs = (table.sort_values(["TF", "target"]) for table in (ours, theirs))
            for column in theirs:
                _assert_agree(ours[column].to_numpy(), theirs[column].to_numpy(), column)

    def _tables(self, name, output):
        tables = list(self.local(name).glob("*.tsv"))
        assert tables
        return [((output / table.name).read_text(), table.read_text()) for table in tables]


def _assert_agree(ours, theirs, name):
    if theirs.dtype.kind == "f":
        scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=ROUNDING * scale, err_msg=name)
    else:
        np.testing.assert_array_equal(ours.astype(str), theirs.astype(str), name)


def saved_parts(output, step=""):
    """What the long steps of an unfinished job have saved."""
    # Unlike a glob, a walk passes over what the job removes meanwhile. MinIO's objects are folders.
    files = (Path(top, name) for top, inner, names in os.walk(output) for name in inner + names)
    return [file for file in files if re.search(rf"/{step}[^/]*\+\..*\.npz$", str(file))]
