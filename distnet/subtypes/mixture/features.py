"""What subtypes are made of: each patient's drivers, rich neighbourhoods, and burden."""

from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from distnet.arrays import Array, Arrays
from distnet.compute.lazy import spans_of
from distnet.compute.steps import compute
from distnet.omics.coverage import Coverage
from distnet.omics.drivers import find_drivers
from distnet.omics.events import event_rules, with_events
from distnet.omics.mutations import SMALL_VARIANT, altered, lazy_coverage, row_counts
from distnet.omics.network import adjacency
from distnet.store.sparse import csr_meta, dense_view
from distnet.subtypes.mixture.neighbourhoods import rich_neighbourhoods

LEAST_WEIGHT, MOST_GENES = 0.3, 500  # likely drivers are features
# So are the next in line, until features hold this share of the expected driver events: subtypes
# can show what counts cannot. Beside clear drivers, further genes add only noise and artefacts.
EVENTS_HELD, FEWEST_GENES, MOST_DOUBTFUL = 0.8, 25, 100
WIDELY_ASSAYED = 2 / 3  # of the best assayed gene's patients; a rarer gene would mark its panel
RARE = 0.05  # a commoner driver can define a subtype alone, so it joins no neighbourhood
BACKGROUND = ""  # as a gene's feature: it counts towards burden
MOST_UNSEEN = 3  # times as many passengers in genes that the cohort never showed as are expected


def subtype_features(
    mutations: xr.Dataset, drivers: xr.Dataset | None = None, network: xr.Dataset | None = None
) -> xr.Dataset:
    """Choose the features that `fit_subtypes` models, and count them in each patient.

    A feature is a gene or an event that may be a driver, or a neighbourhood of the network whose
    rare genes are often altered together. The other genes give a patient's burden. Features may be
    dropped, changed or added, and patients selected, before the fit.

    Parameters
    ----------
    mutations
        As `read_mutations` returns them.
    drivers
        As `find_drivers` returns them, which is the default.
    network
        As `read_network` returns it. Without one, each feature is one gene.

    Returns
    -------
    xarray.Dataset
        `hits` and `assayed` (patient, feature), the feature's genes that are altered and that were
        assayed, both lazy; `passenger_rate` and the driver `weight` (feature); and `exposure`,
        `log_burden` and `burden_certainty` (patient). `feature_of` (gene) and the rest are for
        counting new patients in the same way.

    Examples
    --------
    >>> import distnet
    >>> cohort = distnet.simulate_mutations(patients=150, subtypes=3, genes=300)
    >>> features = subtype_features(cohort.mutations, network=cohort.network)
    >>> features["hits"].dims
    ('patient', 'feature')
    """
    mutations = with_events(mutations, compute=True)
    drivers = find_drivers(mutations, network) if drivers is None else drivers
    names = ["weight", "evidence", "altered", "assayed", "frequency", "passenger_rate"]
    genes = drivers[names].reset_coords(drop=True).to_dataframe().fillna(0).sort_index()
    genes = genes[genes["altered"] > 0]
    recipe = _recipe(genes, _chosen(genes, network))
    found, sequenced = passengers = compute(*_passengers(mutations, recipe))
    exposures = (found[sequenced > 0] + 0.5) / sequenced[sequenced > 0]
    recipe["typical_exposure"] = np.median(exposures) if len(exposures) else 0.0
    return counted(mutations, recipe, passengers).assign(recipe).assign(event_rules(mutations))


def counted(
    mutations: xr.Dataset,
    recipe: xr.Dataset,
    passengers: tuple[Array, Array] | None = None,
) -> xr.Dataset:
    """Each patient's features under a recipe, whoever else is there. Lazy."""
    features, feature_of = recipe.indexes["feature"], recipe["feature_of"].to_series()
    column = features.get_indexer(feature_of)
    genes, column = feature_of.index[column >= 0], column[column >= 0]
    entries = np.ones(len(genes), np.uint16), (np.arange(len(genes)), column)
    pooling = dask.delayed(sparse.csr_array(entries, (len(genes), len(features))), traverse=False)
    ones = altered(mutations, genes)
    layout = {"chunks": (ones.chunks[0], (len(features),)), "dtype": np.uint16}
    hits = ones.map_blocks(_pooled, pooling=pooling, meta=csr_meta(np.uint16), **layout)
    sizes = dask.delayed(_sizes)(lazy_coverage(mutations, genes), pooling)
    meta = np.empty((0, 0), np.uint16)
    assayed = da.map_blocks(_assayed, sizes=sizes, spans=spans_of(ones, 0), meta=meta, **layout)

    found, sequenced = passengers or _passengers(mutations, recipe)
    expected = sequenced * (typical := float(recipe["typical_exposure"]))
    relative = (found + 1) / (expected + 1)
    variables = {
        "hits": (("patient", "feature"), dense_view(hits)),
        "assayed": (("patient", "feature"), assayed),
        "exposure": ("patient", relative * typical),
        "log_burden": ("patient", np.log(relative)),
        "burden_certainty": ("patient", expected / (expected + 1)),
    }
    return xr.Dataset(variables, {"patient": mutations["patient"].variable, "feature": features})


def _chosen(genes: pd.DataFrame, network: xr.Dataset | None) -> pd.Series:
    """Each gene's feature."""
    is_usable = genes["assayed"] >= WIDELY_ASSAYED * genes["assayed"].max()
    feature_of = pd.Series(BACKGROUND, genes.index, object)
    if network is not None:
        nodes = network.indexes["gene"].sort_values()
        is_free = is_usable & ((genes["frequency"] < RARE) | (genes["weight"] < 0.5))
        is_free &= genes["passenger_rate"] > 0  # curated events and fusions stay themselves
        evidence = genes["evidence"].where(is_free).reindex(nodes).to_numpy()
        for centre, members in rich_neighbourhoods(evidence, adjacency(network, nodes)).items():
            feature_of[nodes[members]] = f"{nodes[centre]} neighbourhood"
    single = genes[is_usable & (genes["altered"] > 2) & (feature_of == BACKGROUND)]
    single = single.sort_values(["weight", "altered"], ascending=False, kind="stable")
    events = single["weight"] * single["altered"]
    doubtful = np.clip(
        (events.cumsum() < EVENTS_HELD * events.sum()).sum(), FEWEST_GENES, MOST_DOUBTFUL
    )
    names = single.index[: np.clip((single["weight"] > LEAST_WEIGHT).sum(), doubtful, MOST_GENES)]
    feature_of[names] = names
    return feature_of


def _recipe(genes: pd.DataFrame, feature_of: pd.Series) -> xr.Dataset:
    background = genes["passenger_rate"] * ((feature_of == BACKGROUND) & (genes["weight"] < 0.5))
    # Good and Turing: genes that were hit once hold as many passengers as those never yet hit.
    counts = genes["altered"][background > 0]
    unseen = (counts == 1).sum() / (counts.sum() + 1)
    rates = genes["passenger_rate"].groupby(feature_of).mean().drop(BACKGROUND, errors="ignore")
    variables = {
        "feature_of": ("gene", feature_of.to_numpy(object)),
        "background_rate": ("gene", background.to_numpy() / (1 - unseen)),
        "passenger_rate": ("feature", rates.to_numpy()),
        "weight": ("feature", genes["weight"].reindex(rates.index, fill_value=0.5).to_numpy()),
        "unseen_passengers": unseen,
    }
    labels = {"gene": genes.index, "feature": rates.index}
    return xr.Dataset(variables, {dim: pd.Index(x, object, name=dim) for dim, x in labels.items()})


def _passengers(mutations: xr.Dataset, recipe: xr.Dataset) -> tuple[Any, Any]:
    """Each patient's small variants outside the features, and the rates of the genes sequenced.

    Genes that the recipe lacks count only as far as its cohort leads one to expect them, so that an
    exome does not look hypermutated to a model from a panel. Lazy.
    """
    rate, unseen = recipe["background_rate"].to_series(), float(recipe["unseen_passengers"])
    found = row_counts(altered(mutations, rate.index[rate > 0], SMALL_VARIANT))
    if len(others := mutations.indexes["gene"].difference(rate.index)):
        most = (found + 1) * (MOST_UNSEEN * unseen / (1 - unseen))
        found = found + np.minimum(row_counts(altered(mutations, others, SMALL_VARIANT)), most)
    lazy = dask.delayed(_sequenced)(lazy_coverage(mutations, rate.index), rate.to_numpy())
    return found, da.from_delayed(lazy, found.shape, float).rechunk(found.chunks, method="tasks")


def _sequenced(coverage: Coverage, rate: Array) -> Array:
    return (coverage.assayed(SMALL_VARIANT) @ rate)[coverage.pattern]


def _pooled(ones: sparse.csr_array, pooling: sparse.csr_array) -> sparse.csr_array:
    return ones.astype(np.uint16) @ pooling


def _sizes(coverage: Coverage, pooling: sparse.csr_array) -> Arrays:
    return {"pattern": coverage.pattern, "sizes": coverage.assayed().astype(np.uint16) @ pooling}


def _assayed(sizes: Arrays, spans: Array, block_id: tuple[int, int]) -> Array:
    return sizes["sizes"][sizes["pattern"][spans[block_id[0]]]]
