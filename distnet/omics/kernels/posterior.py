"""From the evidence to each gene's probability of being a driver, with the passengers refitted."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit, softmax

from distnet.arrays import Array
from distnet.omics.kernels import evidence
from distnet.omics.kernels.evidence import MODE_PRIOR, Background
from distnet.omics.kernels.passengers import (
    Genes,
    Passengers,
    Tally,
    fit_spread,
    gammas,
    log_count,
    log_seen,
    log_sum,
)
from distnet.omics.kernels.positions import Sites, hot_codons, log_clustering

ROUNDS = 3
USUAL_DRIVERS = 30  # a kind of tumour has a few dozen, on an exome and on a panel alike
MOST_DRIVERS = 80  # or artefacts would raise the prior that lets in more of them
MOST_SHARE = 0.15  # of the genes, or a small panel would have none left to show its background
# Genes' rates of a structural event vary by one of these. Starting from the least, a single common
# fusion is not taken for the spread of the others.
EVENT_VARIANCES = 2.0 ** np.arange(-1, 4)
NEIGHBOURS = 0.3  # added to the drivers found and expected among a gene's neighbours
# A site is lone if it gives its gene this much evidence, and nothing else does.
LONE_EVIDENCE = 4
LONE_HOTSPOTS = 3  # are real in any cohort
FAULTS_PER_LONE = 10  # for each further one, so many genes may have a fault of its size
FAULT_SIZE = 12  # in clean calls, one gene has a fault in so many patients


class Verdict(NamedTuple):
    """For each gene, on one kind of alteration."""

    log_factor: Array  # of Bayes, for some drivers against none
    log_odds: Array  # that there are some
    drivers: Array  # the expected share of its carriers
    oncogene: Array  # the chance of that role, if it is a driver


def weigh_variants(
    tally: Tally,
    sites: Sites,
    genes: Genes,
    by_network: Callable[[Array], Array] | None,
) -> tuple[Verdict, Array]:
    """The verdict on small variants, and the passengers' rates. Every gene has some carriers.

    `sites` has each class's carriers (gene, site). Drivers would inflate the background, so each
    round fits it to what the last one took for passengers.
    """
    n, size = tally.by_gene(tally.carriers).sum(1), genes.size / genes.size.sum()
    log_prior = log_sum(np.log(MODE_PRIOR) + evidence.log_modes(genes.log_prior, 0 * n))
    modes = _log_modes(hot_codons(sites), genes) - log_prior[:, None]
    passengers = Passengers.by_size(tally, size).fitted(tally, tally.carriers)
    weight = np.zeros(len(n))
    for rounds_left in reversed(range(ROUNDS)):
        chance, expected = passengers.per_rate(tally)
        expected *= size[:, None]
        scale, spread = fit_spread(n, expected.sum(1), genes, 1 - weight)
        chance *= size[tally.gene] * scale
        background = Background(chance, expected * scale, spread)
        states = evidence.states_of(tally, passengers.exposure)
        fit = evidence.log_joint(tally, background, states, modes)
        log_factor, state = log_sum(fit), softmax(fit, 1)
        n_genes = np.exp(-log_seen(background.expected.sum(1), spread)).sum()
        if rounds_left:
            log_odds = _generous(log_factor + log_prior, n_genes)
        else:
            shared, without = _without_top_site(tally, sites, genes, background, states, log_factor)
            log_factor = _allowing_for_faults(log_factor, without - log_prior, shared, n_genes)
            log_odds = _log_odds(log_factor + log_prior, n_genes)
            if by_network is not None:
                log_odds = _log_odds(log_factor + log_prior + by_network(expit(log_odds)), n_genes)
        weight = expit(log_odds)
        driven = (state @ states.rate)[tally.gene, tally.kind]
        driven *= states.exposure[tally.cell, tally.kind]
        drivers = tally.carriers * weight[tally.gene] * driven / (driven + chance)
        passengers = passengers.fitted(tally, tally.carriers - drivers)
    share, oncogene = tally.by_gene(drivers).sum(1) / n, state @ (states.mode == 0)
    return Verdict(log_factor, log_odds, share, oncogene), passengers.rate


def weigh_events(n: Array, assayed: Array, oncogene: float) -> Verdict:
    """The verdict on one kind of structural event, for all the genes in which it was sought."""
    # The count is all there is to go by, so next to no gene may be wild.
    spreads = gammas(np.full_like(EVENT_VARIANCES, 1e-3), EVENT_VARIANCES)
    drivers, best = np.zeros(len(n)), 0
    for _ in range(ROUNDS):
        expected = assayed * ((n - drivers).sum() + 1) / assayed.sum()
        log_factor, share = evidence.log_event_factors(n, expected, assayed, spreads[..., best])
        weight = expit(_generous(log_factor, len(n)))
        drivers = n * share * weight
        best = int((log_count(n, expected, spreads[..., None]) @ (1 - weight)).argmax())
    log_odds = _log_odds(log_factor, len(n))
    return Verdict(log_factor, log_odds, share * expit(log_odds), np.full(len(n), oncogene))


def log_neighbourhood(links: sparse.csr_array, degree: Array, ends: int, weight: Array) -> Array:
    """The log of a gene's neighbouring drivers, over those that its degree would give by chance.

    `links` joins the genes of `weight`. The whole network has `degree` for them, and `ends` in all.
    """
    found = weight * (weight > 0.1)
    by_chance = degree * (degree @ found) / max(ends, 1)
    return np.log((links @ found + NEIGHBOURS) / (by_chance + NEIGHBOURS))


def false_shares(log_odds: Array) -> Array:
    """q: the expected share of passengers among the genes with at least these odds.

    A gene that is likelier to be a passenger gets that chance, so no long list carries it along.
    """
    doubt = expit(-log_odds)
    ranked = np.sort(doubt)
    place = np.searchsorted(ranked, doubt, "right")
    return np.where(doubt > 0.5, doubt, np.cumsum(ranked)[place - 1] / place)


def _generous(log_factor: Array, n_genes: float) -> Array:
    """The log odds with the most drivers: a background is better without the doubtful genes."""
    return log_factor + logit(min(MOST_DRIVERS / n_genes, MOST_SHARE))


def _log_odds(log_factor: Array, n_genes: float) -> Array:
    """With as many drivers as the other genes suggest, so that a null cohort expects few."""
    usual, most = (min(n, MOST_SHARE * n_genes) for n in (USUAL_DRIVERS, MOST_DRIVERS))
    log_odds = log_factor + logit(usual / n_genes)
    for _ in range(20):
        weight = expit(log_odds)
        n_drivers = np.minimum((weight.sum() - weight + 1) / (1 + 1 / usual), most)
        log_odds = log_factor + np.log(n_drivers / (n_genes - n_drivers))
    return log_odds


def _allowing_for_faults(log_factor: Array, without: Array, shared: Array, n_genes: float) -> Array:
    """Evidence that rests on one site is no stronger than the odds against a fault of calling.

    `shared` counts the carriers of each gene's commonest site, and `without` is the evidence if
    they were one. Such faults come in numbers, so the chance of one grows with the lone sites
    that the cohort has beyond the few hotspots of any tumour type.
    """
    gain = np.maximum(log_factor - np.maximum(without, 0), 0) * (shared > 1)
    lone = shared[(gain > LONE_EVIDENCE) & (without < LONE_EVIDENCE)]
    sizes, size_of = np.unique(shared.clip(1), return_inverse=True)
    alike = (np.minimum(lone / sizes[:, None], 1) ** 2).sum(1)
    faults = FAULTS_PER_LONE * np.maximum(alike - LONE_HOTSPOTS, 0) + (FAULT_SIZE / sizes) ** 3
    chance = np.minimum(faults / n_genes, 0.5)[size_of]
    return log_factor - np.logaddexp(np.log1p(-chance), np.log(chance) + gain)


def _without_top_site(
    tally: Tally,
    sites: Sites,
    genes: Genes,
    background: Background,
    states: evidence.States,
    log_factor: Array,
) -> tuple[Array, Array]:
    """For genes with some evidence, the commonest site's carriers, and the fit if they were one."""
    every = sum(sites[1:], sites[0])
    shared, without = every.max(1).toarray() * (log_factor > 0), np.zeros(len(log_factor))
    (own,) = np.nonzero(shared > 1)
    if len(own):
        share = sparse.csr_array((1 - 1 / shared[own], (own, every[own].argmax(1))), every.shape)
        lost = np.column_stack([(share * site).sum(1) for site in sites])
        kept = (1 - lost / tally.by_gene(tally.carriers).clip(1))[tally.gene, tally.kind]
        is_own, codons = shared[tally.gene] > 1, hot_codons([x - share * x for x in sites])
        rest = tally._replace(carriers=tally.carriers * kept).where(is_own)
        background = background._replace(chance=background.chance[is_own])
        modes = _log_modes(codons[own], Genes(*(x[own] for x in genes)))
        without[own] = log_sum(evidence.log_joint(rest, background, states, modes))
    return shared, without


def _log_modes(codons: sparse.csr_array, genes: Genes) -> Array:
    return evidence.log_modes(genes.log_prior, log_clustering(codons, genes.codons))
