"""The adversarial discrepancy."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

Beta = Annotated[float, Field(ge=0, lt=1)]
BETAS = 0.0, 0.9  # Adam's. Momentum makes the two players circle, which leaves a swirl in the map.


class Discriminator(nn.Module):
    """Appendix A.4: three linear layers with spectral norm, and LeakyReLU(0.2) between them.

    Spectral norm bounds the slope at one, and `slope` raises that bound. The input is centred on
    the `real` rows, so that the network's kinks start among them.
    """

    def __init__(self, real: Tensor, width: int, slope: float) -> None:
        super().__init__()
        self.slope, self.centre = slope, real.mean(0)
        self.layers = nn.Sequential(
            spectral_norm(nn.Linear(real.shape[1], width)),
            nn.LeakyReLU(0.2),
            spectral_norm(nn.Linear(width, width)),
            nn.LeakyReLU(0.2),
            spectral_norm(nn.Linear(width, 1)),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.slope * self.layers(x - self.centre)

    def loss(self, fake: Tensor, real: Tensor) -> Tensor:
        """What the discriminator minimises: the logistic loss of telling the two apart."""
        on_fake, on_real = self(torch.cat([fake.detach(), real])).split(len(fake))
        return functional.softplus(on_fake).mean() + functional.softplus(-on_real).mean()

    def discrepancy(self, fake: Tensor) -> Tensor:
        """What the map minimises: the non-saturating loss."""
        return functional.softplus(-self(fake)).mean()
