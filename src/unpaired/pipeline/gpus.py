"""Sharing this machine's GPUs among the jobs of a local run."""

import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager

VISIBLE = "CUDA_VISIBLE_DEVICES"


class Gpus:
    """`jobs` counts those on each GPU that a job may be given."""

    def __init__(self, device: str) -> None:
        names = _visible() if device in ("auto", "cuda") else []
        self.jobs, self._lock = dict.fromkeys(names, 0), threading.Lock()
        self.count = 1 if ":" in device else len(names)

    @contextmanager
    def lent(self, *, wanted: bool) -> Iterator[dict[str, str]]:
        """The environment variables that show a job the least busy GPU alone."""
        if not (wanted and self.jobs):
            yield {}
            return
        with self._lock:
            name = min(self.jobs, key=self.jobs.__getitem__)
            self.jobs[name] += 1
        try:
            yield {VISIBLE: name}
        finally:
            with self._lock:
                self.jobs[name] -= 1


def _visible() -> list[str]:
    if VISIBLE in os.environ:
        return [name for name in os.environ[VISIBLE].split(",") if name not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    answer = subprocess.run(command, capture_output=True, text=True)
    return [] if answer.returncode else answer.stdout.split()
