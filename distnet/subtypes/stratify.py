"""From a cohort to its subtypes and their model, as a composition of the public steps."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd
import xarray as xr

from distnet.omics.events import event_rules
from distnet.omics.mutations import is_curated
from distnet.subtypes.mixture.choice import choose_k, has_subtypes
from distnet.subtypes.mixture.features import (
    BACKGROUND,
    FEWEST_GENES,
    LEAST_WEIGHT,
    MOST_GENES,
    subtype_features,
)
from distnet.subtypes.mixture.fitting import fit_subtypes
from distnet.subtypes.model import as_kept
from distnet.subtypes.netnmf.choice import most_stable_k, with_tests
from distnet.subtypes.netnmf.consensus import find_consensus
from distnet.subtypes.netnmf.preparation import regulariser
from distnet.subtypes.netnmf.runs import fit_runs
from distnet.subtypes.patients import burdens, usual_burden, with_reasons
from distnet.subtypes.resemblance import frequencies
from distnet.subtypes.selection import with_subtypes_at
from distnet.subtypes.stratify_options import NetnmfOptions, StratifyOptions

DRIVER_LEVEL = 0.1
Result = TypeVar("Result")


def find_subtypes(
    mutations: xr.Dataset,
    network: xr.Dataset | None,
    drivers: xr.Dataset,
    options: StratifyOptions,
    store: str | None = None,
) -> xr.Dataset:
    """Fit each k, choose one, and keep what describing it and placing new patients need.

    `store` is a network store that keeps what netNMF prepares from the network.
    """
    if isinstance(options, NetnmfOptions) and network is not None:
        result, k = _by_netnmf(mutations, network, options, store)
    else:
        result, k = _by_mixture(mutations, network if options.smoothing else None, drivers, options)
    findings = result.attrs | {"curated": is_curated(mutations)}
    if not findings["curated"]:  # where every event is a driver
        findings["drivers"] = int((drivers["q"] < DRIVER_LEVEL).sum())
        findings["drivers_without"] = drivers.attrs["without"]
    genes, subtypes = _compared_genes(drivers), result["subtype_at_k"].to_numpy()
    frequency = frequencies(mutations, genes, subtypes, int(result["k"].max()))[0]
    parts = [
        result.assign(subtype_frequency=(("k", "group", "feature"), frequency)),
        burdens(mutations, None if network is None else network.indexes["gene"]),
        usual_burden(mutations, drivers),
        as_kept(drivers),
        event_rules(mutations),
        *([] if network is None else [network]),
    ]
    result = xr.merge(parts, join="exact", compat="override", combine_attrs="drop")
    result = result.assign_coords(feature=genes.to_numpy()).assign_attrs(findings=findings)
    if isinstance(options, NetnmfOptions):
        result.attrs["network_store"] = store
    return with_reasons(with_subtypes_at(result, k))


def _by_mixture(
    mutations: xr.Dataset, network: xr.Dataset | None, drivers: xr.Dataset, options: StratifyOptions
) -> tuple[xr.Dataset, int]:
    features = subtype_features(mutations, drivers, network)
    fit = _step(fit_subtypes, vars(options), features, options.k)
    fit["supported"] = "k", [has_subtypes(fit.sel(k=k)) for k in fit["k"]]
    feature_of = fit["mixture_feature_of"]
    joined = int(((feature_of != BACKGROUND) & (feature_of != fit["member"])).sum())
    return fit.assign_attrs(network_genes=None if network is None else joined), choose_k(fit)


def _by_netnmf(
    mutations: xr.Dataset, network: xr.Dataset, options: NetnmfOptions, store: str | None
) -> tuple[xr.Dataset, int]:
    given = vars(options) | {"store": store}
    laplacian = _step(regulariser, given, network) if options.regularisation else None
    runs = _step(fit_runs, given, mutations, options.ks, laplacian, network)
    result = with_tests(runs.assign(_step(find_consensus, given, runs)))
    return result, most_stable_k(result)


def _step(step: Callable[..., Result], options: dict[str, Any], *inputs: Any) -> Result:
    """Call a step with the options that its keywords name."""
    parameters = inspect.signature(step).parameters.values()
    return step(
        *inputs, **{p.name: options[p.name] for p in parameters if p.kind is p.KEYWORD_ONLY}
    )


def _compared_genes(drivers: xr.Dataset) -> pd.Index:
    """The likeliest drivers, by which `assign` compares a new cohort with this one."""
    table = drivers[["weight", "altered"]].to_dataframe().sort_index().query("altered > 0")
    ranked = table.sort_values(["weight", "altered"], ascending=False)
    count = min(max((ranked["weight"] >= LEAST_WEIGHT).sum(), FEWEST_GENES), MOST_GENES)
    return ranked.index[:count].sort_values().astype(object)
