"""Regulatory network inference: products over the samples, then fits over blocks of targets."""

from collections.abc import Mapping, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr

from distnet.compute.fanout import Task, fan_out, saved_parts
from distnet.compute.memory import require_memory
from distnet.compute.progress import stage
from distnet.compute.workspace import Arrays, Part, Workspace
from distnet.errors import InputError
from distnet.grn import products
from distnet.grn.alignment import Genes, align
from distnet.grn.design import Design
from distnet.grn.kernels.working_set import Floats
from distnet.grn.options import GrnOptions
from distnet.grn.samples import Samples
from distnet.grn.scoring import score_block, select_in_block
from distnet.store import address

PAIR = ("regulator", "target")


def infer(
    inputs: Mapping[str, xr.Dataset], workspace: Workspace, options: GrnOptions
) -> xr.Dataset:
    """Infer a network from `expression`, `regulators` and, if there, `targets` and `prior`."""
    genes, left_out = align(**inputs)
    matrix = inputs["expression"]["expression"].data
    samples = Samples(matrix, options.seed)
    require_memory(
        products.task_bytes(samples, genes, options), f"{len(genes.regulators):,} regulators"
    )
    job = _Job(genes, options, workspace)
    moments = products.measure_genes(samples, options, workspace, "Measuring the genes")
    if not moments["length"][genes.regulators].any():
        address.remove(workspace.url)
        raise InputError("No regulator's expression varies between the samples.")

    parts = job.run("scores", score_block, samples, moments, "Fitting the targets")
    result = job.assemble(parts, moments)
    if options.shuffled_control:
        shuffled = Samples(matrix, options.seed, shuffled=True)
        parts = job.run("control", score_block, shuffled, moments, "Fitting the shuffled control")
        result["shuffled_score"] = PAIR, job.gather(parts, "score")
    if options.bootstraps:
        result["frequency"] = PAIR, job.bootstrap(matrix)

    names = inputs["expression"]["gene"].values
    result = result.assign_coords(regulator=names[genes.regulators], target=names[genes.targets])
    findings = _findings(result, genes, moments, samples.count) | {"left_out": left_out}
    return result.assign_attrs(findings=findings, notes=_notes(findings, options))


class _Job:
    """What the fits to the real samples, to the control and to each bootstrap have in common."""

    def __init__(self, genes: Genes, options: GrnOptions, workspace: Workspace) -> None:
        self.genes, self.options, self.workspace = genes, options, workspace
        self.shared_genes = dask.delayed(_as_genes)(workspace.share("genes", **genes._asdict()))
        n_targets, width = len(genes.targets), products.TARGETS_PER_BLOCK
        (self.widths,) = da.core.normalize_chunks(width, (n_targets,))

    def run(
        self, name: str, task: Task, samples: Samples, moments: Arrays | None, label: str | None
    ) -> list[Part]:
        """Run a task on each target block. The products are large, so they go afterwards."""
        if parts := saved_parts(self.workspace, name, len(self.widths)):
            return parts
        genes, options, scratch = (
            self.shared_genes,
            self.options,
            self.workspace.child(f"{name}-sums"),
        )
        shared = scratch.share(
            "genes", **(moments or products.measure_genes(samples, options, scratch, None))
        )
        sums = products.multiply(
            samples, self.genes, genes, shared, options, scratch, "Multiplying the samples"
        )
        designs = [
            dask.delayed(Design)(number, sums.gram_parts, genes, shared, samples.count, options)
            for number in range(products.count_designs(options))
        ]
        parts = fan_out(
            self.workspace, name, task, sums.blocks, genes, designs, options, label=label
        )
        address.remove(scratch.url)
        return parts

    def gather(
        self, parts: Sequence[Part], key: str, dtype: Any = None, rows: int | None = None
    ) -> da.Array:
        """One variable of all the blocks, side by side."""
        rows, dtype = rows or len(self.genes.regulators), dtype or self.options.precision
        blocks = zip(parts, self.widths, strict=True)
        return da.hstack([part.lazy(key, (rows, width), dtype) for part, width in blocks])

    def assemble(self, parts: Sequence[Part], moments: Arrays) -> xr.Dataset:
        options = self.options
        names = ["score", "coefficient", "correlation"]
        names += ["activity_coefficient"] * bool(options.activity_weight)
        names += ["coefficient_at_k"] * bool(options.at_k)
        result = xr.Dataset(
            {name: (PAIR, self.gather(parts, name)) for name in names},
            {"sparsity": list(options.sparsities), "iteration": np.arange(options.iterations) + 1},
        )
        if len(self.genes.prior_gene):
            result["in_prior"] = PAIR, self.gather(parts, "in_prior", bool)
        iterations = self.gather(parts, "iterations", np.int32, len(options.sparsities))
        result["iterations"] = ("sparsity", "target"), iterations
        # A target that is all zero, as constant ones are once centred, has no relative error.
        is_fitted = (moments["length"] > 0) | ((moments["mean"] != 0) & (not options.standardise))
        error = sum(part.load("error")["error"] for part in parts)
        result["error"] = (
            ("sparsity", "iteration"),
            error / max(1, is_fitted[self.genes.targets].sum()),
        )
        return result

    def bootstrap(self, matrix: Any) -> da.Array:
        """The share of resamples that select each pair."""
        options, replicates = self.options, []
        with stage("Bootstrapping", options.bootstraps) as advance:
            for number in range(options.bootstraps):
                samples = Samples(matrix, options.seed, bootstrap=number)
                replicates.append(
                    self.run(f"bootstrap-{number}", select_in_block, samples, None, None)
                )
                advance()
        n_regulators = len(self.genes.regulators)
        blocks = [
            da.from_delayed(
                dask.delayed(_frequency)(parts, width), (n_regulators, width), np.float32
            )
            for width, *parts in zip(self.widths, *replicates, strict=True)
        ]
        return da.hstack(blocks)


def _as_genes(arrays: Arrays) -> Genes:
    return Genes(**arrays)


def _frequency(parts: Sequence[Part], width: int) -> Floats:
    selections = (np.unpackbits(part.load()["selected"], axis=1, count=width) for part in parts)
    return sum(selected.astype(np.float32) for selected in selections) / np.float32(len(parts))


def _findings(result: xr.Dataset, genes: Genes, moments: Arrays, n_samples: int) -> dict[str, Any]:
    is_constant = moments["length"] == 0
    return {
        "samples": n_samples,
        "regulators": len(genes.regulators),
        "targets": len(genes.targets),
        "prior_pairs": int(np.isin(genes.prior_gene, genes.targets).sum()),
        "regulators_in_prior": len(np.unique(genes.prior_regulator)),
        "constant_regulators": int(is_constant[genes.regulators].sum()),
        "constant_targets": int(is_constant[genes.targets].sum()),
        "error_at_largest_k": float(result["error"][-1, -1]),
    }


def _notes(findings: Mapping[str, Any], options: GrnOptions) -> list[str]:
    notes = [
        f"Scored {findings['regulators']:,} regulators for each of {findings['targets']:,} "
        f"targets from {findings['samples']:,} samples, with {options.penalty.upper()} "
        f"thresholding and K up to {options.sparsities[-1]}."
    ]
    if findings["regulators_in_prior"]:
        notes.append(
            f"The prior covers {findings['regulators_in_prior']:,} of the regulators, with "
            f"{findings['prior_pairs']:,} pairs among these targets."
        )
    if findings["constant_regulators"] or findings["constant_targets"]:
        notes.append(
            f"{findings['constant_regulators']:,} regulators and {findings['constant_targets']:,} "
            "targets are constant, so their expression says nothing about their edges."
        )
    return notes + [f"Left out {count:,} {why}." for why, count in findings["left_out"].items()]
