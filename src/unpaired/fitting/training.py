"""Training a map or an autoencoder, so that an interrupted fit resumes where it stopped."""

import copy
import functools
import logging
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import torch
from pydantic import ConfigDict, Field, SkipValidation

from unpaired.autoencoder.model import Autoencoder, AutoencoderSettings, settings_for
from unpaired.core import storage
from unpaired.core.console import announce
from unpaired.core.errors import InputError, is_out_of_memory
from unpaired.core.files import digest
from unpaired.core.settings import Settings, listed
from unpaired.maps import Map
from unpaired.model.domain import Domain, Link
from unpaired.problem import Problem
from unpaired.training.checkpoint import fingerprint
from unpaired.training.loop import Run, choose_device
from unpaired.training.ownership import owned
from unpaired.transport import plugins
from unpaired.transport.sampling import strided

TRAINING_CODE = ("alignment", "autoencoder", "maps", "networks", "photos", "training", "transport")
FINISHED = "finished.safetensors"

log = logging.getLogger(__name__)


class RunKeywords(Settings):
    """Where and how any fit runs."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    seed: Annotated[int, Field(ge=-(2**63), lt=2**64)] | None = 0
    """Fixes every random draw of `fit`. None: another one for each fit."""
    device: str | torch.device = "auto"
    """`auto`, `cpu`, `cuda` or `cuda:N`."""
    checkpoints: SkipValidation[str | PathLike[str] | None] = None
    """A folder through which an interrupted `fit` resumes when it is called again."""


@dataclass(frozen=True)
class Context:
    """One fit's seed, device and checkpoints. `folders` are those that it has used so far."""

    seed: int
    device: torch.device
    checkpoints: Path | None = None
    folders: list[Path] = field(default_factory=list)

    @classmethod
    def of(cls, seed: int | None, device: Any, checkpoints: Any = None) -> Self:
        """From a user's keywords. A fresh seed leaves the process's random streams alone."""
        given = RunKeywords.parse({"seed": seed, "device": device})
        seed = secrets.randbits(32) if given.seed is None else given.seed
        return cls(seed, choose_device(given.device), checkpoints and Path(checkpoints))

    @contextmanager
    def run(self, settings: Settings, *identity: Any) -> Iterator[Run]:
        """A run with gradients on. It resumes one of the same code, `settings` and `identity`."""
        folder = None
        if self.checkpoints:
            how = _code(), settings.model_dump(), self.seed, self.device.type
            self.folders.append(folder := self.checkpoints / fingerprint(how, identity))
        try:
            with (
                owned(folder, keep=True) if folder else nullcontext(),
                torch.inference_mode(False),
                torch.enable_grad(),
            ):
                yield Run(self.seed, self.device, folder)
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            raise InputError(
                f"there is not enough memory for {listed(settings.changed()) or 'these inputs'}. "
                "Lower the settings that give a size, or max_rows."
            ) from None


def train(
    candidate: Map[Any], problem: Problem, domains: tuple[Domain, Domain], context: Context
) -> Link:
    """A copy of `candidate`, fitted. The finished map is a checkpoint too."""
    mapping, identity = copy.copy(candidate), list[Any]()
    if context.checkpoints:
        own = [getattr(problem.cost, "function", None), getattr(mapping, "module", None)]
        known = [value for value in vars(problem).values() if not callable(value)]
        identity = [mapping.name, known, [plugins.code_of(code) for code in own if code]]
    with context.run(mapping.requested, identity) as run:
        if not (run.folder and _restored(mapping, problem, run, run.folder / FINISHED)):
            mapping.fit(problem, run)
            if run.folder:
                record = {"settings": mapping.settings.model_dump(mode="json")}
                record |= {"findings": run.findings, "history": run.history}
                storage.write(run.folder / FINISHED, mapping.parts.state_dict(), record)
    return Link(mapping, domains, findings=run.findings, history=run.history)


def pretrain(pictures: np.ndarray, changes: Mapping[str, Any], context: Context) -> Autoencoder:
    """An autoencoder for (n, size, size, channels) bytes, with `changes` to its settings."""
    wanted = settings_for(len(pictures)) | dict(changes)
    settings = AutoencoderSettings.parse(wanted, "--set autoencoder")
    announce(f"Autoencoder: {listed(settings.model_dump())}")
    with context.run(settings, torch.from_numpy(pictures)) as run:
        autoencoder = Autoencoder.fit(pictures, settings, run)
    some = strided(pictures, 100)
    again = autoencoder.decode(autoencoder.encode(some)).cpu().numpy()
    error = np.mean(np.square((again.astype(np.float32) - some) / 255))
    announce(f"  Its reconstructions reach {-10 * np.log10(error + 1e-10):.1f} dB.")
    return autoencoder


def _restored(mapping: Map[Any], problem: Problem, run: Run, path: Path) -> bool:
    """Become the finished map at `path`, unless that is absent or damaged."""
    with suppress(InputError):
        tensors, record = storage.read(path)
        mapping.settings = mapping.settings_class.parse(record["settings"])
        mapping.rebuild(problem.dimensions, tensors, run.device)
        run.findings, run.history = record["findings"], record["history"]
        log.info("Resuming with the %s map that was finished already", mapping.name)
        return True
    return False


@functools.cache
def _code() -> list[str]:
    root = Path(__file__).parents[1]
    return [digest(path) for name in TRAINING_CODE for path in sorted((root / name).rglob("*.py"))]
