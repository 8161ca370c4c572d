"""Importing torch takes longer than many stages do, so a local Snakemake run does it once.

The run starts a server, which imports the libraries and forks for each stage. A stage's process
hands its work to such a fork, as does the DVC that starts it. If either dies, so does the other.
"""

import atexit
import gc
import importlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

VARIABLE = "UNPAIRED_WARM"
PRELOADED = (
    "unpaired.pipeline.checking unpaired.pipeline.commands unpaired.pipeline.dvc_api "
    "dvc.scm dvc_data.index matplotlib.figure pandas scipy.optimize"
).split()
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def main() -> None:
    """Run the stage or the command that the arguments name."""
    parent = os.getppid()

    def wait_for_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)

    if "DVC_STAGE" in os.environ:
        _end_after(wait_for_parent)  # DVC does not pass SIGTERM on.
    python, _, address = os.environ.get(VARIABLE, "").partition("\n")
    if python == sys.executable and ONE_THREAD.items() <= os.environ.items():
        with socket.socket(socket.AF_UNIX) as server:
            if server.connect_ex(address) == 0:
                socket.send_fds(server, [b"?"], [1, 2])
                request = [sys.argv, str(Path.cwd()), dict(os.environ)]
                server.sendall(json.dumps(request).encode() + b"\n")
                status = server.recv(1)
                sys.exit(status[0] if status else "error: the stage was killed.")
    _run()


def start() -> None:
    """Start a server for this process's children. It ends when this process does."""
    if sys.platform != "linux":  # Elsewhere these libraries do not survive a fork.
        return
    folder = tempfile.TemporaryDirectory()  # Only its owner can enter it.
    address = f"{folder.name}/socket"
    with socket.socket(socket.AF_UNIX) as listener, suppress(OSError):  # Such as too long a path.
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-Pc", f"from {__name__} import _serve; _serve({listener.fileno()})"],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=os.environ | ONE_THREAD,
        )
        os.environ[VARIABLE] = f"{sys.executable}\n{address}"
        atexit.register(server.communicate)
    atexit.register(folder.cleanup)


def _serve(descriptor: int) -> None:
    listener = socket.socket(fileno=descriptor)
    signal.signal(signal.SIGINT, lambda *_: None)  # The forks get it too, and act on it.
    for name in PRELOADED:
        importlib.import_module(name)
    gc.freeze()
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client:
            with suppress(ChildProcessError):
                os.waitpid(-1, os.WNOHANG)
            if os.fork() == 0:
                listener.close()
                _work_for(client)
    with suppress(ChildProcessError):
        while os.wait():
            pass


def _work_for(client: socket.socket) -> None:
    status: object = 1
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for own, theirs in enumerate(socket.recv_fds(client, 1, 2)[1], 1):
            os.dup2(theirs, own)
        sys.argv, folder, variables = json.loads(client.makefile().readline())
        os.chdir(folder)
        os.environ.update(variables)
        _end_after(lambda: client.recv(1))
        _run()
    except SystemExit as ending:
        status = ending.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            client.send(bytes([status if isinstance(status, int) else 1]))
        os._exit(0)


def _run() -> None:
    from unpaired.pipeline.commands import command

    command()


def _end_after(wait: Callable[[], object]) -> None:
    def watch() -> None:
        wait()
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
