"""The Bayes factor that a gene has drivers among its passengers.

A driver's state is its mode and its frequency θ. Each state is weighed
against passengers alone by the number of carriers, their classes, their burdens and their codons.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln, log_softmax, softmax

from distnet.arrays import Array
from distnet.omics.kernels.passengers import CLASSES, UNKNOWN, Tally, log_count, log_sum

# An oncogene, a tumour suppressor, and one that missense variants disable too, like TP53.
MODE_PRIOR = np.array([0.25, 0.35, 0.4])
HAS_HOTSPOT = np.array([0.8, 0.1, 0.4])
SELECTION = np.array([[1, 0.03, 0.03, 2], [1, 30, 30, 2], [1, 4, 4, 3]])  # of the known classes
FREQUENCIES = 2 ** np.arange(-6, 1, 1.5)
FREQUENCY_POWER = -0.3
BURDEN_POWER = 0.35  # passengers are in proportion to burden, and drivers to this power of it
# Real genes follow the model only roughly. However many carriers there are, their classes and
# their burdens weigh no more than so many would.
MOST_CARRIERS = 200


class Background(NamedTuple):
    """What passengers would give in genes of the usual mutability."""

    chance: Array  # (entry,) of being a carrier
    expected: Array  # (gene, class)
    spread: Array  # the `gammas` of the mutability


class States(NamedTuple):
    """In a state, a patient carries a driver of a class with chance rate × exposure."""

    mode: Array  # (state,)
    log_prior: Array  # (state,)
    rate: Array  # (state, class)
    exposure: Array  # (cell, class), 1 on average where the file tells classes


def states_of(tally: Tally, exposure: Array) -> States:
    """The states of a driver, given the passengers' `exposure` (cell, class)."""
    profile = SELECTION * (tally.patients @ exposure)[1:]
    profile = np.insert(profile / profile.sum(1, keepdims=True), UNKNOWN, 1, axis=1)
    mode, frequency = np.indices((len(MODE_PRIOR), len(FREQUENCIES))).reshape(2, -1)
    log_prior = np.log(MODE_PRIOR)[mode] + _log_frequency_prior()[frequency]

    in_cell = tally.by_cell(tally.carriers)
    tilt = (in_cell.sum(1) / tally.patients) ** BURDEN_POWER
    patients, total = (np.bincount(tally.platform, tally.patients * x) for x in (1, tilt))
    tilt *= (patients / np.maximum(total, 1e-12))[tally.platform]
    unknown = in_cell[:, :1] / np.maximum(in_cell.sum(1, keepdims=True), 1)
    told = np.where(np.equal(CLASSES, UNKNOWN), unknown, 1 - unknown)
    return States(
        mode, log_prior, FREQUENCIES[frequency, None] * profile[mode], tilt[:, None] * told
    )


def log_joint(tally: Tally, background: Background, states: States, modes: Array) -> Array:
    """Each state's prior times its likelihood, over that of passengers alone: (gene, state).

    The genes are those that have entries, in rising order, and `modes` is their `log_modes`.
    """
    carriers = tally.by_gene(tally.carriers)
    is_hit = carriers.any(1)
    carriers, expected = carriers[is_hit], background.expected[is_hit]
    reach, n = tally.trials[is_hit] @ states.exposure, carriers.sum(1, keepdims=True)
    rate = np.vstack([np.zeros(len(CLASSES)), states.rate]).T  # no driver comes first
    total = expected.sum(1, keepdims=True) + reach @ rate
    fit = log_count(n, total, background.spread[..., is_hit, None])

    gene, kind = np.nonzero(carriers)
    count, mean = carriers[gene, kind], expected[gene, kind, None]
    driven = reach[gene, kind, None] * rate[kind]
    fit += _by_gene(gene, 1, _log_rising(MOST_CARRIERS * (mean + driven) / total[gene], count))

    odds = states.rate.T.astype(np.float32)[tally.kind]
    odds *= (states.exposure[tally.cell, tally.kind] / background.chance)[:, None]
    by_burden = _by_gene(np.cumsum(is_hit)[tally.gene] - 1, tally.carriers, np.log1p(odds))
    by_burden -= _by_gene(gene, count, np.log1p(driven[:, 1:] / mean))
    fit = fit[:, 1:] - fit[:, :1] + by_burden / (1 + n / MOST_CARRIERS)
    return fit + states.log_prior + modes[:, states.mode]


def log_modes(log_prior: Array, clustering: Array) -> Array:
    """What a gene's constraint and its codons say for each mode: (gene, mode)."""
    by_codons = np.logaddexp(np.log1p(-HAS_HOTSPOT), np.log(HAS_HOTSPOT) + clustering[:, None])
    return log_prior[:, [0, 1, 1]] + by_codons


def log_event_factors(
    n: Array, expected: Array, assayed: Array, spread: Array
) -> tuple[Array, Array]:
    """For structural events, where the count is all there is.

    Returns the log Bayes factors, and the share of carriers that are drivers if any are.
    """
    driven = assayed[:, None] * np.append(0, FREQUENCIES)
    total = expected[:, None] + driven
    fit = log_count(n[:, None], total, spread[..., None, None])
    fit = fit[:, 1:] - fit[:, :1] + _log_frequency_prior()
    return log_sum(fit), (softmax(fit, 1) * (driven / total)[:, 1:]).sum(1)


def _log_frequency_prior() -> Array:
    return log_softmax(FREQUENCY_POWER * np.log(FREQUENCIES))


def _log_rising(start: Array, steps: Array) -> Array:
    """The log of start × (start + 1) × …, with a number of `steps` for each row."""
    logs, is_long = np.log(start), steps != 1
    logs[is_long] = gammaln(start[is_long] + steps[is_long, None]) - gammaln(start[is_long])
    return logs


def _by_gene(gene: Array, weight: Array | int, rows: Array) -> Array:
    weight = np.broadcast_to(weight, gene.shape).astype(rows.dtype)
    return sparse.csr_array((weight, (gene, np.arange(len(gene))))) @ rows
