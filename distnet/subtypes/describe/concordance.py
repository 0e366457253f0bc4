"""Harrell's concordance index, with delayed entry and strata."""

import numpy as np

from distnet.arrays import Array
from distnet.subtypes.describe.risk_sets import RiskSets
from distnet.subtypes.kernels.concordance import ENTERS, HAS_EVENT, LEAVES, count_pairs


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
        self._action = keys[order] % 3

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
        distinct, rank = np.unique(risk.round(9), return_inverse=True)
        trees, net = np.zeros((2, len(distinct) + 1), np.int32), np.zeros(len(risk), np.int64)
        count_pairs(self._patient, self._action, rank + 1, trees, net)
        somers_d = net.sum() / total
        return (1 + somers_d) / 2, (net - somers_d * self._counts) / total
