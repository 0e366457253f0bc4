"""The genes that are altered more often than passengers would be, and their hotspots."""

from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse
from scipy.special import expit

from distnet.arrays import Array, Arrays
from distnet.compute.lazy import delayed_blocks, spans_of
from distnet.omics.alterations import SMALL_VARIANT
from distnet.omics.coverage import Coverage
from distnet.omics.driver_counts import Counts
from distnet.omics.driver_genes import gene_facts
from distnet.omics.events import with_events
from distnet.omics.kernels import posterior
from distnet.omics.kernels.passengers import FRAMESHIFT, NONSENSE, UNKNOWN
from distnet.omics.kernels.positions import CODONS, hot_codons, hotspot_chances
from distnet.omics.mutations import altered, is_curated, lazy_coverage
from distnet.omics.network import adjacency
from distnet.store.variables import validated

COLUMNS = ["frequency", "driver_share", "q", "p", "evidence", "weight", "altered", "assayed"]
REASONS = ["role", "hotspots", "truncating_share"]  # which results of release 0.2 lack
LEAST_HOTSPOT = 0.05  # the probability from which one is returned; from a half it is named
NAMED_HOTSPOTS = 5
Q_DECIMALS = 4  # the model is no finer, and sure drivers are better ranked by their frequency
_ONCOGENE = (1.0, 0.0, 1.0)  # the role that an amplification, a deletion and a fusion suggest


def find_drivers(mutations: xr.Dataset, network: xr.Dataset | None = None) -> xr.Dataset:
    """Give each gene its probability of being altered beyond what passengers explain.

    Patient i, with exposure e_i, has gene g altered as a driver with chance θ_g
    (`driver_frequency`) or as a passenger at the rate r_g (`passenger_rate`):

        P(altered) = θ_g + (1 − θ_g)(1 − exp(−e_i·r_g))

    The evidence for θ_g > 0 is the number of carriers beside the gene's length, their variants'
    classes and codons, and their burdens, as far as the cohort has those. Only patients who were
    assayed for a gene count. In a curated cohort every event is a driver.

    Parameters
    ----------
    mutations
        From `read_mutations`. They are read once.
    network
        From `read_network`. A gene is then likelier to be a driver if its neighbours are.

    Returns
    -------
    xarray.Dataset
        In memory, the columns of `driver_table` and θ and r along `gene`; and along `hotspot`, each
        one's `hotspot_gene`, `hotspot_codon`, `hotspot_carriers` and `hotspot_probability`.
        `attrs["without"]` names the kinds of evidence that the cohort lacked.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> chance = np.outer(random.lognormal(size=200), np.full(500, 0.02))
    >>> chance[:, 7] = 0.4
    >>> cohort = xr.Dataset(
    ...     {"mutated": (("patient", "gene"), (random.random((200, 500)) < chance).astype(int))},
    ...     {"patient": [f"P{i}" for i in range(200)], "gene": [f"G{i}" for i in range(500)]},
    ... )
    >>> driver_table(find_drivers(cohort)).query("q < 0.05")["gene"].tolist()
    ['G7']
    """
    counts, coverage = Counts.of(with_events(mutations))
    genes, curated = mutations.indexes["gene"], is_curated(mutations)
    # (a verdict's field, kind of alteration, gene). A kind that a gene lacks says nothing.
    verdicts = np.zeros((len(posterior.Verdict._fields), *counts.carriers.shape))
    (hit,) = np.nonzero(counts.carriers[0])
    tally, sites = counts.of_variants(coverage, hit)
    facts, rate = gene_facts(genes[hit], sum(sites[1:], sites[0])[:, :CODONS]), np.zeros(len(genes))
    if len(hit):
        by_network = None if network is None else _by_network(network, genes[hit])
        verdicts[:, 0, hit], rate[hit] = posterior.weigh_variants(tally, sites, facts, by_network)
    for kind, (trials, role) in enumerate(zip(counts.trials, _ONCOGENE, strict=True), 1):
        if (n := counts.carriers[kind, trials > 0]).any():
            verdicts[:, kind, trials > 0] = posterior.weigh_events(n, trials[trials > 0], role)
    variables, oncogene = _combined(posterior.Verdict(*verdicts), counts, curated)

    classes = np.zeros((len(genes), len(sites)))
    classes[hit] = tally.by_gene(tally.carriers)
    told = classes.sum(1) - classes[:, UNKNOWN]
    has_role = (variables["weight"] >= 0.5) & (told + counts.carriers[1:].sum(0) > 0)
    roles = np.array(["suppressor", "", "oncogene"], object)[np.digitize(oncogene, [0.2, 0.8])]
    truncating = classes[:, [NONSENSE, FRAMESHIFT]].sum(1)
    codons, weight = hot_codons(sites), variables["weight"][hit]
    hotspots = _hotspots(codons, facts.codons, genes[hit], weight)
    frequency = counts.altered / np.maximum(counts.assayed, 1)
    variables |= {
        "altered": counts.altered,
        "assayed": counts.assayed,
        "frequency": frequency,
        "driver_frequency": frequency * variables["driver_share"],
        "passenger_rate": rate * (not curated),
        "role": np.where(has_role, roles, ""),
        "hotspots": _named(hotspots).reindex(genes, fill_value="").to_numpy(object),
        "truncating_share": truncating / np.where(told, told, np.nan),
    }
    has = {
        "variant classes": told.any(),
        "positions in the protein": codons.nnz,
        "known gene lengths and constraint": 2 * facts.is_listed.sum() > len(hit),
    }
    result = xr.Dataset(
        {name: ("gene", values) for name, values in variables.items()}
        | {f"hotspot_{name}": ("hotspot", hotspots[name].to_numpy()) for name in hotspots},
        {"gene": genes},
        {"without": [what for what, is_there in has.items() if not is_there]},
    )
    return validated(result, "drivers")


def driver_table(drivers: xr.Dataset) -> pd.DataFrame:
    """The genes that anyone has altered, by rising q and then by the tumours that they drive.

    Parameters
    ----------
    drivers
        From `find_drivers`.

    Returns
    -------
    pandas.DataFrame
        The table that `stratify` writes as drivers.tsv.
    """
    columns = [name for name in (*COLUMNS, *REASONS) if name in drivers]
    table = drivers[columns].reset_coords(drop=True).to_dataframe().reset_index()
    table = table.assign(driving=-table["frequency"] * table["driver_share"])[table["altered"] > 0]
    return table.sort_values(["q", "driving", "gene"], ignore_index=True).drop(columns="driving")


def exposure(drivers: xr.Dataset, mutations: xr.Dataset) -> xr.DataArray:
    """Each patient's e: the passengers that all the genes of `drivers` would have shown. Lazy.

    It solves Σ_g 1 − exp(−e·r_g) = the patient's passengers, over the genes that were sequenced, so
    it can be compared between panels.

    Parameters
    ----------
    drivers
        From `find_drivers`.
    mutations
        The same patients, or new ones.

    Returns
    -------
    xarray.DataArray
        `exposure` (patient), which is 0 for those who were not sequenced.
    """
    drivers = drivers.isel(gene=drivers["passenger_rate"].to_numpy() > 0)
    genes, rate = drivers.indexes["gene"], drivers["passenger_rate"].to_numpy()
    coverage = lazy_coverage(mutations, genes)
    shared = dask.delayed(_curves)(coverage, rate, 1 - drivers["driver_share"].to_numpy())
    blocks = altered(mutations, genes, SMALL_VARIANT)
    task = dask.delayed(_exposures)
    pieces = [
        da.from_delayed(task(block, rows, coverage, shared), (rows.stop - rows.start,), float)
        for block, rows in zip(delayed_blocks(blocks), spans_of(blocks, 0), strict=True)
    ]
    patients = {"patient": mutations["patient"].variable}
    return xr.DataArray(da.concatenate(pieces), patients, "patient", "exposure")


def _by_network(network: xr.Dataset, genes: pd.Index) -> partial[Array]:
    links = adjacency(network, genes.append(network.indexes["gene"].difference(genes)))
    own = slice(len(genes))
    return partial(posterior.log_neighbourhood, links[own, own], links.sum(1)[own], links.nnz)


def _combined(verdicts: posterior.Verdict, counts: Counts, curated: bool) -> tuple[Arrays, Array]:
    """A gene is a driver if any kind of its alterations is. Also gives its `oncogene` chance."""
    is_hit, is_altered = counts.carriers > 0, counts.carriers.any(0)
    log_odds = np.logaddexp.reduce(np.where(is_hit, verdicts.log_odds, -np.inf))
    # A mean of Bayes factors is one too.
    evidence = np.logaddexp.reduce(np.where(is_hit, verdicts.log_factor, -np.inf))
    evidence = np.where(is_altered, evidence - np.log(is_hit.sum(0).clip(1)), 0)
    drivers = counts.carriers * (1 if curated else verdicts.drivers)
    share = drivers.sum(0) / counts.carriers.sum(0).clip(1)
    if curated:
        log_odds, share = np.where(is_altered, np.inf, -np.inf), is_altered.astype(float)
    q = np.ones(len(share))
    q[is_altered] = posterior.false_shares(log_odds[is_altered]).round(Q_DECIMALS)
    p = np.exp(-np.maximum(evidence, 0))
    found = {"driver_share": share, "evidence": evidence, "p": p, "q": q, "weight": expit(log_odds)}
    return found, (drivers * verdicts.oncogene).sum(0) / drivers.sum(0).clip(1e-300)


def _hotspots(
    sites: sparse.csr_array, codons: Array, genes: pd.Index, weight: Array
) -> pd.DataFrame:
    (likely,) = np.nonzero(weight >= LEAST_HOTSPOT)
    gene, codon, carriers, chance = hotspot_chances(sites[likely], codons[likely])
    columns = {"gene": genes[likely[gene]].to_numpy(object), "codon": codon, "carriers": carriers}
    found = pd.DataFrame(columns | {"probability": chance * weight[likely[gene]]})
    found = found[found["probability"] >= LEAST_HOTSPOT]
    return found.sort_values(["carriers", "gene", "codon"], ascending=[False, True, True])


def _named(hotspots: pd.DataFrame) -> "pd.Series[str]":
    """Each gene's likely hotspots, as "codon 12 (45), codon 61 (7)"."""
    named = hotspots[hotspots["probability"] >= 0.5].groupby("gene").head(NAMED_HOTSPOTS)
    text = [f"codon {row.codon} ({row.carriers})" for row in named.itertuples()]
    return pd.Series(text, named["gene"], object).groupby(level=0).agg(", ".join)


def _curves(coverage: Coverage, rate: Array, passenger_share: Array) -> dict[str, Any]:
    """For each pattern, the passengers expected at each of a range of exposures."""
    assayed = coverage.assayed(SMALL_VARIANT)
    grid = np.append(0, np.geomspace(0.1, 10 * max(len(rate), 1), 120))
    expected = assayed @ -np.expm1(-np.outer(rate, grid))
    return {"grid": grid, "expected": expected, "worth": assayed * passenger_share}


def _exposures(
    block: sparse.csr_array, rows: slice, coverage: Coverage, curves: dict[str, Any]
) -> Array:
    pattern, found = coverage.pattern[rows], np.zeros(block.shape[0])
    for each in np.unique(pattern):
        if (expected := curves["expected"][each]).any():
            own = np.flatnonzero(pattern == each)
            found[own] = np.interp(block[own] @ curves["worth"][each], expected, curves["grid"])
    return found
