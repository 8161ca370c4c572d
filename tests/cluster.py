"""A Slurm of two nodes with pretend GPUs, for `unshare --net --mount`.

Each node has its own network, process ids, host name and /var/tmp. A node's name on stdin cuts
its power, and the end of stdin stops the cluster.
"""

import os
import socket
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONFIG = Path("/etc/slurm")
LOGIN, NODES = "192.0.2.1", {"n1": "192.0.2.11", "n2": "192.0.2.12"}
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
BOOT = """
echo && read cabled && hostname {name} && mount -t tmpfs tmpfs /var/tmp &&
ip link set lo up && ip addr add {address}/24 dev eth0 && ip link set eth0 up && slurmd -D >&2
"""


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join([*commands, ""]).encode(), check=True)


def configure(home):
    host = socket.gethostname().partition(".")[0]
    settings = {
        "ClusterName": "unpaired",
        "SlurmctldHost": f"{host}({LOGIN})",
        "SlurmUser": "root",
        "AuthInfo": f"socket={home}/socket,cred_expire=5",  # A requeued job waits that long.
        "SlurmdTimeout": 12,
        "MessageTimeout": 5,
        "StateSaveLocation": home,
        "SlurmdSpoolDir": "/var/tmp",
        "SlurmctldPidFile": home / "controller.pid",
        "SlurmdPidFile": "/var/tmp/node.pid",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SchedulerParameters": "batch_sched_delay=0",
        "SlurmdParameters": "config_overrides",
        "MailProg": "/bin/true",
        "GresTypes": "gpu",
        "NodeName": f"{','.join(NODES)} NodeAddr={','.join(NODES.values())} "
        "CPUs=2 RealMemory=8000 Gres=gpu:a100:1",
        "PreemptType": "preempt/partition_prio",
        "PreemptMode": "REQUEUE",
        "PartitionName": "all Nodes=ALL Default=YES\nPartitionName=urgent Nodes=ALL PriorityTier=2",
    }
    subprocess.run(["mount", "--bind", home, CONFIG], check=True)  # Seen in this namespace alone.
    (CONFIG / "slurm.conf").write_text(
        "".join(f"{key}={value}\n" for key, value in settings.items())
    )
    os.mknod(home / "gpu", stat.S_IFCHR | 0o666, Path(os.devnull).stat().st_rdev)
    (CONFIG / "gres.conf").write_text(f"Name=gpu Type=a100 File={home}/gpu\n")
    subprocess.run(["mungekey", "--create", f"--keyfile={home}/key"], check=True)
    ip(
        "link set lo up",
        "link add hub type bridge",
        f"addr add {LOGIN}/24 dev hub",
        "link set hub up",
    )


def boot(name, address):
    apart = "--net --uts --pid --mount-proc --kill-child".split()
    node = subprocess.Popen(
        ["unshare", *apart, "sh", "-c", BOOT.format(name=name, address=address)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    node.stdout.readline()
    ip(f"link add {name} type veth peer eth0 netns {node.pid}", f"link set {name} master hub up")
    os.write(node.stdin.fileno(), b"\n")
    return node


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("Slurm did not come up")
        time.sleep(0.2)


def serve(home):
    configure(home)
    files = {"socket": "socket", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
    options = (f"--{key}={home / name}" for key, name in files.items())
    daemons = {"munge": subprocess.Popen(["munged", "-F", *options], **QUIET)}
    try:
        wait_until((home / "socket").exists)
        daemons["controller"] = subprocess.Popen(["slurmctld", "-D"], **QUIET)
        daemons |= {name: boot(name, address) for name, address in NODES.items()}
        wait_until(lambda: subprocess.getoutput("sinfo --noheader --format %t") == "idle")
        print("ready", flush=True)
        for line in sys.stdin:
            daemons[line.strip()].kill()
    finally:
        for daemon in daemons.values():
            daemon.kill()
            daemon.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        serve(Path(name))
