"""Harrell's concordance index, with delayed entry and strata."""

import numpy as np
import pandas as pd

from distnet.arrays import Array
from distnet.subtypes.describe.risk_sets import RiskSets

LEAVES, ENTERS, HAS_EVENT = range(3)  # in this order, at each moment


class Pairs:
    """Each patient with an event is paired with all who were at risk then and outlived it."""

    def __init__(self, sets: RiskSets) -> None:
        events = sets.events()
        survivors = sets.at_risk() - events
        self._counts = sets.while_at_risk(events) + sets.at_event(survivors - events)
        leaves = sets.stop - sets.event
        (paired,), (dying,) = np.nonzero(sets.first < leaves), np.nonzero(sets.event)
        steps = 3 * leaves[paired] + LEAVES, 3 * sets.first[paired] + ENTERS
        keys = np.concatenate([*steps, 3 * leaves[dying] + HAS_EVENT])
        order = np.argsort(keys, kind="stable")
        self._patient = np.concatenate([paired, paired, dying])[order]
        # What each step adds to those at risk, and to those who have had their event.
        self._changes = np.array([[-1, 0], [1, 0], [0, 1]])[keys[order] % 3]

    def concordance(self, risk: Array) -> tuple[float, Array]:
        """The share of the pairs whose first to have an event has the higher risk.

        Parameters
        ----------
        risk
            Each patient's log hazard. A pair with equal risks counts half.

        Returns
        -------
        The index, and each patient's influence on it. The squares of those sum to its variance
        (the infinitesimal jackknife), and their differences do for the difference of two indices.
        """
        if not (total := self._counts.sum()):
            return np.nan, np.full(len(risk), np.nan)
        # Patients with the same terms must tie, though sums may differ in their last bit.
        _, rank = np.unique(risk.round(9), return_inverse=True)
        # An event pairs with those at risk. A patient at risk pairs with the events before it
        # leaves, less those before it enters.
        outranked = _outranked(rank[self._patient], self._changes)
        net = np.bincount(self._patient, (outranked * self._changes[:, ::-1]).sum(1), len(risk))
        somers_d = net.sum() / total
        return (1 + somers_d) / 2, (net - somers_d * self._counts) / total


def _outranked(rank: Array, weights: Array) -> Array:
    """For each row, the weights of the earlier rows of lower rank, less those of higher rank.

    Two ranks are ordered by the highest bit in which they differ, so each bit takes one pass.
    """
    table, net, alike = pd.DataFrame(weights), np.zeros_like(weights), weights.cumsum(0)
    for bit in reversed(range(int(rank.max()).bit_length())):
        still_alike = table.groupby(rank >> bit, sort=False).cumsum().to_numpy()
        net += (2 * (rank >> bit & 1) - 1)[:, None] * (alike - still_alike)
        alike = still_alike
    return net
