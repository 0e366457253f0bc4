"""Whose unfinished work an output folder holds, and whether to keep it."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from distnet.compute import installation
from distnet.compute.checkpoints import Checkpoints, has_saved
from distnet.errors import InputError
from distnet.store import address
from distnet.store.layout import digest

PARTS = "parts"


class UnfinishedWork:
    """A job's parts lie in a folder named after all that decides them. `job.json` explains it."""

    def __init__(self, work_url: str, overwrite: bool) -> None:
        self._work, self._overwrite = work_url, overwrite
        self._record = f"{work_url}/job.json"

    def check(self, provenance: Mapping[str, Any]) -> None:
        """Refuse another job's work, as far as can be told before the inputs are read."""
        earlier, identity = address.read_json(self._record), _identity(provenance)
        if any(earlier.get(key, value) != value for key, value in identity.items()):
            self._require_leave_to_discard(
                {key: value for key, value in earlier.items() if key.startswith("the input")}
                | identity
            )

    @contextlib.contextmanager
    def resumed(self, provenance: Mapping[str, Any]) -> Iterator[None]:
        """Save within this context, and go on from what this very job saved before."""
        identity = _identity(provenance)
        stem, folders = f"{PARTS}-{digest(identity)}", self._folders()
        own = next((name for name in folders if name.partition(".")[0] == stem), None)
        if own is None:
            self._require_leave_to_discard(identity)
        for name in folders - {own}:
            address.remove(f"{self._work}/{name}")
        address.write_json(self._record, identity)
        parts = Checkpoints(f"{self._work}/{own or address.fresh_name(stem)}", exists=bool(own))
        try:
            with parts.active():
                yield
        except Exception as error:
            with contextlib.suppress(OSError, InputError):  # keep the first error
                self._after_failure(parts.url, identity, type(error) is InputError)
            raise

    def _after_failure(self, url: str, identity: dict[str, Any], is_refusal: bool) -> None:
        """Keep whatever is worth resuming, and let a refused job make way for the corrected one."""
        if not has_saved(url, only_costly=is_refusal):
            address.remove(url)
            address.remove(self._record)
        elif is_refusal:
            address.write_json(self._record, identity | {"refused": True})

    def _folders(self) -> set[str]:
        return {name for name in address.names_in(self._work) if name.startswith(PARTS)}

    def _require_leave_to_discard(self, identity: dict[str, Any]) -> None:
        earlier = address.read_json(self._record)
        if self._overwrite or earlier.get("refused") or not self._folders():
            return
        folder = self._work.rpartition("/")[0]
        changed = [key for key in identity | earlier if identity.get(key) != earlier.get(key)]
        what = (
            f"that differs in {', '.join(changed[:5])}. Repeat that job (see {self._record})"
            if earlier
            else f"with other inputs or options, and {self._record} is damaged. Repeat that job"
        )
        raise InputError(
            f"{folder} holds an unfinished job {what} to resume it, use --overwrite to discard "
            "it, or choose another folder."
        )


def _identity(provenance: Mapping[str, Any]) -> dict[str, Any]:
    inputs = provenance.get("inputs", {})
    return address.to_json(
        {"the analysis": provenance["kind"], "the version of distnet": installation.INSTALLED}
        | {f"the option {name}": value for name, value in provenance["parameters"].items()}
        | {f"the input {name}": item["fingerprint"] for name, item in inputs.items()}
    )
