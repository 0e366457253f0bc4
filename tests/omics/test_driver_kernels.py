"""The kernels against their equations, written with SciPy's distributions."""

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.special import gammaln

from distnet.omics.kernels import evidence, positions
from distnet.omics.kernels.passengers import Passengers, Tally, gammas, log_count
from distnet.omics.kernels.posterior import false_shares


def count_chance(n, mean, variance):
    weight, shape = gammas(variance, 0)
    return weight @ stats.nbinom.pmf(n, shape, shape / (shape + mean))


@pytest.fixture
def tally():
    random = np.random.default_rng(0)
    counts = random.poisson(random.gamma(1, 0.6, (30, 5, 4)) * [0.3, 1, 2, 4])
    patients, entries = np.array([90, 80, 60, 50]), np.nonzero(counts)
    trials = np.tile(patients.astype(np.float32), (30, 1))
    return Tally(*entries, counts[entries].astype(float), trials, patients, np.zeros(4, int))


def test_counts_are_a_mixture_of_negative_binomials():
    n = np.arange(40)
    found = log_count(n, np.array([3.0]), gammas(np.array([0.4]), 0)) - gammaln(n + 1)
    np.testing.assert_allclose(np.exp(found), [count_chance(k, 3, 0.4) for k in n])


def test_passengers_give_each_gene_and_cell_its_carriers(tally):
    fitted = Passengers.by_size(tally, np.ones(30)).fitted(tally, tally.carriers, steps=20)
    chance = -np.expm1(-fitted.rate[:, None, None] * fitted.exposure)
    carriers = (chance * tally.patients[:, None]).sum(2)
    np.testing.assert_allclose(carriers.sum(1), tally.by_gene(tally.carriers).sum(1), rtol=1e-3)
    np.testing.assert_allclose(carriers.sum(0), tally.by_cell(tally.carriers).sum(1), rtol=1e-3)


def test_a_states_likelihood_is_that_of_the_count_the_classes_and_the_burdens(tally):
    random = np.random.default_rng(1)
    chance = random.uniform(0.001, 0.02, (30, 4, 5))  # (gene, cell, class)
    places, patients = (tally.gene, tally.cell, tally.kind), tally.patients[:, None]
    background = evidence.Background(
        chance[places], (chance * patients).sum(1), gammas(np.full(30, 0.2), 0)
    )
    states = evidence.states_of(tally, chance[0])
    found = evidence.log_joint(tally, background, states, np.zeros((30, 3))) - states.log_prior
    counts = np.zeros(chance.shape, int)
    counts[places] = tally.carriers

    def plain(own, mean):
        n, by_class = own.sum(), mean.sum(0)
        shares = evidence.MOST_CARRIERS * by_class / mean.sum()
        return (
            np.log(count_chance(n, mean.sum(), 0.2))
            + stats.dirichlet_multinomial.logpmf(own.sum(0), shares, n)
            + (own * np.log(mean / by_class)).sum() / (1 + n / evidence.MOST_CARRIERS)
        )

    assert np.exp(states.log_prior).sum() == pytest.approx(1)
    for gene in range(4):
        fits = [
            plain(counts[gene], (chance[gene] + rate * states.exposure) * patients)
            for rate in [0, *states.rate]
        ]
        np.testing.assert_allclose(found[gene], np.subtract(fits[1:], fits[0]), atol=1e-3)


def test_clustering_is_the_mean_over_codons_of_a_ratio_of_beta_binomials():
    counts = np.random.default_rng(0).poisson([[0.02], [0.1], [1]], (3, 60))
    counts[1, 7] = 9
    found = positions.log_clustering(sparse.csr_array(counts), np.full(3, 60.0))
    shape = 1 / positions.CODON_VARIANCES[:, None]
    for own, log_factor in zip(counts, found, strict=True):
        ordinary = positions.CODON_WEIGHTS @ stats.betabinom.pmf(own, own.sum(), shape, 59 * shape)
        hot = stats.betabinom.pmf(own, own.sum(), *positions.HOT_SHARE)
        assert np.exp(log_factor) == pytest.approx((hot / ordinary).mean())


def test_q_is_the_running_mean_of_doubt_and_carries_no_likely_passenger_along():
    weight = np.array([0.9, 0.99, 0.2, 0.9, 0.6])
    q = false_shares(np.log(weight / (1 - weight)))
    np.testing.assert_allclose(q, [0.07, 0.01, 0.8, 0.07, 0.1525])
