"""A one-node Slurm with a pretend GPU, for `unshare --net --mount`. It stops with stdin."""

import os
import socket
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONFIG = Path("/etc/slurm")


def configure(home):
    host = socket.gethostname().partition(".")[0]
    settings = {
        "ClusterName": "unpaired",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmUser": "root",
        "AuthInfo": f"socket={home}/socket",
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "StateSaveLocation": home,
        "SlurmdSpoolDir": home,
        "SlurmctldPidFile": home / "controller.pid",
        "SlurmdPidFile": home / "node.pid",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SchedulerParameters": "batch_sched_delay=0",
        "SlurmdParameters": "config_overrides",
        "MailProg": "/bin/true",
        "GresTypes": "gpu",
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000 Gres=gpu:1",
        "PartitionName": "all Nodes=ALL Default=YES",
    }
    subprocess.run(["mount", "--bind", home, CONFIG], check=True)  # Seen in this namespace alone.
    (CONFIG / "slurm.conf").write_text(
        "".join(f"{key}={value}\n" for key, value in settings.items())
    )
    os.mknod(home / "gpu", stat.S_IFCHR | 0o666, Path(os.devnull).stat().st_rdev)
    (CONFIG / "gres.conf").write_text(f"Name=gpu File={home}/gpu\n")
    subprocess.run(["mungekey", "--create", f"--keyfile={home}/key"], check=True)
    # Slurm's name look-ups need an address other than 127.0.0.1.
    subprocess.run(
        ["ip", "-batch", "-"], input=b"link set lo up\naddr add 127.0.0.2/8 dev lo\n", check=True
    )


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("Slurm did not come up")
        time.sleep(0.2)


def serve(home):
    configure(home)
    files = {"socket": "socket", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    daemons = [
        subprocess.Popen(
            ["munged", "-F", *(f"--{k}={home / v}" for k, v in files.items())], **quiet
        )
    ]
    try:
        wait_until((home / "socket").exists)
        daemons += [subprocess.Popen([name, "-D"], **quiet) for name in ("slurmctld", "slurmd")]
        wait_until(lambda: subprocess.getoutput("sinfo --noheader --format %t") == "idle")
        print("ready", flush=True)
        sys.stdin.read()
        subprocess.run(["scancel", "--user", "root"])
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        serve(Path(name))
