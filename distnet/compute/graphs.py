"""Running many small graphs as one, on whichever scheduler is at work."""

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dask.delayed import Delayed

from distnet.compute.memory import concurrent_tasks
from distnet.compute.progress import Advance, stage
from distnet.scheduler import compute, current_client, ready, using

if TYPE_CHECKING:
    from distributed import Client


def run(tasks: Sequence[Delayed], label: str | None = None, task_bytes: float = 0) -> list[Any]:
    """The tasks' results, which should be small. The first task to fail ends them all."""
    if not tasks:
        return []
    with stage(label, len(tasks)) as advance:
        if (client := current_client()) is not None:
            return _run_on_cluster(client, tasks, advance)
        keys = {task.key for task in tasks}

        def after_task(key: Any, *_: Any) -> None:
            if key in keys:
                advance()

        callbacks = [(None, None, None, after_task, None)]
        with using(threads=concurrent_tasks(task_bytes)):
            return list(compute(*tasks, callbacks=callbacks))


def hold(client: "Client", collections: Sequence[Any], label: str | None) -> list[Any]:
    """Compute collections into the workers' memory. What a lost worker held is computed again."""
    from distributed import as_completed, futures_of

    held = ready(client).persist(list(collections)) if collections else []
    futures = futures_of(held)
    with stage(label, len(futures)) as advance:
        for future in as_completed(futures, loop=client.loop):
            if future.status != "finished":
                future.result()
            advance()
    return held


def _run_on_cluster(client: "Client", tasks: Sequence[Delayed], advance: Advance) -> list[Any]:
    from distributed import as_completed

    pending = set(ready(client).compute(list(tasks)))
    results = {}
    try:
        for batch in as_completed(pending, loop=client.loop).batches():
            for future, result in zip(batch, client.gather(batch), strict=True):
                results[future.key] = result
                # Or the scheduler would repeat it when its worker is lost.
                pending.remove(future)
                future.release()
                advance()
    finally:
        with contextlib.suppress(OSError):  # a lost scheduler must not hide the first error
            client.cancel(list(pending))
    return [results[task.key] for task in tasks]
