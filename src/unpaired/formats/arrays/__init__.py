"""Arrays of any size, on disk or in memory, which are never copied whole."""

from unpaired.formats.arrays.array import Array
from unpaired.formats.arrays.labelled import Series
from unpaired.formats.arrays.named import NamedArrays

__all__ = ["Array", "NamedArrays", "Series"]
