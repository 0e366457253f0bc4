"""Computing something once, and going on from there.

An analysis says only what is worth computing once. Within a job, that is saved in the job's
folder and found again by the next attempt, which must make the same calls in the same order.
Outside one, it lies in the memory of a Client's workers, or else in temporary files.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.sizeof import sizeof
from scipy import sparse

from distnet import scheduler
from distnet.compute import checkpoints, graphs
from distnet.compute.checkpoints import SHARED, Checkpoints
from distnet.compute.parts import Part
from distnet.compute.progress import count_resumed, note, note_resumed, stage
from distnet.compute.saved import (
    SavedResult,
    Task,
    layout_of,
    lazy_arrays,
    run_and_save,
    saved_blocks,
    saved_parts,
    undamaged,
)
from distnet.compute.states import (
    STATE,
    State,
    latest_state,
    lazy_in,
    save_state,
    with_saved_blocks,
)
from distnet.scheduler import current_client
from distnet.store import address
from distnet.store.layout import PREPARED
from distnet.store.sparse import dense_view, is_sparse, sparse_blocks

SMALL_BYTES = 2**15  # travels in the graph
SAVE_INTERVAL_SECONDS = 20.0


def compute(*collections: Any, label: str | None = None) -> tuple[Any, ...]:
    """`dask.compute`, showing that work goes on."""
    with stage(label, None):
        return scheduler.compute(*collections)


def fan_out(
    name: str,
    task: Task,
    items: Iterable[Any],
    *shared: Any,
    label: str | None = None,
    task_bytes: float = 0,
) -> list[Delayed]:
    """Run `task(item, *shared)` for each item now, and give each one's mapping of arrays.

    Items and shared arguments may be Delayed. Results do not pass through the client.
    `task_bytes`, the peak memory of a task, makes large tasks take turns on threads.
    """
    items = list(items)
    if checkpoints.current() is None and (client := current_client()) is not None:
        call = dask.delayed(_as_arrays, name=f"{name}-task")
        return graphs.hold(client, [call(task, item, *shared) for item in items], label)
    call = dask.delayed(run_and_save, name=f"{name}-task")
    parts = saved_parts(
        _folder(f"{name}-{len(items)}", label),
        len(items),
        lambda index, stem: call(stem, task, items[index], *shared),
        label,
        task_bytes,
    )
    return [SavedResult(part) for part in parts]


def collect(results: Sequence[Delayed], key: str) -> list[Any]:
    """One array of each result, on the client."""
    if all(isinstance(result, SavedResult) for result in results):
        return [result.part[key] for result in results]
    return list(compute(*(result[key] for result in results)))


def share(**arrays: Any) -> Delayed:
    """Hand a dict of arrays to tasks. Within a job it goes by a file, so graphs stay small."""
    arrays, folder = _as_arrays(dict, arrays), checkpoints.current()
    if folder is None or current_client() is None or sizeof(arrays) < SMALL_BYTES:
        return dask.delayed(arrays, traverse=False)
    return dask.delayed(Part.load)(SavedResult(Part.saved(folder.place(SHARED), arrays)))


def persist(
    name: str, *arrays: da.Array, label: str | None = None, task_bytes: float = 0
) -> tuple[da.Array, ...]:
    """Compute Dask arrays of dense or CSR blocks now, in one graph, and give them back."""
    plain = [sparse_blocks(array) if is_sparse(array) else array for array in arrays]
    if checkpoints.current() is None and (client := current_client()) is not None:
        held = graphs.hold(client, plain, label)
    else:
        count = sum(array.npartitions for array in plain)
        parts = saved_blocks(_folder(f"{name}-{count}", label), plain, label, task_bytes)
        held = lazy_arrays([layout_of(array) for array in plain], parts)
    pairs = zip(arrays, held, strict=True)
    return tuple(dense_view(new) if is_sparse(old) else new for old, new in pairs)


def iterate(
    name: str,
    update: Callable[[State], State],
    state: State,
    is_finished: Callable[[State], bool],
    label: str | None = None,
    total: int | None = None,
    task_bytes: float = 0,
) -> State:
    """Apply `update` to a dict of NumPy and Dask arrays until it is finished.

    The Dask arrays of each state are computed together, once, so graphs do not grow.
    """
    job = checkpoints.current()
    folder = job.child(name, is_costly=True) if job else None
    done, state = (folder and latest_state(folder, label)) or (0, state)
    last_saved = time.monotonic()
    with stage(label, total and total - done) as advance:
        is_last = is_finished(state)
        while not is_last:
            done += 1
            if folder is None:
                state = update(state)
                lazy = lazy_in(state)
                held = persist(name, *lazy.values(), task_bytes=task_bytes) if lazy else ()
                state = state | dict(zip(lazy, held, strict=True))
                is_last = is_finished(state)
            else:
                step = folder.new_child(f"step-{done:09d}")
                with step.active():
                    state = with_saved_blocks(update(state), step, task_bytes)
                    is_last = is_finished(state)
                is_due = time.monotonic() - last_saved >= SAVE_INTERVAL_SECONDS
                if is_last or is_due or lazy_in(state):
                    save_state(state, step)
                    folder.clear(but=step.url)
                    last_saved = time.monotonic()
            advance()
    return state


def once(name: str, function: Callable[[], Mapping[str, Any]]) -> dict[str, Any]:
    """The arrays that `function` returns. What it persisted on the way is then dropped."""
    if (job := checkpoints.current()) is None:
        return _as_arrays(function)
    folder = job.child(name, is_costly=True)
    part = folder.earlier_parts().get(STATE)
    if part is not None and part.is_whole():
        count_resumed()
        return part.load()
    note_resumed()
    with folder.active():
        arrays = _as_arrays(function)
    folder.clear(but=Part.saved(folder.place(STATE), arrays).url)
    return arrays


def kept_in(
    store: str | None, name: str, task: Task, items: Sequence[Any], label: str | None = None
) -> list[Delayed]:
    """`fan_out`, with results that a store keeps for any later job.

    `name` must tell all that they depend on.
    """
    present = address.names_in(store) if store else ()
    if "zarr.json" not in present:  # a store that was removed must not be made again
        return fan_out(name, task, items, label=label)
    url, stems = f"{store}/{PREPARED}", [f"{name}-{index}" for index in range(len(items))]
    earlier = Checkpoints(url, exists=PREPARED in present).earlier_parts()
    parts = undamaged({index: earlier.get(stem) for index, stem in enumerate(stems)})
    if missing := [index for index in range(len(items)) if index not in parts]:
        try:
            # Marked as an empty group, the folder does not trouble other readers of Zarr.
            address.write_json(f"{url}/zarr.json", {"zarr_format": 3, "node_type": "group"})
        except OSError:
            note(f"{store} is read-only, so what is prepared from it will not be kept.")
            return fan_out(name, task, items, label=label)
        calls = [dask.delayed(run_and_save)(f"{url}/{stems[i]}", task, items[i]) for i in missing]
        parts |= zip(missing, map(Part, graphs.run(calls, label)), strict=True)
    else:
        note(f"Using what was prepared in {store}")
    return [SavedResult(parts[index]) for index in range(len(items))]


def _folder(name: str, label: str | None) -> Checkpoints:
    job = checkpoints.current()
    return job.child(name, is_costly=label is not None) if job else Checkpoints.temporary()


def _as_arrays(task: Task, *arguments: Any) -> dict[str, Any]:
    values = task(*arguments).items()
    return {name: value if sparse.issparse(value) else np.asarray(value) for name, value in values}
