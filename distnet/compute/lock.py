"""One job at a time in an output folder."""

import _thread
import contextlib
import os
import signal
import threading
import time
import uuid
from collections.abc import Iterator

import filelock

from distnet.errors import InputError
from distnet.store import address

LOCK = ".distnet.lock"
RENEWAL_SECONDS = 3.0
LEASE_SECONDS = 20.0


def locked(folder_url: str) -> contextlib.AbstractContextManager[None]:
    """Hold a folder, or raise `InputError` if a live job holds it. A killed job holds nothing."""
    return _file_lock(folder_url) if address.is_local(folder_url) else _Lease(folder_url).held()


def _in_use(folder: str) -> InputError:
    return InputError(
        f"Another job is writing to {folder}. Wait for it to end, or choose another output folder."
    )


@contextlib.contextmanager
def _file_lock(folder: str) -> Iterator[None]:
    try:
        lock = filelock.FileLock(f"{folder}/{LOCK}").acquire(blocking=False)
    except filelock.Timeout:
        raise _in_use(folder) from None
    with lock:
        try:
            yield
        finally:
            # Removed while it is held: filelock turns down a file that is no longer linked.
            with contextlib.suppress(OSError):
                os.unlink(f"{folder}/{LOCK}")


class _Lease:
    """Object storage has no locks, so the holder keeps rewriting a file.

    A file that stops changing has been abandoned. No two clocks are compared.
    """

    def __init__(self, folder: str) -> None:
        self._folder, self._url = folder, f"{folder}/{LOCK}"
        self._files = address.filesystem(folder)
        self._owner = uuid.uuid4().hex.encode()
        self._released, self._lost = threading.Event(), threading.Event()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        self._acquire()
        on_main_thread = threading.current_thread() is threading.main_thread()
        # A shell's background jobs ignore SIGINT, by which a lost lease stops the main thread.
        is_deaf = on_main_thread and signal.getsignal(signal.SIGINT) == signal.SIG_IGN
        if is_deaf:
            signal.signal(signal.SIGINT, self._stop_if_lost)
        renewer = threading.Thread(target=self._keep, args=[on_main_thread], daemon=True)
        renewer.start()
        try:
            yield
        finally:
            self._released.set()
            renewer.join()
            if is_deaf:
                signal.signal(signal.SIGINT, signal.SIG_IGN)
            if self._lost.is_set():
                raise InputError(f"Another job took over {self._folder} while this one stalled.")
            with contextlib.suppress(OSError):  # the lease then runs out
                self._files.rm_file(self._url)

    def _stop_if_lost(self, *_: object) -> None:
        if self._lost.is_set():
            raise KeyboardInterrupt

    def _acquire(self) -> None:
        with address.reaching(self._folder), contextlib.suppress(FileExistsError):
            if self._read() is None:  # not every server heeds "create"
                self._write("create")
                return
        found = self._read()
        deadline = time.monotonic() + LEASE_SECONDS
        while time.monotonic() < deadline:
            time.sleep(RENEWAL_SECONDS / 3)
            if self._read() != found:
                raise _in_use(self._folder)
        self._write("overwrite")
        time.sleep(RENEWAL_SECONDS / 3)  # of two that take over at once, the later one wins
        if not self._is_mine():
            raise _in_use(self._folder)

    def _keep(self, can_interrupt: bool) -> None:
        while not self._released.wait(RENEWAL_SECONDS):
            # Each file system has errors of its own, and the next renewal may succeed.
            with contextlib.suppress(Exception):
                if self._is_mine():
                    self._write("overwrite")
                    continue
                self._lost.set()
                if can_interrupt:
                    _thread.interrupt_main()
                return

    def _is_mine(self) -> bool:
        return (self._read() or b"").startswith(self._owner)

    def _read(self) -> bytes | None:
        try:
            return self._files.cat_file(self._url)
        except FileNotFoundError:
            return None

    def _write(self, mode: str) -> None:
        self._files.pipe_file(self._url, b"%s %d" % (self._owner, time.monotonic_ns()), mode=mode)
