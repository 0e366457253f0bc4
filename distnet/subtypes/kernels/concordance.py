"""Counting the pairs of patients that a risk score puts in order, in O(n log n)."""

from distnet.arrays import Array
from distnet.jit import inlined, kernel

LEAVES, ENTERS, HAS_EVENT = range(3)  # in this order, at each moment


@inlined
def _add(tree: Array, rank: int, count: int) -> None:
    while rank < len(tree):
        tree[rank] += count
        rank += rank & -rank


@inlined
def _up_to(tree: Array, rank: int) -> int:
    total = 0
    while rank > 0:
        total += tree[rank]
        rank -= rank & -rank
    return total


@kernel
def count_pairs(patient: Array, action: Array, rank: Array, trees: Array, net: Array) -> None:
    """Add each patient's concordant pairs, less its discordant ones, to `net`.

    `patient` and `action` tell what happens, in order of time; an event follows its leaving.
    `rank` counts the distinct scores from 1. `trees` (2, ranks + 1) is zero, and becomes Fenwick
    trees of the ranks of those at risk and of those who have had their event.
    """
    at_risk, events, n_at_risk, n_events = trees[0], trees[1], 0, 0
    for step in range(len(patient)):
        who = patient[step]
        own = rank[who]
        if action[step] == HAS_EVENT:
            net[who] += _up_to(at_risk, own - 1) + _up_to(at_risk, own) - n_at_risk
            _add(events, own, 1)
            n_events += 1
        else:
            # Its pairs are the events before it leaves, less those before it enters.
            change = 1 if action[step] == ENTERS else -1
            net[who] += change * (_up_to(events, own - 1) + _up_to(events, own) - n_events)
            _add(at_risk, own, change)
            n_at_risk += change
