"""The adversarial discrepancy."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from unpaired.training.loop import Run
from unpaired.training.stack import linear

Beta = Annotated[float, Field(ge=0, lt=1)]
BETAS = 0.0, 0.9  # Adam's. Momentum makes the two players circle, which leaves a swirl in the map.


class Discriminator(nn.Module):
    """Appendix A.4: three linear layers with spectral norm, and LeakyReLU(0.2) between them.

    Spectral norm bounds the slope at one, and `slope` raises that bound. The input is centred on
    the `real` rows, so that the network's kinks start among them.
    """

    centre: Tensor

    def __init__(self, real: Tensor, width: int, slope: float) -> None:
        super().__init__()
        self.slope = slope
        self.register_buffer("centre", real.mean(0, keepdim=True))
        self.layers = nn.Sequential(
            SpectralLinear(real.shape[1], width),
            nn.LeakyReLU(0.2),
            SpectralLinear(width, width),
            nn.LeakyReLU(0.2),
            SpectralLinear(width, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        """A score for each of the (n, d) rows."""
        return self.slope * self.layers(x - self.centre)[..., 0]


class SpectralLinear(nn.Linear):
    """Divided by its largest singular value, which one power iteration a call keeps track of.

    torch's `spectral_norm` does the same, but more slowly, and not for `stacked` networks.
    """

    direction: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        axes = torch.linalg.svd(self.weight.detach(), full_matrices=False).Vh
        self.register_buffer("direction", axes[:1].T.clone())

    def forward(self, x: Tensor) -> Tensor:
        image = self.weight @ self.direction
        size = torch.linalg.vector_norm(image, dim=-2, keepdim=True)
        with torch.no_grad():
            self.direction = functional.normalize(self.weight.mT @ image, dim=-2)
        return linear(x, self.weight / size, self.bias)


def discriminators(real: Tensor, width: int, slope: float, run: Run) -> list[Discriminator]:
    """One for each of the run's members."""
    made = []
    for member in run.members:
        with member.seeded():
            made.append(Discriminator(real, width, slope).to(run.device))
    return made


def logistic_loss(critic: nn.Module, fake: Tensor, real: Tensor) -> Tensor:
    """What the discriminator minimises, between (n, d) rows or (runs, n, d)."""
    on_fake, on_real = critic(torch.cat([fake.detach(), real], -2)).chunk(2, -1)
    return functional.softplus(on_fake).mean(-1) + functional.softplus(-on_real).mean(-1)


def adversarial_discrepancy(critic: nn.Module, fake: Tensor) -> Tensor:
    """What the map minimises: the non-saturating loss."""
    return functional.softplus(-critic(fake)).mean(-1)
