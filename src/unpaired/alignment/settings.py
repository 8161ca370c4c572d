"""The settings of alignments."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from unpaired.core.limits import FEWEST_ROWS
from unpaired.core.settings import Settings

RowCount = Annotated[int, Field(ge=FEWEST_ROWS)]
Start = Literal["landmarks", "convex", "profiles", "clusters", "consensus", "random"]

SLIDES = {
    "starts": ["convex"],
    "attempts": 1,
    "rows": 20_000,
    "components": None,
    "whitening": 0.0,
    "convex_rows": 2500,
    "convex_steps": 100,
    "batch_size": 500,
    "steps": 5000,
    "epochs": 5,
}


class AlignerSettings(Settings):
    rows: RowCount = 20_000
    """How many leading rows of each side are fitted."""
    refinements: NonNegativeInt = 5
    """Rounds of Procrustes' solution on mutual nearest neighbours."""
    refine_rows: RowCount = 10_000
    """How many leading rows those rounds search."""


class ProcrustesSettings(AlignerSettings):
    rows: RowCount = 32_000
    """How many leading rows of each side are fitted."""
    orthogonal: bool = True
    """False lets each direction stretch and shrink axes, where that suits a search better."""
    pull: Annotated[float, Field(ge=0, le=1)] = 0.6
    """The share of the other side's centre that a stretched map adds. All of it favours hubs."""
    schedule: Literal["fast", "slides"] = "fast"
    """`slides` changes the other defaults to the published sizes, with one attempt."""
    starts: Annotated[list[Start], Field(min_length=1)] = [  # noqa: RUF012
        "landmarks", "convex", "profiles", "clusters", "consensus"
    ]  # fmt: skip
    """The first guesses, which are tried in turn until one succeeds. `random` is one too."""
    attempts: PositiveInt | None = None
    """The most starts to try, at other sizes on each turn. None: each start once."""
    spelling: bool = False
    """Whether a search that fails between words starts again from those that are spelled alike."""
    components: Annotated[int, Field(ge=2)] | None = 256
    """Principal components in which the search runs. None: all."""
    whitening: Annotated[float, Field(ge=0, le=1)] = 0.5
    """How far those components are scaled towards equal variance."""
    convex_rows: Annotated[int, Field(ge=2)] = 2000
    """Leading rows in the convex start."""
    convex_steps: PositiveInt = 15
    """Frank-Wolfe steps of the convex start."""
    matching: Literal["sinkhorn", "exact"] = "sinkhorn"
    """The solver that matches two batches."""
    regularisation: PositiveFloat = 0.05
    """The entropy's weight in Sinkhorn's matching."""
    batch_size: PositiveInt = 800
    """Rows of each side in a step."""
    learning_rate: PositiveFloat = 500.0
    """The step is this over the batch size, as in the authors' script."""
    steps: PositiveInt = 50
    """Steps in an epoch."""
    epochs: PositiveInt = 12
    """The most epochs that a start gets."""
    snapshots: NonNegativeInt = 0
    """With `slides`: how many matrices of the first epoch to keep."""

    @model_validator(mode="before")
    @classmethod
    def _fill_schedule(cls, values: dict[str, Any]) -> dict[str, Any]:
        return SLIDES | values if values.get("schedule") == "slides" else values

    def solver(self, epoch: int = 0) -> dict[str, Any]:
        """Algorithm 1's keywords. The slides double the batch and quarter the steps each epoch."""
        return {
            "steps": self.steps // 4**epoch,
            "batch_size": self.batch_size * 2**epoch,
            "learning_rate": self.learning_rate,
            "regularisation": self.regularisation if self.matching == "sinkhorn" else None,
        }
