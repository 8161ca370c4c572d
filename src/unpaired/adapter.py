"""A scikit-learn transformer, in skada's convention for domains."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from unpaired.api import fit_and_warn
from unpaired.core.errors import InputError
from unpaired.core.limits import MOST_CLASSES
from unpaired.fitting.request import Request
from unpaired.fitting.training import Context
from unpaired.model.model import Model

TARGET = "target"


class Adapter(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Moves each source's rows onto the target's, and leaves the target's where they are.

    A row belongs to the target if its `sample_domain` is negative. Every other number is a source
    with a map of its own. Every column is fitted.

    Args:
        method: as for `unpaired.fit`. By default it is chosen from the data.
        settings: the method's settings, such as `{"steps": 500}`. A search can also name one of
            them as `settings__steps`.
        seed: fixes every random draw. None: another one for each fit.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.

    Attributes:
        model_: what `unpaired.fit` returned, with its `verdict`; None if there was one domain.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(400, 2))
        >>> domain = np.repeat([1, -1], 200)
        >>> X[domain < 0] += 5
        >>> round(Adapter("linear").fit_transform(X, sample_domain=domain).mean())
        5
    """

    __metadata_request__fit: ClassVar = {"sample_domain": True}
    __metadata_request__transform: ClassVar = {"sample_domain": True, "allow_source": True}

    def __init__(
        self,
        method: str | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        seed: int | None = 0,
        device: Any = "auto",
    ) -> None:
        self.method, self.settings, self.seed, self.device = method, settings, seed, device

    def fit(self, X: Any, y: Any = None, sample_domain: Any = None) -> Self:
        """Learn the maps between the domains of (n, d) rows.

        If `y` holds a class for each row, with −1 where that is unknown, they are the `labels` of
        `unpaired.fit` for any method that can use them.
        """
        rows = self._rows(X, reset=True)
        domains = _domains(sample_domain, len(rows))
        target = domains < 0
        self.model_: Model | None = None
        if target.all() or not target.any():
            warnings.warn(
                "these rows are all of one domain, so there is nothing to adapt, and transform "
                "will change nothing. Give sample_domain, with a negative number for the target.",
                stacklevel=2,
            )
            return self
        members = {f"{number:g}": domains == number for number in np.unique(domains[~target])}
        inputs = {name: rows[own] for name, own in (members | {TARGET: target}).items()}
        request = Request(
            inputs if len(members) > 1 else list(inputs.values()),
            self.method,
            self.settings or {},
            labels=_labels(y, [*members.values(), target]),
            to=TARGET if len(members) > 1 else None,
            defaults={"orthogonal": True},  # Outputs and targets must share one space.
            optional_labels=True,
        )
        self.model_ = fit_and_warn(request, Context.of(self.seed, self.device))
        return self

    def transform(self, X: Any, sample_domain: Any = None, *, allow_source: bool = True) -> Any:
        """Map the source's rows. With no `sample_domain` all rows are the target's, as in skada.

        `allow_source` is what skada's scorers pass, and changes nothing.
        """
        check_is_fitted(self)
        rows = self._rows(X, reset=False)
        result = rows.copy()
        domains = _domains(sample_domain, len(rows))
        if (model := self.model_) is None:
            return result
        if not model.space.keeps_units:  # The target's rows must have unit length, as outputs do.
            result /= np.linalg.norm(result, axis=1, keepdims=True).clip(min=1e-30)
        for number in np.unique(domains[domains >= 0]):
            own, name = domains == number, None if model.two_sided else f"{number:g}"
            result[own] = model.transform(rows[own], source=name)
        return result

    def fit_transform(  # type: ignore[override]
        self, X: Any, y: Any = None, sample_domain: Any = None, allow_source: bool = True
    ) -> Any:
        """`fit`, then `transform` with the same domains."""
        return self.fit(X, y, sample_domain).transform(X, sample_domain)

    def set_params(self, **params: Any) -> Self:
        """As scikit-learn's, and `settings__KEY` changes one of the settings."""
        nested = {key: params.pop(key) for key in list(params) if key.startswith("settings__")}
        super().set_params(**params)
        if nested:
            changes = {key.removeprefix("settings__"): value for key, value in nested.items()}
            self.settings = dict(self.settings or {}) | changes
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _rows(self, X: Any, *, reset: bool) -> np.ndarray:
        fitted = list(getattr(self, "feature_names_in_", ()))
        if not reset and fitted and set(getattr(X, "columns", ())) == set(fitted):
            X = X[fitted]
        rows = validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32]
        )
        return rows.toarray() if hasattr(rows, "toarray") else rows


def _domains(sample_domain: Any, count: int) -> np.ndarray:
    domains = np.asarray(-1 if sample_domain is None else sample_domain)
    if domains.dtype.kind not in "if" or domains.shape not in ((), (count,)):
        raise InputError(f"sample_domain: expected {count} numbers, negative for the target.")
    return np.broadcast_to(domains, count)


def _labels(y: Any, members: list[np.ndarray]) -> list[np.ndarray | None] | None:
    """Each domain's classes, if `y` has classes. One value for all the target's rows is none."""
    values = np.asarray(y)
    if values.shape != members[0].shape or values.dtype.kind == "c":
        return None
    known = values[values == values]  # skada masks the targets of a regression with NaN.
    if type_of_target(known) not in ("binary", "multiclass"):
        return None
    *sources, target = (values[own] for own in members)
    if not 2 <= len(set(np.concatenate(sources)) - {-1}) <= min(MOST_CLASSES, len(known) / 10):
        return None
    return [*sources, target if len(set(target) - {-1}) > 1 else None]
