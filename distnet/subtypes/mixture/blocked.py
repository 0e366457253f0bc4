"""EM over a whole cohort, as a Dask array graph over its blocks of patients."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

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
    TOLERANCE,
    Fit,
    Mixture,
    Prior,
    Sums,
    expectation,
    maximisation,
)
from distnet.subtypes.mixture.patients import Patients


def improved_by_blocks(
    blocks: Sequence[Delayed], passenger_rate: Array, model: Mixture, prior: Prior
) -> Fit:
    """As `improved`. Each iteration maps the E step over the blocks and adds up their sums."""
    n_features, n_subtypes = model.frequency.shape
    states = len(DETECTION), n_subtypes
    shapes = [(n_features, *states), (n_features, *states), states, (3, n_subtypes), (), ()]
    ends = np.cumsum([math.prod(shape) for shape in shapes])

    def update(state: State) -> State:
        parameters = {name: state[name] for name in Mixture._fields}
        model, shared = Mixture(**parameters), dask.delayed(parameters)
        parts = [dask.delayed(_sums)(block, passenger_rate, shared) for block in blocks]
        lazy = da.stack([da.from_delayed(part, (ends[-1],), float) for part in parts]).sum(axis=0)
        pieces = np.split(compute(lazy)[0], ends[:-1])
        sums = Sums(*(piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)))
        objective = sums.objective + prior.log_density(model)
        converged = objective - state["objective"] < TOLERANCE * sums.members.sum()
        if not (converged or state["done"] + 1 == MOST_ITERATIONS):
            model = maximisation(sums, model, prior)
        progress = {"objective": objective, "converged": converged, "done": state["done"] + 1}
        return model._asdict() | progress

    start = model._asdict() | {"objective": -np.inf, "converged": False, "done": -1}
    end = iterate(
        f"mixture-{n_subtypes}",
        update,
        start,
        lambda state: bool(state["converged"] or state["done"] == MOST_ITERATIONS),
        label=f"Fitting {n_subtypes} subtypes to everyone",
    )
    model = Mixture(*(end[name] for name in Mixture._fields))
    return Fit(model, float(end["objective"]), int(end["done"]), bool(end["converged"]))


def _sums(block: Mapping[str, Any], passenger_rate: Array, parameters: Arrays) -> Array:
    sums = expectation(Patients.of(block, passenger_rate), Mixture(**parameters))[0]
    return np.concatenate([np.ravel(each) for each in sums])
