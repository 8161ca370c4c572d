"""What the benchmarks share. They need the library alone, and print their results."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

UNPAIRED = [sys.executable, "-c", "from unpaired.cli import main; main()"]


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    megabytes: float

    def __str__(self):
        return f"{self.wall:.1f} s wall, {self.cpu:.1f} s CPU, {self.megabytes:.0f} MB resident"


def measure(*command, cwd=None):
    """Run a command that must succeed."""
    usage, status = run(*command, cwd=cwd)
    if status:
        sys.exit(f"failed: {command}")
    return usage


def run(*command, cap=None, **options):
    """A command's usage and exit status. On Linux, it is killed if it holds over `cap` megabytes.

    Resident memory counts mapped pages too, and starts from this process's own.
    """
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options)
    while not (ended := os.wait4(process.pid, os.WNOHANG if cap else 0))[0]:
        pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
        if pages * os.sysconf("SC_PAGE_SIZE") > cap * 1e6:
            os.kill(process.pid, signal.SIGKILL)
        time.sleep(0.02)
    _, status, used = ended
    process.returncode = os.waitstatus_to_exitcode(status)
    wall, cpu = time.perf_counter() - start, used.ru_utime + used.ru_stime
    return Usage(wall, cpu, used.ru_maxrss * 1024 / 1e6), process.returncode
