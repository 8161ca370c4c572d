"""Which method suits two inputs, and why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from unpaired import maps
from unpaired.checks.coordinates import READINGS, Coordinates
from unpaired.formats import Format

NOISY, ROWS_A_DIMENSION = 128, 4


@dataclass(frozen=True)
class Choice:
    """`coordinates` is what the rows showed, if the choice rests on them."""

    method: str
    reason: str
    coordinates: Coordinates | None = None


def by_request(
    method: str | None, settings: Mapping[str, Any], inputs: Sequence[Format], *, paired: bool
) -> Choice | None:
    """The method that the options or the kind of input call for, if they do."""
    if method:
        return Choice(method, "as asked")
    if paired:
        return Choice("procrustes", "because it can start from known pairs")
    if settings.get("cost", "euclidean") != "euclidean" or {"p", "weights"} & set(settings):
        return Choice("matching", "because it takes any cost")
    if any(one.holds_words for one in inputs):
        return Choice("procrustes", "because these are word vectors")
    return None


def by_evidence(found: Coordinates, settings: Mapping[str, Any]) -> Choice:
    """`potential` if the two sides share their coordinates, and `procrustes` if not."""
    names = ["potential", "procrustes"] if found.shared else ["procrustes", "potential"]
    given = set(settings) - {"cost"}
    takers = [n for n in names if given <= set(maps.method(n).settings_class.model_fields)]
    if takers == names[1:]:
        reason = f"because only it takes these settings, although {found.sentence}"
        return Choice(names[1], reason, found)
    reason = f"because {found.sentence}" if found.clear else f"as a guess: {found.sentence}"
    return Choice(names[0], reason if found.clear else f"{reason}. {READINGS}", found)


def with_labels(chosen: Choice, count: int, dimensions: int) -> Choice:
    """In place of `potential`, a method whose coupling heeds the classes of `count` rows."""
    if chosen.method != "potential":
        return chosen
    if dimensions >= NOISY and count < ROWS_A_DIMENSION * dimensions:
        reason = (
            f"because it carries labels across best with so few rows in {dimensions} dimensions"
        )
        return Choice("barycentric", reason, chosen.coordinates)
    return Choice("matching", "because it keeps rows in their classes", chosen.coordinates)
