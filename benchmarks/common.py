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
RATE = """
import time, timeit, torch
from unpaired.core.processor import has_bfloat16, has_int8
a = torch.randn(2000, 2000)
seconds = min(timeit.repeat(lambda: a @ a, timer=time.process_time, number=1))
print(f"{16 / seconds:.0f} GFLOP/s in float32, fast bfloat16: {has_bfloat16()}, int8: {has_int8()}")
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


def add_earlier(parser):
    parser.add_argument(
        "--earlier",
        type=lambda text: Path(text).resolve(),
        help="a checkout of another commit to time too, as from `git worktree add DIR 3830ac9`",
    )


def sides(earlier):
    """The environment of each side of a comparison: one thread, and that side's code."""
    now = os.environ | dict.fromkeys(THREADS, "1")
    if not earlier:
        return {"now": now}
    if not (earlier / "src/unpaired").is_dir():
        sys.exit(f"{earlier} holds no src/unpaired")
    return {"earlier": now | {"PYTHONPATH": str(earlier / "src")}, "now": now}


def compare(usages):
    """Print the processor, each side's mean CPU seconds and peak memory, and their ratio."""
    print(processor())
    means = {side: sum(usage.cpu for usage in own) / len(own) for side, own in usages.items()}
    for side, own in usages.items():
        peak = max(usage.megabytes for usage in own)
        print(f"{side}: {means[side]:.1f} s CPU, {peak:.0f} MB resident")
    for side in list(means)[:-1]:
        print(f"{side} / now: {means[side] / means['now']:.2f}")


def processor():
    """Its name, its fast number formats, and the best float32 rate of one thread."""
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", listing.read_text() if listing.exists() else "")
    rates = subprocess.check_output([sys.executable, "-c", RATE], env=sides(None)["now"], text=True)
    return f"{named[1] if named else platform.processor()}, {rates.strip()}"
