"""What the benchmarks share. They need the library alone, and print their results."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass

UNPAIRED = [sys.executable, "-c", "from unpaired.cli import main; main()"]


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    megabytes: float

    def __str__(self):
        return f"{self.wall:.1f} s wall, {self.cpu:.1f} s CPU, {self.megabytes:.0f} MB resident"


def measure(*command, cwd=None):
    """Run a command. Resident memory counts mapped pages too, not only what is allocated."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {command}")
    return Usage(
        time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    )
