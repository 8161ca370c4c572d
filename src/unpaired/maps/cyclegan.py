"""CycleGAN on codes (section 1), the baseline of the first paper."""

from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from unpaired.maps._shared_space import SharedSpaceMap, SpaceSettings
from unpaired.networks.discriminator import BETAS, Beta, Discriminator
from unpaired.networks.fields import BlockField, Layers, initialise
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.training.optimise import Descent, averaged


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


class CycleGANMap(SharedSpaceMap[CycleGANSettings]):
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

    def _train(self, problem: Problem, run: Run) -> None:
        s, generators, (x, y) = self.settings, self.network, problem.domains
        with run.seeded():
            on_source, on_target = (Discriminator(real, s.width, s.slope) for real in (x, y))
        critics = nn.ModuleList([on_source, on_target]).to(run.device)
        descent = Descent(generators.parameters(), s.learning_rate, s.steps, betas=s.betas)
        ascent = Descent(critics.parameters(), 4 * s.learning_rate, s.steps, betas=s.betas)
        average = averaged(generators)

        def step(i: int) -> dict[str, Tensor]:
            a, b = run.batch(x, s.batch_size), run.batch(y, s.batch_size)
            fake_b, fake_a = self._carry(a, False), self._carry(b, True)
            ascent.descend(on_target.loss(fake_b, b) + on_source.loss(fake_a, a), i)
            coherence = on_target.discrepancy(fake_b) + on_source.discrepancy(fake_a)
            errors = torch.cat([self._carry(fake_b, True) - a, self._carry(fake_a, False) - b])
            cycle = 2 * errors.abs().mean()
            loss = coherence + s.cycle * cycle
            descent.descend(loss, i)
            average.update_parameters(generators)
            return {"loss": loss, "discrepancy": coherence, "cycle": cycle}

        state = {"generators": generators, "average": average, "critics": critics}
        run.loop("cyclegan", s.steps, step, {**state, "descent": descent, "ascent": ascent})
        generators.load_state_dict(average.module.state_dict())

    def _carry(self, points: Tensor, reverse: bool, time: float = 1.0) -> Tensor:
        return self.network[int(reverse)].path(points)[-1]
