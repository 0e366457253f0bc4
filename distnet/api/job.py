"""The life of an analysis: claim the folder, resume, compute, write the result."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import xarray as xr

from distnet.api.inputs import Inputs
from distnet.api.outputs import REPORT, Content, OutputFolder, versions
from distnet.api.resuming import UnfinishedWork
from distnet.api.staging import staged
from distnet.compute.clusters.connect import connect, requested_cluster
from distnet.compute.progress import note, quietly, stage
from distnet.compute.run_options import RunOptions
from distnet.compute.threads import one_thread_per_task
from distnet.options import Options
from distnet.report.ahead import begin_report
from distnet.scheduler import current_client, on_threads
from distnet.store import address
from distnet.store.fingerprint import fingerprint
from distnet.store.layout import RESULT
from distnet.store.reading import open_store
from distnet.store.scratch import scratch_path
from distnet.store.writing import create_store

Tables = Callable[[xr.Dataset], Mapping[str, Content]]


def check_output(output: address.Address | None, running: RunOptions) -> None:
    """Refuse an unusable output folder, cluster description or Client before any input is read."""
    requested_cluster(running)
    current_client()
    if output is not None:
        OutputFolder(output).check(running.overwrite)


def run_job(
    kind: str,
    inputs: Inputs,
    method: Sequence[Options],
    running: RunOptions,
    output: address.Address | None,
    analyse: Callable[[Inputs], xr.Dataset],
    tables: Tables,
    notes: Callable[[xr.Dataset], list[str]] = lambda _: [],
    earlier: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """Run an analysis into an output folder, or a temporary one, and open its result.

    `earlier` has the attributes of a result that this job adds to, whose provenance is kept.
    """
    folder = OutputFolder(scratch_path(kind) if output is None else output)
    parameters = {key: v for group in method for key, v in dataclasses.asdict(group).items()}
    provenance = address.to_json({"kind": kind, "parameters": parameters, "versions": versions()})
    with quietly(running.quiet), folder.claimed(running.overwrite, kind):
        unfinished = UnfinishedWork(folder.work, running.overwrite)
        unfinished.check(provenance)
        with connect(running), one_thread_per_task(running.threads):
            _check_workers(folder)
            inputs = staged(inputs, folder.attempt)
            provenance["inputs"] = _described(inputs)
            with unfinished.resumed(provenance):
                result = analyse(inputs).assign_attrs(_continued(provenance, earlier or {}))
                result.attrs["notes"] = notes(result)
                with stage("Writing the result", None):
                    result = create_store(result, f"{folder.drafts}/{RESULT}")
                page = begin_report(result) if output is not None and running.report else None
                if output is not None:
                    _draft_tables(folder, result, tables)
        if page is not None:
            with stage("Drawing the report", None):
                folder.draft(REPORT, page())
        folder.publish(result.attrs)
        for remark in result.attrs["notes"]:
            note(remark)
        if output is not None:
            note(f"Results are in {output}")
        return open_store(folder.url, result.coords)  # while no other job can replace it


def _check_workers(folder: OutputFolder) -> None:
    if (client := current_client()) is not None:
        from distnet.compute.clusters.checks import check_workers  # distributed is slow to import

        check_workers(client, folder.attempt)


def _described(inputs: Inputs) -> dict[str, Any]:
    with stage("Checking the inputs", None):
        return {
            name: _recorded(dataset.attrs.get("account", {}))
            | {"fingerprint": fingerprint(dataset)}
            for name, dataset in inputs.items()
        }


def _recorded(account: Mapping[str, Any]) -> dict[str, Any]:
    """A reader's notes quote the user's files, and a list of files may name its patients.

    Both are for whoever runs the job. A result has the counts.
    """
    is_one_file = ", " not in account.get("source", "")
    keys = ["source"] * is_one_file + ["format", "kept", "left_out", "notes", "fingerprint"]
    return {key: [] if key == "notes" else account[key] for key in keys if key in account}


def _continued(provenance: dict[str, Any], earlier: Mapping[str, Any]) -> dict[str, Any]:
    inputs = {name: _recorded(account) for name, account in earlier.get("inputs", {}).items()}
    return provenance | {
        "parameters": earlier.get("parameters", {}) | provenance["parameters"],
        "inputs": inputs | provenance["inputs"],
        "versions": earlier.get("versions") or provenance["versions"],
    }


def _draft_tables(folder: OutputFolder, result: xr.Dataset, tables: Tables) -> None:
    with stage("Writing the tables", None):
        # Tables read many small arrays, for which a cluster only adds delay.
        with on_threads():
            contents = tables(result)
        for name, content in contents.items():
            folder.draft(name, content)
