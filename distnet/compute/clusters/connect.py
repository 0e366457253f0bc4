"""Choosing where a job runs. Only what is opened here is closed here."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from distnet.compute.clusters.description import Description, Source, describe
from distnet.compute.run_options import RunOptions
from distnet.scheduler import current_client, current_scheduler, on_threads, using
from distnet.store.scratch import unwinding_on_signals

if TYPE_CHECKING:
    from distributed import Client


def cluster(
    description: Source | None = None, /, **settings: Any
) -> contextlib.AbstractContextManager["Client"]:
    """Start a cluster on which every analysis inside the `with` block runs.

    The block begins when the first worker is there. Lost workers are replaced, and the cluster
    is torn down when the block ends, however it ends.

    Parameters
    ----------
    description
        A YAML file or a mapping, as in docs/clusters.md.
    settings
        The same settings as keywords: `kind` ("local", "slurm" or "kubernetes"), `workers`,
        `cores` and `memory` for each worker, and those of the kind.

    Returns
    -------
    context manager
        It gives the cluster's `distributed.Client`, which is Dask's default within the block.

    Examples
    --------
    >>> with distnet.cluster(kind="slurm", workers=50, memory="8GB"):  # doctest: +SKIP
    ...     result = distnet.stratify("mutations.zarr", "network.zarr", k=4, output="subtypes")
    """
    return _opened(describe(description, **settings), is_default=True)


def requested_cluster(running: RunOptions) -> Description | None:
    """The validated description of the cluster that these options ask to start, if any."""
    if running.cluster is not None:
        return describe(running.cluster)
    if running.workers is not None:
        return describe(workers=running.workers, memory=running.memory)
    return None


@contextlib.contextmanager
def connect(running: RunOptions) -> Iterator[None]:
    """Use the scheduler that the options ask for: by default, the one that Dask would take now."""
    with contextlib.ExitStack() as stack:
        if (place := requested_cluster(running) or running.scheduler) is not None:
            stack.enter_context(using(stack.enter_context(_opened(place, is_default=False))))
        elif running.threads is not None:
            stack.enter_context(on_threads())
        else:
            stack.enter_context(using(current_scheduler()))
            if (client := current_client()) is not None:
                from distnet.compute.clusters.clients import borrowed

                stack.enter_context(borrowed(client))
        yield


@contextlib.contextmanager
def _opened(place: Description | str, is_default: bool) -> Iterator["Client"]:
    from distnet.compute.clusters.clients import open_client  # distributed is slow to import

    with unwinding_on_signals(), open_client(place, is_default) as client:
        yield client
