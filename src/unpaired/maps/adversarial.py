"""Adversarial alignment (Conneau et al., 2017), a baseline of the slides."""

import math

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from unpaired.alignment.reduction import Reduction
from unpaired.alignment.wasserstein_procrustes import procrustes, project, rotated
from unpaired.maps._aligner import Aligner, AlignerSettings
from unpaired.training.loop import Run
from unpaired.transport.neighbours import hubness, mutual_neighbours, search

SMOOTHING = 0.1
DROPOUT = 0.1
ORTHOGONALITY = 0.01  # Times the learning rate: the authors' β is 0.001 at their rate of 0.1.
DECAY, SHRINK = 0.98, 0.5
LENGTH = 4.3  # Of a row: about that of the raw vectors that the method was tuned on.


class AdversarialSettings(AlignerSettings):
    words: PositiveInt = 75_000
    """How many leading rows of each side the discriminator sees, up to `rows`."""
    components: PositiveInt | None = None
    """Train between this many principal axes. By default, as published, in the full spaces."""
    width: PositiveInt = 2048
    epochs: PositiveInt = 5
    steps: PositiveInt = 31_250
    """Of Q in each epoch."""
    critic_steps: PositiveInt = 5
    """Of the discriminator for each step of Q."""
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 0.1


class Adversarial(Aligner[AdversarialSettings]):
    """Q learns to fool a discriminator. The epoch whose translations are closest is refined."""

    name = "adversarial"
    settings_class = AdversarialSettings

    def _align(self, x: Tensor, y: Tensor, known: tuple[Tensor, Tensor] | None, run: Run) -> Tensor:
        s = self.settings
        if s.components is None:
            return self._refine(x, y, project(self._train(x, y, run)), run)
        a, b = (_oriented(rows, s.words, s.components) for rows in (x, y))
        q = self._train(a, b, run)
        sources, targets = mutual_neighbours(rotated(a[: s.refine_rows], q), b[: s.refine_rows])
        return self._refine(x, y, procrustes(x[sources], y[targets]), run)

    def _train(self, x: Tensor, y: Tensor, run: Run) -> Tensor:
        """Q after the epoch that the unsupervised criterion likes best."""
        s = self.settings
        with run.seeded():
            critic = nn.Sequential(
                nn.Linear(y.shape[1], s.width),
                nn.LeakyReLU(0.2),
                nn.Linear(s.width, s.width),
                nn.LeakyReLU(0.2),
                nn.Linear(s.width, 1),
            ).to(run.device)
        weights, q = list(critic.parameters()), torch.eye(x.shape[1], y.shape[1]).to(x)
        sources, targets = LENGTH * x[: s.words], LENGTH * y[: s.words]
        is_source = torch.tensor([1 - SMOOTHING, SMOOTHING]).repeat_interleave(s.batch_size).to(x)
        rate, setbacks, highest, best = s.learning_rate, 0, -math.inf, q

        def error(rows: Tensor, labels: Tensor) -> Tensor:
            return functional.binary_cross_entropy_with_logits(critic(rows)[:, 0], labels)

        def step(i: int) -> dict[str, Tensor]:
            for _ in range(s.critic_steps):
                rows = torch.cat(
                    [run.batch(sources, s.batch_size) @ q, run.batch(targets, s.batch_size)]
                )
                rows *= (run.uniform(*rows.shape) >= DROPOUT) / (1 - DROPOUT)
                gradients = torch.autograd.grad(error(rows, is_source), weights)
                for weight, gradient in zip(weights, gradients):
                    weight.data.sub_(gradient, alpha=s.learning_rate)
            # The targets' half of the authors' loss does not depend on Q.
            rows = run.batch(sources, s.batch_size)
            mapped = (rows @ q).requires_grad_()
            loss = error(mapped, is_source[s.batch_size :]) / 2
            q.addmm_(rows.T, torch.autograd.grad(loss, mapped)[0], alpha=-rate)
            q.lerp_(q @ q.T @ q, -ORTHOGONALITY * s.learning_rate)
            return {"loss": loss}

        for _ in range(s.epochs):
            run.loop("adversarial", s.steps, step, {"q": q, "critic": critic})
            if (score := _mean_cosine(x[: s.refine_rows], y[: s.refine_rows], q)) > highest:
                highest, best = score, q.clone()
            else:
                setbacks += 1
                rate *= SHRINK if setbacks > 1 else 1
            rate *= DECAY
        return best


def _oriented(rows: Tensor, words: int, components: int) -> Tensor:
    """In the first words' principal axes, each pointing the way that those words are skewed.

    An axis's own sign is an accident of rounding, and training seldom turns a mirrored one over.
    """
    reduced = Reduction(rows[:words], components, 0)(rows)
    skews = (reduced[:words] - reduced[:words].mean(0)).pow(3).mean(0)
    return reduced * torch.ones_like(skews).copysign(skews)


def _mean_cosine(x: Tensor, y: Tensor, q: Tensor) -> float:
    """The authors' unsupervised criterion: the cosine of frequent words with their translations."""
    mapped = rotated(x, q)
    translations = search(mapped, y, 1, hubness(y, mapped) / 2)[1][:, 0]
    return float((mapped * y[translations]).sum(1).mean())
