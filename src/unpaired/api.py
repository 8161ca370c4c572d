"""`unpaired.fit`, `unpaired.evaluate` and `unpaired.load`."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from unpaired.fitting import evaluating, solve
from unpaired.fitting.options import Use
from unpaired.fitting.pairs import Known
from unpaired.fitting.request import Request, balance
from unpaired.fitting.training import Context
from unpaired.methods import CLASSES
from unpaired.model.coders import Functions
from unpaired.model.model import Model
from unpaired.transport.costs import CostFunction


def fit(
    source: Any,
    target: Any = None,
    method: str | None = None,
    *,
    cost: str | CostFunction | None = None,
    pairs: Any = None,
    paired: bool = False,
    pair_on: str | None = None,
    labels: Any = None,
    balanced: bool = False,
    unbalanced: bool = False,
    by: str | Sequence[str] | None = None,
    keep: str | Sequence[str] = (),
    to: str | None = None,
    queries: Any = None,
    use: Use = None,
    seed: int | None = 0,
    device: str | torch.device = "auto",
    checkpoints: str | PathLike[str] | None = None,
    **settings: Any,
) -> Model:
    """Learn a map from `source` to `target`, check it, and warn unless it is reliable.

    Args:
        source, target: paths, DataFrames, AnnData, arrays, tensors or sparse matrices, a sample a
            row. For many domains, give `source` alone: a dict of such inputs by their names, or
            one input with `by`.
        method: `local`, `potential`, `matching`, `flow`, `cyclegan`, `procrustes`, `regression`,
            `barycentric`, `pixels` or a baseline; or several with commas, the simplest first, to
            pick one on unseen rows. By default it is chosen from the data.
        cost: a cost's name, or a function from (n, d) and (m, d) tensors to (n, m) costs.
        pairs: known pairs: a file, or (k, 2) row numbers.
        paired: whether row i of the source matches row i of the target.
        pair_on: a column of ids. Rows match where it is equal.
        labels: a column of classes; or for each input a column, a class for each row, or None.
        balanced, unbalanced: whether the domains hold their groups in the same proportions.
        by: the column that names each row's domain, or several whose combinations do.
        keep: columns of conditions, such as a diagnosis or an age, whose effect must survive.
        to: the one of many domains in which they meet. By default, a shared space.
        queries: a sample of the queries that will be mapped, in the source's space.
        use: the columns, array, sheet or matrix to fit; or a list of those for each input.
        seed: fixes every random draw. None: a new one.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        checkpoints: a folder through which an interrupted fit resumes when called again. What the
            fit keeps there is removed when the model is saved.
        settings: whatever `unpaired fit --set` takes, such as `steps` or `ignore`. The methods'
            classes list their own.

    Returns:
        A model whose `transform` gives back what it is given, such as a DataFrame with its
        index and its other columns. Its `verdict` and `checks` say whether to trust it.

    Example:
        >>> import numpy as np
        >>> x, y = np.random.default_rng(0).normal(size=(2, 500, 2))
        >>> fit(x, 2 * y + 5, "linear").verdict
        'reliable'
    """
    request = Request(
        _inputs(source, target),
        method,
        settings | ({"cost": cost} if cost else {}),
        Known(pairs, paired, pair_on),
        labels,
        balance(balanced, unbalanced),
        by=by if isinstance(by, str) or by is None else list(by) or None,
        conditions=[keep] if isinstance(keep, str) else list(keep or ()),
        to=to,
        queries=queries,
        use=use,
    )
    return fit_and_warn(request, Context.of(seed, device, checkpoints))


def fit_and_warn(request: Request, context: Context) -> Model:
    model = solve.fit(request, context).model
    if not model.reliable:
        warnings.warn(model.assessment.doubt, stacklevel=3)
    return model


def evaluate(
    model: Model | str | PathLike[str],
    source: Any,
    target: Any = None,
    *,
    pairs: Any = None,
    paired: bool = False,
    pair_on: str | None = None,
    labels: Any = None,
    queries: Any = None,
    relevance: str | PathLike[str] | None = None,
    old_queries: Any = None,
    use: Use = None,
    **reading: Any,
) -> dict[str, Any]:
    """Score a model, or a model's file, on its inputs, and say whether it can be trusted there.

    Args:
        source, target: as for `fit`.
        pairs, paired, pair_on: true pairs, as for `fit`.
        labels: true classes, as for `fit`.
        queries, relevance: queries, and a file of judgements in TREC's or BEIR's format.
        old_queries: the same queries in the index's own space, whose scores come under `old`.
        use, reading: how to read the inputs, where that differs from the fit's.

    Returns:
        What `unpaired evaluate --json` prints: the scores under `map` and `identity`, and
        `verdict`, `reliable`, `checks` and `not_covered`.
    """
    request = Request(
        _inputs(source, target),
        settings=reading,
        known=Known(pairs, paired, pair_on),
        labels=labels,
        queries=queries,
        relevance=None if relevance is None else Path(relevance),
        old_queries=old_queries,
        use=use,
    )
    return evaluating.evaluate(model if isinstance(model, Model) else load(model), request).summary


def load(
    path: str | PathLike[str],
    *,
    encoder: Functions = None,
    decoder: Functions = None,
    device: str | torch.device = "auto",
    method: str | None = None,
) -> Model:
    """Read a model that `save` or `unpaired fit` wrote. It runs no code that the file names.

    Args:
        encoder, decoder: those with which the model was fitted, if they were your own.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        method: `module:Class`, if the model's method is your own.

    Returns:
        What was saved: a `Model`, or an instance of one of the five classes.
    """
    model = Model.read(Path(path), device, method, encoder, decoder)
    if not model.keeps_form and model.method in CLASSES:
        return CLASSES[model.method].holding(model)
    model.keeps_form &= encoder is None
    return model


def _inputs(source: Any, target: Any) -> Mapping[Any, Any] | list[Any]:
    if target is not None:
        return [source, target]
    listed = isinstance(source, list | tuple) and all(isinstance(s, str | PathLike) for s in source)
    return source if listed or isinstance(source, Mapping) else [source]
