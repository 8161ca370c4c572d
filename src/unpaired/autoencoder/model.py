"""The autoencoder: its settings, its loss and its training."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from unpaired.autoencoder import networks
from unpaired.core import storage
from unpaired.core.settings import Settings
from unpaired.training.images import (
    BATCH_PIXELS,
    mirrored,
    mixed_precision,
    on_device,
    over_images,
    to_bytes,
    to_float,
)
from unpaired.training.loop import Run
from unpaired.training.optimise import Descent
from unpaired.transport.wide import principal_axes


class AutoencoderSettings(Settings):
    width: PositiveInt = 16
    latent: PositiveInt = 128
    attention: bool = False
    structure: float = Field(0.0, ge=0)
    isometry: float = Field(0.0, ge=0)
    mirror: bool = False
    steps: PositiveInt = 1500
    batch_size: int = Field(32, ge=2)
    learning_rate: PositiveFloat = 2e-3


def size_for(side: float, device: torch.device) -> int:
    """The model's size for pictures of this side, within what the device trains in minutes."""
    largest = 128 if device.type == "cuda" else 64
    return max([16] + [size for size in (32, 64, 128) if size <= min(1.2 * side, largest)])


def settings_for(count: int) -> dict[str, Any]:
    """Settings that suit `count` pictures of unknown content."""
    sizes = {"latent": 32 if count < 1000 else 128, "steps": min(4000, 500 + count // 2)}
    return {**sizes, "isometry": 0.3, "structure": 0.05, "learning_rate": 3e-3}


class Autoencoder(nn.Module):
    """Square byte images (n, size, size, channels) to codes (n, latent) and back."""

    def __init__(self, size: int, channels: int, settings: AutoencoderSettings) -> None:
        super().__init__()
        self.size, self.channels, self.settings = size, channels, settings
        shape = (size, channels, settings.width, settings.latent)
        self.encoder = networks.encoder(*shape, attention=settings.attention)
        self.decoder = networks.decoder(*shape, attention=settings.attention)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def fit(cls, images: np.ndarray, settings: AutoencoderSettings, run: Run) -> Self:
        with run.seeded():
            model = cls(images.shape[1], images.shape[3], settings).to(run.device)
        data = on_device(images, run.device)
        descent = Descent(model.parameters(), settings.learning_rate, settings.steps, decay=0.05)

        def step(i: int) -> dict[str, Tensor]:
            batch = to_float(run.batch(data, settings.batch_size))
            if settings.mirror:
                batch = mirrored(batch, run)
            with mixed_precision(run.device, training=True):
                codes = model.encoder(batch)
                output = model.render(codes)
            loss = reconstruction_loss(output.float(), batch, settings.structure)
            if settings.isometry:
                loss = loss + settings.isometry * distortion(codes.float(), batch)
            descent.descend(loss, i)
            return {"loss": loss}

        run.loop("autoencoder", settings.steps, step, {"model": model, "descent": descent})
        model.eval().requires_grad_(False)
        some = run.subset(torch.arange(len(data), device=data.device), 4000)
        parts = some.split(32 * BATCH_PIXELS // model.size**2)  # Whole batches, and no large copy.
        model._turn_to_principal_axes(torch.cat([model.encode(data[part]) for part in parts]))
        return model

    def _turn_to_principal_axes(self, codes: Tensor) -> None:
        """Rotate the codes, which changes no distance and no reconstruction.

        A strong factor such as position then lies in few coordinates, where a probe can find it.
        """
        centre = codes.mean(0)
        axes = principal_axes(codes - centre, codes.shape[1])[1]
        last, first = self.encoder[-1].state_dict(), self.decoder[0].state_dict()
        last["weight"].copy_(axes.T @ last["weight"])
        last["bias"].copy_(axes.T @ (last["bias"] - centre))
        first["bias"].add_(first["weight"] @ centre)
        first["weight"].copy_(first["weight"] @ axes)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def render(self, codes: Tensor) -> Tensor:
        """Decode to float images (n, channels, size, size), differentiably."""
        return self.decoder(codes) * 0.25 + 0.5

    def encode(self, images: np.ndarray | Tensor) -> Tensor:
        return over_images(self.encoder, images, self.device)

    @torch.no_grad()
    def decode(self, codes: Tensor) -> Tensor:
        batches = codes.to(self.device).split(BATCH_PIXELS // self.size**2)
        return torch.cat([to_bytes(self.render(batch)) for batch in batches])

    def describe(self) -> dict[str, Any]:
        settings = self.settings.model_dump()
        return {"size": self.size, "channels": self.channels, "settings": settings}

    @classmethod
    def restore(cls, tensors: Mapping[str, Tensor], record: Mapping[str, Any]) -> Self:
        """Rebuild from a `state_dict` and what `describe` gave."""
        settings = AutoencoderSettings.parse(record["settings"])
        return storage.restore(lambda: cls(record["size"], record["channels"], settings), tensors)


def reconstruction_loss(output: Tensor, images: Tensor, structure: float) -> Tensor:
    """Root mean squared error, plus `structure` times the dissimilarity of local contrast."""
    loss = functional.mse_loss(output, images).sqrt()
    if structure:
        loss = loss + structure * (1 - _contrast_similarity(output, images))
    return loss


def distortion(codes: Tensor, images: Tensor) -> Tensor:
    """How far distances between codes are from proportional to those between 8×8 thumbnails.

    Reconstruction alone leaves the codes' geometry to chance, and with it the optimal map. The
    shape of a thumbnail is set apart from its brightness, so that a faint one counts in full.
    """
    thumbnails = functional.adaptive_avg_pool2d(images, 8).flatten(1)
    length = thumbnails.norm(dim=1, keepdim=True) + 0.01
    thumbnails = torch.cat([thumbnails / length, 0.7 * length.log()], dim=1)
    found, wanted = (torch.cdist(rows, rows).flatten() for rows in (codes, thumbnails))
    return 1 - functional.cosine_similarity(found, wanted, dim=0)


def _contrast_similarity(first: Tensor, second: Tensor) -> Tensor:
    """The contrast and structure term of SSIM on brightness, in 4×4 windows. Blur lowers it."""
    a, b = first.mean(1), second.mean(1)
    moments = functional.avg_pool2d(torch.stack([a, b, a * b, a * a + b * b], dim=1), 4, 2)
    mean_a, mean_b, product, squares = moments.unbind(1)
    floor = 0.03**2
    covariance, variances = product - mean_a * mean_b, squares - mean_a**2 - mean_b**2
    return ((2 * covariance + floor) / (variances + floor)).mean()
