"""Fitting a model's map to a problem, with checkpoints, leaving the process as it was."""

import functools
import inspect
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unpaired.core.errors import InputError
from unpaired.maps import Aligner
from unpaired.model.coders import Plain
from unpaired.model.extent import Extent, as_seen
from unpaired.model.model import Model, listed
from unpaired.problem import Problem
from unpaired.training import checkpoint
from unpaired.training.loop import Run
from unpaired.training.ownership import owned
from unpaired.transport import plugins
from unpaired.transport.costs import CostFunction


def pose(
    model: Model,
    x: Tensor,
    y: Tensor,
    pairs: Any = None,
    *,
    labels: Sequence[np.ndarray] | None = None,
    attribute: Sequence[np.ndarray] | None = None,
    queries: Tensor | None = None,
) -> Problem:
    """The problem between encoded rows, on the model's device."""
    source, device = model.domains[0], model.device

    def both(given: Sequence[np.ndarray] | None) -> tuple[Tensor, Tensor] | None:
        if given is None:
            return None
        return torch.tensor(given[0], device=device), torch.tensor(given[1], device=device)

    return Problem(
        x.to(device),
        y.to(device),
        None if pairs is None else _checked(pairs, len(x), len(y)).to(device),
        model.cost and _on(model.home, model.cost),
        None if isinstance(source.coder, Plain) else source.coder.render,
        source.pictures,
        both(labels),
        both(attribute),
        model.findings.get("balanced"),
        None if queries is None else queries.to(device),
    )


def learn(model: Model, problem: Problem, checkpoints: Path | None = None) -> None:
    """Fit the model's map, and note where the rows lay."""
    name = getattr(model.map.requested, "cost", "")
    if problem.cost is None and ":" in name:
        problem = replace(problem, cost=_on(model.home, plugins.find(name, "cost")))
    folder = checkpoints and checkpoints / _key(model, problem)
    with owned(folder) if folder else nullcontext(), training(model.map.requested):
        run = Run(model.seed, model.device, folder)
        model.map.fit(problem, run)
    model.history, model.findings = run.history, run.findings
    if problem.balanced is not None:
        model.findings["balanced"] = problem.balanced
    if problem.labels is not None:
        model.findings["labels"] = True
    note_extents(model, *problem.domains)


def note_extents(model: Model, x: Tensor, y: Tensor) -> None:
    aligner = isinstance(model.map, Aligner)
    source, target = (
        replace(
            domain,
            layout=domain.layout.replace(dimensions=0 if domain.pictures else rows.shape[1]),
            extent=Extent.of(
                as_seen(rows, directions=aligner),
                bounded=isinstance(domain.coder, Plain) and not aligner,
            ),
        )
        for domain, rows in zip(model.domains, (x, y))
    )
    model.domains = source, target


@contextmanager
def training(settings: Any) -> Iterator[None]:
    """Gradients are on, whatever the caller's mode, and lack of memory names the `settings`."""
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    except (MemoryError, RuntimeError) as error:
        signs = ("allocate memory", "out of memory", "size calculation overflowed")
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in signs):
            raise
        raise InputError(
            f"there is not enough memory for {listed(settings.changed()) or 'these inputs'}. "
            "Lower the settings that give a size, or max_rows."
        ) from None


def draw_seed(seed: int | None) -> int:
    """`seed`, or a fresh one that leaves every random stream of the process alone."""
    return secrets.randbits(32) if seed is None else seed


def _on(device: torch.device, cost: CostFunction) -> CostFunction:
    """The user's cost, which gets its tensors where the user's own are."""

    @functools.wraps(cost, updated=())
    def moved(x: Tensor, y: Tensor) -> Tensor:
        return cost(x.to(device), y.to(device))

    return moved


def _key(model: Model, problem: Problem) -> str:
    """All that a checkpoint must share with this fit to be resumed."""
    code = inspect.getsource(inspect.getmodule(model.map))  # type: ignore[arg-type]
    cost = problem.cost and plugins.code_of(inspect.unwrap(problem.cost))
    how = model.method, code, cost, model.map.requested.model_dump(), model.seed, model.device.type
    known = problem.pairs, *(problem.labels or ()), *(problem.attribute or ()), problem.queries
    return checkpoint.fingerprint(*problem.domains, *known, problem.balanced, *how)


def _checked(given: Any, sources: int, targets: int) -> Tensor:
    pairs = np.asarray(given.cpu() if isinstance(given, Tensor) else given)
    shaped = pairs.dtype.kind in "iu" and pairs.ndim == 2 and pairs.shape[1] == 2 and len(pairs)
    if not shaped or pairs.min() < 0 or (pairs >= (sources, targets)).any():
        raise InputError(
            f"pairs: expected (n, 2) row numbers, below {sources} and {targets} respectively."
        )
    return torch.tensor(pairs.astype(np.int64))
