"""Appendix A.4: a DCGAN encoder and a residual up-convolution decoder, with self-attention."""

import torch
from torch import Tensor, nn

ATTENTION_SIDES = (16, 8)  # The feature maps that get a self-attention layer.
CORE = 4  # The side of the smallest feature map.


class SelfAttention(nn.Module):
    """Attention between all positions of a feature map, faded in from zero."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.sizes = [max(1, channels // 8), max(1, channels // 8), channels]
        self.project = nn.Conv2d(channels, sum(self.sizes), 1)
        self.strength = nn.Parameter(torch.zeros(1))

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.project(x).flatten(2).mT.split(self.sizes, dim=2)
        # With keys narrower than values, torch's own attention falls back to float32 on a CPU.
        attended = (query * self.sizes[0] ** -0.5 @ key.mT).softmax(2) @ value
        return x + self.strength.to(x.dtype) * attended.mT.reshape(x.shape)


class UpBlock(nn.Module):
    """Doubles the side. Both branches widen at the low resolution, where it is cheap."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(
            nn.BatchNorm2d(inputs),
            nn.ReLU(inplace=True),
            nn.ConvTranspose2d(inputs, outputs, 4, 2, 1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, padding=1),
        )
        self.skip = nn.Sequential(nn.Conv2d(inputs, outputs, 1), nn.Upsample(scale_factor=2))

    def forward(self, x: Tensor) -> Tensor:
        return self.skip(x) + self.residual(x)


def _levels(size: int, width: int) -> list[tuple[int, int]]:
    """The side and the channels of each feature map, from half the image down to the core."""
    count = (size // CORE).bit_length() - 1
    return [(size >> (k + 1), width * min(2**k, 8)) for k in range(count)]


def encoder(size: int, channels: int, width: int, latent: int, *, attention: bool) -> nn.Sequential:
    layers: list[nn.Module] = []
    for side, outputs in _levels(size, width):
        norm = [nn.BatchNorm2d(outputs)] if layers else []
        layers += [nn.Conv2d(channels, outputs, 4, 2, 1, bias=False), *norm]
        layers.append(nn.LeakyReLU(0.2, inplace=True))
        if attention and side in ATTENTION_SIDES:
            layers.append(SelfAttention(outputs))
        channels = outputs
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(channels * CORE**2, latent))


def decoder(size: int, channels: int, width: int, latent: int, *, attention: bool) -> nn.Sequential:
    (_, inputs), *levels = reversed(_levels(size, width))
    layers: list[nn.Module] = [nn.Linear(latent, inputs * CORE**2), _ToFeatureMap()]
    for side, outputs in levels:
        layers.append(UpBlock(inputs, outputs))
        if attention and side in ATTENTION_SIDES:
            layers.append(SelfAttention(outputs))
        inputs = outputs
    head = nn.Conv2d(inputs, channels * 4, 3, padding=1)
    return nn.Sequential(
        *layers, nn.BatchNorm2d(inputs), nn.ReLU(inplace=True), head, nn.PixelShuffle(2)
    )


class _ToFeatureMap(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.view(len(x), CORE, CORE, -1).permute(0, 3, 1, 2)  # Channels last.
