"""Saving the results of tasks and the blocks of arrays as parts, and reading them lazily."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode
from scipy import sparse

from distnet.compute import graphs
from distnet.compute.checkpoints import Checkpoints
from distnet.compute.parts import Part
from distnet.compute.progress import note
from distnet.store import address
from distnet.store.blocks import from_calls, unique
from distnet.store.sparse import csr_meta

Task = Callable[..., Mapping[str, Any]]
_BLOCK = "block"


class SavedResult(Delayed):  # type: ignore[misc]
    """A saved part, which each task that needs it opens for itself."""

    __slots__ = ("part",)

    def __init__(self, part: Part) -> None:
        key = unique("saved")
        super().__init__(key, HighLevelGraph.from_collections(key, {key: DataNode(key, part)}))
        object.__setattr__(self, "part", part)


def run_and_save(stem: str, task: Task, *arguments: Any) -> str:
    return Part.saved(stem, task(*arguments)).url


def _save_block(stem: str, block: Any) -> str:
    return Part.saved(stem, {_BLOCK: block}).url


def saved_parts(
    folder: Checkpoints,
    count: int,
    saving: Callable[[int, str], Delayed],
    label: str | None,
    task_bytes: float,
) -> list[Part]:
    """A folder's numbered parts. `saving` gives the task for one that is absent or damaged."""
    earlier = folder.earlier_parts()
    parts = undamaged({index: earlier.get(f"{index:06d}") for index in range(count)})
    if label and parts:
        note(f"{label}: resuming with {len(parts)} of {count} parts done")
    missing = [index for index in range(count) if index not in parts]
    tasks = [saving(index, folder.place(f"{index:06d}")) for index in missing]
    for index, url in zip(missing, graphs.run(tasks, label, task_bytes), strict=True):
        parts[index] = Part(url, keeper=folder)
    return [parts[index] for index in range(count)]


def undamaged(parts: Mapping[int, Part | None]) -> dict[int, Part]:
    """Those that are there and undamaged. The damaged are removed."""
    found = {index: part for index, part in parts.items() if part is not None}
    checks = [dask.delayed(part.is_whole)() for part in found.values()]
    for index, is_whole in zip(list(found), graphs.run(checks), strict=True):
        if not is_whole:
            address.remove(found.pop(index).url)
    return found


def saved_blocks(
    folder: Checkpoints, arrays: Sequence[da.Array], label: str | None, task_bytes: float
) -> list[Part]:
    keys = [(array.name, *index) for array in arrays for index in np.ndindex(array.numblocks)]
    # Optimised together, the arrays compute what they have in common once.
    merged = HighLevelGraph.merge(*(array.dask for array in arrays))
    name = unique("blocks")
    graph = HighLevelGraph({name: dict(da.optimize(merged, keys))}, {name: set()})
    save = dask.delayed(_save_block)
    return saved_parts(
        folder,
        len(keys),
        lambda index, stem: save(stem, Delayed(keys[index], graph, layer=name)),
        label,
        task_bytes,
    )


def layout_of(array: da.Array) -> list[Any]:
    return [array.chunks, array.dtype.str, sparse.issparse(array._meta)]


def lazy_arrays(layouts: Iterable[list[Any]], parts: Sequence[Part]) -> list[da.Array]:
    arrays, remaining = [], iter(parts)
    for chunks, dtype, is_csr in layouts:
        own = itertools.islice(remaining, math.prod(map(len, chunks)))
        calls = (functools.partial(_load_block, part) for part in own)
        meta = csr_meta(dtype) if is_csr else np.empty((0,) * len(chunks), dtype)
        arrays.append(from_calls(unique("persisted"), calls, tuple(map(tuple, chunks)), meta))
    return arrays


def _load_block(part: Part) -> Any:
    return part[_BLOCK]
