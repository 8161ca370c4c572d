"""A method that a user wrote, as a plain `torch.nn.Module`. See docs/adding-a-method.md."""

import functools
import inspect
from typing import Any, ClassVar

import torch
from pydantic import create_model
from torch import Tensor, nn

from unpaired.core.errors import InputError
from unpaired.maps._shared_space import SharedSpaceMap, SpaceSettings
from unpaired.problem import Problem
from unpaired.training.loop import Run
from unpaired.transport.plugins import find

COMPARED_ROWS = 64


class OwnMap(SharedSpaceMap[SpaceSettings]):
    """Along straight paths. With no `inverse`, a second module is fitted the other way."""

    module: ClassVar[Any]

    def rebuild(
        self, dimensions: tuple[int, int], tensors: dict[str, Tensor], device: torch.device
    ) -> None:
        self.parts = nn.ModuleDict()
        with torch.random.fork_rng(devices=[]):
            self._build(dimensions)
        _fill(self.parts, tensors).to(device)
        self._dimensions, self.device = dimensions, device

    def _components(self, problem: Problem) -> int | None:
        return self.settings.components and super()._components(problem)

    def _network(self, dimensions: int) -> nn.Module:
        own = self.settings.model_dump(exclude=set(SpaceSettings.model_fields))
        ways = 1 if hasattr(self.module, "inverse") else 2
        return nn.ModuleList(self.module(dimensions, **own) for _ in range(ways))

    def _train(self, problem: Problem, run: Run) -> None:
        x, y = problem.domains
        with run.seeded():
            for module, (source, target) in zip(self.network, ((x, y), (y, x))):
                module.fit(source.clone(), target.clone())
            again = self._network(x.shape[1]).to(run.device)
        _fill(again, self.network.state_dict())
        try:
            same = all(
                _ends(self.network.eval(), rows, way).allclose(_ends(again.eval(), rows, way))
                for way, rows in ((False, x[:COMPARED_ROWS]), (True, y[:COMPARED_ROWS]))
            )
        except (AttributeError, TypeError) as error:
            raise InputError(f"{self.name}: {_UNSAVED} ({error})") from error
        if not same:
            raise InputError(f"{self.name}: {_UNSAVED}")

    def _carry(self, points: Tensor, reverse: bool, time: float) -> Tensor:
        return torch.lerp(points, _ends(self.network, points, reverse), time)


_UNSAVED = (
    "a saved copy would give other results. Keep all that `fit` learns in parameters or with "
    "`register_buffer`, make every layer in `__init__`, and let `forward` draw nothing at random."
)


def own_method(name: str, path: str) -> type[OwnMap]:
    """The method whose class is `module:Class`."""
    module = find(name, path)
    if not (isinstance(module, type) and issubclass(module, nn.Module) and hasattr(module, "fit")):
        raise InputError(f"{path}: {name!r} must be a torch.nn.Module with fit(source, target).")
    return _wrapped(name, module)  # type: ignore[arg-type]


@functools.cache
def _wrapped(name: str, module: type) -> type[OwnMap]:
    _, *keywords = inspect.signature(module).parameters.values() or [None]
    fields: dict[str, Any] = {
        p.name: (Any, ... if p.default is p.empty else p.default)
        for p in keywords
        if p and p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
    }
    if taken := set(fields) & {*SpaceSettings.model_fields, "cost", "probe"}:
        raise InputError(f"{name}: the setting {taken.pop()!r} has a meaning already. Rename it.")
    settings = create_model("OwnSettings", __base__=SpaceSettings, **fields)
    members = {"name": name, "module": module, "settings_class": settings, "__module__": __name__}
    return type("OwnMap", (OwnMap,), members)


@torch.no_grad()
def _ends(modules: Any, points: Tensor, reverse: bool) -> Tensor:
    move = modules[0] if not reverse else modules[1] if len(modules) > 1 else modules[0].inverse
    ends = move(points.clone())
    if not isinstance(ends, Tensor) or ends.shape != points.shape:
        raise InputError(f"{type(modules[0]).__name__} must return a tensor shaped as its input.")
    return ends.to(points)


def _fill(network: nn.Module, tensors: dict[str, Tensor]) -> nn.Module:
    """Put the tensors in place, though `fit` may have added some or changed their shapes."""
    for name, tensor in tensors.items():
        place, _, member = name.rpartition(".")
        try:
            owner = network.get_submodule(place)
        except AttributeError:
            raise InputError(f"the method has no layer {place!r}, so {_UNSAVED}") from None
        if hasattr(owner, member):
            delattr(owner, member)
        owner.register_buffer(member, tensor.clone())
    return network.eval().requires_grad_(False)
