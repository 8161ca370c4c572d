import re
import shutil
import subprocess
import sys
from pathlib import Path

import projects
import pytest
from projects import finish, sh, stale, start, wait_for

# Waits for the time limit's SIGTERM, and passes it on to the training loop.
HOLD = """
pathlib.Path("job").write_text(os.environ["SLURM_JOB_ID"])
handler, got = signal.getsignal(signal.SIGTERM), []
signal.signal(signal.SIGTERM, lambda *arguments, got=got: got.append(arguments))
while not got: time.sleep(0.1)
handler(*got[0])
"""

# Snakemake, but it asks after its jobs every second, where it would wait ten more each time.
HASTY = """
import asyncio, snakemake.cli, snakemake_executor_plugin_slurm as slurm
slurm.Executor.sleep = lambda self: asyncio.sleep(1)
snakemake.cli.main()
"""


@pytest.fixture
def inside():
    """The prefix that runs a command on the cluster's login node."""
    for program in ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter"):
        if not shutil.which(program):
            pytest.skip(f"Slurm cannot start: {program} is not installed")
    command = [
        "unshare",
        "--net",
        "--mount",
        sys.executable,
        Path(__file__).with_name("cluster.py"),
    ]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as cluster:
        if cluster.stdout.readline() != "ready\n":
            pytest.skip(f"Slurm cannot start: {cluster.stderr.read()[-300:]}")
        yield f"nsenter --target {cluster.pid} --net --mount --wd={Path.cwd()}"


def test_the_slurm_profile_survives_a_time_limit(inside):
    projects.make(projects.ONE_EXPERIMENT)
    Path("hook").write_text(HOLD)
    options = "--slurm-status-command squeue --slurm-init-seconds-before-status-checks 1"
    run = start(f"{inside} python -c '{HASTY}' --profile profiles/slurm {options}")
    wait_for(lambda: Path("job").exists() and Path("job").read_text(), run)
    job = Path("job").read_text()
    granted = sh(f"{inside} scontrol show job {job}")
    assert (
        "TimeLimit=00:15:00" in granted
        and "mem=2000M" in granted
        and re.search("gpu[:=]1", granted)
    )
    assert "another run is at work" in sh("snakemake --cores 1", ok=False)
    sh(f"{inside} scontrol update JobId={job} EndTime=now+2")

    output = finish(run)
    jobs = sh(f"{inside} scontrol --oneliner show job").splitlines()
    asked = [(re.search(r"mem=(\d+)M", j)[1], bool(re.search("gpu[:=]1", j))) for j in jobs]
    # The dataset, both tries of the training, the scores and the figures.
    assert sorted(asked) == [("2000", False)] * 3 + [("2000", True), ("4000", True)]
    assert "TIMEOUT" in output and "localrule tables" in output
    assert "Resuming flow at step 9" in Path("logs/quick/train/mine.log").read_text()
    assert not stale()
