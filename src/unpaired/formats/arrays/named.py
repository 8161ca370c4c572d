"""Files that hold several arrays, each under a name."""

from pathlib import Path
from typing import Any

from unpaired.core.errors import InputError
from unpaired.core.settings import unknown
from unpaired.formats.arrays.array import Array, is_usable
from unpaired.formats.arrays.stored import SUFFIXES
from unpaired.formats.columns import Column
from unpaired.formats.layout import Layout


class NamedArrays(Array):
    """A `.npz` or `.safetensors` file, of whose arrays one is mapped and the others are kept."""

    options = ("use", *Array.options)

    @classmethod
    def claims(cls, data: Any) -> bool:
        return isinstance(data, Path) and data.suffix.lower() in SUFFIXES[1:] and data.is_file()

    def column_names(self) -> list[str]:
        return [name for name, array in self._arrays.items() if array.shape[1:] in ((), (1,))]

    def column(self, name: str) -> Column:
        array = self._arrays[name]
        if array.dtype.hasobject:
            raise InputError(
                f"{self.name}: {name!r} holds Python objects, which are never loaded. Save it "
                "with .astype(str)."
            )
        return Column.of(array.reshape(array.shape[:1] or (1,))[:].tolist())

    def _choose(self, fitted: Layout | None) -> Layout:
        use, own = self.reading.use, fitted and fitted.part
        if len(use) == 1 and use[0] in self._arrays:
            part = use[0]
        elif not use or (fitted and set(use) <= {own, *fitted.columns}):  # Another file's names.
            part = own if own and own in self._arrays else self._only_one()
        elif len(use) > 1:
            raise InputError(
                f"{self.name}: --use names {len(use)} arrays, but one is fitted. Give --use once "
                "for each input where they differ."
            )
        else:
            raise InputError(f"{self.name}: --use: {unknown('array', use[0], self._arrays)}.")
        passed = {name: "another array" for name in self._arrays if name != part}
        return Layout(part=part, passed=passed)

    def _only_one(self) -> str:
        if {"format", "shape", "data"} <= set(self._arrays):
            raise InputError(
                f"{self.name}: holds a sparse matrix. In Python, give what scipy.sparse.load_npz "
                "returns; or save it dense, with numpy.save."
            )
        shapes = {name: array.shape for name, array in self._arrays.items() if is_usable(array)}
        names = [name for name, shape in shapes.items() if len(shape) == 2] or list(shapes)
        if len(self._arrays) == 1 or len(names) == 1:
            return next(iter(names or self._arrays))
        listed = ", ".join(f"{name} {shapes[name]}" for name in names[:30])
        listed += ", ..." if len(names) > 30 else ""
        cure = f"Pick one of {listed} with --use NAME" if names else "Save one as (rows, columns)"
        raise InputError(f"{self.name}: holds {len(names)} arrays of numbers. {cure}.")
