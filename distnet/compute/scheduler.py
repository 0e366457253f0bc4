"""Which scheduler is at work, and its share of the processor."""

import contextlib
import sys
import uuid
from collections.abc import Iterator
from typing import TYPE_CHECKING

import dask

from distnet.compute import allocation

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client


def current_client() -> "Client | None":
    """The Client to which Dask would send a graph now, if any."""
    if "distributed" not in sys.modules:  # importing it takes half a second
        return None
    from distributed import Client

    owner = getattr(dask.base.get_scheduler(), "__self__", None)
    return owner if isinstance(owner, Client) else None


def read_here(dataset: "xr.Dataset") -> contextlib.AbstractContextManager[object]:
    """Compute from a Dataset's files in this process, since the workers may not see them."""
    is_in_files = "source" in dataset.encoding
    if is_in_files and current_client() is not None:
        from distributed import futures_of

        is_in_files = not futures_of(dataset)  # a persisted Dataset keeps its encoding
    return dask.config.set({"scheduler": "threads"} if is_in_files else {})


def thread_count() -> int:
    """How many tasks run at once when there is no Client."""
    return dask.config.get("num_workers", None) or allocation.cores()


def limit_blas() -> contextlib.AbstractContextManager[object]:
    """Give BLAS one thread from now until the returned context ends.

    OpenMP's limit holds only for the thread that sets it, so a task that uses OpenMP sets its own.
    """
    import scipy.linalg  # noqa: F401  # only libraries that are loaded can be limited
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


@contextlib.contextmanager
def one_thread_per_task(threads: int | None = None) -> Iterator[None]:
    """Leave parallelism to Dask, here and on the workers.

    Cores are then not oversubscribed, and sums do not depend on how many there are.
    """
    with dask.config.set(num_workers=threads or thread_count()), limit_blas():
        client = current_client()
        if client is None:
            yield
            return
        from distnet.compute.plugin import LimitBlas

        name = f"distnet-blas-{uuid.uuid4().hex}"
        client.register_plugin(LimitBlas(), name=name)
        try:
            yield
        finally:
            if client.status == "running":
                client.unregister_worker_plugin(name)
