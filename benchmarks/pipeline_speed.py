"""The quick pipeline under Snakemake, beside an earlier release, in CPU seconds of all processes.

    git archive --prefix released/ 3830ac9 | tar -x -C /tmp
    python benchmarks/pipeline_speed.py /tmp/released /tmp/work

Both sides run that release's params.yaml, in a folder made by their own `init`, on one core.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from common import processor

IDLE_RUNS = 3


def seconds(command, folder, code):
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    env = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    env["PYTHONPATH"] = str(code / "src")
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])
    before = used()
    with (folder.parent / f"{folder.name}.log").open("a") as log:
        subprocess.run(command.split(), cwd=folder, env=env, stdout=log, stderr=log, check=True)
    return used() - before


def measure(code, params, folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    seconds("unpaired init .", folder, code)
    shutil.copyfile(params, folder / "params.yaml")
    whole, *idle = (seconds("snakemake --cores 1", folder, code) for _ in range(1 + IDLE_RUNS))
    return {"a whole run": whole, "nothing to do": statistics.median(idle)}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("released", type=Path)
    parser.add_argument("work", type=Path, help="A side whose figures are here is not run again.")
    parser.add_argument("--now", type=Path, default=Path(__file__).parents[1])
    args = parser.parse_args()
    found = {}
    for side in ("released", "now"):
        if not (kept := args.work / f"{side}.json").exists():
            code, params = getattr(args, side).resolve(), args.released / "params.yaml"
            kept.write_text(json.dumps(measure(code, params, args.work.resolve() / side)))
        found[side] = json.loads(kept.read_text())
    print(processor())
    for run, old in found["released"].items():
        print(f"{run}: {old:.1f} s, now {found['now'][run]:.1f} s: {old / found['now'][run]:.2f}x")


if __name__ == "__main__":
    main()
