"""A stage's process. A local Snakemake run forks it from a server that has imported torch once."""

import gc
import os
import signal
import sys
import threading
import time
from multiprocessing import forkserver, get_context
from typing import Any

from unpaired.pipeline.params import PARSED

PRELOADED = (
    "unpaired.pipeline.checking unpaired.pipeline.commands unpaired.pipeline.dvc_api "
    "unpaired.experiments.figures unpaired.experiments.training unpaired.experiments.trial "
    "snakemake.cli dvc.scm dvc_data.index matplotlib.backends.backend_agg ot sklearn.linear_model"
).split()
THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def main() -> None:
    """Run the stage or the command that the arguments name."""

    def end_with(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)

    if "DVC_STAGE" in os.environ:  # DVC does not pass SIGTERM on.
        threading.Thread(target=end_with, args=[os.getppid()], daemon=True).start()
    from unpaired.pipeline.commands import command

    command()


def start_server() -> bool:
    """Whether it runs. Its libraries have one thread, and no file of the project shadows them."""
    if sys.platform != "linux":  # Elsewhere these libraries do not survive a fork.
        return False
    usual = dict(os.environ)
    os.environ.update(dict.fromkeys([*THREADS, "PYTHONSAFEPATH"], "1"))
    try:
        forkserver.set_forkserver_preload(PRELOADED)
        forkserver.ensure_running()
    except OSError:  # Such as a TMPDIR that is too long for the name of its socket.
        return False
    finally:
        _set_variables(usual)
    return True


def repro(name: str, log: str, variables: dict[str, str], *, fork: bool) -> bool:
    """Whether a new process, with these further environment variables, reproduced the stage."""
    context = get_context("forkserver") if fork else get_context("spawn")
    process = context.Process(target=_work, args=[name, log, os.environ | variables, PARSED])
    process.start()
    process.join()
    return not process.exitcode


def _work(name: str, log: str, variables: dict[str, str], parsed: dict[bytes, Any]) -> None:
    gc.freeze()  # Else a collection would copy all of the server's memory.
    PARSED.update(parsed)
    _set_variables(variables)
    descriptor = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    os.dup2(os.dup2(descriptor, 1), 2)
    sys.path[:] = [path for path in sys.path if os.path.realpath(path) != os.path.realpath("")]
    sys.argv = ["stages/run.py", "repro", name]
    main()


def _set_variables(variables: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(variables)
