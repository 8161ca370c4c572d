"""`unpaired.fit` and `unpaired.evaluate`."""

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from unpaired.core.errors import InputError
from unpaired.fitting import domains
from unpaired.fitting.evaluating import Scoring, doubt, evaluate_inputs
from unpaired.fitting.evaluating_many import evaluate_many
from unpaired.fitting.fit import fit_inputs
from unpaired.fitting.many import Many, fit_many
from unpaired.fitting.options import Use
from unpaired.fitting.request import Request, balance
from unpaired.fitting.rows import Known
from unpaired.model.hub import Hub
from unpaired.model.loading import load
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
    by: str | None = None,
    to: str | None = None,
    queries: Any = None,
    use: Use = None,
    seed: int | None = 0,
    device: str | torch.device = "auto",
    checkpoints: str | PathLike[str] | None = None,
    **settings: Any,
) -> Any:
    """Learn a map from `source` to `target`, check it, and warn unless it is reliable.

    Args:
        source, target: paths, DataFrames, AnnData, arrays, tensors or sparse matrices, a sample a
            row. For many domains, give `source` alone: a dict of such inputs by their names, or
            one input with `by`.
        method: `potential`, `matching`, `flow`, `cyclegan`, `procrustes`, `barycentric`, `pixels`
            or a baseline. By default it is chosen from the data, as `unpaired fit` chooses.
        cost: a cost's name, or a function from (n, d) and (m, d) tensors to (n, m) costs.
        pairs: known pairs to start from: a file, or (k, 2) row numbers.
        paired: whether row i of the source matches row i of the target.
        pair_on: a column of ids. Rows match where it is equal.
        labels: a column of classes; or for each input a column, a class for each row, or None.
        balanced, unbalanced: whether the domains hold their groups in the same proportions.
        by: the column that names each row's domain.
        to: the one of many domains in which they meet. By default, a shared space.
        queries: a sample of the queries that will be mapped, in the source's space.
        use: the columns, array, sheet or matrix to fit; or a list of those for each input.
        seed: fixes every random draw. None: a new one.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        checkpoints: a folder through which an interrupted fit resumes when called again.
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
        source,
        target,
        method,
        settings | ({"cost": cost} if cost else {}),
        Known(pairs, paired, pair_on),
        use,
        seed,
        device,
        None if checkpoints is None else Path(checkpoints),
        labels=labels,
        balanced=balance(balanced, unbalanced),
        queries=queries,
    )
    model: Model | Hub
    if target is not None and by is None and to is None:
        model = fit_inputs(request).model
    else:
        model = fit_many(Many(_inputs(source, target, by), by, to), request)[0]
    if not model.reliable:
        warnings.warn(doubt(model.assessment), stacklevel=2)
    return model


def evaluate(
    model: Model | Hub | str | PathLike[str],
    source: Any,
    target: Any = None,
    *,
    pairs: Any = None,
    paired: bool = False,
    pair_on: str | None = None,
    labels: Any = None,
    queries: Any = None,
    relevance: str | PathLike[str] | None = None,
    use: Use = None,
    **reading: Any,
) -> dict[str, Any]:
    """Score a model, or a model's file, on its inputs, and say whether it can be trusted there.

    Args:
        source, target: as for `fit`.
        pairs, paired, pair_on: true pairs, as for `fit`.
        labels: true classes, as for `fit`.
        queries, relevance: queries, and a file of judgements in TREC's or BEIR's format.
        use, reading: how to read the inputs, where that differs from the fit's.

    Returns:
        What `unpaired evaluate --json` prints: the scores under `map` and `identity`, and
        `verdict`, `reliable`, `checks` and `not_covered`.
    """
    model = model if isinstance(model, Model | Hub) else load(model)
    known = Known(pairs, paired, pair_on)
    scoring = Scoring(labels, queries, None if relevance is None else Path(relevance))
    if isinstance(model, Hub):
        scoring.refuse_for_many(known)
        return evaluate_many(model, _inputs(source, target, model.by), use, reading, labels)[0]
    if target is None:
        raise InputError("this model has two domains: give a source and a target.")
    return evaluate_inputs(model, source, target, known, use, reading, scoring=scoring).summary


def _inputs(source: Any, target: Any, by: str | None) -> dict[str, Any]:
    if target is not None:
        if by is not None and not isinstance(source, str | PathLike):
            raise InputError("by: give one input that holds every domain, and no target.")
        return domains.named([source, target])
    if isinstance(source, Mapping) or (by is None and isinstance(source, list | tuple)):
        return domains.named(source)
    if by is None:
        raise InputError(
            "give a target, or a dict of domains, or the column that names them as by."
        )
    return {"input": source}
