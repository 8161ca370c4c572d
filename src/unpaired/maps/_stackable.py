"""Methods whose runs on one problem, from several seeds and gains, can train as one."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from torch import nn

from unpaired.maps._shared_space import SharedSpaceMap, SpaceSettings
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.training.stack import Runs

S = TypeVar("S", bound=SpaceSettings)


class Stackable(SharedSpaceMap[S]):
    """A map that is given a `batch` ends its `fit` untrained, and waits there for the others."""

    batch: "Batch | None" = None

    @property
    def can_stack(self) -> bool:
        """Whether its training step, with these settings, takes a leading axis of runs."""
        return True

    @abstractmethod
    def _optimise(self, networks: Sequence[nn.Module], problem: Problem, run: Run) -> None:
        """Train a network for each of the run's members, with this map's settings."""

    def _train(self, problem: Problem, run: Run) -> None:
        if self.batch is None:
            self._optimise([self.network], problem, run)
        else:
            self.batch.waiting.append((self, problem, run))


class Batch:
    """Maps of one problem, whose settings differ in `gain` at most."""

    def __init__(self) -> None:
        self.waiting: list[tuple[Stackable[Any], Problem, Run]] = []

    def train(self, folder: Path) -> None:
        """Train all that are waiting, with checkpoints in `folder`."""
        (first, *others), problems, runs = zip(*self.waiting)
        networks = [mapping.network.train().requires_grad_() for mapping in (first, *others)]
        first._optimise(networks, problems[0], Runs(runs, folder / runs[0].device.type))
        for mapping in others:  # Training may have worked out a setting.
            mapping.settings = first.settings.replace(gain=mapping.settings.gain)
        for network in networks:
            network.eval().requires_grad_(False)
