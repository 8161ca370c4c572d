"""Feeding images to convolutional networks: bytes on the device, channels last, mixed precision."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from unpaired.core.processor import has_bfloat16
from unpaired.training.loop import Run

BATCH_PIXELS = 128 * 64 * 64


def on_device(images: np.ndarray | Tensor, device: torch.device) -> Tensor:
    if not isinstance(images, Tensor):
        images = torch.from_numpy(np.require(images, requirements=["C", "W"]))
    return images.to(device)


def to_float(images: Tensor) -> Tensor:
    """Bytes (n, height, width, channels) as floats in [0, 1], (n, channels, height, width).

    The permutation copies nothing, so the result is channels-last in memory.
    """
    return images.permute(0, 3, 1, 2) / 255


def to_bytes(images: Tensor) -> Tensor:
    """The inverse of `to_float`."""
    return (images.clamp(0, 1) * 255).round().to(torch.uint8).permute(0, 2, 3, 1)


def mirrored(images: Tensor, run: Run) -> Tensor:
    """Flip a random half of the float images left to right."""
    return torch.where(run.uniform(len(images), 1, 1, 1) < 0.5, images.flip(3), images)


def mixed_precision(device: torch.device, *, training: bool = False) -> torch.autocast:
    """bfloat16 where it is fast. Unlike float16 it needs no loss scaling, and so no sync.

    A CPU uses it only in `training`, so that a model gives the same outputs on every processor.
    """
    if device.type == "cuda":
        enabled = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        enabled = training and device.type == "cpu" and has_bfloat16()
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


@torch.no_grad()
def over_images(
    network: Callable[[Tensor], Tensor], images: np.ndarray | Tensor, device: torch.device
) -> Tensor:
    """Apply `network` to byte images in batches. The result stays on the device."""
    size = max(1, BATCH_PIXELS // (images.shape[1] * images.shape[2]))
    results = torch.zeros(0)  # Many small results among large batches would keep memory from reuse.
    for start in range(0, len(images), size):
        batch = on_device(images[start : start + size], device)
        with mixed_precision(device):
            result = network(to_float(batch)).float()
        if not start:
            results = result.new_empty(len(images), *result.shape[1:])
        results[start : start + size] = result
    return results
