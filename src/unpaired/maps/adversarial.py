"""Adversarial alignment (Conneau et al., 2017), a baseline of the slides."""

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from unpaired.alignment.orthogonal import project
from unpaired.maps._aligner import Aligner, AlignerSettings
from unpaired.training.loop import Run
from unpaired.transport.neighbours import hubness, search

SMOOTHING = 0.1
DROPOUT = 0.1
ORTHOGONALITY = 0.01


class AdversarialSettings(AlignerSettings):
    width: PositiveInt = 2048
    epochs: PositiveInt = 5
    steps: PositiveInt = 31_250
    critic_steps: PositiveInt = 5
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 0.1


class Adversarial(Aligner[AdversarialSettings]):
    """Q learns to fool a discriminator. The epoch whose translations are closest is refined."""

    name = "adversarial"
    settings_class = AdversarialSettings

    def _align(self, x: Tensor, y: Tensor, known: tuple[Tensor, Tensor] | None, run: Run) -> Tensor:
        s = self.settings
        with run.seeded():
            critic = nn.Sequential(
                nn.Linear(y.shape[1], s.width),
                nn.LeakyReLU(0.2),
                nn.Linear(s.width, s.width),
                nn.LeakyReLU(0.2),
                nn.Linear(s.width, 1),
            ).to(run.device)
        q = torch.eye(x.shape[1], y.shape[1], device=run.device, requires_grad=True)
        is_source = torch.tensor([1 - SMOOTHING, SMOOTHING]).repeat_interleave(s.batch_size).to(x)
        length = y.shape[1] ** 0.5 / 4  # About that of the raw vectors the method was tuned on.

        def descend(weights: list[Tensor], labels: Tensor, dropout: float) -> Tensor:
            rows = torch.cat([run.batch(x, s.batch_size) @ q, run.batch(y, s.batch_size)])
            rows = rows * (run.uniform(*rows.shape) >= dropout) * length / (1 - dropout)
            loss = functional.binary_cross_entropy_with_logits(critic(rows)[:, 0], labels)
            for weight, gradient in zip(weights, torch.autograd.grad(loss, weights)):
                weight.data.sub_(gradient, alpha=s.learning_rate)
            return loss

        def step(i: int) -> dict[str, Tensor]:
            for _ in range(s.critic_steps):
                descend(list(critic.parameters()), is_source, DROPOUT)
            loss = descend([q], 1 - is_source, 0.0)
            q.data.lerp_(q.data @ q.data.T @ q.data, -ORTHOGONALITY)
            return {"loss": loss}

        candidates = []
        for _ in range(s.epochs):
            run.loop("adversarial", s.steps, step, {"q": q.data, "critic": critic})
            candidates.append(project(q.detach()))
        best = max(candidates, key=lambda matrix: _mean_cosine(x, y, matrix, s.refine_rows))
        return self._refine(x, y, best, run)


def _mean_cosine(x: Tensor, y: Tensor, q: Tensor, rows: int) -> float:
    """The authors' unsupervised criterion: the cosine of frequent words with their translations."""
    mapped, y = functional.normalize(x[:rows] @ q), y[:rows]
    translations = search(mapped, y, 1, hubness(y, mapped))[1][:, 0]
    return float((mapped * y[translations]).sum(1).mean())
