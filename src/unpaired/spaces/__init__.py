"""Where a map's rows live. Whatever differs between tables, embeddings and photographs is here."""

from typing import Any

from unpaired.maps import Map
from unpaired.spaces.base import Space
from unpaired.spaces.photographs import Photographs
from unpaired.spaces.sphere import Sphere
from unpaired.spaces.vectors import Vectors

__all__ = ["SPACES", "Space", "space_of"]

SPACES: dict[str, Space] = {"vectors": Vectors(), "sphere": Sphere(), "photographs": Photographs()}


def space_of(mapping: Map[Any] | type[Map[Any]]) -> Space:
    return SPACES[mapping.space]
