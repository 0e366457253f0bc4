"""Random streams: one for each purpose and index, so that none depends on who draws first."""

import enum

import numpy as np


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
