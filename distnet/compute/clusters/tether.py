"""Loaded by local workers: ends them when the process that started them ends, however it does."""

import os
import threading


def dask_setup(_nanny: object) -> None:
    threading.Thread(target=_exit_when_input_closes, daemon=True).start()


def _exit_when_input_closes() -> None:
    os.read(0, 1)
    os._exit(1)
