"""EM over a whole cohort, as a Dask array graph over its blocks of patients."""

import math
from collections.abc import Sequence

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed

from distnet.arrays import Array, Arrays
from distnet.compute.states import State
from distnet.compute.steps import compute, iterate
from distnet.subtypes.mixture.model import (
    DETECTION,
    MOST_ITERATIONS,
    Fit,
    Mixture,
    Prior,
    Sums,
    expectation,
    maximisation,
)
from distnet.subtypes.mixture.patients import Block, Patients
from distnet.subtypes.mixture.runs import as_arrays, fit_in


def improved_by_blocks(
    blocks: Sequence[Delayed], passenger_rate: Array, model: Mixture, prior: Prior
) -> Fit:
    """As `improved`. Each iteration maps the E step over the blocks and adds up their sums."""
    n_features, n_subtypes = model.frequency.shape
    states = len(DETECTION), n_subtypes
    shapes = [(n_features, *states), (n_features, *states), states, (3, n_subtypes), (), ()]
    ends = np.cumsum([math.prod(shape) for shape in shapes])

    def update(state: State) -> State:
        fit = fit_in(state)
        parameters = dask.delayed(fit.model._asdict(), traverse=False)
        parts = [dask.delayed(_sums)(block, passenger_rate, parameters) for block in blocks]
        lazy = da.stack([da.from_delayed(part, (ends[-1],), float) for part in parts]).sum(axis=0)
        pieces = np.split(compute(lazy)[0], ends[:-1])
        sums = Sums(*(piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)))
        return as_arrays(maximisation(fit, sums, prior))

    def is_finished(state: State) -> bool:
        return bool(state["converged"] or state["iterations"] == MOST_ITERATIONS)

    name, label = f"mixture-{n_subtypes}", f"Fitting k = {n_subtypes} to everyone"
    return fit_in(iterate(name, update, as_arrays(Fit(model)), is_finished, label))


def _sums(block: Block, passenger_rate: Array, parameters: Arrays) -> Array:
    sums = expectation(Patients.to_fit(block, passenger_rate), Mixture(**parameters)).sums
    return np.concatenate([np.ravel(each) for each in sums])
