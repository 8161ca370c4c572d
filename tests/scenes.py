"""Made-up photographs: soft light, a few boxes and some grain, with no two alike."""

from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from PIL import Image, ImageDraw


def scenes(count, seed, size=(64, 56)):
    """(count, height, width, 3) floats between about 0.1 and 0.9."""
    random, found = np.random.default_rng(seed), []
    for _ in range(count):
        light = Image.fromarray(random.integers(60, 200, (4, 4, 3), np.uint8))
        image = light.resize(size, Image.Resampling.BILINEAR)
        for _ in range(8):
            corner = random.uniform(-0.1, 0.9, 2) * size
            box = (*corner, *(corner + random.uniform(0.1, 0.3, 2) * size))
            ImageDraw.Draw(image).rectangle(box, tuple(random.integers(26, 230, 3)))
        grain = random.normal(0, random.uniform(0.01, 0.025), (*size[::-1], 3))
        found.append(np.asarray(image) / 255 + grain)
    return np.stack(found)


def as_bytes(pictures):
    return (255 * pictures.clip(0, 1)).round().astype(np.uint8)


def dim(pictures):
    return pictures.clip(0) ** 1.2 * [0.45, 0.4, 0.33]


def noisy(pictures):
    return pictures + np.random.default_rng(0).normal(0, 0.06, pictures.shape)


def write(folder, pictures):
    Path(folder).mkdir(parents=True)
    for number, picture in enumerate(as_bytes(pictures)):
        Image.fromarray(picture).save(Path(folder, f"{number}.png"))


def write_resnet(folder):
    """A critic's folder, with random weights, and the network that it holds."""
    from torchvision.models import resnet18

    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = resnet18()
        network(torch.rand(8, 3, 32, 32))  # Gives batch norm some statistics.
    safetensors.torch.save_file(network.state_dict(), folder / "model.safetensors")
    return folder, network.eval()


def decibels(found, truth):
    return -10 * np.log10(np.mean(np.square(np.asarray(found) / 255 - truth)))
