"""Random streams: one for each purpose and index, so that none depends on who draws first."""

import enum

import numpy as np

from distnet.arrays import Array

MAX_SAMPLE = 5000  # patients enough for any step that only estimates


class Stream(enum.IntEnum):
    POOL = 0
    SAMPLE = 1
    SUBSAMPLE = 2
    START = 3
    CONSENSUS = 4
    SHUFFLE = 5
    NETWORK = 6

    def sequence(self, seed: int, *index: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(seed, spawn_key=(self.value, *index))

    def generator(self, seed: int, *index: int) -> np.random.Generator:
        return np.random.default_rng(self.sequence(seed, *index))


def at_most(indices: Array, limit: int, rng: np.random.Generator) -> Array:
    """A random part of some indices, in rising order."""
    return np.sort(rng.choice(indices, min(limit, len(indices)), replace=False))
