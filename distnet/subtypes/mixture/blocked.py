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
from distnet.subtypes.mixture.kernels.maximisation import maximise
from distnet.subtypes.mixture.kernels.parameters import Mixture, Prior, Sums
from distnet.subtypes.mixture.model import (
    MOST_ITERATIONS,
    TOLERANCE,
    Fit,
    copied,
    expectation,
    shapes_of_sums,
)
from distnet.subtypes.mixture.patients import Block, Patients
from distnet.subtypes.mixture.runs import as_arrays, fit_in


def improved_by_blocks(
    blocks: Sequence[Delayed], passenger_rate: Array, model: Mixture, prior: Prior
) -> Fit:
    """As `improved`. Each iteration maps the E step over the blocks and adds up their sums."""
    shapes, n_subtypes = shapes_of_sums(model), len(model.share)
    ends = np.cumsum([math.prod(shape) for shape in shapes])

    def update(state: State) -> State:
        fit = fit_in(state)
        parameters = dask.delayed(fit.model._asdict(), traverse=False)
        parts = [dask.delayed(_sums)(block, passenger_rate, parameters) for block in blocks]
        lazy = da.stack([da.from_delayed(part, (ends[-1],), float) for part in parts]).sum(axis=0)
        pieces = np.split(compute(lazy)[0], ends[:-1])
        sums = Sums(*(piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)))
        objective = maximise(sums, prior, model := copied(fit.model))
        is_still = abs(objective - fit.objective) <= TOLERANCE * sums.members.sum()
        return as_arrays(Fit(model, objective, fit.iterations + 1, is_still))

    def is_finished(state: State) -> bool:
        return bool(state["converged"] or state["iterations"] == MOST_ITERATIONS)

    name, label = f"mixture-{n_subtypes}", f"Fitting k = {n_subtypes} to everyone"
    return fit_in(iterate(name, update, as_arrays(Fit(model)), is_finished, label))


def _sums(block: Block, passenger_rate: Array, parameters: Arrays) -> Array:
    sums = expectation(Patients.to_fit(block, passenger_rate), Mixture(**parameters)).sums
    return np.concatenate([np.ravel(each) for each in sums])
