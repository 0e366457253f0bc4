"""Running graphs and independent tasks on whichever scheduler is at work."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import dask
from dask.delayed import Delayed
from numpy.typing import ArrayLike

from distnet.compute.memory import concurrent_tasks
from distnet.compute.progress import Advance, note, stage
from distnet.compute.scheduler import current_client
from distnet.compute.workspace import Part, Workspace
from distnet.store import address

if TYPE_CHECKING:
    from distributed import Client

Task = Callable[..., Mapping[str, ArrayLike]]


def fan_out(
    workspace: Workspace,
    name: str,
    task: Task,
    items: Iterable[Any],
    *shared: Any,
    label: str | None = None,
    task_bytes: float = 0,
) -> list[Part]:
    """Save `task(item, *shared)` for each item, skipping those that an earlier attempt saved.

    Items and shared arguments may hold Delayed objects. Results go from the workers straight
    to the workspace. `task_bytes`, the peak memory of a task, makes large tasks take turns on
    threads. The first task to fail ends the job.
    """
    saved = _saved_urls(workspace, name)
    work = [(_part(workspace, name, index), item) for index, item in enumerate(items)]
    pending = [
        dask.delayed(_run_and_save, name=f"{name}-task")(part, task, item, *shared)
        for part, item in work
        if part.url not in saved
    ]
    if label and len(pending) < len(work):
        note(f"{label}: resuming with {len(work) - len(pending)} of {len(work)} parts done")
    if pending:
        with stage(label, len(pending)) as advance:
            _run(pending, advance, task_bytes)
    return [part for part, _ in work]


def saved_parts(workspace: Workspace, name: str, count: int) -> list[Part] | None:
    """The parts of a fan-out over `count` items, if it has finished."""
    parts = [_part(workspace, name, index) for index in range(count)]
    return parts if _saved_urls(workspace, name) >= {part.url for part in parts} else None


def compute(*collections: Any, label: str | None = None) -> tuple[Any, ...]:
    """`dask.compute`, showing that work goes on."""
    with stage(label, None):
        return dask.compute(*collections)


def _part(workspace: Workspace, name: str, index: int) -> Part:
    return workspace.child(name).part(f"{index:06d}")


def _saved_urls(workspace: Workspace, name: str) -> set[str]:
    folder = workspace.child(name).url
    return {f"{folder}/{file}" for file in address.names_in(folder)}


def _run_and_save(part: Part, task: Task, *arguments: Any) -> None:
    # The scheduler repeats the finished tasks of a worker that it has lost.
    if not part.exists():
        part.save(task(*arguments))


def _run(tasks: Sequence[Delayed], advance: Advance, task_bytes: float) -> None:
    if (client := current_client()) is not None:
        _run_on_cluster(client, tasks, advance)
        return
    keys = {task.key for task in tasks}

    def after_task(key: Any, *_: Any) -> None:
        if key in keys:
            advance()

    callbacks = [(None, None, None, after_task, None)]
    dask.compute(*tasks, callbacks=callbacks, num_workers=concurrent_tasks(task_bytes))


def _run_on_cluster(client: "Client", tasks: Sequence[Delayed], advance: Advance) -> None:
    from distributed import as_completed

    futures = client.compute(tasks)
    try:
        for future in as_completed(futures):
            future.result()
            advance()
    finally:
        with contextlib.suppress(OSError):  # a lost scheduler must not hide the first error
            client.cancel(futures)
