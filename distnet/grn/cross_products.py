"""The cross products: all that fitting and testing need from the samples."""

from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed

from distnet.arrays import Array
from distnet.compute.lazy import as_graph, spans_of, whole
from distnet.compute.memory import choose_execution
from distnet.compute.steps import persist, share
from distnet.grn.alignment import GRAM, PAIR, Genes, Names, align, require_enough
from distnet.grn.covariates import DEPTH_COLUMNS, column_pairs, covariate_matrix
from distnet.grn.design import Ridge
from distnet.grn.grn_options import GrnOptions
from distnet.grn.moments import Moments, measure_genes, reciprocal
from distnet.grn.neighbours import find_neighbours
from distnet.grn.preparation import prepare
from distnet.grn.prior_evidence import JUDGED, Prior, judge_prior, prior_evidence
from distnet.grn.residuals import fitted_part, scaled_coefficients
from distnet.grn.samples import Expression, drawn_samples, matrix_of, row_blocks, shuffled_genes
from distnet.grn.sums import CROSS, SQUARES, Plan, Problem, sum_products


def cross_products(
    expression: Expression,
    regulators: Names,
    *,
    targets: Names | None = None,
    prior: xr.Dataset | None = None,
    normalise: str = "auto",
    regress_out: str | Sequence[str] = (),
    regress_depth: str | bool = "auto",
    weigh_prior: bool = True,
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
    prior, weigh_prior
        Pairs, as from `read_edges`, and whether to find the evidence that they add to each score.
    regress_out
        Coordinates on `sample`, such as a batch, whose effects are removed from every gene.
    normalise, regress_depth
        As for `infer_grn`. To decide them, a few blocks of the matrix are read now.
    bootstrap, shuffled
        Use the resample of this number, or shuffle each gene's samples on its own.
    eager
        Compute now. The matrix is then read twice, where one lazy graph has to hold it.
    seed, precision, execution
        As for `infer_grn`.

    Returns
    -------
    xarray.Dataset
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
    options = GrnOptions.among(locals())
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
    if shuffled:
        (matrix, covariates), depth = shuffled_genes(matrix, seed), False
    # The prior's genes are multiplied too, so that no score depends on the list of targets.
    known = np.unique(genes.prior_gene if weigh_prior else genes.prior_gene[:0])
    rows = np.append(genes.targets, np.setdiff1d(known, genes.targets))
    pairs, blocks = column_pairs(covariates, depth), row_blocks(matrix)
    plan = Plan(
        n_rows=len(rows),
        n_regulators=len(genes.regulators),
        n_columns=covariates.shape[1] + DEPTH_COLUMNS * depth,
        n_pairs=pairs.shape[1],
        depth=depth,
        precision=options.precision,
    )
    sizes = {mode: plan.task_bytes(mode, blocks) for mode in ("whole", "blocked")}
    mode = choose_execution(
        options.execution, sizes["whole"], sizes["blocked"], f"{plan.n_regulators:,} regulators"
    )

    shared = share(rows=rows, covariates=covariates, pairs=pairs, **genes._asdict())
    must_vary = shared["regulators"] if bootstrap is None else None
    moments = measure_genes(blocks, shared["covariates"], plan.n_columns, plan.depth, must_vary)
    (moments,) = hold("moments", moments, label="Measuring the genes")
    problem = dask.delayed(_problem)(shared, whole(moments))
    lanes, small = sum_products(blocks, problem, plan, mode)
    multiplying: dict[str, Any] = {"label": "Multiplying", "task_bytes": sizes[mode]}
    if len(lanes) > 1:  # one lane's sums are not worth saving twice
        held = hold(f"sums-{mode}", *lanes, *small, **multiplying)
        lanes, small = list(held[: len(lanes)]), list(held[len(lanes) :])
        multiplying = {"label": "Adding up the products"}
    tiles, gram = hold("products", *_correlations(lanes, small, problem), **multiplying)

    products = _labelled(tiles, gram, Moments.of(moments), genes, plan)
    if prior is not None:
        products |= _pairs_of_the_prior(products["correlation"][1], problem, "sign" in prior)
    if len(known):
        itself = pd.Index(genes.regulators).get_indexer(rows)
        places = pd.Index(rows).get_indexer(known[np.argsort(genes.rank[known])])
        ridge = dask.delayed(Ridge)(whole(gram), problem.moments.samples[0], tiles.dtype)
        neighbours = find_neighbours(tiles[CROSS], whole(gram), ridge, itself, places)
        (neighbours,) = hold("neighbours", neighbours, label="Finding each gene's neighbours")
        weighed = dask.delayed(Prior)(problem, whole(places), whole(itself), tiles.dtype)
        (judged,) = hold("trust", judge_prior(tiles, neighbours, weighed, ridge))
        evidence = prior_evidence(neighbours[:, : len(genes.targets)], weighed, plan.n_regulators)
        products["prior_evidence"] = PAIR, evidence.T
        products |= {f"prior_{name}": ((), judged[at]) for at, name in enumerate(JUDGED)}
    products["gene_moments"] = ("moment", "gene"), moments
    names = matrix["gene"].values
    coords = dict.fromkeys(GRAM, names[genes.regulators]) | {"target": names[genes.targets]}
    return xr.Dataset(products, coords, {"samples": len(matrix)})


def _problem(shared: dict[str, Any], moments: Array) -> Problem:
    genes = Genes(*(shared[name] for name in Genes._fields))
    rows, covariates, pairs = shared["rows"], shared["covariates"], shared["pairs"]
    return Problem(genes, rows, covariates, pairs, Moments.of(moments))


def _correlations(
    lanes: list[da.Array], small: list[da.Array], problem: Delayed
) -> tuple[da.Array, da.Array]:
    """The tiles (kind, row, regulator), and the correlations among the regulators."""
    unit, correlation, fitted = dask.delayed(_small_sums, nout=3)(*map(whole, small))
    shared = unit, fitted, problem, spans_of(lanes[0], 1)
    tiles = da.map_blocks(_finished_tile, *shared, *lanes, meta=lanes[0]._meta)
    return tiles, da.from_delayed(correlation, (tiles.shape[2],) * 2, np.float64)


def _small_sums(*lanes: Array) -> tuple[Array, Array, Array]:
    """What mends the rounding in the regulators' lengths, their correlations, and the rest."""
    gram, fitted = np.split(np.sum(lanes, axis=0), [lanes[0].shape[1]])
    unit = reciprocal(np.sqrt(np.maximum(gram.diagonal(), 0)))
    return unit, gram * np.outer(unit, unit), fitted


def _finished_tile(
    unit: Array, fitted: Array, problem: Problem, spans: Array, *lanes: Array, block_id: Any
) -> Array:
    tile = lanes[0].copy()
    for lane in lanes[1:]:
        tile += lane
    if fitted.any():  # the products of sparse blocks lack the fitted values
        coefficients = scaled_coefficients(problem.moments)[problem.rows[spans[block_id[1]]]]
        with_covariates, with_pairs = np.split(fitted, [coefficients.shape[1]])
        tile[CROSS] -= coefficients @ with_covariates
        tile[SQUARES] += fitted_part(coefficients, problem.pairs, with_pairs)
    tile[CROSS] *= unit.astype(tile.dtype)
    tile[SQUARES] *= float(problem.moments.samples[0])
    np.clip(tile[CROSS], -1, 1, out=tile[CROSS])
    np.maximum(tile[SQUARES], 0, out=tile[SQUARES])
    return tile


def _labelled(
    tiles: da.Array, gram: da.Array, moments: Moments, genes: Genes, plan: Plan
) -> dict[str, Any]:
    of_targets = tiles[:, : len(genes.targets)]
    products: dict[str, Any] = {
        "correlation": (PAIR, of_targets[CROSS].T),
        "unevenness": (PAIR, of_targets[SQUARES].T),
        "regulator_correlation": (GRAM, gram),
        "samples": ((), moments.samples[0]),
        "covariate_terms": ((), plan.n_columns - 1),
    }
    for role, own in (("regulator", genes.regulators), ("target", genes.targets)):
        for name in ("mean", "length", "detected"):
            values = getattr(moments, name).map_blocks(
                np.take, own, chunks=(len(own),), dtype=float
            )
            products[f"{role}_{name}"] = role, values
    return products


def _pairs_of_the_prior(like: da.Array, problem: Delayed, is_signed: bool) -> dict[str, Any]:
    codes = da.map_blocks(_prior_codes, problem, chunks=like.chunks, meta=np.empty((0, 0), np.int8))
    signs = {"prior_sign": (PAIR, (codes - np.int8(2)) * (codes != 0))} if is_signed else {}
    return {"in_prior": (PAIR, codes != 0)} | signs


def _prior_codes(problem: Problem, block_info: Any) -> Array:
    targets = problem.rows[slice(*block_info[None]["array-location"][1])]
    return problem.genes.prior()[targets].toarray().T
