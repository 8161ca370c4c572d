"""Smooth local shifts, which keep rows in their groups."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from unpaired.maps._shared_space import SharedSpaceMap, SpaceSettings
from unpaired.networks import euler
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.transport.overlay import Overlay
from unpaired.transport.proportions import Shares
from unpaired.transport.sampling import generator
from unpaired.transport.shifts import LAYERS, MOST_AXES, Field, LocalShifts, Scaling


class Local(SharedSpaceMap[SpaceSettings]):
    """Each row moves as the atoms near it do, under unbalanced transport to a barycentre.

    A part of one domain that the other lacks is no evidence, so it moves with its surroundings.
    """

    name = "local"
    settings_class = SpaceSettings
    by_column = keeps_groups = True
    _atoms = 1

    def solves(self, reverse: bool) -> bool:
        return reverse

    def shares(self, problem: Problem) -> tuple[Shares, Shares] | None:
        return super().shares(replace(problem, balanced=bool(problem.balanced)))

    def rebuild(
        self, dimensions: tuple[int, int], tensors: dict[str, Tensor], device: torch.device
    ) -> None:
        self._atoms = len(tensors["network.field.atoms"])
        super().rebuild(dimensions, tensors, device)

    def _network(self, dimensions: int) -> nn.Module:
        atoms, offsets = (torch.zeros(self._atoms, min(dimensions, MOST_AXES)) for _ in range(2))
        scaling = Scaling(torch.ones(dimensions), torch.zeros(dimensions))
        axes = torch.zeros(dimensions, atoms.shape[1])
        return LocalShifts(scaling, axes, Field(atoms, offsets, torch.tensor(1.0)))

    def _train(self, problem: Problem, run: Run) -> None:
        random = generator(int(run.indices(2**62, 1)))
        overlay = Overlay.of(problem.domains, 1, random, grouped=not problem.balanced)
        self.parts["network"] = overlay.maps[0].to(run.device)

    def _carry(self, points: Tensor, reverse: bool, time: float) -> Tensor:
        if not reverse:
            return torch.lerp(points, self.network(points), time)
        axes = self.network.axes
        path, converged = euler.exact_inverse(self.network.field, points @ axes, LAYERS)
        self._report_inverse(converged)
        placed = points + (path[-1] - path[0]) @ axes.T
        return torch.lerp(points, self.network.scaling.inverse(placed), time)
