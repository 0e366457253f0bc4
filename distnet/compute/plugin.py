"""What a job asks of each worker. One that joins later is set up before it takes any task."""

import contextlib
import sys
import uuid
from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Any, NoReturn

from distributed import Client, Worker, WorkerPlugin

from distnet.compute import installation
from distnet.compute.threads import single_threaded_blas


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
        self._limits.enter_context(single_threaded_blas)

    def teardown(self, worker: Worker) -> None:
        self._limits.close()


class SameDistnet(WorkerPlugin):
    """Makes a worker with another distnet or Python fail its tasks, and log why under `name`.

    That worker runs its own version of this class, so the names of its attributes must not change.
    """

    name: str

    def __init__(self) -> None:
        self._wanted = _software()

    async def setup(self, worker: Worker) -> None:
        if _software() != self._wanted:
            reason = (
                f"The worker {worker.name} joined with {_software()}, and this client has "
                f"{self._wanted}. Install the same everywhere (or rebuild the image), and start "
                "the client and the cluster again."
            )
            refusing: Any = worker.executor
            if not isinstance(refusing, _Refusing):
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


def _software() -> str:
    return f"{installation.INSTALLED} on Python {sys.version_info.major}.{sys.version_info.minor}"
