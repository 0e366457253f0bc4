"""Copying into a job's folder the inputs that its tasks could not read, or only at a cost."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager

import xarray as xr

from distnet.api.inputs import Inputs
from distnet.compute.progress import stage
from distnet.scheduler import current_client, loaded, on_threads
from distnet.store.origins import files_behind, is_on_workers, is_plain_read
from distnet.store.writing import SMALL_BYTES, is_small, write_variables


def staged(inputs: Inputs, folder_url: str) -> Inputs:
    """The inputs, with each lazily derived array computed once, where all workers can read it.

    Small arrays are simply loaded.
    """
    client = current_client()

    @functools.cache
    def is_within_reach(url: str) -> bool:
        if client is None:
            return True
        from distnet.compute.clusters.checks import reachable

        return reachable(client, url)

    def needs_copy(array: xr.DataArray) -> bool:
        if array.chunks is None:
            return bool(client) and array.dtype != object and array.nbytes > SMALL_BYTES
        return not (is_plain_read(array.data) and all(map(is_within_reach, files_behind(array))))

    copies = {}
    for number, (name, dataset) in enumerate(inputs.items()):
        source = dataset.encoding.get("source")
        copies[name] = dataset.copy()
        small = {key: v.variable for key, v in dataset.data_vars.items() if is_small(v.data)}
        large = dataset.drop_vars(small).data_vars
        wanted = {key: v.variable for key, v in large.items() if needs_copy(v)}
        if small:
            with _where_readable(xr.Dataset(small), source, is_within_reach):
                copies[name].update(loaded(xr.Dataset(small)))
        if wanted:
            copied, url = xr.Dataset(wanted), f"{folder_url}/input-{number}.zarr"
            with (
                stage(f"Copying the {name}", None),
                _where_readable(copied, source, is_within_reach),
            ):
                copies[name].update(write_variables(copied, url).data_vars)
        if source and not is_within_reach(source):
            del copies[name].encoding["source"]
    return copies


def _where_readable(
    lazy: xr.Dataset, source: str | None, is_within_reach: Callable[[str], bool]
) -> AbstractContextManager[None]:
    files = files_behind(lazy) | ({source} if source else set())
    return on_threads(not (is_on_workers(lazy) or all(map(is_within_reach, files))))
