"""The first paper's objective on the pixels of photographs, after a transport of their colours."""

from typing import ClassVar

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from unpaired.core.errors import InputError
from unpaired.core.settings import Settings
from unpaired.maps._base import Map
from unpaired.photos.translator import Translator
from unpaired.problem import Problem
from unpaired.training.loop import Run

NO_ROWS = (
    "pixels maps pictures, not rows of numbers. Give unpaired.fit two folders of pictures, or "
    "choose another method."
)


class PixelSettings(Settings):
    width: PositiveInt = 32
    """Channels of the field's finest layers."""


class PixelMap(Map[PixelSettings]):
    name = "pixels"
    settings_class = PixelSettings
    has_path: ClassVar[bool] = True

    def whole_picture(self, reverse: bool = False) -> Translator:
        """A module from float pictures (n, channels, h, w) in [0, 1] to their translations."""
        translator = self.parts["to_source" if reverse else "to_target"]
        assert isinstance(translator, Translator)
        return translator

    def _build(self, dimensions: tuple[int, int]) -> None:
        for name, channels in zip(("to_source", "to_target"), dimensions):
            self.parts[name] = Translator(self.settings.width, channels)

    def _fit(self, problem: Problem, run: Run) -> None:
        raise InputError(NO_ROWS)

    def _move(self, rows: Tensor, reverse: bool, time: float) -> Tensor:
        raise InputError(NO_ROWS)
