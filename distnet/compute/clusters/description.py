"""The small description from which a cluster is started."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from dask.utils import format_bytes, parse_bytes, parse_timedelta

from distnet.compute import allocation
from distnet.compute.memory import LIBRARY_BYTES, USABLE_SHARE
from distnet.errors import InputError
from distnet.options import Options, option, resolve

Source = str | os.PathLike[str] | Mapping[str, Any]
_KUBERNETES_NAME = r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?"
_NAMES_A_SECRET = re.compile(r"SECRET|PASSWORD|TOKEN$|ACCESS_KEY|_KEY$", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Description(Options):
    """What every kind of cluster has."""

    workers: int = option(2, "Number of worker processes, SLURM jobs or Pods.", minimum=1)
    cores: int = option(1, "Cores, and so threads, of each worker.", minimum=1)
    memory: str | None = option("4GB", "Memory of each worker.")
    wait: str = option("10m", "How long to go without any worker before giving up.")

    def __post_init__(self) -> None:
        super().__post_init__()
        _require("wait", self.wait, r"\d+(\.\d+)? ?[smhd]", "a time such as 90s, 10m or 2h")
        if self.memory_bytes * USABLE_SHARE <= LIBRARY_BYTES:
            raise InputError(
                f"Not enough memory: each worker would have {format_bytes(self.memory_bytes)}, "
                "too little for the libraries alone. Give each at least 1GB (--memory 1GB), or "
                "start fewer workers."
            )

    @property
    def memory_bytes(self) -> int:
        if self.memory is None:
            return allocation.memory() // self.workers
        try:
            return parse_bytes(self.memory)
        except (ValueError, OverflowError):
            raise InputError(f"memory must be a size such as 4GB, not {self.memory!r}.") from None

    @property
    def wait_seconds(self) -> float:
        return parse_timedelta(self.wait)


@dataclass(frozen=True, kw_only=True)
class Local(Description):
    """Worker processes on this machine."""

    memory: str | None = option(None, "Memory of each worker, instead of an equal share.")


@dataclass(frozen=True, kw_only=True)
class Remote(Description):
    """Workers on other machines."""

    interface: str | None = option(None, "Network interface of scheduler and workers, such as ib0.")

    def __post_init__(self) -> None:
        super().__post_init__()
        _require("memory", str(self.memory), r"\d.*", "a size such as 4GB")
        _require("interface", self.interface, r"\w[\w.:-]*", "a name such as ib0")


@dataclass(frozen=True, kw_only=True)
class Slurm(Remote):
    """One batch job for each worker. The scheduler runs in this process."""

    wait: str = option("24h", "How long to go without any worker before giving up.")
    walltime: str = option("1:00:00", "Time limit of each job. A job that reaches it is replaced.")
    partition: str | None = option(None, "Partition to submit to.")
    account: str | None = option(None, "Account to charge.")
    sbatch: dict[str, Any] | None = option(None, "Other long options of sbatch, and their values.")
    shared_folder: str = option("~/.cache/distnet", "Where all nodes find the keys and the logs.")

    def __post_init__(self) -> None:
        super().__post_init__()
        _require("walltime", self.walltime, r"(\d+-)?\d+(:\d+){0,2}", "a time such as 2:00:00")
        for name in self.sbatch or {}:
            _require("each key of sbatch", name, r"[a-z][a-z-]*", "a long option, such as qos")

    @property
    def sbatch_options(self) -> dict[str, str]:
        """The long options of each job. An empty value stands for a flag."""
        options = {
            "ntasks": 1,
            "cpus-per-task": self.cores,
            "time": self.walltime,
            "partition": self.partition,
            "account": self.account,
            "export": "ALL",
        }
        chosen = self.sbatch or {}
        if not chosen.keys() & {"mem-per-cpu", "mem-per-gpu"}:  # each excludes --mem
            options["mem"] = f"{math.ceil(super().memory_bytes / 2**20)}M"
        if "requeue" not in chosen:  # a lost worker gets a new job, under a new name
            options["no-requeue"] = ""
        return {k: str(v) for k, v in (options | chosen).items() if v not in (None, "null")}

    @property
    def memory_bytes(self) -> int:
        """What SLURM grants, which an option under `sbatch` may decide."""
        for name, times in (("mem", 1), ("mem-per-cpu", self.cores)):
            size = str((self.sbatch or {}).get(name)).upper()
            if match := re.fullmatch(r"([1-9]\d*)([KMGT]?)B?", size):
                return times * parse_bytes(f"{match[1]}{match[2] or 'M'}iB")
        return super().memory_bytes


@dataclass(frozen=True, kw_only=True)
class Kubernetes(Remote):
    """A DaskCluster resource, which the Dask operator turns into Pods."""

    image: str = option("", "Image that holds the same distnet as the client.")
    namespace: str | None = option(None, "Namespace, instead of that of the current context.")
    secrets: tuple[str, ...] = option((), "Secrets whose keys become environment variables.")
    environment: dict[str, Any] | None = option(None, "Other environment variables.")
    volumes: dict[str, Any] | None = option(None, "Volume claims, and where to mount each.")
    pod: dict[str, Any] | None = option(None, "Other fields of each Pod's spec.")

    def __post_init__(self) -> None:
        super().__post_init__()
        _require("image", self.image, r"\S+", "the name of an image that holds distnet")
        _require("namespace", self.namespace, _KUBERNETES_NAME, "a Kubernetes name")
        for name in (*self.secrets, *(self.volumes or {})):
            _require("each secret and volume claim", name, _KUBERNETES_NAME, "a Kubernetes name")
        for name in {"containers", "volumes"}.intersection(self.pod or {}):
            raise InputError(f"pod cannot set {name}: they follow from the other settings.")
        for name in filter(_NAMES_A_SECRET.search, self.environment or {}):
            raise InputError(
                f"{name} would be readable in the Pods' manifests. Put it in a Kubernetes Secret "
                "and list that under secrets."
            )


KINDS: dict[str, type[Description]] = {"local": Local, "slurm": Slurm, "kubernetes": Kubernetes}


def describe(source: Source | None = None, **settings: Any) -> Description:
    """Validate the settings in a YAML file or a mapping. Keywords win over them."""
    if source is None or isinstance(source, Mapping):
        return _validated({**(source or {}), **settings})
    try:
        return _validated(_read(Path(os.path.expanduser(source))) | settings)
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"Cannot use the cluster description {source}: {error}") from None


def _read(path: Path) -> dict[str, Any]:
    content = path.read_bytes()
    # Values are read as text, or YAML would take 1:00:00 for 3600 and the account 0123 for 83.
    settings = yaml.load(content, yaml.BaseLoader)
    if not isinstance(settings, dict):
        raise InputError("it must hold lines such as `kind: slurm` and `workers: 8`.")
    if "pod" in settings:
        settings["pod"] = yaml.safe_load(content)["pod"]
    return settings


def _validated(settings: dict[str, Any]) -> Description:
    kind = str(settings.pop("kind", "local")).lower()
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}.")
    return resolve(settings, KINDS[kind])[0]


def _require(name: str, value: str | None, pattern: str, expected: str) -> None:
    if value is not None and not re.fullmatch(pattern, value):
        raise InputError(f"{name} must be {expected}, not {value!r}.")
