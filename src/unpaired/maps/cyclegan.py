"""CycleGAN on codes (section 1), the baseline of the first paper."""

from collections.abc import Sequence
from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from unpaired.maps._shared_space import SpaceSettings
from unpaired.maps._stackable import Stackable
from unpaired.networks.discriminator import (
    BETAS,
    Beta,
    adversarial_discrepancy,
    discriminators,
    logistic_loss,
)
from unpaired.networks.fields import BlockField, Layers, initialise
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.training.optimise import Average, Descent
from unpaired.training.stack import stacked, unstack


class CycleGANSettings(SpaceSettings):
    layers: Layers = 5
    """Residual blocks in each generator."""
    width: PositiveInt = 128
    """Units in a hidden layer."""
    gain: PositiveFloat = 0.01
    """Each layer's weights start with standard deviation gain / √inputs."""
    batch_norm: bool = False
    """Put batch norm in each block, as the paper does."""
    cycle: NonNegativeFloat = 3.0
    """The weight of the L1 cycle loss."""
    slope: PositiveFloat = 4.0
    """The bound on the discriminators' slope, which weighs the discrepancy."""
    steps: PositiveInt = 2000
    """Training steps."""
    batch_size: Annotated[int, Field(ge=2)] = 128
    """Rows of each domain in a step."""
    learning_rate: PositiveFloat = 1e-3
    """Adam's rate at its peak."""
    betas: tuple[Beta, Beta] = BETAS
    """Adam's β₁ and β₂. The paper's are 0.5 and 0.999."""


class Generator(BlockField):
    """The residual network φₖ = φₖ₋₁ + vₖ(φₖ₋₁)."""

    def path(self, x: Tensor) -> list[Tensor]:
        positions = [x]
        for block in self.blocks:
            positions.append(positions[-1] + block(positions[-1]))
        return positions

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        return self.path(x)[-1]


class CycleGANMap(Stackable[CycleGANSettings]):
    """Two generators T and S and two discriminators, under coherence and L1 cycle losses."""

    name = "cyclegan"
    settings_class = CycleGANSettings
    has_path = False

    @torch.no_grad()
    def hidden_layers(self, rows: Tensor) -> Tensor:
        """The rows after each block of T, as in figure 7: (layers + 1, n, d)."""
        path = self.network[0].path(self.scaler(rows.to(self.device)))
        return torch.stack([self.scaler.restore(points) for points in path])

    def _network(self, dimensions: int) -> nn.Module:
        s = self.settings
        pair = (Generator(dimensions, s.width, s.layers, norm=s.batch_norm) for _ in range(2))
        return initialise(nn.ModuleList(pair), s.gain)

    def _optimise(self, networks: Sequence[nn.Module], problem: Problem, run: Run) -> None:
        """Both directions are one stack too: every run's T, and then every run's S."""
        s, (x, y), count = self.settings, problem.domains, len(networks)
        each = [one for own in zip(*(pair.children() for pair in networks)) for one in own]
        generators = stacked(each)
        critics = stacked(
            [c for real in (y, x) for c in discriminators(real, s.width, s.slope, run)]
        )
        descent = Descent(generators.parameters(), s.learning_rate, s.steps, betas=s.betas)
        ascent = Descent(critics.parameters(), 4 * s.learning_rate, s.steps, betas=s.betas)
        average = Average(generators)

        def step(i: int) -> dict[str, Tensor]:
            batches = [
                member.batch(own, s.batch_size).T for own in (x, y) for member in run.members
            ]
            rows = torch.stack(batches).mT
            fakes, reals = generators(rows), rows.roll(count, 0)
            ascent.descend(logistic_loss(critics, fakes, reals), i)
            coherence = adversarial_discrepancy(critics, fakes)
            cycle = (generators(fakes.roll(count, 0)) - reals).abs().mean((1, 2))
            descent.descend(loss := coherence + s.cycle * cycle, i)
            average.update(i)
            losses = {"loss": loss, "discrepancy": coherence, "cycle": cycle}
            return {name: both[:count] + both[count:] for name, both in losses.items()}

        state = {"generators": generators, "average": average, "critics": critics}
        run.loop("cyclegan", s.steps, step, {**state, "descent": descent, "ascent": ascent})
        unstack(average.module, each)

    def _carry(self, points: Tensor, reverse: bool, time: float = 1.0) -> Tensor:
        return self.network[int(reverse)](points)
