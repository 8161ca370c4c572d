"""The interface that every method has."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import torch
from torch import Tensor, nn

from unpaired.autoencoder.model import Autoencoder
from unpaired.core import storage
from unpaired.core.errors import InputError
from unpaired.core.limits import FEWEST_ROWS, MOST_DIMENSIONS
from unpaired.core.settings import Settings
from unpaired.maps._coders import Functions, Plain, UserCoder, user_coders
from unpaired.training import checkpoint
from unpaired.training.loop import Run, choose_device

S = TypeVar("S", bound=Settings)
SIDES = ("source", "target")
CHUNK = 4096  # Rows mapped at once.


class Map(ABC, Generic[S]):
    """A map from a source domain to a target domain, learnt from unpaired samples.

    Args:
        encoder, decoder: functions from the data to rows and back; one for both domains, or a
            pair (source's, target's).
        seed: fixes every random draw of `fit`.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        checkpoints: a folder through which an interrupted `fit` goes on when called again.
        settings: the fields of the method's `settings_class`.
    """

    name: ClassVar[str]
    settings_class: type[S]
    has_path: ClassVar[bool] = False

    def __init__(
        self,
        *,
        encoder: Functions = None,
        decoder: Functions = None,
        seed: int = 0,
        device: str = "auto",
        checkpoints: str | PathLike[str] | None = None,
        **settings: Any,
    ) -> None:
        self.settings = self._requested = self.settings_class.parse(settings)
        self.coders = user_coders(encoder, decoder)
        self.seed, self.device = seed, choose_device(device)
        self.checkpoints = None if checkpoints is None else Path(checkpoints)
        self.history: list[dict[str, Any]] = []
        self.notes: dict[str, Any] = {}  # Facts that are saved with the model.
        self.parts = nn.ModuleDict()  # Everything that is learnt.
        self.columns: tuple[int, int] | None = None

    def fit(self, source: Any, target: Any) -> Self:
        """Learn the map from (n, d) and (m, d) arrays or tensors, whose rows are not paired."""
        return self.fit_codes(self.encode(source, 0), self.encode(target, 1))

    def transform(self, source: Any, *, time: float = 1.0) -> Any:
        """Map to the target domain, or the fraction `time` of the way there."""
        return self._apply(source, reverse=False, time=time)

    def inverse_transform(self, target: Any, *, time: float = 1.0) -> Any:
        """Map back to the source domain, or the fraction `time` of the way there."""
        return self._apply(target, reverse=True, time=time)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, which `unpaired.load` reads."""
        tensors = storage.prefixed("map", self.parts.state_dict())
        autoencoders, names = {}, []
        for side, coder in zip(SIDES, self.coders):
            name = {Plain: None, UserCoder: "user"}.get(type(coder), side)
            if isinstance(coder, Autoencoder):
                name = "shared" if self.coders[0] is self.coders[1] else side
                autoencoders[name] = coder.describe()
                tensors |= storage.prefixed(f"autoencoder.{name}", coder.state_dict())
            names.append(name)
        record = {
            "method": self.name,
            "settings": self.settings.model_dump(mode="json"),
            "seed": self.seed,
            "columns": self._fitted_columns(),
            "encoders": dict(zip(SIDES, names)),
            "autoencoders": autoencoders,
            "notes": self.notes,
        }
        storage.write(Path(path), tensors, record)

    def encode(self, data: Any, side: int) -> Tensor:
        """The checked rows that stand for `data` of the source (0) or the target (1)."""
        rows = self.coders[side].encode(data).to(self.device)
        if rows.ndim != 2 or not 0 < rows.shape[1] <= MOST_DIMENSIONS:
            raise InputError(
                f"{SIDES[side]}: expected (rows, columns) with 1 to {MOST_DIMENSIONS} columns, "
                f"got shape {tuple(rows.shape)}. Reshape it, or give an encoder."
            )
        for start in range(0, len(rows), CHUNK):
            for row, column in (~rows[start : start + CHUNK].isfinite()).nonzero()[:1].tolist():
                raise InputError(
                    f"{SIDES[side]}: NaN or infinity at [{start + row}, {column}]. Drop or fill it."
                )
        return rows

    def fit_codes(self, x: Tensor, y: Tensor) -> Self:
        """`fit`, on rows that are already encoded."""
        for side, rows in zip(SIDES, (x, y)):
            if len(rows) < FEWEST_ROWS:
                raise InputError(f"{side}: {len(rows)} rows, but fitting needs {FEWEST_ROWS}.")
        self.columns, self.settings = None, self._requested
        with self._run(x, y) as run:
            self._fit(x.to(self.device), y.to(self.device), run)
        self.parts.eval().requires_grad_(False)
        self.history, self.columns = run.history, (x.shape[1], y.shape[1])
        return self

    @torch.no_grad()
    def move(self, rows: Tensor, *, reverse: bool = False, time: float = 1.0) -> Tensor:
        """`transform` or `inverse_transform`, from codes to codes."""
        self.check_time(time)
        expected = self._fitted_columns()[reverse]
        if rows.shape[1] != expected:
            raise InputError(
                f"the model's {SIDES[reverse]} has {expected} dimensions, "
                f"but this input has {rows.shape[1]}."
            )
        chunks = rows.split(CHUNK)
        return torch.cat([self._move(chunk.to(self.device), reverse, time) for chunk in chunks])

    def check_time(self, time: float) -> None:
        if not 0 <= time <= 1:
            raise InputError(f"time: {time} is not between 0 and 1.")
        if time != 1 and not self.has_path:
            raise InputError(f"time: a {self.name} map has no path to stop on. Leave time out.")

    def rebuild(self, columns: tuple[int, int], tensors: dict[str, Tensor]) -> None:
        """Become the fitted map whose parts hold `tensors`."""
        with torch.random.fork_rng(devices=[]):
            self._build(columns)
        self.parts.load_state_dict(tensors)
        self.parts.to(self.device).eval().requires_grad_(False)
        self.columns = columns

    @abstractmethod
    def _build(self, columns: tuple[int, int]) -> None:
        """Put untrained modules of the right shapes in `parts`."""

    @abstractmethod
    def _fit(self, x: Tensor, y: Tensor, run: Run) -> None:
        """Fill `parts`, and resolve every setting that depends on the data."""

    @abstractmethod
    def _move(self, rows: Tensor, reverse: bool, time: float) -> Tensor: ...

    def _identity(self) -> list[Any]:
        """What, besides the data, a checkpoint must share with this fit to be resumed."""
        code = inspect.getsource(inspect.getmodule(self))  # type: ignore[arg-type]
        return [self.name, code, self.settings.model_dump(), self.seed, self.device.type]

    @contextmanager
    def _run(self, x: Tensor, y: Tensor) -> Iterator[Run]:
        if self.checkpoints is None:
            yield Run(self.seed, str(self.device))
            return
        key = checkpoint.fingerprint(x, y, *self._identity())
        with checkpoint.owned(self.checkpoints / key) as folder:
            yield Run(self.seed, str(self.device), folder)

    def _fitted_columns(self) -> tuple[int, int]:
        if self.columns is None:
            raise InputError("this map is not fitted yet. Call fit(source, target) first.")
        return self.columns

    def _apply(self, data: Any, *, reverse: bool, time: float) -> Any:
        codes = self.move(self.encode(data, reverse), reverse=reverse, time=time)
        result = self.coders[not reverse].decode(codes)
        if not isinstance(result, Tensor):
            return result
        return result.to(data.device) if isinstance(data, Tensor) else result.cpu().numpy()
