"""Handing blocks and small arrays to the tasks of a graph."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed

from distnet.arrays import Array

JOINED_AT_ONCE = 8


def delayed_blocks(array: da.Array) -> list[Delayed]:
    """Unoptimised, so that all who use a block share the task that makes it."""
    return list(array.to_delayed(optimize_graph=False).ravel())


def spans_of(array: da.Array, axis: int) -> Array:
    """Each block's slice of an axis, by its `block_id`. `block_info` costs the client far more."""
    edges = np.cumsum((0, *array.chunks[axis])).tolist()
    return np.array([slice(*ends) for ends in itertools.pairwise(edges)])


def whole(array: Any) -> Delayed:
    """A small array, lazy or not, as one argument of many tasks."""
    if isinstance(array, da.Array):
        # Dask fails when it fuses map_blocks with an array's own block among its arguments.
        return dask.delayed(np.asarray)(delayed_blocks(array.rechunk(-1, method="tasks"))[0])
    return dask.delayed(array, traverse=False)


def reduced(join: Callable[..., Any], parts: Sequence[Delayed]) -> Delayed:
    """The parts as one, by tasks that each `join` a few neighbours."""
    while len(parts) > 1:
        firsts = range(0, len(parts), JOINED_AT_ONCE)
        parts = [dask.delayed(join)(*parts[first : first + JOINED_AT_ONCE]) for first in firsts]
    return parts[0]


def as_list(items: Iterable[Delayed]) -> Delayed:
    """Dask would optimise the graph of each item of a plain list, and lose what they share."""
    return dask.delayed(_listed)(*items)


def as_dict(items: Mapping[str, Delayed]) -> Delayed:
    return dask.delayed(_named)(list(items), *items.values())


def _listed(*items: Any) -> list[Any]:
    return list(items)


def _named(names: list[str], *items: Any) -> dict[str, Any]:
    return dict(zip(names, items, strict=True))


def as_graph(name: str, *arrays: da.Array, **_: Any) -> tuple[da.Array, ...]:
    """What a lazy step calls where an eager one calls `persist`."""
    return arrays
