"""Leaving parallelism to Dask: one thread for each task, here and on the workers."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from threadpoolctl import ThreadpoolController

from distnet.compute import allocation
from distnet.scheduler import chosen_threads, current_client, using


class Shared:
    """A change to the whole process, which the first job makes and the last one undoes."""

    def __init__(self, change: Callable[[], contextlib.AbstractContextManager[object]]) -> None:
        self._change, self._users = change, 0
        self._lock, self._undoing = threading.Lock(), contextlib.ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undoing.enter_context(self._change())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undoing.close()


@contextlib.contextmanager
def _limit_blas() -> Iterator[None]:
    import scipy.linalg  # noqa: F401  # only libraries that are loaded can be limited

    def let_go() -> None:
        """The thread that changes OpenBLAS keeps all others from it, until a `with` block ends."""
        with blas.limit():
            pass

    blas = ThreadpoolController().select(user_api="blas")
    limit = blas.limit(limits=1)
    let_go()
    try:
        yield
    finally:
        limit.restore_original_limits()
        let_go()


# BLAS has no limit for one thread alone. OpenMP has no other, so a task that uses it sets its own.
single_threaded_blas = Shared(_limit_blas)


def thread_count() -> int:
    """How many tasks run at once when there is no Client."""
    return chosen_threads() or allocation.cores()


@contextlib.contextmanager
def one_thread_per_task(threads: int | None = None) -> Iterator[None]:
    """Cores are then not oversubscribed, and sums do not depend on how many there are."""
    with using(threads=threads or thread_count()), single_threaded_blas:
        if (client := current_client()) is None:
            yield
            return
        from distnet.compute.plugin import LimitBlas, on_every_worker

        with on_every_worker(client, LimitBlas()):
            yield
