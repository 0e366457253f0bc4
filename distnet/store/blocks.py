"""Dask arrays whose blocks are given one by one. A Delayed for each would cost far more."""

import uuid
from collections.abc import Iterable, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef


def block_of(array: da.Array, *index: int) -> TaskRef:
    """A block of an array, as the argument of a task."""
    return TaskRef((array.name, *index))


def from_calls(
    name: str, calls: Iterable[Any], chunks: Any, meta: Any, sources: Sequence[Any] = ()
) -> da.Array:
    """An array with a block, or a `functools.partial` that makes one, for each place in its grid.

    A call's arguments may be a `block_of` one of the `sources`. Equal names must mean equal arrays.
    """
    keys = ((name, *index) for index in np.ndindex(*map(len, chunks)))
    layer = {
        key: Task(key, call.func, *call.args, **call.keywords)
        if callable(call)
        else DataNode(key, call)
        for key, call in zip(keys, calls, strict=True)
    }
    return da.Array(HighLevelGraph.from_collections(name, layer, sources), name, chunks, meta=meta)


def unique(stem: str) -> str:
    """A name that no other array or task has."""
    return f"{stem}-{uuid.uuid4().hex}"
