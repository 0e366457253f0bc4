"""How long a job would take on more workers, projected from the tasks of a run on a few.

The projection is the client's CPU time plus, for each graph, the larger of its critical path and
its work divided by the workers. It leaves out queueing, the scheduler and the network, so the
speed-up that it gives is an upper bound. Workers must have one thread each.
"""

import collections
import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import dask
from dask.typing import Key
from dask.utils import key_split
from distributed import Scheduler, SchedulerPlugin, Worker, WorkerPlugin
from distributed.protocol.pickle import dumps

from distnet.scheduler import current_client

WORKERS = 64
BOUND_WANTED, SECONDS_WANTED = 30, 20
_TOPIC = "task-seconds"


@dataclass
class Graph:
    """Tasks that the client submitted together, or while earlier ones still ran."""

    work_by_name: collections.Counter[str] = field(default_factory=collections.Counter)
    path_to: dict[Key, float] = field(default_factory=dict)

    def add(self, key: Key, seconds: float, needs: list[Key]) -> None:
        self.work_by_name[key_split(key)] += seconds
        self.path_to[key] = seconds + max((self.path_to.get(k, 0) for k in needs), default=0)

    def seconds(self, workers: int) -> float:
        return max([self.work_by_name.total() / workers, *self.path_to.values()])


@dataclass
class Projection:
    client_seconds: float = 0.0
    graphs: list[Graph] = field(default_factory=list)

    def seconds(self, workers: int = WORKERS) -> float:
        return self.client_seconds + sum(graph.seconds(workers) for graph in self.graphs)

    @property
    def bound(self) -> float:
        """The most that many workers could give over one."""
        return self.seconds(1) / self.seconds()

    @property
    def holds(self) -> bool:
        return self.bound >= BOUND_WANTED or self.seconds() < SECONDS_WANTED

    def __str__(self) -> str:
        """Where the projected time goes. Graphs are named after their costliest tasks."""
        kinds = collections.defaultdict(list)
        for graph in self.graphs:
            for name, _seconds in graph.work_by_name.most_common(1):
                kinds[name].append(graph)
        costs = {name: Projection(0, graphs) for name, graphs in kinds.items()}
        lines = [f"{self.seconds():7.1f} s on {WORKERS} workers, {self.seconds(1):.1f} s on one"]
        lines += [f"{self.client_seconds:7.1f} s the client"]
        for name, cost in sorted(costs.items(), key=lambda item: -item[1].seconds())[:6]:
            n_tasks = sum(len(graph.path_to) for graph in cost.graphs)
            lines += [
                f"{cost.seconds():7.1f} s {name}: {cost.seconds(1):.1f} s of work, "
                f"{n_tasks:,} tasks in {len(cost.graphs)} graphs"
            ]
        return "\n".join(lines)


_recording: list[Projection] = []


@contextlib.contextmanager
def projected() -> Iterator[Projection]:
    """Record the tasks of each cluster that distnet starts, or has started, in this process."""
    if (client := current_client()) is not None:
        client.run_on_scheduler(dask_setup)
    _recording.append(projection := Projection(-time.process_time()))
    try:
        with dask.config.set({"distributed.scheduler.preload": [__name__]}):
            yield projection
    finally:
        _recording.pop()
        projection.client_seconds += time.process_time()


async def dask_setup(dask_scheduler: Scheduler) -> None:
    dask_scheduler.add_plugin(_Recorder(dask_scheduler), name=_TOPIC, idempotent=True)
    await dask_scheduler.register_worker_plugin(None, dumps(_Timer()), _TOPIC, idempotent=True)


class _Timer(WorkerPlugin):
    """CPU time, so that a busy machine does not change the projection."""

    def setup(self, worker: Worker) -> None:
        self._worker, self._started = worker, {}

    def transition(self, key: Key, start: str, finish: str, **_: Any) -> None:
        if finish == "executing":
            self._started[key] = time.process_time()
        elif key in self._started:
            self._worker.log_event(_TOPIC, (key, time.process_time() - self._started.pop(key)))


class _Recorder(SchedulerPlugin):
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._unfinished = scheduler, set()
        self._clock = time.thread_time()

    def update_graph(self, scheduler: Scheduler, **_: Any) -> None:
        for projection in _recording:
            if not (self._unfinished and projection.graphs):
                projection.graphs.append(Graph())

    def transition(self, key: Key, start: str, finish: str, *_: Any, **__: Any) -> None:
        is_over = finish in ("memory", "erred", "released", "forgotten")
        (self._unfinished.discard if is_over else self._unfinished.add)(key)

    def log_event(self, topic: str, msg: Any) -> None:
        # The scheduler's thread is in the client's process, but is not the client.
        last, self._clock = self._clock, time.thread_time()
        for projection in _recording:
            projection.client_seconds -= self._clock - last
            if topic == _TOPIC and projection.graphs and msg[0] in self._scheduler.tasks:
                needs = [task.key for task in self._scheduler.tasks[msg[0]].dependencies]
                projection.graphs[-1].add(*msg, needs)
