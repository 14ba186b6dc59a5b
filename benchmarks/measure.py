"""Timing whole processes."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

MMVTEXT = str(Path(sys.executable).with_name("mmvtext"))


class Run(NamedTuple):
    seconds: float
    peak_megabytes: float  # of the largest process
    output: str


def measure(*command: object) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    if status:
        sys.exit(f"failed: {command}")
    return Run(time.perf_counter() - start, usage.ru_maxrss / 1024, output)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
