"""Clients that are ready for a job: connected, with a first worker that has the same distnet."""

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any

from distributed import Client

from distnet.compute.clusters.checks import check_same_python, same_distnet
from distnet.compute.clusters.description import Description
from distnet.compute.clusters.servers import silent_dask
from distnet.compute.clusters.supervisor import Pool, explained, supervised
from distnet.compute.progress import note
from distnet.errors import ClusterError, InputError

WAIT_SECONDS = 600


class TidyClient(Client):
    """Closes when it cannot connect, and closes without a word.

    Dask's stays the default scheduler in the first case, and can deadlock the next Client when it
    is collected. It also logs a traceback if it is closed after its scheduler was killed.
    """

    def start(self, **settings: Any) -> None:
        try:
            super().start(**settings)
        except BaseException:
            self.close()
            raise

    def close(self, *arguments: Any, **settings: Any) -> Any:
        with silent_dask:
            return super().close(*arguments, **settings)


@contextlib.contextmanager
def open_client(place: Description | str, is_default: bool) -> Iterator[Client]:
    """A Client of a new cluster or of the scheduler at an address."""
    with _pool(place) as pool, _connected(pool, is_default) as client, supervised(client, pool):
        _await_first_worker(client)
        with same_distnet(client):
            yield client


@contextlib.contextmanager
def borrowed(client: Client) -> Iterator[None]:
    """Get the user's own Client ready. Its workers are the user's to look after."""
    with explained(client):
        if not client.nthreads():
            note("Waiting for a worker to join the active Client's cluster")
            _await_first_worker(client)
        with same_distnet(client):
            yield


def _pool(place: Description | str) -> contextlib.AbstractContextManager[Pool]:
    if isinstance(place, str):
        note(f"Connecting to {place}")
        awaited = f"a worker to join {place}"
        return contextlib.nullcontext(Pool(place, None, WAIT_SECONDS, lambda _: awaited))
    kind = type(place).__name__.lower()
    try:
        module = importlib.import_module(f"{__package__}.{kind}")
    except ModuleNotFoundError as error:
        raise InputError(
            f"A {kind} cluster needs the package {error.name}. Install distnet with its extra "
            f'"{kind}": pip install ".[{kind}]" in its folder.'
        ) from None
    return module.start(place)


def _connected(pool: Pool, is_default: bool) -> Client:
    try:
        return TidyClient(pool.address, security=pool.security, set_as_default=is_default)
    except ValueError as error:
        raise InputError(
            f"{pool.address!r} is not a scheduler's address, such as tls://host:8786 ({error})."
        ) from None
    except (OSError, RuntimeError, TypeError) as error:
        raise ClusterError(
            f"Cannot connect to the scheduler at {pool.address}: {error}. Check that it runs "
            "there and, for tls://, that Dask's settings name its keys (see docs/clusters.md)."
        ) from error


def _await_first_worker(client: Client) -> None:
    check_same_python(client)
    # A task, because an adaptive cluster starts workers only when there is work.
    client.submit(int, pure=False).result()
