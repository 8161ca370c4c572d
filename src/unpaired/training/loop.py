"""The loop that owns the device, the randomness, progress, checkpoints and the loss history."""

import functools
import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from unpaired.core.errors import InputError, RunError
from unpaired.core.progress import progress
from unpaired.training import checkpoint

CHECKPOINT_SECONDS = 30.0
RECORDS = 100  # Points of history that a loop keeps.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

Step = Callable[[int], Mapping[str, Tensor]]
Losses = dict[str, list[float]]
log = logging.getLogger(__name__)


def choose_device(device: str | torch.device) -> torch.device:
    """The device of that name; `auto` is CUDA where there is a GPU that torch can use."""
    if (name := str(device)) == "auto":
        name = "cuda" if torch.cuda.is_available() and _gpu_works() else "cpu"
    kind, _, index = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (index or "0").isdigit()):
        raise InputError(f"device: unknown device {name!r}. Allowed: auto, cpu, cuda, cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(f"device: this machine has no {name!r}. Use cpu or auto.")
    return torch.device(name)


@functools.cache
def _gpu_works() -> bool:
    """Torch counts a GPU as available even if it was built with no kernels for one so old."""
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        log.warning("using the CPU, since this build of torch cannot run on the GPU: %s", cause)
        return False
    return True


class Run:
    """One fit. It may hold several loops, which share its random stream and its folder.

    Code outside the loops is run again on resuming, so it must be quick and draw its random
    numbers from here.
    """

    def __init__(
        self, seed: int = 0, device: str | torch.device = "auto", folder: Path | None = None
    ) -> None:
        self.device = choose_device(device)
        self.generator = torch.Generator(self.device).manual_seed(seed)
        self.folder = folder
        self.history: list[dict[str, Any]] = []
        self.findings: dict[str, Any] = {}  # What the solver saw, such as the start that it kept.
        self.members = [self]  # The runs that its loops train, each with its stream and history.
        self._loops = 0
        # Once glibc has freed a block this large, it reuses smaller ones and does not unmap them.
        torch.empty(30_000_000, dtype=torch.uint8, device="cpu")

    def indices(self, size: int, count: int) -> Tensor:
        """`count` row numbers below `size`, with replacement."""
        return torch.randint(size, (count,), generator=self.generator, device=self.device)

    def permutation(self, size: int) -> Tensor:
        """The row numbers below `size` in random order."""
        return torch.randperm(size, generator=self.generator, device=self.device)

    def batch(self, rows: Tensor, count: int) -> Tensor:
        """`count` of the rows, with replacement."""
        return rows.index_select(0, self.indices(len(rows), count))

    def subset(self, rows: Tensor, count: int) -> Tensor:
        """Up to `count` of the rows, without replacement."""
        return rows.index_select(0, self.permutation(len(rows))[:count])

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.generator, device=self.device)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator, device=self.device)

    def noise_like(self, rows: Tensor) -> Tensor:
        return self.normal(*rows.shape)

    @contextmanager
    def seeded(self) -> Iterator[None]:
        """Seed the initialisers of networks made inside, leaving torch's own stream alone."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(self.indices(2**62, 1)))
            yield

    def loop(
        self,
        name: str,
        steps: int,
        step: Step,
        state: checkpoint.State,
        until: Callable[[], bool] = lambda: False,
    ) -> None:
        """Call `step(i)` for each i below `steps`, going on from a checkpoint if there is one.

        `state` must hold everything that `step` changes. `step` returns named losses, each a
        number for every member, which are read from the device only when a point of history is
        recorded. The loop ends early once `until`, which may look only at `state`, is true.
        """
        self._loops += 1
        path = self.folder / f"{self._loops}-{name}.safetensors" if self.folder else None
        done, history = self._resume(path, name, steps, state)
        interval = math.ceil(steps / RECORDS)
        saved = time.monotonic()
        with _deferred_stop(enabled=path is not None) as stops, _flushed_denormals():
            for i in progress(range(done, steps), name, steps, done=done):
                if until():
                    break
                losses, done = step(i), i + 1
                last = done == steps or until()
                if done % interval == 0 or last:
                    history.append((done, _finite(losses, name, done)))
                due = last or time.monotonic() - saved > CHECKPOINT_SECONDS
                if path and (due or stops):
                    _finite(losses, name, done)
                    random = {"random": self._streams()}
                    checkpoint.save(path, {**state, **random}, {"done": done, "history": history})
                    saved = time.monotonic()
                if stops:
                    raise RunError(
                        f"stopped by {stops[0].name} at step {done} of {steps} of {name}, after "
                        "writing a checkpoint. Run the same command to resume."
                    )
        for number, run in enumerate(self.members):
            run.history += [
                {"phase": name, "step": at} | {key: all_[number] for key, all_ in values.items()}
                for at, values in history
            ]

    def _streams(self) -> Tensor:
        return torch.stack([run.generator.get_state() for run in self.members])

    def _resume(
        self, path: Path | None, name: str, steps: int, state: checkpoint.State
    ) -> tuple[int, list[tuple[int, Losses]]]:
        if path is None or not path.exists():
            return 0, []
        random = self._streams()
        try:
            record = checkpoint.restore(path, {**state, "random": random})
        except InputError:
            log.warning("%s is damaged, so %s starts again", path, name)
            return 0, []
        for run, stream in zip(self.members, random):
            run.generator.set_state(stream.clone())
        log.info("Resuming %s at step %d of %d", name, record["done"], steps)
        return record["done"], record["history"]


def _finite(losses: Mapping[str, Tensor], name: str, done: int) -> Losses:
    values = {key: loss.flatten().tolist() for key, loss in losses.items()}
    for key, own in values.items():
        if bad := [value for value in own if not math.isfinite(value)]:
            raise RunError(
                f"{name}: {key} became {bad[0]} by step {done}, so no model was saved. "
                "Lower learning_rate, or check the cost."
            )
    return values


@contextmanager
def _deferred_stop(*, enabled: bool) -> Iterator[list[signal.Signals]]:
    """Note Ctrl-C and SIGTERM instead of dying in the middle of a step."""
    stops: list[signal.Signals] = []
    wanted = (
        STOP_SIGNALS if enabled and threading.current_thread() is threading.main_thread() else ()
    )
    before = {s: signal.signal(s, lambda n, _: stops.append(signal.Signals(n))) for s in wanted}
    try:
        yield stops
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _flushed_denormals() -> Iterator[None]:
    # Softmax tails and Adam's moments underflow, and a CPU is many times slower on denormals.
    flushed = float(torch.tensor(2e-38, dtype=torch.float32) / 4) == 0  # torch has no getter.
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(flushed)
