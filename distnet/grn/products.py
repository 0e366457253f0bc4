"""The cross products: all that fitting and testing need from the samples."""

import math
from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed

from distnet.arrays import Array
from distnet.compute.lazy import as_graph, as_list, whole
from distnet.compute.memory import choose_execution
from distnet.compute.steps import persist, share
from distnet.grn import sums as summing
from distnet.grn.alignment import Genes, Names, align, require_enough
from distnet.grn.covariates import DEPTH_COLUMNS, column_pairs, covariate_matrix
from distnet.grn.grn_options import GrnOptions
from distnet.grn.moments import Moments, measure_genes, reciprocal
from distnet.grn.preparation import prepare
from distnet.grn.prior_activity import informing_targets, unmixing
from distnet.grn.residuals import fitted_part, scaled_coefficients
from distnet.grn.samples import Expression, drawn_samples, matrix_of, row_blocks
from distnet.grn.sums import ACTIVITY, CROSS, SQUARES, Plan, Problem, Sums
from distnet.grn.weighting import breadth, measure_weights, probe_genes

PAIR = "regulator", "target"
GRAM = "regulator", "other_regulator"


def cross_products(
    expression: Expression,
    regulators: Names,
    *,
    targets: Names | None = None,
    prior: xr.Dataset | None = None,
    normalise: str = "auto",
    regress_out: Sequence[str] = (),
    regress_depth: str | bool = "auto",
    activities: bool = True,
    activity_ridge: float = 1.0,
    activity_samples: int = 40_000,
    folds: int = 5,
    bootstrap: int | None = None,
    shuffled: bool = False,
    seed: int = 0,
    precision: str = "float32",
    execution: str = "auto",
    eager: bool = False,
) -> xr.Dataset:
    """Sum the products of regulators and targets over the samples. Lazy, but for a first look.

    Each gene is centred, freed of the covariates and scaled to length 1. For a regulator a and
    a target b over n samples:

        correlation = Σ a b        unevenness = n Σ a² b²

    The unevenness is about 1 for normal data, and large where a few samples make the correlation.

    Parameters
    ----------
    expression
        Raw counts, unlogged or logged values (sample, gene). A sparse matrix stays sparse.
    regulators, targets
        Names of genes. By default every gene is a target.
    prior
        Pairs, as from `read_edges`. With `activities`, each target is also correlated with the
        regulators' activities, as the prior's other targets show them.
    regress_out
        Coordinates on `sample`, such as a batch, whose effects are removed from every gene.
    normalise, regress_depth
        As for `infer_grn`. To decide them, a few blocks of the matrix are read now.
    bootstrap, shuffled
        Use the resample of this number, or shuffle the targets' samples against the regulators'.
    eager
        Compute now. The matrix is then read twice, where one lazy graph has to hold it.

    The other parameters are those of `infer_grn`.

    Returns
    -------
    `correlation` and `unevenness` (regulator, target), `regulator_correlation` (regulator,
    other_regulator), and what else `fit_targets` and `assess_edges` take.

    Examples
    --------
    >>> import distnet
    >>> planted = distnet.simulate_expression(genes=60, regulators=10)
    >>> products = cross_products(planted.expression, planted.regulators)
    >>> table = planted.expression["expression"].to_pandas()
    >>> found = products["correlation"].sel(regulator="TF01", target="G01")
    >>> bool(np.isclose(found, table["TF01"].corr(table["G01"]), atol=1e-5))
    True
    """
    settings: dict[str, Any] = {"seed": seed, "precision": precision, "execution": execution}
    settings |= {"activity_ridge": activity_ridge, "activity_samples": activity_samples}
    settings |= {"normalise": normalise, "regress_depth": regress_depth}
    options = GrnOptions(regress_out=tuple(np.atleast_1d(regress_out)), folds=folds, **settings)
    hold, matrix = persist if eager else as_graph, matrix_of(expression)
    depth = options.regress_depth == "yes"
    if options.normalise != "no" or options.regress_depth == "auto":
        matrix, prepared = prepare(matrix, options)
        depth = prepared.depth_regressed
    genes, _ = align(matrix, regulators, targets, prior)
    require_enough(genes, matrix.sizes["sample"])
    covariates = covariate_matrix(matrix, options.regress_out)
    if bootstrap is not None:
        drawn = drawn_samples(matrix.sizes["sample"], seed, bootstrap)
        matrix, covariates = matrix.isel(sample=drawn), covariates[drawn]
    rows = np.append(genes.targets, np.setdiff1d(probe_genes(genes), genes.targets))
    pairs, blocks = column_pairs(covariates, depth), row_blocks(matrix, for_products=True)
    stride = math.ceil(len(blocks) / options.activity_samples)
    plan = Plan(
        n_rows=len(rows),
        n_regulators=len(genes.regulators),
        n_columns=covariates.shape[1] + DEPTH_COLUMNS * depth,
        n_pairs=pairs.shape[1],
        folds=folds if activities and prior is not None else 0,
        stride=stride,
        strided_share=sum(math.ceil(height / stride) for height in blocks.chunks[0]) / len(blocks),
        depth=depth,
        shuffle_seed=seed if shuffled else None,
        precision=options.precision,
    )
    sizes = {mode: plan.task_bytes(mode, blocks) for mode in ("whole", "blocked")}
    mode = choose_execution(
        options.execution, sizes["whole"], sizes["blocked"], f"{plan.n_regulators:,} regulators"
    )

    shared = share(rows=rows, covariates=covariates, pairs=pairs, **genes._asdict())
    must_vary = shared["regulators"] if bootstrap is None else None
    moments = measure_genes(
        row_blocks(matrix), shared["covariates"], plan.n_columns, plan.depth, must_vary
    )
    (moments,) = hold("moments", moments, label="Measuring the genes")
    problem = dask.delayed(_problem)(shared, whole(moments))
    sums = summing.sum_products(blocks, problem, plan, mode)
    sums = Sums(*hold(f"sums-{mode}", *sums, label="Multiplying", task_bytes=sizes[mode]))
    tiles, grams = _correlations(sums, problem, plan, options.activity_ridge)
    tiles, grams = hold("products", tiles, grams, label="Adding up the products")

    products = _labelled(tiles, grams, Moments.of(moments), genes, plan)
    if prior is not None:
        products |= _about_the_prior(tiles, rows, genes, problem, plan, "sign" in prior)
    names = matrix["gene"].values
    coords = dict.fromkeys(GRAM, names[genes.regulators]) | {"target": names[genes.targets]}
    return xr.Dataset(products, coords | ({"fold": np.arange(folds)} if plan.folds else {}))


def _problem(shared: dict[str, Any], moments: Array) -> Problem:
    genes = Genes(*(shared[name] for name in Genes._fields))
    rows, covariates, pairs = shared["rows"], shared["covariates"], shared["pairs"]
    return Problem(genes, rows, covariates, pairs, Moments.of(moments))


def _correlations(sums: Sums, problem: Delayed, plan: Plan, ridge: float) -> list[da.Array]:
    """The tiles (kind, row, regulator), and each design's correlations among its predictors."""
    tiles, grams, with_covariates, with_pairs = (
        da.map_blocks(_added, *lanes, dtype=lanes.dtype) for lanes in sums
    )
    designs = [
        dask.delayed(_design, nout=2)(whole(grams[number]), number, problem, plan, ridge)
        for number in range(1 + plan.folds)
    ]
    to_unit = as_list(design[0] for design in designs)
    small = whole(with_covariates), whole(with_pairs)
    meta = np.empty((0, 0, 0), plan.precision)
    shape = plan.n_regulators, plan.n_regulators
    return [
        tiles.map_blocks(_finished_tile, to_unit, *small, problem, plan, meta=meta),
        da.stack([da.from_delayed(design[1], shape, np.float64) for design in designs]),
    ]


def _added(first: Array, *others: Array) -> Array:
    total = first.copy()
    for other in others:
        total += other
    return total


def _design(
    gram: Array, number: int, problem: Problem, plan: Plan, ridge: float
) -> tuple[Array, Array]:
    """What turns a design's sums into predictors of length 1, and the correlations of those."""
    mixing: Any = 1.0
    gram = gram.astype(np.float64)
    if number:
        mixing = unmixing(problem.genes, number - 1, plan.folds, ridge)
        gram = mixing @ gram @ mixing
    unit = reciprocal(np.sqrt(np.maximum(gram.diagonal(), 0)))
    return mixing * unit, gram * np.outer(unit, unit)


def _finished_tile(
    tile: Array,
    to_unit: list[Array],
    with_covariates: Array,
    with_pairs: Array,
    problem: Problem,
    plan: Plan,
    block_info: Any,
) -> Array:
    genes = problem.rows[slice(*block_info[0]["array-location"][1])]
    coefficients = scaled_coefficients(problem.moments)[genes]
    finished = np.empty(tile.shape, plan.precision)
    cross = tile[CROSS] - coefficients @ with_covariates[0]
    finished[CROSS] = np.clip(cross * to_unit[0], -1, 1)
    squares = tile[SQUARES] + fitted_part(coefficients, problem.pairs, with_pairs)
    finished[SQUARES] = np.maximum(problem.moments.samples[0] * squares, 0)
    for fold in range(plan.folds):
        own = problem.genes.rank[genes] % plan.folds == fold
        cross = tile[ACTIVITY, own] - coefficients[own] @ with_covariates[1 + fold]
        finished[ACTIVITY, own] = np.clip(
            cross @ to_unit[1 + fold] / plan.strided_share**0.5, -1, 1
        )
    return finished


def _labelled(
    tiles: da.Array, grams: da.Array, moments: Moments, genes: Genes, plan: Plan
) -> dict[str, Any]:
    of_targets = tiles[:, : len(genes.targets)]
    products: dict[str, Any] = {
        "correlation": (PAIR, of_targets[CROSS].T),
        "unevenness": (PAIR, of_targets[SQUARES].T),
        "regulator_correlation": (GRAM, grams[0]),
        "samples": ((), moments.samples[0]),
        "covariate_terms": ((), plan.n_columns - 1),
    }
    for role, own in (("regulator", genes.regulators), ("target", genes.targets)):
        for name in ("mean", "length", "detected"):
            values = getattr(moments, name).map_blocks(
                np.take, own, chunks=(len(own),), dtype=float
            )
            products[f"{role}_{name}"] = role, values
    if plan.folds:
        products |= {
            "activity_correlation": (PAIR, of_targets[ACTIVITY].T),
            "correlation_of_activities": (("fold", *GRAM), grams[1:]),
            "informing_targets": (("fold", "regulator"), informing_targets(genes, plan.folds)),
            "target_fold": ("target", genes.rank[genes.targets] % plan.folds),
        }
    return products


def _about_the_prior(
    tiles: da.Array, rows: Array, genes: Genes, problem: Delayed, plan: Plan, is_signed: bool
) -> dict[str, Any]:
    chunks = tiles[CROSS, : len(genes.targets)].T.chunks
    codes = da.map_blocks(_prior_codes, problem, chunks=chunks, meta=np.empty((0, 0), np.int8))
    places = np.flatnonzero(np.isin(rows, probe_genes(genes)))
    probes = whole(tiles[:, places]), rows[places]
    weights = dask.delayed(measure_weights)(*probes, problem.genes, problem.moments)
    products = {
        "in_prior": (PAIR, codes != 0),
        "breadth": ("regulator", breadth(genes)),
        "evidence_scale": ((), da.from_delayed(weights[0], (), np.float64)),
        "activity_share": ((), da.from_delayed(weights[1], (), np.float64)),
    }
    if is_signed:
        products["prior_sign"] = PAIR, da.where(codes != 0, codes - 2, 0).astype(np.int8)
    return products


def _prior_codes(problem: Problem, block_info: Any) -> Array:
    targets = problem.rows[slice(*block_info[None]["array-location"][1])]
    return problem.genes.prior()[targets].toarray().T
