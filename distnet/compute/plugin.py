"""What a job asks of each worker. One that joins later is set up before it takes any task.

A worker that cannot load a plugin hangs, with the tasks that it was given. So these classes are
pickled by value, and import distnet only when they run.
"""

import contextlib
import sys
import uuid
from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Any, NoReturn

import cloudpickle
from distributed import Client, Worker, WorkerPlugin

cloudpickle.register_pickle_by_value(sys.modules[__name__])


@contextlib.contextmanager
def on_every_worker(client: Client, plugin: WorkerPlugin) -> Iterator[str]:
    """Keep a plugin on the workers, under a name that is this job's alone."""
    name = plugin.name = f"distnet-{uuid.uuid4().hex}"  # type: ignore[attr-defined]
    try:
        client.register_plugin(plugin)
        yield name
    finally:
        if client.status == "running":
            with contextlib.suppress(OSError):  # a worker may be leaving just now
                client.unregister_worker_plugin(name)


class LimitBlas(WorkerPlugin):
    """Holds BLAS to one thread, and restores the worker's own setting afterwards."""

    def setup(self, worker: Worker) -> None:
        self._limits = contextlib.ExitStack()
        from distnet.compute.threads import single_threaded_blas

        self._limits.enter_context(single_threaded_blas)

    def teardown(self, worker: Worker) -> None:
        self._limits.close()


class SameDistnet(WorkerPlugin):
    """Makes a worker with another distnet, or none, fail its tasks, and log why under `name`."""

    name: str

    def __init__(self) -> None:
        self._wanted = installed()

    async def setup(self, worker: Worker) -> None:
        if installed() != self._wanted:
            reason = (
                f"The worker {worker.name} joined with {installed()}, and this client has "
                f"{self._wanted}. Install the same everywhere (or rebuild the image), and start "
                "the client and the cluster again."
            )
            refusing: Any = worker.executor
            if not hasattr(refusing, "reasons"):  # each client's copy of the class is its own
                refusing = worker.executors["default"] = _Refusing(refusing)
            refusing.reasons[self.name] = reason
            # Awaited, because unpickling its first task may end such a worker.
            await worker.scheduler.log_event(topic=self.name, msg=reason)

    def teardown(self, worker: Worker) -> None:
        refusing: Any = worker.executor
        if getattr(refusing, "reasons", {}).pop(self.name, None) and not refusing.reasons:
            worker.executors["default"] = refusing.replaced


class _Refusing(Executor):
    """Stands in for a worker's threads for as long as any job objects to it."""

    def __init__(self, replaced: Executor) -> None:
        self.replaced = replaced
        self.reasons: dict[str, str] = {}

    def submit(self, *_: Any, **__: Any) -> NoReturn:
        raise RuntimeError(next(iter(self.reasons.values())))


def installed() -> str:
    """Which distnet this process runs."""
    try:
        from distnet.compute.installation import INSTALLED
    except ImportError:
        return "an older distnet or none"
    return INSTALLED
