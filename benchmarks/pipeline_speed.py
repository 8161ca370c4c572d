"""The quick pipeline under Snakemake on one core, in CPU seconds of all its processes."""

import argparse
import contextlib
import ctypes
import os
import resource
import statistics
import subprocess
import sys
from pathlib import Path

from common import processor

IDLE_RUNS = 3
ADOPT_ORPHANS = 36  # Linux's PR_SET_CHILD_SUBREAPER. The server of forks outlives Snakemake.


def seconds(command, folder):
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    env = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])
    before = used()
    with (folder.parent / f"{folder.name}.log").open("a") as log:
        subprocess.run(command.split(), cwd=folder, env=env, stdout=log, stderr=log, check=True)
    with contextlib.suppress(ChildProcessError):
        while os.wait():
            pass
    return used() - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder; its log is written beside it")
    folder = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True)
    ctypes.CDLL(None).prctl(ADOPT_ORPHANS, 1)
    seconds("unpaired init .", folder)
    whole, *idle = (seconds("snakemake --cores 1", folder) for _ in range(1 + IDLE_RUNS))
    print(processor())
    print(f"a whole run: {whole:.1f} s; nothing to do: {statistics.median(idle):.1f} s")


if __name__ == "__main__":
    main()
