"""From the evidence to each gene's probability of being a driver, with the passengers refitted."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from distnet.arrays import Array
from distnet.data.kernels import evidence
from distnet.data.kernels.evidence import MODE_PRIOR, Background
from distnet.data.kernels.passengers import (
    CLASSES,
    INFRAME,
    MISSENSE,
    Genes,
    Passengers,
    Tally,
    fit_spread,
    log_seen,
    log_sum,
)
from distnet.data.kernels.positions import Sites, hot_codons, log_clustering

ROUNDS = 3
USUAL_DRIVERS = 30  # a kind of tumour has a few dozen, on an exome and on a panel alike
MOST_DRIVERS = 80  # or artefacts would raise the prior that lets in more of them
MOST_SHARE = 0.15  # of the genes, or a small panel would have none left to show its background
ARTEFACTS = 10
LONE_GAIN = 4
LONE_HOTSPOTS = 3
FAULTY = 12
NEIGHBOURS = 0.3  # added to the drivers found and expected among a gene's neighbours


class Verdict(NamedTuple):
    """For each gene, on one kind of alteration."""

    log_factor: Array  # of Bayes, for some drivers against none
    log_odds: Array  # that there are some
    drivers: Array  # the expected share of its carriers
    oncogene: Array  # the chance of that role, if it is a driver


def weigh_variants(
    tally: Tally,
    sites: list[sparse.csr_array],
    genes: Genes,
    by_network: Callable[[Array], Array] | None,
) -> tuple[Verdict, Array]:
    """The verdict on small variants, and the passengers' rates. Every gene has some carriers.

    `sites` has each class's carriers (gene, codon). Drivers would inflate the background, so each
    round fits it to what the last one took for passengers.
    """
    n, size = tally.by_gene(tally.count).sum(1), genes.size / genes.size.sum()
    modes = evidence.log_modes(genes.log_prior, log_clustering(hot_codons(sites), genes.codons))
    log_prior = log_sum(np.log(MODE_PRIOR) + evidence.log_modes(genes.log_prior, 0 * n))
    passengers, weight = Passengers.fitted(tally, tally.count, size), np.zeros(len(n))
    for round_ in range(ROUNDS):
        expected = passengers.carriers * size[:, None]
        scale, variance = fit_spread(n, expected.sum(1), genes, 1 - weight)
        chance = passengers.chance * size[tally.gene] * scale
        background = Background(chance, expected * scale, variance)
        states = evidence.states_of(tally, passengers.exposure)
        fit = evidence.log_likelihoods(tally, background, states) + states.log_prior
        fit += modes[:, states.mode]
        log_factor, state = log_sum(fit) - log_prior, softmax(fit, 1)
        n_genes = np.exp(-log_seen(background.expected.sum(1), variance)).sum()
        if round_ == ROUNDS - 1:  # until then, artefacts are as well kept out of the background
            shared, is_own, rest, codons = _without_top_site(tally, sites, log_factor > 0)
            own, without = shared > 1, np.zeros(len(n))
            if own.any():
                fit = evidence.log_likelihoods(rest, background._replace(chance=chance[is_own]), states)
                fit += evidence.log_modes(genes.log_prior[own], log_clustering(codons, genes.codons[own]))[:, states.mode]
                without[own] = log_sum(fit + states.log_prior) - log_prior[own]
            log_factor = _allowing_for_artefacts(log_factor, without, shared, n_genes)
        log_odds = _log_odds(log_factor + log_prior, n_genes)
        if by_network is not None:
            log_odds = _log_odds(log_factor + log_prior + by_network(expit(log_odds)), n_genes)
        weight = expit(log_odds)
        driven = (state @ states.rate)[tally.gene, tally.kind]
        driven *= states.exposure[tally.cell, tally.kind]
        drivers = tally.count * weight[tally.gene] * driven / (driven + chance)
        passengers = Passengers.fitted(tally, tally.count - drivers, passengers.rate)
    share, oncogene = tally.by_gene(drivers).sum(1) / n, state @ (states.mode == 0)
    return Verdict(log_factor, log_odds, share, oncogene), passengers.rate


def weigh_events(n: Array, assayed: Array, oncogene: float) -> Verdict:
    """The verdict on one kind of structural event, for all the genes in which it was sought."""
    share = np.zeros(len(n))
    for _ in range(ROUNDS):
        expected = assayed * (n @ (1 - share) + 1) / assayed.sum()
        log_factor, share = evidence.log_event_factors(n, expected, assayed)
        log_odds = _log_odds(log_factor, len(n))
        share *= expit(log_odds)
    return Verdict(log_factor, log_odds, share, np.full(len(n), oncogene))


def log_neighbourhood(links: sparse.csr_array, degree: Array, ends: int, weight: Array) -> Array:
    """The log of a gene's neighbouring drivers, over those that its degree would give by chance.

    `links` joins the genes of `weight`. The whole network has `degree` for them, and `ends` in all.
    """
    found = weight * (weight > 0.1)
    by_chance = degree * (degree @ found) / max(ends, 1)
    return np.log((links @ found + NEIGHBOURS) / (by_chance + NEIGHBOURS))


def false_shares(log_odds: Array) -> Array:
    """q: the expected share of passengers among the genes with at least these odds."""
    doubt = expit(-log_odds)
    ranked = np.sort(doubt)
    place = np.searchsorted(ranked, doubt, "right")
    return np.cumsum(ranked)[place - 1] / place


def _log_odds(log_factor: Array, n_genes: float) -> Array:
    """With the number of drivers that the cohort itself suggests, so a null cohort expects few."""
    usual, most = (min(n, MOST_SHARE * n_genes) for n in (USUAL_DRIVERS, MOST_DRIVERS))
    n_drivers = usual
    for _ in range(30):
        log_odds = log_factor + np.log(n_drivers / (n_genes - n_drivers))
        n_drivers = min((expit(log_odds).sum() + 1) / (1 + 1 / usual), most)
    return log_odds


def _allowing_for_artefacts(
    log_factor: Array, without: Array, shared: Array, n_genes: float
) -> Array:
    """Evidence that rests on one site is no stronger than the odds against a fault of calling.

    `shared` counts the carriers of each gene's commonest site, and `without` is the evidence if
    they were one. Such faults come in numbers, so the chance of one grows with the lone sites
    that the cohort has beyond the few hotspots of any tumour type.
    """
    gain = np.maximum(log_factor - np.maximum(without, 0), 0) * (shared > 1)
    lone = shared[(gain > LONE_GAIN) & (without < LONE_GAIN)]
    sizes, size_of = np.unique(shared.clip(1), return_inverse=True)
    alike = (np.minimum(lone / sizes[:, None], 1) ** 2).sum(1)
    faults = ARTEFACTS * np.maximum(alike - LONE_HOTSPOTS, 0) + (FAULTY / sizes) ** 3
    chance = np.minimum(faults / n_genes, 0.5)[size_of]
    return log_factor - np.logaddexp(np.log1p(-chance), np.log(chance) + gain)


def _without_top_site(
    tally: Tally, sites: Sites, is_candidate: Array
) -> tuple[Array, Array, Tally, sparse.csr_array]:
    """The candidates' commonest site counted once.

    Returns its carriers in each gene, and the entries, the tally and the codons that remain.
    """
    every = sum(sites[1:], sites[0])
    shared = every.max(1).toarray() * is_candidate
    (own,) = np.nonzero(shared > 1)
    places = own, every[own].argmax(1) if len(own) else own
    lost = sparse.csr_array((1 - 1 / shared[own], places), every.shape)
    lost = [lost * site for site in sites]
    kept = 1 - np.column_stack([x.sum(1) for x in lost]) / tally.by_gene(tally.count).clip(1)
    is_own = shared[tally.gene] > 1
    tally = tally._replace(count=tally.count * kept[tally.gene, tally.kind]).where(is_own)
    return shared, is_own, tally, hot_codons([a - b for a, b in zip(sites, lost, strict=True)])[own]
