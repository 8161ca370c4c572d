"""A scikit-learn transformer, in skada's convention for domains."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from unpaired.core.errors import InputError
from unpaired.fitting.functions import fit
from unpaired.maps import Aligner
from unpaired.maps.procrustes import ProcrustesMap
from unpaired.model.model import Model


class Adapter(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Moves the source's rows onto the target's, and leaves the target's where they are.

    A row belongs to the target if its `sample_domain` is negative. Every column is fitted.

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
        """Learn the map between the two domains of (n, d) rows. The labels `y` are not used."""
        rows = self._rows(X, reset=True)
        target = _is_target(sample_domain, len(rows))
        self.model_: Model | None = None
        if target.all() or not target.any():
            warnings.warn(
                "these rows are all of one domain, so there is nothing to adapt, and transform "
                "will change nothing. Give sample_domain, with a negative number for the target.",
                stacklevel=2,
            )
            return self
        self.model_ = fit(
            rows[~target],
            rows[target],
            self.method,
            seed=self.seed,
            device=self.device,
            **self.settings or {},
        )
        if isinstance(self.model_.map, ProcrustesMap):
            self.model_.map.keep_rotation()
        return self

    def transform(self, X: Any, sample_domain: Any = None, *, allow_source: bool = True) -> Any:
        """Map the source's rows. With no `sample_domain` all rows are the target's, as in skada.

        `allow_source` is what skada's scorers pass, and changes nothing.
        """
        check_is_fitted(self)
        rows = self._rows(X, reset=False)
        result = rows.copy()
        source = ~_is_target(sample_domain, len(rows))
        if self.model_ is None:
            return result
        if isinstance(self.model_.map, Aligner):
            # An alignment's outputs have unit length, so the target's rows must have it too.
            result /= np.linalg.norm(result, axis=1, keepdims=True).clip(min=1e-30)
        if source.any():
            result[source] = self.model_.transform(rows[source])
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


def _is_target(sample_domain: Any, count: int) -> np.ndarray:
    domains = np.asarray(-1 if sample_domain is None else sample_domain)
    if domains.dtype.kind not in "if" or domains.shape not in ((), (count,)):
        raise InputError(f"sample_domain: expected {count} numbers, negative for the target.")
    return np.broadcast_to(domains < 0, count)
