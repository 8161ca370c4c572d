import contextlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import projects
import pytest
from projects import finish, sh, stale, start, wait_for

pytestmark = pytest.mark.slow

PARAMS = projects.ONE_EXPERIMENT + (
    '  other: {dataset: plane, method: flow, cost: "other:cost", settings: {steps: 30, width: 8}}'
)

# Waits for the time limit's SIGTERM, and passes it on to the training loop.
HOLD = """
pathlib.Path(f"{__name__}.job").write_text(f"{os.environ['SLURM_JOB_ID']} {os.uname().nodename}")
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
def cluster():
    for program in ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    if subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("this user may not make the namespaces that keep the cluster apart")
    script = Path(__file__).with_name("cluster.py")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = ["unshare", "--net", "--mount", sys.executable, script]
    with subprocess.Popen(command, text=True, **pipes) as process:
        assert process.stdout.readline() == "ready\n", process.stderr.read()
        yield process


def make():
    projects.make(PARAMS)
    Path("other.py").write_text(projects.COST.replace('"hook"', '"other_hook"'))


def table(folder):
    found = pd.read_csv(folder / "results/quick/tables/plane.csv")
    return found.drop(columns="seconds", errors="ignore").to_csv()


def test_two_nodes_survive_a_preemption_a_time_limit_and_the_death_of_one(
    cluster, folder, tmp_path_factory
):
    make()
    for hook in ("hook", "other_hook"):
        Path(hook).write_text(HOLD)
    projects.edit("profiles/slurm/config.yaml", "# gpu_model", "gpu_model")
    inside = f"nsenter --target {cluster.pid} --net --mount --wd={folder}"
    options = "--slurm-status-command squeue --slurm-init-seconds-before-status-checks 1"
    run = start(f"{inside} python -c '{HASTY}' --profile profiles/slurm {options}")
    marks = [Path("hooked.job"), Path("other.job")]
    wait_for(lambda: all(mark.exists() and mark.read_text() for mark in marks), run)
    (job, node), (_, other_node) = (mark.read_text().split() for mark in marks)
    assert {node, other_node} == {"n1", "n2"}
    granted = sh(f"{inside} scontrol show job {job}")
    assert "TimeLimit=00:15:00" in granted and "mem=2000M" in granted
    assert "another run is at work" in sh("snakemake --cores 1", ok=False)

    Path("other_hook").write_text(HOLD)
    marks[1].unlink()
    sh(f"{inside} sbatch -p urgent -w {other_node} --exclusive --mem 100 -o /dev/null --wrap true")
    wait_for(lambda: marks[1].exists() and marks[1].read_text(), run)
    assert "Resuming flow at step 9" in Path("logs/quick/train/other.log").read_text()

    print(other_node, file=cluster.stdin, flush=True)
    sh(f"{inside} scontrol update JobId={job} EndTime=now+2")
    output = finish(run)
    assert "TIMEOUT" in output and "localrule quick-tables" in output
    jobs = [j for j in sh(f"{inside} scontrol -o show job").splitlines() if "urgent" not in j]
    asked = [(re.search(r"mem=(\d+)M", j)[1], re.findall(r"a100[:=](\d)", j)[:1]) for j in jobs]
    # The dataset, two scorings and the figures; the two trainings, and one's second try.
    assert sorted(asked) == [("2000", [])] * 4 + [("2000", ["1"])] * 2 + [("4000", ["1"])]
    assert sum("Restarts=2" in j for j in jobs) == 1
    assert "Resuming flow at step 9" in Path("logs/quick/train/mine.log").read_text()
    assert "Resuming flow at step 17" in Path("logs/quick/train/other.log").read_text()
    assert not stale()

    with contextlib.chdir(local := tmp_path_factory.mktemp("local")):
        make()
        projects.finish_quickly()
    assert table(local) == table(folder)
