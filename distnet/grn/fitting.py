"""Fitting every target from the cross products, in blocks that are independent."""

import operator
from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed

from distnet.arrays import Array, Arrays
from distnet.compute.lazy import as_dict, as_graph, spans_of, whole
from distnet.compute.steps import persist
from distnet.errors import InputError
from distnet.grn import sums
from distnet.grn.alignment import GRAM, PAIR, own_regulators
from distnet.grn.design import Design
from distnet.grn.grn_options import FEW_SAMPLES, GrnOptions, usable_sparsities
from distnet.grn.scoring import Model, columns_of, score_block, scored_names

# It divides a tile. With narrower blocks, the graph would cost as much as the fits.
TARGETS_PER_BLOCK = 512
_INPUTS = "correlation", "unevenness", "in_prior", "prior_evidence"


def fit_targets(
    products: xr.Dataset,
    *,
    penalty: str = "l0",
    sparsities: Sequence[int] | int | None = None,
    iterations: int = 200,
    settling: float | None = 5.0,
    tolerance: float = 1e-6,
    start: str = "zero",
    standardise: bool = True,
    scoring: str = "size",
    correlation_weight: float = 0.2,
    ridge_weight: float = 1.0,
    half_support: float = 9.0,
    prior_weight: float = 0.3,
    prior_trust: float | None = None,
    at_k: int | None = None,
    eager: bool = False,
) -> xr.Dataset:
    """Regress each target on the regulators, and score every pair. Lazy.

    x is the sparse fit that keeps K regulators, β the ridge fit on all, and r the correlation:

        evidence = mean |x| over K + ridge_weight × |β| + correlation_weight × |r|
        score = support × evidence + prior_weight × trust × scale × prior evidence

    Parameters
    ----------
    products
        From `cross_products`. It may be cut to some regulators or targets.
    eager
        Compute now.
    penalty, sparsities, iterations, settling, tolerance, start, standardise, scoring
        As for `infer_grn`.
    correlation_weight, ridge_weight, half_support, prior_weight, prior_trust, at_k
        As for `infer_grn`.

    Returns
    -------
    xarray.Dataset
        `score`, `coefficient` and `correlation` (regulator, target), and the fits' `error`.

    Examples
    --------
    >>> import distnet
    >>> from distnet.grn.cross_products import cross_products
    >>> planted = distnet.simulate_expression(genes=60, regulators=10)
    >>> network = fit_targets(cross_products(planted.expression, planted.regulators))
    >>> best = network["score"].sel(target="G01").to_series().idxmax()
    >>> best in set(planted.tables()["gold.tsv"].query("target == 'G01'")["regulator"])
    True
    """
    products = squared_off(products)
    n_regulators = products.sizes["regulator"]
    if sparsities is None:
        n_samples = products.attrs.get("samples", FEW_SAMPLES)
        sparsities = usable_sparsities(n_regulators, n_samples)
    options = GrnOptions.among(locals(), precision=products["correlation"].dtype.name)
    if max(options.sparsities[-1], at_k or 0) >= n_regulators:
        raise InputError(f"K must be below the number of regulators, which is {n_regulators}.")
    if options.start == "prior" and "in_prior" not in products:
        raise InputError("start is prior, but there is none. Give one to cross_products.")

    hold = persist if eager else as_graph
    stacked, errors = hold("fits", *_fits(products, options), label="Fitting the targets")
    stacked = stacked.rechunk({1: sums.TARGETS_PER_TILE}, method="tasks")
    names = scored_names(options)
    variables: dict[str, Any] = {
        name: (PAIR, stacked[number * n_regulators : (number + 1) * n_regulators])
        for number, name in enumerate(names)
    }
    iterations_taken = stacked[len(names) * n_regulators :].astype(np.int32)
    # A target that is all zero, as constant ones are once centred, has no relative error.
    has_error = (products["target_length"] > 0) | (
        (products["target_mean"] != 0) & (not standardise)
    )
    variables |= {
        "iterations": (("sparsity", "target"), iterations_taken),
        "error": (
            ("sparsity", "iteration"),
            errors.sum(axis=1, split_every=64) / np.maximum(has_error.data.sum(), 1),
        ),
    }
    variables["variance"] = (products["target_length"] ** 2 / (products["samples"] - 1)).variable
    variables |= {
        n: products[n] for n in ("correlation", "in_prior", "prior_sign") if n in products
    }
    coords = {"sparsity": list(options.sparsities), "iteration": np.arange(iterations) + 1}
    return xr.Dataset(variables, coords, {"kind": "grn"})


def squared_off(products: xr.Dataset) -> xr.Dataset:
    """The products in their own layout, whatever was selected or transposed."""
    if not isinstance(products, xr.Dataset) or "regulator_correlation" not in products:
        raise InputError("Give the Dataset that cross_products returns.")
    regulators = products.indexes["regulator"]
    if not regulators.isin(products["other_regulator"].values).all():
        raise InputError("The products lack some of their regulators. Align with join='inner'.")
    if not regulators.equals(products.indexes["other_regulator"]):
        products = products.sel(other_regulator=regulators.to_numpy())
    return products.transpose(..., *GRAM, "target")


def prior_facts(products: xr.Dataset, options: GrnOptions) -> dict[str, Any]:
    """What being in the prior adds to a score, and the trust that is part of that."""
    if "prior_evidence" not in products:
        return {"prior_weight": 0.0}
    trust = products["prior_trust"].data if options.prior_trust is None else options.prior_trust
    weight = options.prior_weight * trust * products["prior_scale"].data
    agreement = products["prior_agreement"].data
    return {"prior_weight": weight, "prior_trust": trust, "prior_agreement": agreement}


def _fits(products: xr.Dataset, options: GrnOptions) -> tuple[da.Array, da.Array]:
    n_regulators, width = products.sizes["regulator"], TARGETS_PER_BLOCK
    names = [name for name in _INPUTS if name in products]
    inputs = [
        da.asarray(products[name].data).rechunk((-1, width), method="tasks") for name in names
    ]
    shared = _model(products, options), spans_of(inputs[0], 1)
    fits = da.map_blocks(_fit_block, *inputs, *shared, names=names, meta=np.empty((0, 0), object))
    n_fits, widths = len(options.sparsities), fits.chunks[1]
    chunks = (len(scored_names(options)) * n_regulators + n_fits,), widths
    meta = np.empty((0, 0), options.precision)
    stacked = fits.map_blocks(operator.getitem, 0, chunks=chunks, meta=meta)
    by_block = (n_fits,), (1,) * len(widths), (options.iterations,)
    layout = {"chunks": by_block, "new_axis": 2, "meta": np.empty((0, 0, 0))}
    return stacked, fits.map_blocks(operator.getitem, 1, **layout)


def _fit_block(*arguments: Any, names: Sequence[str], block_id: Any) -> tuple[Array, Array]:
    *blocks, model, spans = arguments
    pairs = {name: block.T for name, block in zip(names, blocks, strict=True)}
    stacked, error = score_block(pairs, spans[block_id[1]], model)
    return stacked, error[:, None]


def _model(products: xr.Dataset, options: GrnOptions) -> Delayed:
    values = {str(name): array.data for name, array in products.items() if array.ndim < 2}
    values |= {"itself": own_regulators(products)} | prior_facts(products, options)
    small = as_dict({name: whole(array) for name, array in values.items()})
    gram = whole(products["regulator_correlation"].data)
    return dask.delayed(_with_design)(small, gram, options)


def _with_design(small: Arrays, correlation: Array, options: GrnOptions) -> Model:
    predictors = None if options.standardise else columns_of(small, "regulator")
    return Model(small, Design(correlation, predictors, float(small["samples"]), options), options)
