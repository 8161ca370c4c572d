"""Gromov-Wasserstein alignment (Alvarez-Melis and Jaakkola, 2018), a baseline of the slides."""

from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from unpaired.alignment.orthogonal import project
from unpaired.core.errors import RunError
from unpaired.maps._aligner import Aligner, AlignerSettings
from unpaired.training.loop import Run


class GromovWassersteinSettings(AlignerSettings):
    words: PositiveInt = 20_000
    steps: PositiveInt = 300
    regularisation: PositiveFloat = 5e-4


class GromovWasserstein(Aligner[GromovWassersteinSettings]):
    """POT's entropic solver couples the two matrices of cosine distances; Procrustes follows."""

    name = "gromov_wasserstein"
    settings_class = GromovWassersteinSettings

    def _align(self, x: Tensor, y: Tensor, known: tuple[Tensor, Tensor] | None, run: Run) -> Tensor:
        from ot.gromov import entropic_gromov_wasserstein

        s = self.settings
        a, b = x[: s.words].double(), y[: s.words].double()
        within = [(distances := 1 - rows @ rows.T) / distances.mean() for rows in (a, b)]
        plan = a.new_full((len(a), len(b)), 1 / len(a) / len(b))

        def step(i: int) -> dict[str, Tensor]:
            solved, log = entropic_gromov_wasserstein(
                *within, epsilon=s.regularisation, G0=plan, symmetric=True, max_iter=1, log=True,
                stopThr=1e-6, warn=False,
            )  # fmt: skip
            if not abs(float(solved.sum()) - 1) < 0.01:
                raise RunError("the Gromov-Wasserstein plan collapsed. Raise regularisation.")
            plan.copy_(solved)
            return {"loss": log["gw_dist"]}

        run.loop("gromov_wasserstein", s.steps, step, {"plan": plan})
        return self._refine(x, y, project(a.T @ plan @ b).float(), run)
