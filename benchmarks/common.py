"""What the benchmarks share. They need the library alone, and print their results."""

import os
import platform
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

UNPAIRED = [sys.executable, "-c", "from unpaired.cli import main; main()"]
THREADS = "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"
ONE_THREAD = os.environ | dict.fromkeys(THREADS, "1")
RATE = """
import time, timeit, torch
from unpaired.core.processor import has_bfloat16
a = torch.randn(2000, 2000)
seconds = min(timeit.repeat(lambda: a @ a, timer=time.process_time, number=1))
print(f"{16 / seconds:.0f} GFLOP/s in float32, fast bfloat16: {has_bfloat16()}")
"""


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    megabytes: float

    def __str__(self):
        return f"{self.wall:.1f} s wall, {self.cpu:.1f} s CPU, {self.megabytes:.0f} MB resident"


def measure(*command, **options):
    """Run a command that must succeed."""
    usage, status = run(*command, **options)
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


def summarise(usages):
    """Print the processor, and these runs' mean CPU seconds and peak memory."""
    cpu, peak = sum(u.cpu for u in usages) / len(usages), max(u.megabytes for u in usages)
    print(f"{processor()}\n{cpu:.1f} s CPU, {peak:.0f} MB resident")


def processor():
    """Its name, whether it has fast bfloat16, and the best float32 rate of one thread."""
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", listing.read_text() if listing.exists() else "")
    rates = subprocess.check_output([sys.executable, "-c", RATE], env=ONE_THREAD, text=True)
    return f"{named[1] if named else platform.processor()}, {rates.strip()}"
