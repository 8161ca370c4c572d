"""A model that is made from settings and then fitted on rows in memory."""

import inspect
import textwrap
import warnings
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, ClassVar, Concatenate, ParamSpec, Self

import torch
from pydantic import ConfigDict, Field, SkipValidation

from unpaired import maps
from unpaired.checks.outliers import far_cells
from unpaired.checks.verdict import Verdict
from unpaired.core.settings import Settings
from unpaired.formats import Layout
from unpaired.model import frames
from unpaired.model.coders import Functions, Plain, user_coders
from unpaired.model.domain import Domain, array_place
from unpaired.model.learning import draw_seed, learn, pose
from unpaired.model.model import Model, listed
from unpaired.problem import SIDES, Problem
from unpaired.training.loop import choose_device
from unpaired.transport import plugins

P = ParamSpec("P")
Seed = Annotated[int, Field(ge=-(2**63), lt=2**64)]


class Keywords(Settings):
    """What every method's class takes beside its settings."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    seed: Seed | None = 0
    """Fixes every random draw of `fit`. None: another one for each fit."""
    device: str | torch.device = "auto"
    """`auto`, `cpu`, `cuda` or `cuda:N`."""
    encoder: SkipValidation[Functions] = None
    """A function from your data to (n, d) rows: one for both domains, or a pair."""
    decoder: SkipValidation[Functions] = None
    """A function from rows back to your data: one for both domains, or a pair."""
    checkpoints: SkipValidation[str | PathLike[str] | None] = None
    """A folder through which an interrupted `fit` resumes when it is called again."""


class Estimator(Model):
    """A model with `fit`. It takes every column of its inputs, and returns arrays or tensors."""

    method_name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        """Move the list of settings to the class's docstring, where `help` shows it first."""
        if "__init__" in vars(cls) and hasattr(cls.__init__, "__signature__"):
            cls.__doc__ = f"{inspect.cleandoc(cls.__doc__ or '')}\n\n{cls.__init__.__doc__}"
            cls.__init__.__doc__ = None

    def _configure(self, settings: dict[str, Any]) -> None:
        common = {key: settings.pop(key) for key in Keywords.model_fields if key in settings}
        keywords = Keywords.parse(common)
        cost = settings.get("cost")
        if callable(cost):
            settings = settings | {"cost": plugins.name_of(cost)}
        source, target = map(Domain, user_coders(keywords.encoder, keywords.decoder))
        mapping, device = maps.method(self.method_name)(**settings), choose_device(keywords.device)
        Model.__init__(self, mapping, (source, target), seed=keywords.seed or 0, device=device)
        self._keywords, self.cost = keywords, cost if callable(cost) else None

    @classmethod
    def around(
        cls, mapping: maps.Map[Any], domains: tuple[Domain, Domain], seed: int, device: torch.device
    ) -> Self:
        """A model that holds these parts."""
        model = cls.__new__(cls)
        Model.__init__(model, mapping, domains, seed=seed, device=device)
        model._keywords = Keywords(seed=seed)
        return model

    def fit(self, source: Any, target: Any) -> Self:
        """Learn the map from (n, d) and (m, d) rows that are not paired, and return the model.

        They may be arrays, tensors, sparse matrices, or DataFrames, which are matched by the
        names of their columns.
        """
        self._fit(source, target, None)
        return self

    def __repr__(self) -> str:
        if type(self) is Estimator:
            return super().__repr__()
        given = {key: value for key, value in self._keywords if value != _default(key)}
        return f"{type(self).__name__}({listed(self.map.requested.changed() | given)})"

    def _fit(self, source: Any, target: Any, pairs: Any) -> Problem:
        aligner, layouts = isinstance(self.map, maps.Aligner), [Layout(), Layout()]
        if plain := isinstance(self.domains[0].coder, Plain):
            layouts[:] = frames.layouts_of(source, target, shared=not aligner)
        a, b = (
            Domain(domain.coder, domain.layout if domain.pictures else layout)
            for domain, layout in zip(self.domains, layouts)
        )
        with torch.inference_mode(False):
            x, y = (
                domain.encode(frames.arranged(data, domain.layout, name) if plain else data, name)
                for domain, data, name in zip((a, b), (source, target), SIDES)
            )
            self.findings, self.home = {}, x.device
            problem = pose(self, x, y, pairs)
            for name, rows in zip(SIDES, (x, y)) if plain and not aligner else ():
                for row, column in far_cells(rows)[:1].tolist():
                    warnings.warn(
                        f"{array_place(name)(row, column)}: {float(rows[row, column]):g} lies far "
                        "from the rest, and may bend the map. unpaired.fit leaves such rows out.",
                        stacklevel=3,
                    )
            self.domains, self.assessment, self.keeps_form = (a, b), Verdict(), False
            self.seed, folder = draw_seed(self._keywords.seed), self._keywords.checkpoints
            learn(self, problem, None if folder is None else Path(folder))
        return problem


def takes(
    arguments: Callable[P, Keywords],
) -> Callable[[Callable[..., None]], Callable[Concatenate[Any, P], None]]:
    """Give an `__init__` the fields of `arguments`, for editors, `inspect` and `help` alike."""
    kind: Any = arguments
    fields = sorted(kind.model_fields.items(), key=lambda item: item[0] in Keywords.model_fields)
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY),
        *(inspect.Parameter(name, keyword, default=field.default) for name, field in fields),
    ]
    meanings = "\n".join(f"{name}: {field.description}" for name, field in fields)

    def described(init: Any) -> Any:
        init.__signature__ = inspect.Signature(parameters)
        init.__doc__ = "Args:\n" + textwrap.indent(meanings, "    ")
        return init

    return described


def _default(key: str) -> Any:
    return Keywords.model_fields[key].default
