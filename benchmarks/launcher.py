"""Whole commands, run from this checkout or from an earlier release's."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parents[1]


@dataclass(frozen=True, order=True)
class Cost:
    """What one command took."""

    seconds: float
    cpu_seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} s of CPU, {self.gigabytes:.2f} GB)"


def usage(checkout: Path, arguments: list[str | Path]) -> Cost:
    """Run a command, and give its wall time, CPU time and peak memory."""
    command, start = [sys.executable, "-m", "distnet", *arguments], time.perf_counter()
    # An installed package has its bytecode, so a checkout keeps its own too.
    environment = os.environ | {"PYTHONPATH": ".", "PYTHONDONTWRITEBYTECODE": ""}
    with subprocess.Popen(command, cwd=checkout, env=environment) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"The command failed in {checkout}.")
    return Cost(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e6)
