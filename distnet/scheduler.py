"""Where graphs are computed: on a Client, or on this process's threads.

A job's choice is a context variable and not one of Dask's settings, which every thread shares. So
compute through `compute` here. A lazy array's own `compute` or `to_numpy` knows nothing of it.
"""

import asyncio
import contextlib
import contextvars
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import dask
import dask.threaded
from dask.base import get_scheduler, unpack_collections

from distnet.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

_chosen = contextvars.ContextVar[Any]("scheduler", default=None)
_threads = contextvars.ContextVar[int | None]("threads", default=None)


@contextlib.contextmanager
def using(scheduler: Any = None, threads: int | None = None) -> Iterator[None]:
    """Compute on a Client or one of Dask's schedulers, and on so many threads. None: as before."""
    tokens = _chosen.set(scheduler or _chosen.get()), _threads.set(threads or _threads.get())
    try:
        yield
    finally:
        _chosen.reset(tokens[0])
        _threads.reset(tokens[1])


def on_threads(wanted: bool = True) -> contextlib.AbstractContextManager[None]:
    """Compute in this process, whatever Client is active."""
    return using(dask.threaded.get if wanted else None)


def current_scheduler() -> Any:
    """The function that computes a graph: the job's, or else the one that Dask would take."""
    is_default = "distributed" not in sys.modules and not dask.config.get("scheduler", None)
    if _chosen.get() is None and is_default:  # Dask would import distributed to look for a Client
        return dask.threaded.get
    try:
        return get_scheduler(scheduler=_chosen.get()) or dask.threaded.get
    except RuntimeError as error:
        if "asynchronous" not in str(error):
            raise
        raise InputError(
            "The active Dask Client is asynchronous, and distnet waits for its tasks. Use an "
            "ordinary Client, made without asynchronous=True."
        ) from None


def current_client() -> "Client | None":
    """The Client to which a graph would go now, if any."""
    if "distributed" not in sys.modules:
        return None
    from distributed import Client

    owner = getattr(current_scheduler(), "__self__", None)
    return owner if isinstance(owner, Client) else None


def ready(client: "Client") -> "Client":
    """The Client, once it has passed on what was released, which a new graph could overtake.

    Dask fuses each graph anew under the same keys, and fails on a key that it holds in two forms.
    """
    client.sync(asyncio.sleep, 0)
    return client


def chosen_threads() -> int | None:
    """The number of threads that the job or Dask's settings ask for."""
    return _threads.get() or dask.config.get("num_workers", None)


def compute(*collections: Any, **settings: Any) -> tuple[Any, ...]:
    """`dask.compute`, where the job runs."""
    lazy, repack = unpack_collections(*collections)
    # Dask returns results grouped by their kind, which misplaces them if kinds alternate.
    order = sorted(range(len(lazy)), key=lambda index: str(lazy[index].__dask_optimize__))
    computed = dask.compute(*(lazy[index] for index in order), **_place(), **settings)
    results = dict(zip(order, computed, strict=True))
    return repack([results[index] for index in range(len(lazy))])


def loaded(labelled: Any) -> Any:
    """A Dataset or DataArray in memory, computed where the job runs."""
    return labelled.compute(**_place())


def _place() -> dict[str, Any]:
    if (get := current_scheduler()) is dask.threaded.get:
        return {"scheduler": get, "num_workers": _threads.get()}
    if (client := current_client()) is not None:
        ready(client)
    return {"scheduler": get}
