"""Temporary files that last as long as this process, since lazy Datasets may refer to them.

They hold patients' data, so they go however the process ends. What SIGKILL leaves, the next
distnet on the same host removes.
"""

import atexit
import contextlib
import functools
import glob
import hashlib
import os
import platform
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from typing import Any

ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
_folders: dict[int, str] = {}  # by process, since a forked child must not remove its parent's
_making = threading.Lock()


def scratch_path(name: str) -> str:
    """A new path that ends in `name`, in a private folder under TMPDIR."""
    with _making:
        if not os.path.isdir(_folders.get(os.getpid(), "")):  # a site's cleaner may have taken it
            _remove_abandoned()
            os.makedirs(tempfile.gettempdir(), 0o700, exist_ok=True)
            _folders[os.getpid()] = tempfile.mkdtemp(prefix=f"{_prefix()}{os.getpid()}-")
    _handle_signals(_clear_and_end, instead_of=[signal.SIG_DFL])
    return f"{tempfile.mkdtemp(dir=_folders[os.getpid()])}/{name}"


@atexit.register
def clear_scratch() -> None:
    """Remove every scratch file now."""
    if folder := _folders.pop(os.getpid(), None):
        with contextlib.suppress(OSError):  # renamed, it cannot be refilled by running tasks
            os.rename(folder, f"{folder}-leaving")
        shutil.rmtree(f"{folder}-leaving", ignore_errors=True)


@contextlib.contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Clean up after `kill` or a closed terminal as after Ctrl-C, instead of ending at once."""
    _remove_abandoned()
    replaced = _handle_signals(_unwind, instead_of=[signal.SIG_DFL, _clear_and_end])
    try:
        yield
    finally:
        for number in replaced:
            signal.signal(number, _clear_and_end if _folders else signal.SIG_DFL)


def _handle_signals(handler: Callable[[int, Any], None], instead_of: list[Any]) -> list[int]:
    """A handler that the program has set itself is left alone."""
    if threading.current_thread() is not threading.main_thread():
        return []
    numbers = [int(number) for number in ENDING_SIGNALS if signal.getsignal(number) in instead_of]
    for number in numbers:
        signal.signal(number, handler)
    return numbers


def _unwind(number: int, _frame: object) -> None:
    sys.exit(128 + number)


def _clear_and_end(number: int, _frame: object) -> None:
    clear_scratch()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


@functools.cache
def _prefix() -> str:
    """A process number means something only on its host, and in its container."""
    namespace = "/proc/self/ns/pid"
    place = platform.node() + (os.readlink(namespace) if os.path.islink(namespace) else "")
    return f"distnet-{hashlib.sha256(place.encode()).hexdigest()[:12]}-"


def _remove_abandoned() -> None:
    start = os.path.join(tempfile.gettempdir(), _prefix())
    for folder in glob.glob(f"{glob.escape(start)}*"):
        import psutil

        number = folder.removeprefix(start).partition("-")[0]
        if number.isdecimal() and not psutil.pid_exists(int(number)):
            shutil.rmtree(folder, ignore_errors=True)  # it may be another user's
