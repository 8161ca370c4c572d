"""Procrustes on a given dictionary: the first row of the slides' table."""

from pydantic import NonNegativeInt
from torch import Tensor

from unpaired.alignment.wasserstein_procrustes import procrustes
from unpaired.maps._aligner import Aligner, AlignerSettings
from unpaired.training.loop import Run


class SupervisedSettings(AlignerSettings):
    refinements: NonNegativeInt = 0


class Supervised(Aligner[SupervisedSettings]):
    """Q = UVᵀ for XᵀY = USVᵀ, over the known pairs."""

    name = "supervised"
    settings_class = SupervisedSettings
    takes_pairs = needs_pairs = True

    def _align(self, x: Tensor, y: Tensor, known: tuple[Tensor, Tensor] | None, run: Run) -> Tensor:
        assert known is not None
        return self._refine(x, y, procrustes(*known), run)
