"""What must hold of the workers before a job computes anything."""

import asyncio
import contextlib
import os
import sys
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from distributed import Client

from distnet.compute.plugin import SameDistnet, installed, on_every_worker
from distnet.errors import ClusterError
from distnet.store import address
from distnet.store.layout import digest, is_store, root_attributes


def check_same_python(client: Client) -> list[str]:
    """Refuse servers that code from this Python would crash. Returns the workers that passed."""
    versions: Any = client.get_versions()
    servers = {f"worker {k}": v for k, v in versions["workers"].items()}
    own = f"{sys.version_info.major}.{sys.version_info.minor}"
    for server, version in ({"scheduler": versions["scheduler"]} | servers).items():
        theirs = ".".join(version["host"]["python"].split(".")[:2])
        if theirs != own:
            raise ClusterError(
                f"The {server} runs Python {theirs}, and this client Python {own}. Tasks cannot "
                "pass between them: use the same version everywhere (or rebuild the image)."
            )
    return list(versions["workers"])


@contextlib.contextmanager
def same_distnet(client: Client) -> Iterator[None]:
    """Refuse a scheduler or worker, now or later, whose distnet differs from the client's."""
    workers = check_same_python(client)
    found = {f"worker {k}": v for k, v in client.run(installed, workers=workers).items()}
    found["scheduler"] = client.run_on_scheduler(installed)
    own = installed()
    for server, version in found.items():
        if version != own:
            raise ClusterError(
                f"The {server} has {version}, and this client has {own}. Install the same "
                "distnet everywhere (or rebuild the image) and start the client and the cluster "
                "again."
            )
    with on_every_worker(client, SameDistnet()) as topic:
        try:
            yield
        except Exception as error:
            events: Any = client.get_events(topic) if client.status == "running" else ()
            for _, reason in events:
                raise ClusterError(reason) from error
            raise


def check_workers(client: Client, folder_url: str) -> None:
    """Refuse workers that do not share the job's folder with the client, to read and to write."""
    probe = f"{folder_url}/probe-{uuid.uuid4().hex}"
    address.write_json(f"{probe}/client.json", {})
    try:
        for worker, answer in _on_workers(client, _answer_probe, probe).items():
            if isinstance(answer, Exception) or not address.exists(answer):
                cause = answer if isinstance(answer, Exception) else "what it writes is not seen"
                raise ClusterError(
                    f"The worker {worker} cannot use {folder_url}: {cause}. Choose an output "
                    "folder that the client and all workers share: on a shared file system, or "
                    "on object storage with the credentials in the workers' environment."
                )
    finally:
        address.remove(probe)


def reachable(client: Client, url: str) -> bool:
    """Whether every worker finds this very store, folder or file at its address."""
    own = _marks(url)
    return all(seen == own for seen in _on_workers(client, _marks, url).values())


def _marks(url: str) -> str:
    """A store's manifest. For anything else, the names, sizes and times in a listing."""
    if is_store(url):
        return digest(root_attributes(url))
    fields = ("name", "size", "mtime", "ETag", "etag")
    listing = address.filesystem(url).ls(url, detail=True)
    return digest(sorted([str(entry.get(field)) for field in fields] for entry in listing))


def _answer_probe(probe: str) -> str:
    if address.is_local(probe):
        _forget_absences(Path(probe))
    address.filesystem(probe).cat_file(f"{probe}/client.json")
    answer = f"{probe}/{os.getpid()}-{uuid.uuid4().hex}.json"
    address.write_json(answer, {})
    return answer


def _forget_absences(folder: Path) -> None:
    """A host may have cached that a folder was absent, as when an earlier job's task outlived it.

    A listing and an attempt to make the folder both go to the file server, and mend that.
    """
    for level in [*reversed(folder.parents), folder]:
        if not level.exists() and level.name in os.listdir(level.parent):
            with contextlib.suppress(FileExistsError):
                level.mkdir()


def _on_workers(client: Client, function: Callable[[str], Any], url: str) -> dict[str, Any]:
    """Each worker's result or exception. Slow storage must not hold up a worker's heartbeat."""
    return client.run(asyncio.to_thread, function, url, on_error="return")
