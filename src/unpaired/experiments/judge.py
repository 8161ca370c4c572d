"""The judge: a classifier of yes-or-no attributes that takes no part in training any map."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from unpaired.core.settings import Settings
from unpaired.training.images import mirrored, mixed_precision, over_images, to_float
from unpaired.training.loop import Run
from unpaired.training.optimise import Descent

FEATURES = 128


class JudgeSettings(Settings):
    width: PositiveInt = 8
    mirror: bool = False
    steps: PositiveInt = 300
    batch_size: int = Field(64, ge=2)
    learning_rate: PositiveFloat = 3e-3


class Judge(nn.Module):
    """A small convolutional network, trained on real images alone."""

    def __init__(self, size: int, channels: int, attributes: int, width: int) -> None:
        super().__init__()
        self.shape = {"size": size, "channels": channels, "attributes": attributes, "width": width}
        layers: list[nn.Module] = []
        for level in range((size // 4).bit_length() - 1):
            outputs = width * min(2**level, 8)
            convolution = nn.Conv2d(channels, outputs, 4, 2, 1, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
            channels = outputs
        self.body = nn.Sequential(*layers, nn.Flatten(), nn.Linear(channels * 16, FEATURES))
        self.head = nn.Sequential(
            nn.BatchNorm1d(FEATURES), nn.ReLU(), nn.Linear(FEATURES, attributes)
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def fit(cls, images: np.ndarray, labels: np.ndarray, settings: JudgeSettings, run: Run) -> Self:
        with run.seeded():
            judge = cls(images.shape[1], images.shape[3], labels.shape[1], settings.width)
        data, truth = (torch.tensor(array).to(run.device) for array in (images, labels))
        judge.to(run.device)
        descent = Descent(judge.parameters(), settings.learning_rate, settings.steps, decay=0.1)

        def step(i: int) -> dict[str, Tensor]:
            rows = run.indices(len(data), settings.batch_size)
            batch = _jittered(to_float(data[rows]), run)
            with mixed_precision(run.device, training=True):
                logits = judge(mirrored(batch, run) if settings.mirror else batch)
            loss = functional.binary_cross_entropy_with_logits(logits.float(), truth[rows].float())
            descent.descend(loss, i)
            return {"loss": loss}

        run.loop("judge", settings.steps, step, {"judge": judge, "descent": descent})
        return judge.eval()

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.body(images))

    @torch.no_grad()
    def read(self, images: np.ndarray | Tensor) -> tuple[np.ndarray, Tensor]:
        """The attributes (n, attributes) of byte images, and their features (n, 128)."""
        features = over_images(self.body, images, next(self.parameters()).device)
        return (self.head(features) > 0).cpu().numpy(), features

    def describe(self) -> dict[str, Any]:
        return self.shape

    @classmethod
    def restore(cls, tensors: Mapping[str, Tensor], record: Mapping[str, Any]) -> Self:
        judge = cls(*(record[key] for key in ("size", "channels", "attributes", "width")))
        judge.load_state_dict(tensors)
        return judge.eval()


def _jittered(images: Tensor, run: Run) -> Tensor:
    """Shift and zoom a little, and blur some, so that sharpness is not what the judge reads."""
    count = len(images)
    zoom = torch.eye(2, device=run.device) * (0.93 + 0.14 * run.uniform(count, 1, 1))
    motion = torch.cat([zoom, 0.12 * run.uniform(count, 2, 1) - 0.06], dim=2)
    grid = functional.affine_grid(motion, list(images.shape), align_corners=False)
    moved = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
    moved = moved.contiguous(memory_format=torch.channels_last)
    blurred = functional.avg_pool2d(moved, 3, 1, 1, count_include_pad=False)
    return torch.lerp(moved, blurred, run.uniform(count, 1, 1, 1))
