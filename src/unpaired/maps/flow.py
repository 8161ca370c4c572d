"""The dynamic-transport flow of section 3.2 and appendix A."""

from collections.abc import Sequence
from typing import Annotated, Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from unpaired.maps._euler_map import EulerMap, EulerSettings
from unpaired.maps._stackable import Stackable
from unpaired.networks import discriminator, euler
from unpaired.networks.discriminator import BETAS, Beta
from unpaired.networks.fields import BlockField, SmoothField, initialise
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.training.optimise import Average, Descent
from unpaired.training.stack import stacked, unstack
from unpaired.transport.costs import Cost, Norm
from unpaired.transport.discrepancies import energy_distance, sinkhorn_divergence
from unpaired.transport.gaussian import covariance

UNIT_ROWS = 256  # Of each domain, in the estimate of the cost's unit.


class FlowSettings(EulerSettings):
    field: Literal["smooth", "blocks"] = "smooth"
    """One smooth network for all steps, or the paper's batch-norm block for each."""
    discrepancy: Literal["adversarial", "sinkhorn", "mmd"] = "adversarial"
    """How the outputs are compared with the target."""
    lambda_start: NonNegativeFloat = 10.0
    """The weight λ of the cost at the first step."""
    lambda_end: NonNegativeFloat = 0.1
    """The value to which λ falls, linearly."""
    lambda_share: Annotated[float, Field(gt=0, le=1)] = 0.7
    """The share of the steps over which it falls."""
    kinetic: NonNegativeFloat = 0.05
    """The weight of a squared-distance term that is added to a custom cost, to keep paths short."""
    straightening: NonNegativeFloat = 0.0
    """The weight of the variance of velocity along each path, which is zero in an optimal flow."""
    margin: NonNegativeFloat = 0.0
    """Moves the targets this fraction farther from the source, which improves the reverse map."""
    noise: NonNegativeFloat = 0.0
    """Gaussian jitter of both domains in training, relative to their spread."""
    slope: PositiveFloat = 10.0
    """The weight of the discrepancy."""
    regularisation: PositiveFloat = 0.1
    """The entropy's weight for each dimension, in the `sinkhorn` discrepancy."""
    steps: PositiveInt = 1500
    """Training steps."""
    batch_size: Annotated[int, Field(ge=2)] = 256
    """Rows of each domain in a step."""
    learning_rate: PositiveFloat = 5e-3
    """Adam's rate at its peak."""
    betas: tuple[Beta, Beta] = BETAS
    """Adam's β₁ and β₂. The paper's are 0.5 and 0.999."""


class FlowMap(Stackable[FlowSettings], EulerMap[FlowSettings]):
    """Minimises λ · cost + discrepancy (equation 5, times λ), while λ falls linearly."""

    name = "flow"
    settings_class = FlowSettings

    @property
    def can_stack(self) -> bool:
        s = self.requested
        return s.discrepancy == "adversarial" and s.cost in ("euclidean", "probe")

    def _network(self, dimensions: int) -> nn.Module:
        s = self.settings
        kind = SmoothField if s.field == "smooth" else BlockField
        return initialise(kind(dimensions, s.width, s.layers), s.gain)

    def _optimise(self, networks: Sequence[nn.Module], problem: Problem, run: Run) -> None:
        cost, (x, y) = self._resolve_cost(problem), problem.domains
        s, field, dimensions = self.settings, stacked(networks), x.shape[1]
        unit = torch.stack([_cost_unit(cost, x, y, member) for member in run.members]).squeeze(0)
        if s.margin:
            y = with_margin(x, y, s.margin)
        critic = stacked(discriminator.discriminators(y, s.width, s.slope, run))
        descent = Descent(field.parameters(), s.learning_rate, s.steps, betas=s.betas)
        ascent = Descent(critic.parameters(), 2 * s.learning_rate, s.steps, betas=s.betas)
        average = Average(field)

        def discrepancy(mapped: Tensor, real: Tensor, i: int) -> Tensor:
            if s.discrepancy == "mmd":
                return s.slope * energy_distance(mapped, real)
            if s.discrepancy == "sinkhorn":
                value = sinkhorn_divergence(mapped, real, s.regularisation * dimensions)
                return s.slope * value / dimensions
            ascent.descend(discriminator.logistic_loss(critic, mapped, real), i)
            return discriminator.adversarial_discrepancy(critic, mapped)

        def sample(rows: Tensor) -> Tensor:
            """Only between densities has the optimal map an inverse (theorem 1), hence `noise`."""
            batch = run.batch(rows, s.batch_size)
            return batch + s.noise * run.noise_like(batch) if s.noise else batch

        def step(i: int) -> dict[str, Tensor]:
            positions, each_step = euler.integrate(field, sample(x), s.layers)
            velocities = torch.stack(each_step)
            transport = dynamic_cost(cost, positions, velocities) / unit
            if not isinstance(cost, Norm):  # Such a cost leaves most directions free.
                transport = transport + s.kinetic * velocities.square().mean() / 2
            gap = discrepancy(positions[-1], sample(y), i)
            loss = multiplier(i, s) * transport + gap
            if s.straightening:
                bending = (velocities - velocities.mean(0)).square().mean((0, -2, -1))
                loss = loss + s.straightening * bending
            descent.descend(loss, i)
            average.update(i)
            return {"loss": loss, "cost": transport, "discrepancy": gap}

        state = {"field": field, "average": average, "critic": critic}
        run.loop("flow", s.steps, step, {**state, "descent": descent, "ascent": ascent})
        unstack(average.module, networks)


def multiplier(i: int, settings: FlowSettings) -> float:
    """λᵢ of algorithm 1. It reaches its end early, while the learning rate can still follow it."""
    progress = min(1, i / max(1, settings.lambda_share * (settings.steps - 1)))
    return settings.lambda_start + progress * (settings.lambda_end - settings.lambda_start)


def with_margin(x: Tensor, y: Tensor, margin: float) -> Tensor:
    """The (m, d) targets, 1 + `margin` times as far from the domains' linear boundary.

    An adversary lets the flow leave out the targets that are least like the source. The reverse
    of those then falls short, unless the flow is made to reach beyond them.
    """
    shift, middle = y.mean(0) - x.mean(0), (x.mean(0) + y.mean(0)) / 2
    ridge = 1e-4 * torch.eye(len(shift), device=y.device)
    normal = torch.linalg.solve(covariance(y).float() + ridge, shift)
    distance = (y - middle) @ normal / (shift @ normal).clamp(min=1e-12)
    return y + margin * distance[:, None] * shift


def dynamic_cost(cost: Cost, positions: list[Tensor], velocities: Tensor) -> Tensor:
    """Equation 4, Δt Σₖ |vₖ(φₖ)|ᵖ. A cost that is no norm is charged between the path's ends."""
    if isinstance(cost, Norm):
        return cost.of(velocities).mean((0, -1))
    return cost.paired(positions[0], positions[-1]).mean()


@torch.no_grad()
def _cost_unit(cost: Cost, x: Tensor, y: Tensor, run: Run) -> Tensor:
    """The cost of pairing at random, so that λ means the same for any cost and any data."""
    costs = cost.matrix(run.batch(x, UNIT_ROWS), run.batch(y, UNIT_ROWS))
    return costs.abs().mean().clamp(min=1e-12)
